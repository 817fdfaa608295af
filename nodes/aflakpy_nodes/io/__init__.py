"""Nodes that read files."""

from aflakpy_nodes.io.fits import read_fits

__author__ = "The aflakpy developers"
__all__ = ["read_fits"]
