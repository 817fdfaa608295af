"""Every state that a graph has been in: the tree of steps, its file, and its panel."""
