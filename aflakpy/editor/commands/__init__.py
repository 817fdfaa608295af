"""What the menus and the keyboard shortcuts do."""
