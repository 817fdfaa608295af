"""Nodes for spectra and spectral cubes."""

from aflakpy_nodes.astro.bands import band_mean, equivalent_width, interpolate_continuum
from aflakpy_nodes.astro.galaxy import galaxy
from aflakpy_nodes.astro.spectra import region_spectrum

__author__ = "The aflakpy developers"
__all__ = ["band_mean", "equivalent_width", "galaxy", "interpolate_continuum", "region_spectrum"]
