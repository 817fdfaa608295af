"""Finds a redshift, and what follows from it."""
