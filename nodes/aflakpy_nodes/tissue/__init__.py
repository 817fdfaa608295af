"""Nodes that map tissue in multispectral pictures. They are not for diagnosis."""

from aflakpy_nodes.tissue.patches import (
    features,
    grow_patches,
    local_binary_patterns,
    probability_map,
)
from aflakpy_nodes.tissue.phantom import simulate, specimen
from aflakpy_nodes.tissue.reflectance import (
    camera,
    denoise,
    grey_world,
    nrmse,
    photograph,
    srgb,
    wiener,
)

__subject__ = "Tissue"
__author__ = "The aflakpy developers"
__all__ = [
    "camera",
    "denoise",
    "features",
    "grey_world",
    "grow_patches",
    "local_binary_patterns",
    "nrmse",
    "photograph",
    "probability_map",
    "simulate",
    "specimen",
    "srgb",
    "wiener",
]
