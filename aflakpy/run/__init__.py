"""Runs a graph without a window, and exports and reproduces its results."""
