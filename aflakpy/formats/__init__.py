"""Bytes to objects and back: graph files, FITS and tables."""
