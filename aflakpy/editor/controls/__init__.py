"""What every part of the editor is made of: rows, dialogs, the mouse and rectangles."""
