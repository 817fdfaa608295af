"""Evaluates graphs, computing only what is needed and not yet known."""
