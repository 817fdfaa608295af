"""Nodes for colour pictures and their tones."""

from aflakpy_nodes.colour.composition import hsv, rgb, spectral_colours, split
from aflakpy_nodes.colour.tones import asinh_stretch, midtones, normalise, tone_curve

__subject__ = "Colour"
__author__ = "The aflakpy developers"
__all__ = [
    "asinh_stretch",
    "hsv",
    "midtones",
    "normalise",
    "rgb",
    "spectral_colours",
    "split",
    "tone_curve",
]
