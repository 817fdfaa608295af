import astropy.units as u
import numpy as np
import pytest

from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of
from tests.support.radio import CO_2_1, line_cube, towards_the_apex


def test_resampling_keeps_the_integral_and_the_line_s_place():
    x = np.arange(5000.0, 5200)
    cube = cube_of(np.exp(-0.5 * ((x - 5090.3) / 4) ** 2), x, kind="AWAV")
    like = astro.convert_axis(cube_of(np.ones(70), np.linspace(5010, 5190, 70)), "nm")
    total, centre, _ = (m.data.item() for m in astro.moments(cube))
    for moved in (
        astro.resample(cube, step=1.7 * u.Angstrom),
        astro.resample(cube, logarithmic=True),
    ):
        assert [m.data.item() for m in astro.moments(moved)[:2]] == pytest.approx(
            [total, centre], abs=0.01
        )
    in_vacuum = astro.moments(astro.resample(cube, like)).moment1
    assert in_vacuum.data.item() == pytest.approx(centre * 1.000279 / 10, abs=0.003)


@pytest.mark.parametrize("unit", ["km/s", "GHz"])
def test_another_line_s_channels_are_matched_by_velocity_and_its_frequency_is_not_taken(
    tmp_path, unit
):
    cube = astro.convert_axis(line_cube(tmp_path, RESTFRQ=CO_2_1), unit)
    moved = astro.resample(cube, line_cube(tmp_path, 1510.0))
    assert moved.spectral.rest_frequency == CO_2_1
    assert astro.moments(moved).moment1.data[4, 4] == pytest.approx(1500)
    before, after = (np.nanmax(astro.convert_brightness(each).data) for each in (cube, moved))
    assert after == pytest.approx(before)


def test_another_frame_s_channels_shift_the_line(tmp_path):
    cube, like = line_cube(tmp_path, 0.0, SPECSYS="BARYCENT"), line_cube(tmp_path, 0.0)
    for data in cube, cube[:, 4, 4]:
        total, centre, _ = astro.moments(moved := astro.resample(data, like))
        assert_agree(centre.data, towards_the_apex(cube), atol=1e-3)
        assert_agree(total.data, 8 * np.sqrt(2 * np.pi), rtol=1e-4)
        assert moved.spectral.frame == "LSRK"


def test_what_the_data_do_not_state_is_not_taken_from_the_other(tmp_path):
    axis = astro.resample(line_cube(tmp_path, SPECSYS="", RESTFRQ=0), line_cube(tmp_path)).spectral
    assert (axis.frame, axis.rest_frequency) == ("", None)
