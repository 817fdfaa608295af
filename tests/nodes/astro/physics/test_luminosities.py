import astropy.units as u
import numpy as np
import pytest
from astropy.cosmology import WMAP9, Planck18
from astropy.io import fits

import aflakpy
from aflakpy import AflakError, AflakWarning, Array, Table
from aflakpy_nodes.astro import (
    aperture_flux,
    distances,
    luminosity,
    luminosity_column,
    moments,
    star_formation_rate,
    surface_density,
)
from aflakpy_nodes.io import read_fits
from tests.support.outside import ROOT, real_fits, shared
from tests.support.radio import C_KMS, CO_1_0, line_cube

FLUX, POWER = u.erg / u.s / u.cm**2, u.erg / u.s
SPHERE = 4 * np.pi * Planck18.luminosity_distance(0.5) ** 2


def value(array, unit):
    return np.float64(array.data) * array.unit.to(unit)


def test_distances_have_their_closed_form_where_all_is_matter():
    found = distances(3.0, cosmology="H0=50, Om=1")
    comoving = C_KMS / 50  # 2 c / H0 (1 - 1 / sqrt(1 + z))
    assert found.comoving_distance.to_value(u.Mpc) == pytest.approx(comoving)
    assert found.luminosity_distance.to_value(u.Mpc) == pytest.approx(4 * comoving)
    assert found.angular_diameter_distance.to_value(u.Mpc) == pytest.approx(comoving / 4)
    assert found.scale.to_value(u.kpc / u.arcsec) == pytest.approx(comoving / 4 / 206.264806)
    assert found.modulus.value == pytest.approx(25 + 5 * np.log10(4 * comoving))
    assert found.lookback_time.to_value(u.Gyr) == pytest.approx(2 / 3 * 977.79 / 50 * 7 / 8, 1e-4)


def test_a_cosmology_is_named_in_any_case_and_others_are_refused():
    assert distances(1.0, cosmology="wmap9").luminosity_distance == WMAP9.luminosity_distance(1)
    for text in "default_cosmology", "0.7, 0.3", "70, 3":
        with pytest.raises(AflakError, match="is not a cosmology"):
            distances(1.0, cosmology=text)


def test_a_redshift_near_zero_is_no_good_distance():
    with pytest.raises(AflakError, match="gives no distance"):
        luminosity(1 * FLUX, 0.0)
    with pytest.warns(AflakWarning, match="poor measure"):
        distances(0.001)


@pytest.mark.parametrize(
    ("flux", "stretch"), [(3e-15 * FLUX, 1), (2 * u.mJy, 1 / 1.5), (1e-17 * FLUX / u.nm, 1.5)]
)
def test_a_flux_is_spread_over_a_sphere_and_its_band_is_stretched(flux, stretch):
    expected = SPHERE * flux * stretch
    assert value(luminosity(flux, 0.5), expected.unit) == pytest.approx(expected.value)


def test_a_radio_line_follows_solomon_and_vanden_bout(tmp_path):
    redshift, far = 0.005, Planck18.luminosity_distance(0.005).value
    solar = 1.04e-3 * CO_1_0 / 1e9 / (1 + redshift) * far**2
    number = luminosity(1 * u.Jy * u.km / u.s, redshift, line="CO 1-0")
    assert value(number, u.solLum) == pytest.approx(solar, rel=0.005)
    flux = aperture_flux(moments(line_cube(tmp_path)).moment0)
    assert value(luminosity(flux, redshift), u.solLum) == pytest.approx(solar * flux.data, rel=0.01)
    with pytest.raises(AflakError, match='Set "line"'):
        luminosity(1 * u.Jy * u.km / u.s, redshift)


def test_a_float32_map_does_not_overflow_and_a_distance_s_error_counts_twice():
    flux = Array.of(np.float32([[100, 200]]), unit="1e-17 erg/s/cm2/pixel", variance=9.0)
    result = luminosity(flux, distance=Array.of(1000.0, unit="Mpc", variance=20.0**2))
    expected = 4 * np.pi * u.Gpc.to(u.cm) ** 2 * np.array([[1e-15, 2e-15]])
    np.testing.assert_allclose(value(result, POWER / u.pix), expected, 1e-6)
    relative = np.sqrt(result.variance) / result.data
    np.testing.assert_allclose(relative, np.hypot([[0.03, 0.015]], 0.04), 1e-6)


