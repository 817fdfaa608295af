"""The public names, which `aflakpy` hands out."""

from importlib import import_module
from typing import TYPE_CHECKING

import aflakpy.builtin_types  # noqa: F401 (before any pack's annotations are read)
from aflakpy.builtin_types.drawing import Drawing
from aflakpy.builtin_types.pictures import Pictures, resized
from aflakpy.data.array import Array
from aflakpy.data.astro import brightness
from aflakpy.data.astro.band import Band
from aflakpy.data.astro.beam import Beam
from aflakpy.data.astro.frames import doppler_factor, in_frame, remeasured
from aflakpy.data.astro.lines import LINES, air_to_vacuum, vacuum_to_air
from aflakpy.data.astro.resolution import broadened, resolving_powers, with_resolving_powers
from aflakpy.data.astro.sky import Sky, SkyAxis
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.axes import COLOUR_AXIS, Axis, LinearAxis
from aflakpy.data.combining import matched
from aflakpy.data.constraints import (
    Axes,
    AxesFrom,
    AxesOf,
    Cube,
    Image,
    Images,
    Map,
    Spectra,
    Spectrum,
)
from aflakpy.data.gathering import gathered
from aflakpy.data.noise.carried import Noise, Step
from aflakpy.data.noise.measuring import MAD_TO_SIGMA
from aflakpy.data.noise.sums import variance_after
from aflakpy.data.pixelwise import aligned, pixelwise, valid_pairs
from aflakpy.data.plane_sums import covariance_of_sums, plane_sums, weighted_sums
from aflakpy.data.readings import blanked
from aflakpy.data.reductions import collapse, median_along
from aflakpy.data.region import Region, Shape
from aflakpy.data.table import Table
from aflakpy.data.units import is_logarithmic, parse_unit, unit_label
from aflakpy.formats.casa import CASA_SUFFIXES
from aflakpy.formats.ecsv import parse_ecsv
from aflakpy.formats.faults import reading
from aflakpy.formats.fits import FITS_SUFFIXES, list_fits, open_fits, read_fits_table
from aflakpy.formats.npz import class_labels, open_npz, read_npy_header
from aflakpy.formats.tables import TABLE_SUFFIXES
from aflakpy.network.addresses import without_secrets
from aflakpy.network.permission import ensure_may_fetch, fetching
from aflakpy.packs.calls import each
from aflakpy.packs.declare import (
    Explorer,
    backdrop,
    migration,
    next_step,
    node,
    reader,
    sample,
    warm_up,
)
from aflakpy.packs.plugins import load_plugin, node_function
from aflakpy.packs.registry import load_sample
from aflakpy.run.analysis import Analysis, Results, RunError, load
from aflakpy.run.saved_values import load_value
from aflakpy.runtime import blocks
from aflakpy.runtime.compiling import compiled
from aflakpy.runtime.context import cores, ensure_room, progress, warn, without_warnings
from aflakpy.runtime.errors import AflakError, AflakWarning, require, suggest
from aflakpy.runtime.library_warnings import quietly
from aflakpy.runtime.memoising import memoised
from aflakpy.runtime.once import Once
from aflakpy.scenes import scene
from aflakpy.scenes.figures import model as figures
from aflakpy.scenes.values import scene_with
from aflakpy.types.aliases import Floats, Indices, Numbers
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import Files, Items, Sweep
from aflakpy.types.ports import Range, Seed, Suggestions, Unit
from aflakpy.types.registry import register_type, value_type
from aflakpy.types.value_types import FileFormat, ValueType

if TYPE_CHECKING:
    from aflakpy.data.astro.positions import positions_of
    from aflakpy.formats.casa.reader import open_casa
    from aflakpy.formats.delimited import parse_table, read_text
    from aflakpy.formats.regions.reader import open_regions
    from aflakpy.formats.tables.files import open_table
    from aflakpy.formats.tables.votable import read_votable
    from aflakpy.network import http
    from aflakpy.pipelines import Pipeline, pipeline
    from aflakpy.run.export.saving import save
    from aflakpy.user.answers import kept_answer

# A run loads only the readers that it uses, and no recorder.
_ON_FIRST_USE = {
    "kept_answer": "aflakpy.user.answers",
    "open_casa": "aflakpy.formats.casa.reader",
    "open_regions": "aflakpy.formats.regions.reader",
    "open_table": "aflakpy.formats.tables.files",
    "parse_table": "aflakpy.formats.delimited",
    "Pipeline": "aflakpy.pipelines",
    "positions_of": "aflakpy.data.astro.positions",
    "pipeline": "aflakpy.pipelines",
    "read_text": "aflakpy.formats.delimited",
    "read_votable": "aflakpy.formats.tables.votable",
    "save": "aflakpy.run.export.saving",
}


def __getattr__(name: str) -> object:
    if name == "http":
        return import_module("aflakpy.network.http")
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(_ON_FIRST_USE[name]), name)


remembered = memoised

__all__ = [
    "CASA_SUFFIXES",
    "COLOUR_AXIS",
    "FITS_SUFFIXES",
    "LINES",
    "MAD_TO_SIGMA",
    "TABLE_SUFFIXES",
    "AflakError",
    "AflakWarning",
    "Analysis",
    "Array",
    "Axes",
    "AxesFrom",
    "AxesOf",
    "Axis",
    "Band",
    "Beam",
    "Cube",
    "Drawing",
    "Explorer",
    "FileFormat",
    "Files",
    "Floats",
    "Image",
    "Images",
    "Indices",
    "InputFile",
    "Items",
    "LinearAxis",
    "Map",
    "Noise",
    "Numbers",
    "Once",
    "Pictures",
    "Pipeline",
    "Range",
    "Region",
    "Results",
    "RunError",
    "Seed",
    "Shape",
    "Sky",
    "SkyAxis",
    "Spectra",
    "SpectralAxis",
    "Spectrum",
    "Step",
    "Suggestions",
    "Sweep",
    "Table",
    "Unit",
    "ValueType",
    "air_to_vacuum",
    "aligned",
    "backdrop",
    "blanked",
    "blocks",
    "brightness",
    "broadened",
    "class_labels",
    "collapse",
    "compiled",
    "cores",
    "covariance_of_sums",
    "doppler_factor",
    "each",
    "ensure_may_fetch",
    "ensure_room",
    "fetching",
    "figures",
    "gathered",
    "http",
    "in_frame",
    "is_logarithmic",
    "kept_answer",
    "list_fits",
    "load",
    "load_plugin",
    "load_sample",
    "load_value",
    "matched",
    "median_along",
    "memoised",
    "migration",
    "next_step",
    "node",
    "node_function",
    "open_casa",
    "open_fits",
    "open_npz",
    "open_regions",
    "open_table",
    "parse_ecsv",
    "parse_table",
    "parse_unit",
    "pipeline",
    "pixelwise",
    "plane_sums",
    "positions_of",
    "progress",
    "quietly",
    "read_fits_table",
    "read_npy_header",
    "read_text",
    "read_votable",
    "reader",
    "reading",
    "register_type",
    "remeasured",
    "remembered",
    "require",
    "resized",
    "resolving_powers",
    "sample",
    "save",
    "scene",
    "scene_with",
    "suggest",
    "unit_label",
    "vacuum_to_air",
    "valid_pairs",
    "value_type",
    "variance_after",
    "warm_up",
    "warn",
    "weighted_sums",
    "with_resolving_powers",
    "without_secrets",
    "without_warnings",
]
