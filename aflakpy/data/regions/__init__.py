"""Parts of images, in pixels or on the sky: their text, their place on an image, and their area."""
