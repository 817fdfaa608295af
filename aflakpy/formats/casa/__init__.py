"""CASA images. casa-formats-io reads their descriptions; their pixels are read by offset."""

from aflakpy.formats.casa.reader import is_casa_image, open_casa

__all__ = ["is_casa_image", "open_casa"]
