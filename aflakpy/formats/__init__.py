"""Bytes to objects and back: graph documents, FITS, tables and pictures."""
