"""Nodes that read files."""

from aflakpy_nodes.io.any_array import read_array
from aflakpy_nodes.io.fits import read_fits
from aflakpy_nodes.io.images import read_image, read_raw
from aflakpy_nodes.io.npy import read_numpy
from aflakpy_nodes.io.pictures import read_pictures
from aflakpy_nodes.io.regions import read_regions
from aflakpy_nodes.io.tables import read_table
from aflakpy_nodes.io.values import read_value

__subject__ = "Files"
__author__ = "The aflakpy developers"
__all__ = [
    "read_array",
    "read_fits",
    "read_image",
    "read_numpy",
    "read_pictures",
    "read_raw",
    "read_regions",
    "read_table",
    "read_value",
]
