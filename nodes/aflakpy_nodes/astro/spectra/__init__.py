"""The spectral axis, other channels, and the continuum."""
