"""The node canvas: where things lie, what is under the pointer, and what a drag does."""
