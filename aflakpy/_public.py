"""The public names, which `aflakpy` hands out."""

from aflakpy.graph.declare import migration, node, sample
from aflakpy.graph.ports import Range, Seed
from aflakpy.graph.registry import load_sample
from aflakpy.project.analysis import Analysis, Results, RunError, load
from aflakpy.project.notebook import png_of
from aflakpy.project.plugins import load_plugin, node_function
from aflakpy.project.saved_values import load_value
from aflakpy.scenes.looks import scene_with
from aflakpy.values import blocks, scene
from aflakpy.values.array import Array
from aflakpy.values.axes import COLOUR_AXIS, Axis, LinearAxis
from aflakpy.values.band import Band
from aflakpy.values.compiling import compiled
from aflakpy.values.context import cores, ensure_room, progress, warn
from aflakpy.values.drawing import Drawing
from aflakpy.values.errors import AflakError, AflakWarning, require, suggest
from aflakpy.values.files import InputFile
from aflakpy.values.kinds import PAINTERS, value_type
from aflakpy.values.library_warnings import quietly
from aflakpy.values.lines import LINES, air_to_vacuum, vacuum_to_air
from aflakpy.values.needs import Axes, Cube, Image, Images, Spectra, Spectrum
from aflakpy.values.pictures import Pictures, resized
from aflakpy.values.pixelwise import aligned, pixelwise
from aflakpy.values.reduce import collapse, median_along, weighted_sums
from aflakpy.values.region import Region, Shape
from aflakpy.values.remembering import remembered
from aflakpy.values.sky import Beam, Sky, SkyAxis
from aflakpy.values.spectral import SpectralAxis
from aflakpy.values.table import Table
from aflakpy.values.units import parse_unit, unit_label

PAINTERS.append(png_of)

__all__ = [
    "COLOUR_AXIS",
    "LINES",
    "AflakError",
    "AflakWarning",
    "Analysis",
    "Array",
    "Axes",
    "Axis",
    "Band",
    "Beam",
    "Cube",
    "Drawing",
    "Image",
    "Images",
    "InputFile",
    "LinearAxis",
    "Pictures",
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
    "Table",
    "air_to_vacuum",
    "aligned",
    "blocks",
    "collapse",
    "compiled",
    "cores",
    "ensure_room",
    "load",
    "load_plugin",
    "load_sample",
    "load_value",
    "median_along",
    "migration",
    "node",
    "node_function",
    "parse_unit",
    "pixelwise",
    "progress",
    "quietly",
    "remembered",
    "require",
    "resized",
    "sample",
    "scene",
    "scene_with",
    "suggest",
    "unit_label",
    "vacuum_to_air",
    "value_type",
    "warn",
    "weighted_sums",
]
