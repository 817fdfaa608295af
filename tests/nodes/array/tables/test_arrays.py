import astropy.units as u
import numpy as np
import pytest

from aflakpy import AflakError, Table, parse_table
from aflakpy_nodes import array


def test_a_column_becomes_a_spectrum():
    columns = {"w": np.array([500.0, 501, 503]), "f": np.array([1, 2, 3]), "e": np.full(3, 500.0)}
    spectrum = array.column(
        Table(columns, {"w": u.nm, "f": u.Jy, "e": u.mJy}), "f", against="w", error="e"
    )
    assert (spectrum.spectral.centres[2], spectrum.unit, spectrum.variance[0]) == (503, u.Jy, 0.25)
    with pytest.raises(AflakError, match="not evenly spaced"):
        array.column(Table(columns), "f", against="w")


def test_a_column_is_found_without_its_unit_and_may_have_padded_digits():
    table = parse_table("Wave (nm),count\n500,007\n501,010\n")
    spectrum = array.column(table, "count", against="wave")
    assert (spectrum.data.tolist(), spectrum.spectral.unit) == ([7, 10], u.nm)


def test_a_column_brings_the_errors_that_are_named_for_it():
    columns = {"flux": np.ones(3), "flux_error": np.full(3, 200.0), "count": np.ones(3)}
    table = Table(columns, {"flux": u.Jy, "flux_error": u.mJy})
    np.testing.assert_allclose(array.column(table, "flux").read_variance(), 0.2**2)
    assert not array.column(table, "count").has_variance


def test_a_distance_is_no_wavelength():
    table = Table({"radius": np.array([1.0, 3, 5]), "v": np.arange(3.0)}, {"radius": u.kpc})
    curve = array.column(table, "v", against="radius")
    assert (curve.spectral, curve.axes[0].first, curve.axes[0].step) == (None, 1, 2)
