import contextlib
import warnings

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.nddata import NDDataArray, StdDevUncertainty
from hypothesis import given, settings
from hypothesis import strategies as st

from aflakpy import AflakError, AflakWarning, read_fits_table
from aflakpy_nodes.array import compute_column, filter_rows
from tests.support.outside import shared
from tests.support.tables import cells, table_of

GAIA = 5853498713190525696
NAN = np.nan
STARS = table_of(
    {
        "id": [GAIA, GAIA + 1, GAIA + 2, 7],
        "long": [str(GAIA), "", str(2**64 + 1), "007"],
        "class": ["QSO", "a ^  b", "", "STAR"],
        "lambda": [6563, 5007, 4861, 3727] * u.AA,
        "flux": [0.003, 0.001, NAN, 0.02] * u.Jy,
        "flux_error": [0.3, 0.1, 0.2, -99] * u.mJy,
        "G": np.array([12.3, 15, 9, 20], np.float32) * u.mag,
        "parallax": [10, 1, 100, 0] * u.mas,
        "B-V": [0.5, 0.9, 1.2, NAN],
        "c.ra": [0, 30, 90, 180] * u.deg,
        "flags": [4, 5, NAN, 2],
        "small": np.array([200, 100, 1, 0], np.uint8),
        "ugriz": np.arange(20.0).reshape(4, 5),
        "ugriz_err": np.arange(20.0).reshape(4, 5) / 10,
        "ok": [True, False, True, False],
    }
)


def computed(formula, table=STARS, **settings):
    return compute_column(table, "new", formula, **settings)


@pytest.mark.parametrize(
    ("formula", "expected", "unit"),
    [
        ("flux + 2 mJy", [0.005, 0.003, NAN, 0.022], u.Jy),
        ("flux / 1mJy", [3, 1, NAN, 20], None),
        ("flux * 2 mJy", [6e-6, 2e-6, NAN, 4e-5], u.Jy**2),
        ("FLUX * 2 km/s", [0.006, 0.002, NAN, 0.04], u.Jy * u.km / u.s),
        ("1e-17 erg/s/cm2 * small", [2e-15, 1e-15, 1e-17, 0], u.erg / u.s / u.cm**2),
        ("2 Jy km s-1 * ok", [2, 0, 2, 0], u.Jy * u.km / u.s),
        ("2 [Jy km/s] * ok", [2, 0, 2, 0], u.Jy * u.km / u.s),
        ("G + 5 * log10(parallax) - 10", [7.3, 5, 9, NAN], u.mag),
        ("1 pc * 1 arcsec / parallax", [100, 1000, 10, NAN], u.pc),
        ("10 ^ (-0.4 * (G - 15))", [10**1.08, 1, 10**2.4, 0.01], None),
        ("sin(c.ra)", [0, 0.5, 1, 0], None),
        ("`B-V` * 2", [1, 1.8, 2.4, NAN], None),
        ("B-V", [0.5, 0.9, 1.2, NAN], None),
        ("lambda // 100 nm", [6, 5, 4, 3], None),
        ("ugriz[2] - ugriz[0]", [2, 2, 2, 2], None),
        ("flags & 1", [0, 1, NAN, 0], None),
        ("2 * pi", [2 * np.pi] * 4, None),
        ("1 / small", [0.005, 0.01, 1, NAN], None),
        ("small ** -1", [0.005, 0.01, 1, NAN], None),
        ("id * 1000", np.array([GAIA, GAIA, GAIA, 7], float) * 1000, None),
        (f"(id - {GAIA}) * 0.5", [0, 0.5, 1, -GAIA / 2], None),
    ],
)
def test_a_formula_gives_its_values_and_its_unit(formula, expected, unit):
    result = computed(formula)
    np.testing.assert_allclose(result.columns["new"], expected, 1e-6, 1e-15 * ("sin" in formula))
    assert result.units.get("new") == unit


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("id + 1", [GAIA + 1, GAIA + 2, GAIA + 3, 8]),
        ("id // 2**35", [GAIA >> 35] * 3 + [0]),
        ("id % 10", [6, 7, 8, 7]),
        ("small + small - 1", [399, 199, 1, -1]),
        ("long % 10", [6, None, 7, 7]),
        ("where(`B-V` > 0.8, id, -1)", ["-1", str(GAIA + 1), str(GAIA + 2), ""]),
        ('where(`B-V` > 0.8, "red", "blue")', ["blue", "red", "red", ""]),
        ('class + "-" + small', ["QSO-200", "a ^  b-100", "-1", "STAR-0"]),
        ("G < 13", [True, False, True, False]),
        ("flux > 2 mJy", [1, 0, None, 1]),
        ('"00" + small', ["00200", "00100", "001", "000"]),
        ("row", [1, 2, 3, 4]),
    ],
)
def test_integers_and_text_are_exact(formula, expected):
    assert cells(computed(formula), "new") == expected


