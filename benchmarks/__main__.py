"""Run every benchmark, or those named. Exits with 1 if a target is missed."""

import subprocess
import sys
from importlib import import_module

from benchmarks.harness import SCRATCH

SUITES = (
    "equivalent_width",
    "engine",
    "startup",
    "refusals",
    "astronomy",
    "accuracy",
    "stars",
    "discs",
    "sources",
    "sweep",
    "scale",
    "batch",
    "loops",
    "editor",
    "history",
    "volume",
    "clouds",
    "patterns",
    "sketch",
    "few_shot",
    "signs",
    "ears",
    "real_ears",
    "codec",
    "oximetry",
    "tearing",
)


def run(name):
    print(f"== {name}", flush=True)
    missed = False
    for figure in import_module(f"benchmarks.{name}").measure():
        print(figure, flush=True)
        missed |= figure.missed
    return int(missed)


def main(names):
    SCRATCH.mkdir(exist_ok=True)
    if len(names) == 1:
        return run(names[0])
    # A child inherits its parent's peak of memory, so each suite starts from a small process.
    statuses = [subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in names]
    return int(any(statuses))


sys.exit(main(sys.argv[1:] or SUITES))
