"""Apertures, beams, bins, cuts and grids on the sky."""

__subject__ = "Astronomy: the sky"
