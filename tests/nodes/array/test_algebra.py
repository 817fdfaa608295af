import astropy.units as u
import numpy as np
import pytest
from astropy.nddata import NDDataArray, VarianceUncertainty

from aflakpy import AflakError, Array
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import array
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, noisy, write_cube


@pytest.mark.parametrize("operation", ["add", "subtract", "multiply", "divide"])
def test_arithmetic_agrees_with_astropy_s_nddata(operation):
    x, y = noisy(4, 5), noisy(4, 5, seed=1)
    pairs = (x, u.Jy), (y, u.mJy)
    ours = array.arithmetic(
        *(Array.of(v, unit=unit, variance=v / 9) for v, unit in pairs), operation=operation
    )
    first, second = (
        NDDataArray(v, unit=unit, uncertainty=VarianceUncertainty(v / 9)) for v, unit in pairs
    )
    theirs = getattr(first, operation)(second)
    ours = ours.to(theirs.unit)
    assert_agree(ours.data, theirs.data, rtol=1e-7)
    assert_agree(ours.variance, theirs.uncertainty.array, rtol=1e-7)


def test_a_map_and_a_spectrum_stretch_over_a_cube_of_any_shape():
    data = noisy(4, 4, 4)
    cube = cube_of(data)
    result = array.expression(cube, cube[0], cube[:, 1, 2], 3 * u.s, formula="(a - b) * c / d")
    assert_agree(result.data, (data - data[0]) * data[:, 1:2, 2:3] / 3, rtol=1e-7)
    assert (result.unit, result.spectral) == (u.s**-1, cube.spectral)


def test_an_input_that_appears_twice_is_not_independent_of_itself():
    a = Array.of([2.0], variance=[1.0])
    assert array.expression(a, formula="a * a - 3 * a").variance == 1
    assert array.arithmetic(a, a, operation="subtract").variance == 0


def test_a_long_chain_on_a_cube_neither_recurses_nor_doubles_its_cost():
    cube = cube_of(np.ones((3, 2, 2)))
    for _ in range(300):
        cube = array.expression(cube, cube[:], formula="(a + b) / 2")
    assert cube.data.mean() == 1


def test_arrays_on_different_grids_are_refused(tmp_path):
    here = open_fits(write_cube(tmp_path / "a.fits", np.ones((3, 2, 2))))
    for cards, cause in (
        ({"CRPIX1": 3.0}, "different grids"),
        ({"CRVAL3": 5001.0}, "spectral axes differ"),
    ):
        with pytest.raises(AflakError, match=cause):
            array.arithmetic(
                here, open_fits(write_cube(tmp_path / "b.fits", np.ones((3, 2, 2)), cards))
            )


@pytest.mark.parametrize(
    ("formula", "name", "has_classes"),
    [
        ("where(a == 1, b, nan)", "Ratio", False),
        ("where(b > 0.5, a, nan)", "BPT class", True),
        ("a == 1", "", False),
        ("a * 3", "", False),
    ],
)
def test_a_formula_s_result_has_classes_only_if_it_picks_among_them(formula, name, has_classes):
    classes = Array.of(np.eye(2) + 1).labelled("BPT class").as_classes({1: "one", 2: "two"})
    ratio = Array.of(np.full((2, 2), 0.7)).labelled("Ratio")
    result = array.expression(classes, ratio, formula=formula)
    assert (result.quantity, bool(result.classes)) == (name, has_classes)
