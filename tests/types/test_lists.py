import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, Files, Items, Sweep, Table
from aflakpy.types.codec import decode, encode
from aflakpy.types.registry import convert


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1, 2.5,-3e2,", ["1", "2.5", "-3e2"]),
        ("3..1", ["3", "2", "1"]),
        ("0 .. 0.3 by 0.1, 7", ["0.0", "0.1", "0.2", "0.3", "7"]),
        ("1, 2 arcmin, 3..4 arcsec", ["1 arcsec", "2 arcmin", "3 arcsec", "4 arcsec"]),
        ("1., 2, 3arcsec", ["1.arcsec", "2arcsec", "3arcsec"]),
        ('0..1 by 0.5"', ['0.0"', '0.5"', '1.0"']),
        ("1, 2 1e-17 erg/s", ["1 1e-17 erg/s", "2 1e-17 erg/s"]),
        ("15:16, 16:17 km/s", ["15:16 km/s", "16:17 km/s"]),
        ("12CO, 13CO, 3C 273", ["12CO", "13CO", "3C 273"]),
        ("H-alpha, [N II], 10:20", ["H-alpha", "[N II]", "10:20"]),
        ("circle(1, 2, 3), all", ["circle(1, 2, 3)", "all"]),
    ],
)
def test_a_sweep_lists_what_people_write(text, expected):
    assert Sweep.parse(text).for_each() == expected


@pytest.mark.parametrize("text", ["", " , ", "0..1e9", "0..1 by 0", "0..1 by 1e-999"])
def test_an_empty_or_endless_sweep_is_refused(text):
    with pytest.raises(AflakError):
        Sweep.parse(text)


@given(st.text("0123456789.,-+e by():", max_size=14))
def test_any_sweep_is_refused_or_reads_back(text):
    try:
        sweep = Sweep.parse(text)
    except AflakError:
        return
    assert Sweep.parse(str(sweep)).for_each() == sweep.for_each() != []


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=5))
def test_python_s_numbers_become_a_sweep_exactly(numbers):
    assert list(map(float, convert(np.array(numbers), Sweep).for_each())) == numbers


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.fits", ["a[1].fits", "b.fits"]),
        ("**/*.fits", ["a[1].fits", "b.fits", "night 2/b.fits"]),
        ("", ["a[1].fits", "b.fits", "c.image"]),
        ("a[1].fits", ["a[1].fits"]),
        ("c.image", ["c.image"]),
        ("lost.fits", ["lost.fits"]),
        ("*.txt", []),
    ],
)
def test_a_pattern_matches_in_a_folder_whose_own_name_has_wildcards(tmp_path, pattern, expected):
    folder = tmp_path / "run [2]*"
    (folder / "night 2").mkdir(parents=True), (folder / "c.image").mkdir()
    for name in "b.fits", "a[1].fits", "._b.fits", "night 2/b.fits":
        (folder / name).touch()
    found = Files.parse(str(folder / pattern)).matched().patterns
    assert [str(file.path.relative_to(folder)) for file in found] == expected


def test_a_loop_s_results_are_saved_with_what_they_came_from():
    masses = Table({"mass": np.array([9.5, 10])}, {"mass": u.dex(u.solMass), "r": u.ABmag})
    read = decode(encode(Items([1.5, None], ["a", "b"], {"": masses}, "flux", ["", "Broken."])))
    assert (read, read.labels, read.name, read.errors[1]) == (
        [1.5, None],
        ["a", "b"],
        "flux",
        "Broken.",
    )
    assert read.sources[""].units == masses.units
