"""The main job against spectral-cube, with the mask honoured by both."""

import os
import subprocess
import sys
import tempfile

import numpy as np
from astropy.io import fits

import aflakpy
from benchmarks import peer_equivalent_width as peer
from benchmarks.harness import BANDS, PROGRAM, SCRATCH, Figure, big_cube, side_by_side, speedup


def measure():
    yield moving_a_band(big_cube())
    yield from whole_process(big_cube())


def moving_a_band(path):
    """Every position is new, so nothing comes from the cache. The peer keeps its other bands."""
    analysis, cube = aflakpy.load("equivalent_width"), peer.open_cube(path)
    line, red = peer.band(cube, 3133, 3153), peer.band(cube, 3173, 3193)

    def ours(step):
        bands = BANDS | {"blue": f"{3098 - step}:{3118 - step}"}
        return analysis.run("equivalent_width", cube=str(path), **bands)["equivalent_width"].data

    def theirs(step):
        return peer.equivalent_width(peer.band(cube, 3098 - step, 3118 - step), line, red)

    times = side_by_side(ours, theirs, rounds=10, each=20)
    np.testing.assert_allclose(ours(7), theirs(7), rtol=1e-4)
    return speedup("Moving one band", *times, at_least=10)


def whole_process(path):
    settings = [f"--set={name}={value}" for name, value in {"cube": path, **BANDS}.items()]
    command = [PROGRAM, "run", "equivalent_width", *settings, "--only", "equivalent_width"]
    command += ["-o", SCRATCH, "--overwrite"]
    script = [sys.executable, peer.__file__, path, SCRATCH / "peer.fits"]
    with tempfile.TemporaryDirectory() as caches:

        def ours(cache):
            environment = os.environ | {"XDG_CACHE_HOME": f"{caches}/{cache}"}
            subprocess.run(command, check=True, capture_output=True, env=environment)

        first, later, theirs = side_by_side(
            ours,
            lambda _: ours("kept"),
            lambda _: subprocess.run(script, check=True, capture_output=True),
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
