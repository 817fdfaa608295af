"""Timing, the benchmark cube, and the report."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SCRATCH = Path(tempfile.gettempdir()) / "aflakpy-benchmarks"
PROGRAM = Path(sys.executable).with_name("aflakpy")
BANDS = {"blue": "3098:3118", "line": "3133:3153", "red": "3173:3193"}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def missed(self):
        too_low = self.at_least is not None and not self.value >= self.at_least
        return too_low or (self.at_most is not None and not self.value <= self.at_most)

    def __str__(self):
        target = ""
        if self.at_least is not None or self.at_most is not None:
            bound = f">= {self.at_least}" if self.at_most is None else f"<= {self.at_most}"
            target = f" (target {bound}: {'MISSED' if self.missed else 'met'})"
        return f"{self.name}: {self.value:.3g} {self.unit}{target}  {self.detail}".rstrip()


def big_cube(size=74):
    """Return a MaNGA-like cube, making it the first time: 440 MB, or 4 GB at a size of 222."""
    path = SCRATCH / f"cube-{size}.fits"
    if not path.exists():
        maker = ROOT.parent / "shared" / "tools" / "make_cube.py"
        if not maker.exists():
            sys.exit(f"The benchmarks need {maker}.")
        subprocess.run(
            [sys.executable, maker, path.with_suffix(".partial"), f"--size={size}"], check=True
        )
        path.with_suffix(".partial").replace(path)
    return path


def as_installed(folder):
    """Return an environment in which Python keeps its bytecode, as it has after installing."""
    others = {key: text for key, text in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    return others | {"PYTHONPYCACHEPREFIX": f"{folder}/code", "XDG_CACHE_HOME": str(folder)}


def seconds(job, *arguments):
    started = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - started


def side_by_side(*jobs, rounds, each=1):
    """Return each job's median time. They take turns, so that noise falls on all alike.

    A job is given the number of its call, which it can use to avoid repeating itself.
    """
    times = [[] for _ in jobs]
    for job in jobs:
        job(0)
    for turn in range(rounds):
        for job, taken in zip(jobs, times, strict=True):
            taken += [seconds(job, 1 + turn * each + n) for n in range(each)]
    return [statistics.median(taken) for taken in times]


def speedup(name, ours, peer, at_least=None):
    detail = f"{ours * 1e3:.3g} ms against {peer * 1e3:.4g} ms"
    return Figure(name, peer / ours, "times faster", at_least=at_least, detail=detail)
