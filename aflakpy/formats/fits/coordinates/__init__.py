"""Turns the WCS cards of real headers, with their old and local habits, into axes."""

from aflakpy.formats.fits.coordinates.axes import Coordinates
from aflakpy.formats.fits.coordinates.spectral import is_surely_hertz, likely_wavelength_unit

__all__ = ["Coordinates", "is_surely_hertz", "likely_wavelength_unit"]
