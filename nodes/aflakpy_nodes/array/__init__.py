"""Nodes for arrays of any kind."""

from aflakpy_nodes.array.algebra import arithmetic, convert_unit, expression, set_unit
from aflakpy_nodes.array.backgrounds import background
from aflakpy_nodes.array.binning import bin_pixels
from aflakpy_nodes.array.collapsing import collapse_axis
from aflakpy_nodes.array.cutting import crop, plane, section, shift, slice_array, stack
from aflakpy_nodes.array.figures import channel_maps, figure_layout, panel
from aflakpy_nodes.array.lists.gathering import gather_plot, gather_stack, gather_table
from aflakpy_nodes.array.lists.making import cell, column_values, files_in_table, number_list
from aflakpy_nodes.array.masking import fill, mask, mask_region, set_error, threshold, uncertainty
from aflakpy_nodes.array.numbers import calculate, index, take_range, whole_number
from aflakpy_nodes.array.pairs import scatter
from aflakpy_nodes.array.smoothing import smooth
from aflakpy_nodes.array.summaries import histogram, statistics
from aflakpy_nodes.array.tables.arrays import column
from aflakpy_nodes.array.tables.nodes import compute_column, filter_rows, join_tables, sort_rows
from aflakpy_nodes.array.tables.plots import plot_table

__subject__ = "Arrays"
__author__ = "The aflakpy developers"
__all__ = [
    "arithmetic",
    "background",
    "bin_pixels",
    "calculate",
    "cell",
    "channel_maps",
    "collapse_axis",
    "column",
    "column_values",
    "compute_column",
    "convert_unit",
    "crop",
    "expression",
    "figure_layout",
    "files_in_table",
    "fill",
    "filter_rows",
    "gather_plot",
    "gather_stack",
    "gather_table",
    "histogram",
    "index",
    "join_tables",
    "mask",
    "mask_region",
    "number_list",
    "panel",
    "plane",
    "plot_table",
    "scatter",
    "section",
    "set_error",
    "set_unit",
    "shift",
    "slice_array",
    "smooth",
    "sort_rows",
    "stack",
    "statistics",
    "take_range",
    "threshold",
    "uncertainty",
    "whole_number",
]