def test_a_table_gains_a_luminosity_for_each_row_that_has_a_redshift():
    columns = {"S": [2.0, 2, 2], "S_err": [0.2] * 3, "z": [0.5, -99, np.nan]}
    table = Table({name: np.array(each) for name, each in columns.items()}, {"S": u.mJy})
    with pytest.warns(AflakWarning, match="2 of 3 rows"):
        result = luminosity_column(table, "S", "z")
    expected = (SPHERE * 2 * u.mJy / 1.5).to_value(result.units["luminosity"])
    np.testing.assert_allclose(result.column("luminosity"), [expected, np.nan, np.nan])
    assert result.errors("luminosity")[0] == pytest.approx(expected / 10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: luminosity(1 * u.K, 0.1), "not the unit of a flux"),
        (lambda: luminosity(Array.of(1.0), 0.1), "not the unit of a flux"),
        (lambda: luminosity(1 * FLUX), 'Set "redshift" or "distance"'),
        (lambda: luminosity(1 * FLUX, distance=-1 * u.Mpc), "above 0"),
        (lambda: star_formation_rate(1 * FLUX), '"Luminosity" first'),
        (lambda: star_formation_rate(1 * u.W / u.Hz), "needs a luminosity in erg / s"),
        (lambda: surface_density(Array.of(1.0, unit="Jy"), 1 * u.kpc), "kpc/arcsec"),
    ],
)
def test_a_wrong_kind_of_quantity_is_refused(call, message):
    with pytest.raises(AflakError, match=message):
        call()


def test_the_calibrations_of_h_alpha_agree_for_one_mass_function(tmp_path):
    old = star_formation_rate(1e34 * u.W, calibration="H-alpha (Kennicutt 1998)")
    assert value(old, u.solMass / u.yr) == pytest.approx(0.79)
    new = star_formation_rate(1e41 * POWER, imf="Salpeter")
    assert new.data == pytest.approx(old.data, rel=0.02)
    aflakpy.save(star_formation_rate(Array.of(np.ones((2, 2)), unit="W")), tmp_path / "sfr.fits")
    header = fits.getheader(tmp_path / "sfr.fits")
    assert (header["CALIBREF"], header["IMF"]) == ("H-alpha (Kennicutt and Evans 2012)", "Kroupa")
    assert "Kennicutt and Evans" in header["BTYPE"]


def test_the_macro_gives_sami_s_own_maps_from_its_fluxes():
    def theirs(name):
        return shared(f"data/sami/209807_A_{name}_sectors_1-comp.fits")

    # The survey's headers say per Angstrom, of fluxes that are integrated.
    h_alpha = read_fits(real_fits("sami_209807_halpha_map.fits"))[0]
    h_beta = read_fits(theirs("Hbeta"))
    given = {"redshift": 0.05386, "cosmology": "H0=70, Om=0.3"}
    macro = aflakpy.load(ROOT / "macros" / "star_formation.aflakmacro")
    results = macro.run(h_alpha=h_alpha, h_beta=h_beta, **given)
    # The survey's correction is not that of each spaxel's own ratio, so only the median agrees.
    correction = fits.getdata(theirs("extinct-corr"))
    ratios = results["corrected"].data / h_alpha.data / correction
    assert np.nanmedian(ratios) == pytest.approx(1, abs=0.02)
    # Its calibration is for Chabrier's mass function, which is 6% from Kroupa's.
    density = surface_density(results["rate"], distances(**given).scale)
    for name, ours in ("sfr", results["rate"]), ("sfr-dens", density):
        survey = fits.getdata(theirs(name))[0]
        is_forming = survey > 0
        assert is_forming.sum() == 24
        np.testing.assert_allclose((ours.data / ratios)[is_forming], survey[is_forming], 0.06)
