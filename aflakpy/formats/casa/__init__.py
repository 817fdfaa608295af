"""CASA images. casa-formats-io reads their descriptions; their pixels are read by offset."""

# A CASA image is a folder of any name. These are the endings that CASA's own tasks give.
CASA_SUFFIXES = (
    ".image", ".im", ".pbcor", ".residual", ".model", ".psf", ".pb", ".tt0", ".alpha",
    ".integrated", ".weighted_coord", ".weighted_dispersion_coord",
)  # fmt: skip
