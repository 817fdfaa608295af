"""How the noise of neighbouring pixels is correlated, and what that does to a sum."""
