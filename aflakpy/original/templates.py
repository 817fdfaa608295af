"""The original aflak's templates, and the samples that take their place."""

TEMPLATES = {
    "waveform": "cube_explorer",
    "equivalent_width": "equivalent_width",
    "velocity_field": "velocity_field",
    "fits_cleaning": "fits_cleaning",
}
