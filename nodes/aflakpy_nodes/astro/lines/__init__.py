"""Maps of a line that need no model, and what ratios of lines say."""

__subject__ = "Astronomy: lines and fits"
