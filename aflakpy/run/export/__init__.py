"""Writes results to files, with their provenance."""
