"""The first fit, a small headless run, and independent branches."""

import io
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from astropy.io import fits

from aflakpy.engine import lookahead
from aflakpy.engine.engine import Engine
from aflakpy.packs.registry import installed
from benchmarks.harness import BANDS, ROOT, SCRATCH, Figure, as_installed, big_cube, side_by_side
from tests.support.toys import Builder

RELEASE = "a3e7895"
_BANDS = {"band": "2800:3400"}, {"band": "1200:1800"}
_TARGETS = {"noise": "@read", "target": 10.0}, {"noise": "@read", "target": 12.0}
_FIRST_FIT = """
import time
from aflakpy_nodes import astro
cube, started = astro.galaxy(), time.perf_counter()
astro.fit_lines(cube, redshift=0.03)
print(time.perf_counter() - started)
"""


def measure():
    with tempfile.TemporaryDirectory() as name:
        cached = as_installed(name)
        yield from first_fit(Path(name), cached)
        yield from small_runs(Path(name), cached)
    yield from branches()


def first_fit(folder, environment):
    def fit(cache):
        own = environment | {"NUMBA_CACHE_DIR": str(folder / cache)}
        return float(subprocess.check_output([sys.executable, "-c", _FIRST_FIT], env=own))

    fit("kept")
    first = np.median([fit(f"empty{n}") for n in range(3)])
    yield Figure("The first fit after installing", first, "s", at_most=7)
    yield Figure("The first fit of a later process", np.median([fit("kept") for _ in "123"]), "s")


def small_runs(folder, environment):
    """Compare processor times, which noise moves less."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release := folder / "release", filter="data")
    released = environment | {"PYTHONPATH": f"{release}{os.pathsep}{release / 'nodes'}"}
    settings = [f"--set={name}={value}" for name, value in {"cube": big_cube(16), **BANDS}.items()]

    def run(words, environment, results):
        command = [sys.executable, "-m", "aflakpy", "run", *words, "-o", results, "--overwrite"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    for name, words in {
        "one map of a 20 MB cube": ["equivalent_width", *settings, "--only", "equivalent_width"],
        "all its outputs": ["equivalent_width", *settings],
        "the sample as it comes": ["equivalent_width"],
    }.items():
        times = [(run(words, environment, "now"), run(words, released, "then")) for _ in range(12)]
        now, then = np.median(times[1:], axis=0)
        detail = f"{now:.2f} s against {then:.2f} s"
        yield Figure(f"A run, {name}", now / then, "of the release's", at_most=1, detail=detail)


def branches():
    """Compare with the same engine when it may not run ahead."""
    image = SCRATCH / "branches.fits"
    pixels = np.random.default_rng(0).normal(3, size=(150, 150)).astype(np.float32)
    fits.writeto(image, pixels, overwrite=True)
    for name, file, type_id, port, settings, target in (
        ("one core", image, "astro.adaptive_bins", "signal", _TARGETS, 0.7),
        ("both cores", big_cube(), "astro.fit_gaussians", "data", _BANDS, 1.05),
    ):
        times = ahead_and_in_turn(file, type_id, port, settings)
        detail = "{:.2f} s against {:.2f} s".format(*times)
        title = f"Two branches that each use {name}"
        yield Figure(title, times[0] / times[1], "of the time", at_most=target, detail=detail)


def ahead_and_in_turn(file, type_id, port, settings):
    built = Builder(registry=installed()).node("read", "io.read_fits", file=str(file))
    for number, own in enumerate(settings):
        built.node(f"work{number}", type_id, **{port: "@read"}, **own)
        built.output(f"out{number}", f"work{number}.{installed().find(type_id).first_output.id}")

    def ahead(_):
        assert not Engine(installed()).evaluate(built.graph).failures

    def in_turn(number):
        with mock.patch.object(lookahead, "_MOST_BRANCHES", 1):
            ahead(number)

    return side_by_side(ahead, in_turn, rounds=7)
