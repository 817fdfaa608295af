"""Nodes for spectra and spectral cubes."""

from aflakpy_nodes.astro.archives.nodes import (
    adql_query,
    cone_search,
    data_files,
    image_search,
    resolve_name,
)
from aflakpy_nodes.astro.catalogues.nodes import circles, cross_match
from aflakpy_nodes.astro.discs.nodes import tilted_rings
from aflakpy_nodes.astro.fitting.broad import fit_broad_lines
from aflakpy_nodes.astro.fitting.nodes import fit_gaussians, fit_lines
from aflakpy_nodes.astro.fitting.solving import compile_fitting as compile_fitting
from aflakpy_nodes.astro.lines.bands import band_mean, equivalent_width, interpolate_continuum
from aflakpy_nodes.astro.lines.choosing import choose_line, lines_in_range
from aflakpy_nodes.astro.lines.diagnostics import bpt, line_ratio
from aflakpy_nodes.astro.lines.dust import balmer_extinction, deredden
from aflakpy_nodes.astro.lines.isolating import isolate_line
from aflakpy_nodes.astro.lines.line_maps import (
    integrated_width,
    line_flux,
    moments,
    peak,
    window,
)
from aflakpy_nodes.astro.lines.line_table import measure_lines
from aflakpy_nodes.astro.lines.masks import signal_mask
from aflakpy_nodes.astro.lines.portrait import line_portrait
from aflakpy_nodes.astro.lines.totals import total_flux
from aflakpy_nodes.astro.next_steps import (
    catalogue_of_sources,
    cut,
    fit_a_gaussian,
    fit_these_lines,
    masked_moments,
    table_of_fluxes,
)
from aflakpy_nodes.astro.physics.distances import distances, surface_density
from aflakpy_nodes.astro.physics.indices import index_table, spectral_index
from aflakpy_nodes.astro.physics.luminosities import (
    luminosity,
    luminosity_column,
    star_formation_rate,
)
from aflakpy_nodes.astro.physics.metallicity import metallicity
from aflakpy_nodes.astro.polarimetry import polarisation, stokes
from aflakpy_nodes.astro.redshift.brightest import brightest_line
from aflakpy_nodes.astro.redshift.nodes import find_redshift, place_band
from aflakpy_nodes.astro.samples import galaxy, radio_disc, small_galaxy, wide_galaxy
from aflakpy_nodes.astro.sources.baselines import level_baselines
from aflakpy_nodes.astro.sources.clipping import smooth_and_clip
from aflakpy_nodes.astro.sources.growth import grow_sources
from aflakpy_nodes.astro.sources.linking import link_sources
from aflakpy_nodes.astro.sources.measuring import measure_sources
from aflakpy_nodes.astro.sources.primary_beam import correct_primary_beam
from aflakpy_nodes.astro.sources.reliability import reliability
from aflakpy_nodes.astro.sources.samples import radio_field
from aflakpy_nodes.astro.spatial.apertures import aperture_flux, mean_spectrum, region_spectrum
from aflakpy_nodes.astro.spatial.beams import convert_brightness, set_beam, smooth_to_beam
from aflakpy_nodes.astro.spatial.binning import adaptive_bins, apply_bins
from aflakpy_nodes.astro.spatial.grids import crop_sky, reproject
from aflakpy_nodes.astro.spatial.profiles import position_velocity, radial_profile
from aflakpy_nodes.astro.spectra.continuum import fit_continuum
from aflakpy_nodes.astro.spectra.frames import convert_frame
from aflakpy_nodes.astro.spectra.joining import join_arms
from aflakpy_nodes.astro.spectra.resampling import resample
from aflakpy_nodes.astro.spectra.resolution import set_resolution
from aflakpy_nodes.astro.spectra.scatter import measure_noise, noise
from aflakpy_nodes.astro.spectra.spectral_axes import (
    air_vacuum,
    convert_axis,
    crop_band,
    line,
    number_channels,
    rest_frame,
    set_axis,
    velocity,
)
from aflakpy_nodes.astro.stars.kinematics import compile_stars as compile_stars
from aflakpy_nodes.astro.stars.kinematics import fit_stars
from aflakpy_nodes.astro.stars.samples import blue_arm, red_arm, stellar_templates
from aflakpy_nodes.astro.stars.subtracting import subtract_stars
from aflakpy_nodes.astro.stars.templates import Templates, read_templates

__subject__ = "Astronomy: spectra"
__author__ = "The aflakpy developers"
__all__ = [
    "Templates",
    "adaptive_bins",
    "adql_query",
    "air_vacuum",
    "aperture_flux",
    "apply_bins",
    "balmer_extinction",
    "band_mean",
    "blue_arm",
    "bpt",
    "brightest_line",
    "catalogue_of_sources",
    "choose_line",
    "circles",
    "cone_search",
    "convert_axis",
    "convert_brightness",
    "convert_frame",
    "correct_primary_beam",
    "crop_band",
    "crop_sky",
    "cross_match",
    "cut",
    "data_files",
    "deredden",
    "distances",
    "equivalent_width",
    "find_redshift",
    "fit_a_gaussian",
    "fit_broad_lines",
    "fit_continuum",
    "fit_gaussians",
    "fit_lines",
    "fit_stars",
    "fit_these_lines",
    "galaxy",
    "grow_sources",
    "image_search",
    "index_table",
    "integrated_width",
    "interpolate_continuum",
    "isolate_line",
    "join_arms",
    "level_baselines",
    "line",
    "line_flux",
    "line_portrait",
    "line_ratio",
    "lines_in_range",
    "link_sources",
    "luminosity",
    "luminosity_column",
    "masked_moments",
    "mean_spectrum",
    "measure_lines",
    "measure_noise",
    "measure_sources",
    "metallicity",
    "moments",
    "noise",
    "number_channels",
    "peak",
    "place_band",
    "polarisation",
    "position_velocity",
    "radial_profile",
    "radio_disc",
    "radio_field",
    "read_templates",
    "red_arm",
    "region_spectrum",
    "reliability",
    "reproject",
    "resample",
    "resolve_name",
    "rest_frame",
    "set_axis",
    "set_beam",
    "set_resolution",
    "signal_mask",
    "small_galaxy",
    "smooth_and_clip",
    "smooth_to_beam",
    "spectral_index",
    "star_formation_rate",
    "stellar_templates",
    "stokes",
    "subtract_stars",
    "surface_density",
    "table_of_fluxes",
    "tilted_rings",
    "total_flux",
    "velocity",
    "wide_galaxy",
    "window",
]  # fmt: skip
