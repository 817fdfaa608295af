"""What the sheet does over five seeds, and what a step costs."""

import statistics
import tracemalloc

import numpy as np

import aflakpy
from aflakpy_nodes import tearing
from aflakpy_nodes.tearing.motion import Motion
from benchmarks.harness import Figure, seconds, side_by_side, speedup
from tests.support.paper import numpy_step

SHEETS = {
    "along": {},
    "across": {"grain": "across"},
    "unfilled": {"filler": 0},
    "perforated": {"perforation": 0.7},
}


def measure():
    yield from costs()
    yield Figure("The sample", seconds(aflakpy.load("paper_tearing").run), "s", at_most=30)
    along, across, unfilled, perforated = (
        np.array(
            [tearing.tear(tearing.make_sheet(seed=seed, **options))[2:] for seed in range(5)]
        ).T
        for options in SHEETS.values()
    )
    for name, ours, theirs in (
        ("Strength, along over across", along[0], across[0]),
        ("Roughness, along over across", along[2], across[2]),
        ("Strength, with filler over without", along[0], unfilled[0]),
    ):
        detail = f"{ours.round(2)} against {theirs.round(2)}"
        yield Figure(name, ours.mean() / theirs.mean(), "times", at_least=1, detail=detail)
    yield Figure(
        "The tear from the perforation, at most", np.abs(perforated[3] - 3).max(), "mm", at_most=0.3
    )


def costs():
    small = Motion(tearing.make_sheet(width=8, length=10, density=122))
    ours, theirs = side_by_side(lambda _: small.step(0), lambda _: numpy_step(small), rounds=15)
    yield speedup(f"A step of {len(small.pairs):,} links", ours, theirs, at_least=10)
    tracemalloc.start()
    large = Motion(tearing.make_sheet(width=20, length=31, density=158))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Figure("Arrays for 98,000 fibres, at their peak", peak / 1e9, "GB", at_most=4)
    step = statistics.median(seconds(large.step, 0) for _ in range(15))
    ratio, detail = step / len(large.pairs) / (ours / len(small.pairs)), f"{step * 1e3:.0f} ms"
    yield Figure(
        f"Cost for each of {len(large.pairs):,} links", ratio, "times", at_most=1.5, detail=detail
    )