def test_the_unit_converts_a_result_or_names_it():
    result = computed("2 * flux", unit="mJy")
    assert cells(result, "new")[:2] == pytest.approx([6, 2])
    assert cells(result, "new_error")[:2] == pytest.approx([0.6, 0.2])
    assert result.units["new"] == result.units["new_error"] == u.mJy
    assert computed("small", unit="ct").units["new"] == u.ct
    assert cells(computed("`B-V` / 2", unit="%"), "new")[0] == pytest.approx(25)


def test_a_logarithm_in_dex_is_not_scaled_to_magnitudes():
    table = table_of(m=[20.0] * u.ABmag, log_ratio=[1.0] * u.dex)
    assert cells(computed("m - 2.5 * log_ratio", table), "new") == [17.5]


def test_errors_agree_with_astropy_s():
    a, b, a_error, b_error = np.random.default_rng(0).uniform(1, 2, (4, 70_000))
    table = table_of(a=a * u.Jy, a_error=a_error * u.mJy, b=b * u.mJy, e_b=b_error)
    first = NDDataArray(a * 1000, uncertainty=StdDevUncertainty(a_error))
    ratio = first.divide(NDDataArray(b, uncertainty=StdDevUncertainty(b_error)))
    result = computed("a / b", table)
    np.testing.assert_allclose(result.columns["new"], ratio.data)
    np.testing.assert_allclose(result.columns["new_error"], ratio.uncertainty.array)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("flux - FLUX", [0, 0, NAN, 0]),
        ("-2.5 * log10(flux / 3631 Jy)", [0.25 / np.log(10)] * 2 + [NAN] * 2),
        ("where(ok, flux, 0)", [3e-4, 0, NAN, 0]),
        ("ugriz[1] + ugriz[1]", [0.2, 1.2, 2.2, 3.2]),
        ("flux", [3e-4, 1e-4, 2e-4, NAN]),
    ],
)
def test_errors_follow_each_column_however_often_it_appears(formula, expected):
    np.testing.assert_allclose(computed(formula).columns["new_error"], expected)


def test_no_errors_are_made_up():
    for result in (computed("2 * G"), computed("(flux > 0) * 2"), computed("flux", errors=False)):
        assert list(result.columns) == [*STARS.columns, "new"]
    table = table_of(a=[1.0], b=[2.0], b_error=[0.1])
    assert list(compute_column(table, "a_error", "b / 10").columns) == [*table.columns, "a_error"]


def test_a_replaced_column_does_not_keep_its_old_errors():
    table = table_of(f=[1.0] * u.Jy, e_f=[0.1] * u.Jy, z=[3.0])
    doubled = compute_column(table, "f", "2 * f")
    assert (list(doubled.columns), cells(doubled, "f_error")) == (["f", "z", "f_error"], [0.2])
    with pytest.warns(AflakWarning, match='"e_f" is left out'):
        replaced = compute_column(table, "f", "z")
    assert (list(replaced.columns), replaced.units) == (["f", "z"], {})


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("", [0, 1, 2, 3]),
        (f"id == {GAIA + 1}", [1]),
        (f"id in ({GAIA}, 7)", [0, 3]),
        (f"id > {GAIA} && ok", [2]),
        (f"isblank(long) or long == {2**64 + 1}", [1, 2]),
        ("isblank(long) or long = id", [0, 1, 3]),
        ('class == "a ^  b"', [1]),
        ("class != 'QSO'", [1, 2, 3]),
        ('class not in ("QSO", "STAR")', [1, 2]),
        ('class in ("QSO")', [0]),
        ('"TA" in class', [3]),
        ('matches(class, "?S*")', [0]),
        ("isblank(flux) OR flux >= 3 mJy", [0, 2, 3]),
        ("!(flux < 2 mJy and G > 10)", [0, 2, 3]),
        ("~((flux < 2 mJy) & ~(G <= 10))", [0, 2, 3]),
        ("(G < 10) | (flux > 0.01)", [2, 3]),
        ("G == 12.3", [0]),
        ("9 < G <= 12.3 mag", [0]),
        ("656.3 nm == lambda", [0]),
        ("not isnan(flags) and flags & 4 != 0", [0, 1]),
        ("ok", [0, 2]),
        ("ok == true", [0, 2]),
        ("row <= 2", [0, 1]),
        ("1 > 2", []),
    ],
)
def test_a_condition_keeps_its_rows(condition, rows):
    assert cells(filter_rows(STARS, condition), "id") == STARS.columns["id"][rows].tolist()
    none = filter_rows(STARS.take(slice(0)), condition)
    assert (len(none), none.units) == (0, STARS.units)


