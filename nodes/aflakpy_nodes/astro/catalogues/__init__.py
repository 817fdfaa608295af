"""Tables of objects on the sky."""

__subject__ = "Astronomy: catalogues"
