"""Nodes that make lists for For each, and gather what it gives."""

__subject__ = "Lists"
