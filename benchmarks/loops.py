"""For each over 200 cubes of 10 MB, against a plain loop of the same functions."""

import tempfile
import tracemalloc
import warnings
from pathlib import Path
from unittest import mock

import numpy as np

import aflakpy
from aflakpy_nodes import array, astro, io
from benchmarks.batch import COUNT, SURVEY, make_survey
from benchmarks.harness import BANDS, Figure, seconds, side_by_side


def band_flux(file: aflakpy.InputFile):
    """Few and quick steps, beside which the engine's own work shows most."""
    return astro.aperture_flux(astro.band_mean(io.read_fits(file), BANDS["line"]).image)


def measure():
    warnings.simplefilter("ignore")
    make_survey()
    with tempfile.TemporaryDirectory() as caches:
        yield from against_a_loop(band_flux, Path(caches))


def against_a_loop(body, caches):
    files, found = sorted(SURVEY.glob("*.fits")), {}

    def survey(cubes: aflakpy.Files):
        return array.gather_table(aflakpy.pipeline(body)(aflakpy.each(cubes)))

    def ours(turn):
        with mock.patch.dict("os.environ", XDG_CACHE_HOME=str(caches / str(turn))):
            found["pipeline"] = aflakpy.pipeline(survey)
            found["ours"] = found["pipeline"](SURVEY)

    def plain(_):
        found["plain"] = [(float(f.data), float(f.variance)) for f in map(body, files)]

    looped, bare = side_by_side(ours, plain, rounds=2)
    np.testing.assert_array_equal(found["ours"].column("result"), np.array(found["plain"])[:, 0])
    detail = f"{looped:.2f} s against {bare:.2f} s"
    yield Figure(body.__name__, looped / bare, "of a plain loop's time", None, 1.3, detail)
    again = seconds(found["pipeline"], files[:-1])
    yield Figure("  and again on all but one, from the cache", again * 1e3, "ms")
    tracemalloc.start()
    ours("traced")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Figure("  and its peak of memory for each cube", peak / COUNT / 2**20, "MiB")
