"""Gaussian fits to every spectrum."""
