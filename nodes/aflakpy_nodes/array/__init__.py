"""Nodes for arrays of any kind."""

from aflakpy_nodes.array.cutting import plane
from aflakpy_nodes.array.pairs import scatter

__author__ = "The aflakpy developers"
__all__ = ["plane", "scatter"]
