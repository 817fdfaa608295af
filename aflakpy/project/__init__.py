"""What a user does with a graph: find it, run it and export its results."""
