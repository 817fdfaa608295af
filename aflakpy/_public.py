"""The public names, which `aflakpy` hands out."""

from aflakpy.graph.declare import node, sample
from aflakpy.graph.ports import Range
from aflakpy.graph.registry import load_sample
from aflakpy.project.analysis import Analysis, Results, RunError, load
from aflakpy.values import blocks, scene
from aflakpy.values.array import Array
from aflakpy.values.axes import LinearAxis
from aflakpy.values.band import Band
from aflakpy.values.context import progress, warn
from aflakpy.values.errors import AflakError, AflakWarning
from aflakpy.values.files import InputFile
from aflakpy.values.kinds import value_type
from aflakpy.values.lines import LINES
from aflakpy.values.needs import Axes, Cube, Image, Spectrum
from aflakpy.values.reduce import collapse
from aflakpy.values.region import Region
from aflakpy.values.sky import Beam, Sky, SkyAxis
from aflakpy.values.spectral import SpectralAxis
from aflakpy.values.table import Table
from aflakpy.values.units import parse_unit

__all__ = [
    "LINES",
    "AflakError",
    "AflakWarning",
    "Analysis",
    "Array",
    "Axes",
    "Band",
    "Beam",
    "Cube",
    "Image",
    "InputFile",
    "LinearAxis",
    "Range",
    "Region",
    "Results",
    "RunError",
    "Sky",
    "SkyAxis",
    "SpectralAxis",
    "Spectrum",
    "Table",
    "blocks",
    "collapse",
    "load",
    "load_sample",
    "node",
    "parse_unit",
    "progress",
    "sample",
    "scene",
    "value_type",
    "warn",
]
