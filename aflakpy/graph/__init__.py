"""Graphs and macros, the edits that change them, and questions about them."""
