"""Gaussian fits to every spectrum."""

__subject__ = "Astronomy: lines and fits"
