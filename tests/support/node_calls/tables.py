"""Calls of the nodes that work on tables."""

import astropy.units as u
import numpy as np

from aflakpy import InputFile, Table
from tests.support.node_calls.links import output


def arguments(folder, cube):
    columns = {
        "name": np.array(["b", "a", "c", "a"]),
        "ra": np.array([10.0, 20, 30, 40]),
        "dec": np.array([-5.0, 0, 5, 10]),
        "flux": np.array([3.0, 5, np.nan, 6]),
        "flux_error": np.ones(4),
    }
    table = Table(columns, {"flux": u.Jy, "flux_error": u.mJy})
    both = {"first": table, "second": table.take(np.array([1, 0])), "keep": "all of both"}
    return {
        "array.compute_column": {"table": table, "name": "root", "formula": "sqrt(flux)"},
        "array.filter_rows": {"table": table, "condition": 'flux > 4000 mJy or name == "c"'},
        "array.join_tables": both | {"on": "name"},
        "array.plot_table": {"table": table, "x": "ra", "y": "flux", "by": "name", "lines": True},
        "array.sort_rows": {"table": table, "by": "name, -flux"},
        "astro.cross_match": both,
        "array.cell": {"table": table, "column": "flux", "row": 1},
        "array.column_values": {"table": table, "column": "flux"},
        "array.files_in_table": {
            "table": table,
            "column": "name",
            "folder": InputFile(str(folder)),
        },
        "array.panel": {"data": cube[3], "overlay": cube[4], "markers": table, "levels": "3 sigma"},
        "array.channel_maps": {"cube": cube, "count": 2},
        "array.figure_layout": {"figure": output("array.panel"), "width": "one column"},
        "array.gather_plot": {"items": [cube[:, 3, 3], cube[:, 4, 4]]},
        "array.gather_stack": {"items": [cube[3].without_variance(), None, cube[4]]},
        "array.gather_table": {"a": [cube[3, 3, 3], None], "b": [table, table]},
        "array.number_list": {"first": 1.0, "last": 8 * u.m, "count": 4, "spacing": "logarithmic"},
        "astro.circles": {"table": table, "radius": 2 * u.arcsec},
    }
