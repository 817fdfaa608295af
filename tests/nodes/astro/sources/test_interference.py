"""Interference that is only positive, which negative detections do not show."""

from dataclasses import replace

import numpy as np
import pytest

import aflakpy
from aflakpy import AflakWarning
from tests.support.injection import blob, simulated

FIELD, AT = simulated(np.random.default_rng(3), (48, 64, 64)), (24, 22, 27)
SOURCE = 12 * blob(FIELD, AT, 1, 4)


def catalogue_of(field, **cards):
    return aflakpy.load("source_finder").run(cube=field.hdu(**cards))["catalogue"].to_astropy()


@pytest.mark.parametrize(
    ("where", "sigmas", "warning"),
    [
        (np.s_[8, 50, 10], 12, "sharper than the beam"),
        (np.s_[8, 50, 10], 5000, "sharper than the beam"),
        (np.s_[8:14, 50, 10], 20, "sharper than the beam"),
        (np.s_[8, 50], 10, "sharper than the beam"),
        (np.s_[8, :, 50:52], 10, "sharper than the beam"),
        (np.s_[8], 1.5, "1 of 48 channels"),
        (np.s_[23:26], 4, "3 of 48 channels"),
    ],
    ids=["spike", "huge", "deep", "row", "columns", "channel", "channels under the source"],
)
def test_interference_is_no_source(where, sigmas, warning):
    field = FIELD.plus(SOURCE)
    field.data[where] += sigmas
    with pytest.warns(AflakWarning, match=warning):
        [row] = catalogue_of(field)
    assert row["id"] == 1
    assert (row["channel"], row["y"], row["x"]) == pytest.approx(AT, abs=1)
    assert abs(row["flux"] - SOURCE.sum() * field.to_flux) < 3 * row["flux_error"]


def test_a_galaxy_with_a_spike_in_it_is_kept():
    field = FIELD.plus(SOURCE)
    field.data[AT] += 100
    assert len(catalogue_of(field)) == 1


@pytest.mark.parametrize("stated", [None, 3.5, 10])
@pytest.mark.parametrize("peak", [9, 3000])
def test_a_maser_in_one_channel_is_kept_whatever_beam_is_stated(peak, stated):
    field = FIELD.plus(peak * blob(FIELD, AT, 0, 0.1))
    cards = {"BUNIT": "K"} | ({} if stated else {"BMAJ": None, "BMIN": None})
    assert len(catalogue_of(replace(field, beam=stated or 1), **cards)) == 1


def test_a_cloud_that_fills_the_field_in_one_channel_is_kept():
    cloud = 10 * blob(FIELD, (24, 32, 32), 12, 0.4)
    [row] = catalogue_of(FIELD.plus(cloud))
    assert row["flux"] == pytest.approx(cloud.sum() * FIELD.to_flux, rel=0.05)
