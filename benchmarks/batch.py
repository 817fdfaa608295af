"""A batch of 200 cubes of 10 MB, as whole processes, with no hash known beforehand."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from astropy.io import fits

from benchmarks.harness import BANDS, PROGRAM, SCRATCH, Figure, side_by_side
from tests.support.synthetic import synthetic_cube

COUNT = 200
SURVEY, OUT = SCRATCH / "survey", SCRATCH / "batch"


def measure():
    make_survey()

    def timed(name, *command):
        def job(turn):
            environment = os.environ | {"XDG_CACHE_HOME": str(OUT / f"cache-{name}{turn}")}
            words = [str(word).replace("FOLDER", str(OUT / f"{name}{turn}")) for word in command]
            subprocess.run(words, check=True, env=environment, stdout=subprocess.DEVNULL)

        return job

    batch = [PROGRAM, "batch", "equivalent_width", f"--each=cube={SURVEY}/*.fits", "-o", "FOLDER"]
    batch += [f"--set={name}={band}" for name, band in BANDS.items()]
    script = Path(__file__).with_name("plain_loop.py")
    shutil.rmtree(OUT, ignore_errors=True)
    loop, one, two = side_by_side(
        timed("loop", sys.executable, script, SURVEY, "FOLDER", *BANDS.values()),
        timed("one", *batch, "-j1"),
        timed("two", *batch, "-j2"),
        rounds=3,
    )
    maps = [
        fits.getdata(next(OUT.glob(f"{n}1/007*/equivalent_width.fits"))) for n in ("loop", "two")
    ]
    np.testing.assert_array_equal(*maps)
    shutil.rmtree(OUT)
    yield Figure(
        "One worker",
        one / loop,
        "of a plain loop's time",
        at_most=1.3,
        detail=f"{one:.1f} s against {loop:.1f} s",
    )
    yield Figure("Two workers", one / two, "times one", at_least=1.6, detail=f"{two:.1f} s")


def make_survey():
    if not (SURVEY / f"{COUNT - 1}.fits").exists():
        SURVEY.mkdir(exist_ok=True)
        model = synthetic_cube(SURVEY, size=16, channels=3200)
        with fits.open(model) as hdus:
            for number in range(COUNT):
                hdus["FLUX"].data *= 1.001
                hdus.writeto(SURVEY / f"{number:03}.fits", overwrite=True)
        model.unlink()