def test_a_row_that_a_blank_leaves_undecided_is_told_of():
    with pytest.warns(AflakWarning, match="leaves out 1 of the 4 rows"):
        assert len(filter_rows(STARS, "not flux > 2 mJy")) == 1


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("flx > 1", 'Did you mean "flux"'),
        ("flux > 3 km", '"Jy" and in "km" cannot be added or compared'),
        ("flux > 3 flux_error", "not a unit. Is a . missing"),
        ("flux > 3 Jy/small", "may be a unit or the column"),
        ("B-V > 1", "backticks: `B-V`"),
        ("class > 1", "text cannot be compared with a number"),
        ("class * 2 > 1", 'must be numbers, but has "QSO"'),
        ('"flux" > 0.5', "backticks"),
        ("ugriz > 1", r"as in ugriz\[0\]"),
        ("ugriz[5] > 1", "no element 5"),
        ("G > 1 & small < 3", "write and or or"),
        ("flux", "not true or false"),
        ("flux >", '"flux >" is not a formula'),
        ("[flux]", "not allowed"),
        ("__import__('os')", "no function"),
        ("class.upper()", "no function"),
        ("9 ** 9 ** 9 ** 9 > flux.x", "no column"),
    ],
)
def test_a_mistake_is_named(formula, message):
    with pytest.raises(AflakError, match=message):
        filter_rows(STARS, formula)


VALUES = [*STARS.columns, "0", "-1", "2.5", "3 mJy", str(2**70), '"QSO"', '""', "nan", "ugriz[0]"]
SIGNS = ["+", "-", "*", "/", "//", "%", "**", "&", "|", ">>", "<<", "<", "==", "in", "and", "or"]
PARTS = [*VALUES, *SIGNS, *",()[]`"]
FORMULAS = st.recursive(
    st.sampled_from(VALUES),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(SIGNS), inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "not ", "isblank", "log10"]), inner)
        | st.builds("where({}, {}, {})".format, inner, inner, inner)
    ),
    max_leaves=5,
)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(
    FORMULAS | st.lists(st.sampled_from(PARTS), max_size=6).map(" ".join), st.sampled_from([0, 4])
)
def test_any_formula_gives_a_column_or_a_clear_error(formula, count):
    with contextlib.suppress(AflakError), warnings.catch_warnings():
        warnings.simplefilter("ignore", AflakWarning)
        column = computed(formula, STARS.take(slice(count))).columns["new"]
        assert column.shape == (count,)
        assert column.dtype.kind in "biufU"


def test_a_vast_power_is_not_worked_out():
    assert len(computed(f"id ** {2**70}", STARS.take(slice(0)))) == 0
    with pytest.raises(AflakError, match="not allowed"):
        computed(f"id << {2**70}", STARS.take(slice(0)))


def test_a_real_spectrum_s_table():
    path = shared("data/fits/sdss_spectrum_table.fits")
    peer = fits.getdata(path, 1)
    peer = peer[(peer["ivar"] > 0) & (peer["and_mask"] & 2**24 == 0)]
    table = filter_rows(read_fits_table(path, "1"), "ivar > 0 and and_mask & 0x1000000 == 0")
    result = computed("(flux - model) * sqrt(ivar)", table)
    expected = (np.float64(peer["flux"]) - peer["model"]) * np.sqrt(np.float64(peer["ivar"]))
    np.testing.assert_allclose(result.columns["new"], expected)
