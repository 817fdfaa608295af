"""Run every benchmark, or those named. Exits with 1 if a target is missed."""

import sys
from importlib import import_module

from benchmarks.harness import SCRATCH

SUITES = (
    "equivalent_width",
    "engine",
    "refusals",
    "astronomy",
    "scale",
    "batch",
    "editor",
    "clouds",
    "patterns",
    "sketch",
    "few_shot",
    "signs",
    "ears",
    "codec",
    "oximetry",
    "tearing",
)


def main(names):
    SCRATCH.mkdir(exist_ok=True)
    missed = False
    for name in names or SUITES:
        print(f"== {name}", flush=True)
        for figure in import_module(f"benchmarks.{name}").measure():
            print(figure, flush=True)
            missed |= figure.missed
    return int(missed)


sys.exit(main(sys.argv[1:]))
