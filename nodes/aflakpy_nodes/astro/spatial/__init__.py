"""Apertures, beams, bins, cuts and grids on the sky."""
