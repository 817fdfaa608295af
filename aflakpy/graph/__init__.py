"""Node declarations, the registry, graphs, macros and the edits that change them."""
