"""Converts the graphs and macros of the original aflak."""
