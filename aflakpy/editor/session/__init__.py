"""The open document, its results, its file, and the recovery of unsaved work."""
