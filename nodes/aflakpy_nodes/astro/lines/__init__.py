"""Maps of a line that need no model, and what ratios of lines say."""
