"""What puts a map on the sky: its orientation, its guides, and what is drawn over it."""
