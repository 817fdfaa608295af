"""Figures of several panels, laid out for a journal's page."""
