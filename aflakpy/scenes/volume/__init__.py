"""A cube seen as a volume, with no GPU."""
