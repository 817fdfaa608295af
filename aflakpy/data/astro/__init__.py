"""Coordinates on the sky and along a spectrum, bands, beams and lines."""
