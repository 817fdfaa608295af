"""Turns the WCS cards of real headers, with their old and local habits, into axes."""

from aflakpy.formats.fits.coordinates.axes import Coordinates
from aflakpy.formats.fits.coordinates.spectral import likely_wavelength_unit

__all__ = ["Coordinates", "likely_wavelength_unit"]
