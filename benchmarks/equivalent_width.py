"""The main job against spectral-cube, with the mask honoured by both."""

import subprocess
import sys
import tempfile

import numpy as np
from astropy.io import fits

import aflakpy
from benchmarks import peer_equivalent_width as peer
from benchmarks.harness import (
    BANDS,
    PROGRAM,
    SCRATCH,
    Figure,
    as_installed,
    big_cube,
    side_by_side,
    speedup,
)


def measure():
    yield moving_a_band(big_cube())
    yield from whole_process(big_cube())


def moving_a_band(path):
    """Every position is new, so nothing comes from the cache. The peer keeps its other bands.

    We give every output with its errors, and the peer the one map with none.
    """
    analysis, cube = aflakpy.load("equivalent_width"), peer.open_cube(path)
    blue, red = peer.band(cube, 2898, 2918), peer.band(cube, 3373, 3393)

    def ours(step):
        bands = {"blue": "2898:2918", "line": f"{3033 + step}:{3053 + step}", "red": "3373:3393"}
        results = analysis.run(cube=str(path), **bands)
        arrays = {name: each for name, each in results.items() if isinstance(each, aflakpy.Array)}
        return {name: (each.data, each.variance) for name, each in arrays.items()}

    def theirs(step):
        return peer.equivalent_width(blue, peer.band(cube, 3033 + step, 3053 + step), red)

    times = side_by_side(ours, theirs, rounds=10, each=20)
    np.testing.assert_allclose(ours(100)["equivalent_width"][0], theirs(100), rtol=1e-4)
    return speedup("Moving the line's band, with all outputs", *times, at_least=10)


def whole_process(path):
    settings = [f"--set={name}={value}" for name, value in {"cube": path, **BANDS}.items()]
    command = [PROGRAM, "run", "equivalent_width", *settings, "--only", "equivalent_width"]
    command += ["-o", SCRATCH, "--overwrite"]
    script = [sys.executable, peer.__file__, path, SCRATCH / "peer.fits"]
    with tempfile.TemporaryDirectory() as caches:
        installed = as_installed(caches)

        def ours(cache):
            environment = installed | {"XDG_CACHE_HOME": f"{caches}/{cache}"}
            subprocess.run(command, check=True, capture_output=True, env=environment)

        first, later, theirs = side_by_side(
            ours,
            lambda _: ours("kept"),
            lambda _: subprocess.run(script, check=True, capture_output=True, env=installed),
            rounds=9,
        )
    maps = [fits.getdata(SCRATCH / name) for name in ("equivalent_width.fits", "peer.fits")]
    np.testing.assert_allclose(*maps, rtol=1e-4)
    for name, time, target in (("first run, with hashing", first, None), ("later", later, 0.6)):
        yield Figure(
            f"Whole process, {name}",
            time / theirs,
            "of spectral-cube's time",
            at_most=target,
            detail=f"{time:.2f} s against {theirs:.2f} s",
        )
