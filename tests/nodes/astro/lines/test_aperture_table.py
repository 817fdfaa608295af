"""The sample aperture_table, against known truth, photutils and a survey's own maps."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from photutils.aperture import CircularAperture
from scipy.ndimage import gaussian_filter

import aflakpy
from aflakpy import Region
from aflakpy.formats.regions.ds9 import ds9_text
from aflakpy_nodes import astro, io
from tests.support.commands import aflakpy as command
from tests.support.cubes import write_cube
from tests.support.galaxies import observed, spectrum
from tests.support.line_peer import C, bump
from tests.support.outside import real_fits, shared

REST = np.arange(4800, 6850, 1.25)
SHARES = {"Halpha": 1, "Hbeta": 0.3, "NII6583": 0.45, "OIII5007": 0.298, "OI6300": 0}


def table_of(cube, regions):
    return aflakpy.load("aperture_table").run(cube=cube, regions=regions)["table"]


def optical(path, redshift, values, **extensions):
    x = REST * (1 + redshift)
    cards = {"CRVAL3": x[0], "CDELT3": x[1] - x[0], "BUNIT": "1e-17 erg/s/cm2/Angstrom"}
    return write_cube(path / "cube.fits", np.float32(values), cards, **extensions)


def summed(image, x, y, radius):
    return CircularAperture((x, y), radius).do_photometry(np.nan_to_num(image))[0][0]


@pytest.mark.filterwarnings("ignore:.*(failed|blank|covers none)")
@pytest.mark.parametrize("redshift", [0.004, 1.4])
def test_a_disc_s_apertures_have_their_labels_and_the_true_fluxes(tmp_path, redshift):
    y, x = np.indices((20, 30))
    light = 30 * np.exp(-((x - 10) ** 2 + (y - 10) ** 2) / 18)
    speeds = 220 * np.tanh(np.arange(30) - 10)
    columns = [
        spectrum(REST * (1 + redshift), (1 + redshift) * (1 + v / C) - 1, 1, stars=np.zeros_like)
        for v in speeds
    ]
    values = np.transpose(columns)[:, None] * light + 0.2
    values += np.random.default_rng(0).normal(0, 0.02, values.shape)
    values[:, :4, 26:] = np.nan
    values[np.abs(REST - 6564.6) < 0.7, 10, 10] = np.nan  # as a cosmic ray leaves it
    (tmp_path / "shapes.reg").write_text(
        "image\ncircle(11,11,8) # text={all of it}\ncircle(13.3,11,2) # text={arm}\n"
        "circle(27,16,2) # text={sky}\ncircle(99,99,2) # text={off}\npoint(29,2)\n"
    )
    table = table_of(optical(tmp_path, redshift, values), tmp_path / "shapes.reg")
    assert list(table.columns["shape"]) == ["all of it", "arm", "sky", "off", "point(28, 1)"]
    truth = np.array([summed(light, 10, 10, 8), summed(light, 12.3, 10, 2), 0])
    for name, share in SHARES.items():
        flux, error = table.numbers(f"{name}_flux"), table.errors(f"{name}_flux")
        assert (np.abs(flux[:3] - share * truth) < 0.01 * share * truth + 3.5 * error[:3]).all()
        assert (error[:3] < [0.02 * truth[0], 0.02 * truth[1], 2]).all()
        assert np.isnan(flux[3:]).all()
        assert table.units[f"{name}_flux"] == "1e-17 erg/(s cm2)"
    assert "covers none" in table.columns["error"][3]
    assert "blank" in table.columns["error"][4]
    assert table.columns["redshift"][0] == pytest.approx(redshift, abs=1e-4)


@pytest.mark.parametrize("flux", [0, 2])
def test_errors_match_the_scatter_in_correlated_noise(tmp_path, flux):
    noise = np.random.default_rng(1).standard_normal((len(REST), 54, 54), np.float32)
    noise = gaussian_filter(noise, (0.7, 1, 1), mode="wrap")
    line = spectrum(REST * 1.2, 0.2, 1, stars=np.zeros_like)[:, None, None]
    values = 0.01 * noise / noise.std() + flux * line
    values[:, :4, :4] += 20 * line
    cube = optical(tmp_path, 0.2, values, STAT=np.full(values.shape, 1e-4, np.float32))
    places = [(x, y) for x in range(4, 54, 9) for y in range(4, 54, 9)][1:]
    table = table_of(cube, "; ".join(f"circle({x}, {y}, 3)" for x, y in places))
    pulls = [
        (table.numbers(f"{name}_flux") - flux * share * 9 * np.pi) / table.errors(f"{name}_flux")
        for name, share in SHARES.items()
    ]
    assert (np.mean(pulls), np.std(pulls)) == pytest.approx((0, 1), abs=0.25)


def test_a_radio_line_is_summed_in_jansky_km_s_with_or_without_a_continuum(tmp_path):
    speeds, rng = np.arange(1000.0, 3000, 20), np.random.default_rng(2)
    y, x = np.indices((60, 60))
    source = np.exp(-((x - 6) ** 2 + (y - 6) ** 2) / 6)
    horns = bump(speeds, 3, 1900, 40) + bump(speeds, 2, 2120, 40)
    noise = gaussian_filter(rng.standard_normal((100, 60, 60)), (0, 1.27, 1.27), mode="wrap")
    values = (horns + 0.02)[:, None, None] * source + 2e-4 * noise / noise.std()
    cards = {
        "CTYPE3": "VRAD", "CUNIT3": "km/s", "CRVAL3": 1000.0, "CDELT3": 20.0, "BUNIT": "Jy/pixel",
        "RESTFRQ": 115.2712e9,
    }  # fmt: skip
    places = [(x, y) for x in range(6, 60, 12) for y in range(6, 60, 12)]
    cube = write_cube(tmp_path / "radio.fits", np.float32(values), cards)
    table = table_of(cube, "; ".join(f"circle({x}, {y}, 4)" for x, y in places))
    flux, error = table.numbers("flux"), table.errors("flux")
    assert table.units["flux"] == "Jy km/s"
    assert flux[0] == pytest.approx(5 * summed(source, 6, 6, 4), rel=0.02)
    assert np.sqrt(np.mean((flux / error)[1:] ** 2)) == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize(
    ("cube", "lines"),
    [
        ("fits/sami_209807_sectors_red.fits.gz", ("Halpha", "NII6583", "SII6716")),
        ("sami/209807_A_sectors_blue.fits.gz", ("Hbeta", "OII")),
    ],
)
def test_sami_agrees_with_sums_of_the_survey_s_maps(cube, lines):
    table = table_of(shared(f"data/{cube}"), "circle(25, 25, 15)")
    for name in lines:
        file = f"data/sami/209807_A_{name.replace('OII', 'OII3728')}_sectors_1-comp.fits"
        path = real_fits("sami_209807_halpha_map.fits") if name == "Halpha" else shared(file)
        theirs = summed(fits.getdata(path).reshape(-1, 50, 50)[0], 25, 25, 15)
        assert table.numbers(f"{name}_flux")[0] == pytest.approx(theirs, rel=0.1)


def test_a_galaxy_behind_is_measured_at_its_own_redshift():
    x = np.arange(4800, 8000, 1.25)
    with pytest.warns(match="lines here lie at"):
        row = astro.measure_lines(observed(spectrum(x, 0.15), x, 0.05), "Ha", redshift=0.03).row
    assert row.numbers("Halpha_flux")[0] == pytest.approx(30, rel=0.03)


def test_a_region_file_is_given_on_the_command_line_and_in_a_batch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.crtf").write_text("#CRTFv0\ncircle[[20pix, 15pix], 3pix], label='knot 1'\n")
    cube = "--set=cube=sample:small_galaxy"
    command("run", "aperture_table", cube, "--set=regions=a.crtf", "-o", "one")
    command("batch", "aperture_table", cube, "--each", "regions=*.crtf", "-o", "many")
    assert len(list(tmp_path.glob("many/*/table.ecsv"))) == 1
    for file in "one/table.ecsv", *tmp_path.glob("many/*/table.ecsv"):
        assert list(io.read_table(file).columns["shape"]) == ["knot 1"]


def test_labels_survive_text_the_sky_and_ds9(tmp_path):
    region = Region.parse("circle(20, 20, 3) # text={a; b}; annulus(9, 9, 1, 2, 3) # text='ring'")
    on_sky = region.to_sky(io.read_fits("sample:small_galaxy"))
    (tmp_path / "saved.reg").write_text(ds9_text(on_sky))
    for each in Region.parse(str(on_sky)), io.read_regions(tmp_path / "saved.reg"):
        assert [shape.label for shape in each.shapes] == ["a; b", "ring 1", "ring 2"]


def test_microjanskys_give_ergs_and_a_channel_with_no_variance_does_no_harm():
    x = np.arange(20_000, 22_400, 4.0)
    per_angstrom = 1e-17 * (bump(x, 50, 6564.61 * 3.23, 9) + 0.1)
    microjanskys = (per_angstrom * u.Unit("erg/(s cm2 AA)")).to(u.uJy, u.spectral_density(x * u.AA))
    seen = observed(microjanskys.value, x, 0.05)
    seen = seen.derive(seen.data, variance=np.where(x == 21_120, 0, 0.05**2), unit=u.uJy)
    row = astro.measure_lines(seen, "H-alpha", redshift=2.23).row
    assert row.units["Halpha_flux"] == "1e-17 erg/(s cm2)"
    assert row.numbers("Halpha_flux")[0] == pytest.approx(50, rel=0.02)


def test_the_sample_s_shapes_claim_no_names_on_another_cube():
    shapes = aflakpy.load("aperture_table").parameters["regions"].shapes
    assert {shape.label for shape in shapes} == {""}


def test_a_spectrum_whose_errors_are_unknown_is_measured_by_its_scatter():
    x = np.arange(6400, 7000, 1.25)
    seen = observed(bump(x, 50, 6564.61 * 1.02, 2) + 0.1, x, 0.05)
    with pytest.warns(match="own scatter"):
        row = astro.measure_lines(seen.derive(seen.data, variance=x * np.nan), "Ha", redshift=0.02)
    assert row.row.numbers("Halpha_flux")[0] == pytest.approx(50, rel=0.02)
    assert 0.1 < row.row.errors("Halpha_flux")[0] < 0.3


def test_a_flux_that_includes_a_broad_line_says_how_much():
    x = np.arange(6300, 7100, 1.25)
    narrow = {6564.61: 60, 6585.27: 60, 6549.86: 20}
    lines = sum(bump(x, flux, rest * 1.02, 3) for rest, flux in narrow.items())
    seen = observed(lines + bump(x, 40, 6564.61 * 1.02, 35) + 0.1, x, 0.01)
    with pytest.warns(match="40% of the flux of H-alpha is a broad line"):
        row = astro.measure_lines(seen, "Ha, [N II]", redshift=0.02).row
    assert row.numbers("Halpha_flux")[0] == pytest.approx(100, rel=0.02)
