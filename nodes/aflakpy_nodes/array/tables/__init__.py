"""Nodes for tables. Their formulas and keys are imported on first use."""

__subject__ = "Tables"
