"""Writing files whole, and the user's folders and settings."""
