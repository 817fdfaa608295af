"""The array, astro, colour and io nodes with default settings, beside a peer or plain NumPy.

Both sides open the file and compute the errors. `python -m benchmarks.sweep PATTERN` runs the jobs
whose node or input matches.
"""

import math
import re
import tracemalloc
import warnings
from typing import NamedTuple

from aflakpy import AflakError, Array
from benchmarks.harness import Figure, seconds
from benchmarks.sweep.inputs import Input
from benchmarks.sweep.jobs import JOBS, Job

_QUICK, _SLOW = 0.3, 5.0  # seconds: the best is taken of four runs, of two, or of one
_MOST_COPIES = 3


class Row(NamedTuple):
    job: Job
    input: Input
    ours: float
    peer: float
    peak: int  # bytes that NumPy and Python held for us, the result included

    def figures(self):
        name = f"{self.job.name} on {self.input.name}"
        detail = f"{self.ours * 1e3:.4g} ms against {self.peer * 1e3:.4g}, {self.peak >> 20} MiB"
        limit = self.job.at_most if self.input.is_large else None
        yield Figure(name, self.ours / self.peer, f"of {self.job.against}", None, limit, detail)
        copies = self.peak / self.input.nbytes if self.input.is_image else 0
        if self.input.is_large and copies > _MOST_COPIES:
            yield Figure(name, copies, "copies of its input in memory", at_most=_MOST_COPIES)


def measure(pattern=""):
    warnings.simplefilter("ignore")
    rows = []
    for job, each in [(one, each) for one in JOBS for each in one.inputs]:
        try:
            if re.search(pattern, name := f"{job.name} on {each.name}"):
                rows.append(_measured(job, each))
        except AflakError as error:
            yield Figure(name, math.nan, "", at_most=job.at_most, detail=f"Refused: {error}")
    for row in sorted(rows, key=lambda row: (not row.input.is_large, row.peer / row.ours)):
        yield from row.figures()


def _measured(job, each):
    def ours():
        return _computed(job.ours(each))

    each.path  # noqa: B018 (made on first use)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Row(job, each, _best(ours), _best(job.peer, each), peak)


def _best(job, *arguments):
    first = seconds(job, *arguments)
    again = 3 if first < _QUICK else 1 if first < _SLOW else 0
    return min([first, *(seconds(job, *arguments) for _ in range(again))])


def _computed(result):
    """Nodes are lazy, so each array is read."""
    if isinstance(result, tuple):
        return [_computed(each) for each in result]
    return (result.data, result.variance) if isinstance(result, Array) else result
