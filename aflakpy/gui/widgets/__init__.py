"""The toolkit's widgets for the editor's rows and menus."""
