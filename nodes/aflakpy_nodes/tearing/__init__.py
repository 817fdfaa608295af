"""Nodes that make a sheet of paper fibre by fibre, and tear it."""

from aflakpy_nodes.tearing.film import film
from aflakpy_nodes.tearing.pulling import tear
from aflakpy_nodes.tearing.sheet import make_sheet

__subject__ = "Paper tearing"
__author__ = "The aflakpy developers"
__all__ = ["film", "make_sheet", "tear"]
