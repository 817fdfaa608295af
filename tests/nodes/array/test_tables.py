import astropy.units as u
import numpy as np
import pytest

from aflakpy import AflakError, Table
from aflakpy_nodes import array


def test_a_column_becomes_a_spectrum():
    columns = {"w": np.array([500.0, 501, 503]), "f": np.array([1, 2, 3]), "e": np.full(3, 500.0)}
    spectrum = array.column(
        Table(columns, {"w": u.nm, "f": u.Jy, "e": u.mJy}), "f", against="w", error="e"
    )
    assert (spectrum.spectral.centres[2], spectrum.unit, spectrum.variance[0]) == (503, u.Jy, 0.25)
    with pytest.raises(AflakError, match="not evenly spaced"):
        array.column(Table(columns), "f", against="w")
