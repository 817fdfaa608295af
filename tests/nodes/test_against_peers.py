"""The astronomy nodes, against other libraries and closed forms."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from dust_extinction.parameter_averages import CCM89
from radio_beam import Beam as PeerBeam
from spectral_cube import SpectralCube

import aflakpy
from aflakpy import AflakError, Array, Band, InputFile, Region
from aflakpy.formats.fits import open_fits, write_fits
from aflakpy.library.bundled import built_in_macros
from aflakpy_nodes import array, astro
from aflakpy_nodes.io import read_fits
from tests.support.cubes import cube_of, write_cube
from tests.support.outside import facts_about, real_fits

pytestmark = pytest.mark.filterwarnings("ignore")  # spectral-cube warns at every turn

OPEN_IN_PEER = """muse_abell478_halpha_cut.fits sami_209807_sectors_red.fits.gz kcwi_sdss0958.fits
kmos_gum43.fits.gz manga_7495_12704_logcube_stub.fits l1448_13co.fits ngc4324_co_4d.fits
alma_m17sw.fits alma_perplanebeam.fits g035_n2hp_4d.fits
stokes_before_spectral_4d.fits""".split()  # noqa: SIM905
REFUSED_BY_PEER = """gmos_ngc3081.fits jwst_miri_s3d_stub.fits spitzer_ngc7023_tab.fits
nro45_cnd_aflak.fits wsrt_wein069_hi.fits stokes_iquv_4d.fits""".split()  # noqa: SIM905
CUBES = OPEN_IN_PEER + REFUSED_BY_PEER


def real(name, **options):
    return read_fits(InputFile(str(real_fits(name))), **options)


def peer_cube(name):
    return SpectralCube.read(real_fits(name), hdu=facts_about(name)["data_hdu"])


@pytest.mark.parametrize("sample", ["cube_explorer", "moment_maps", "position_velocity"])
@pytest.mark.parametrize("name", CUBES)
def test_samples_run_on_every_real_cube_with_no_options(sample, name):
    for result in aflakpy.load(sample).run(cube=real_fits(name)).values():
        assert result.data.size


@pytest.mark.parametrize("name", OPEN_IN_PEER)
def test_moments_agree_with_spectral_cube(name):
    peer = peer_cube(name)
    peer.beam_threshold = 1.0
    theirs = [peer.moment(order=order) for order in range(3)]
    cube = real(name, use_mask=False, as_cube=True)
    ours = astro.moments(cube)
    to_ours = cube.spectral.unit
    total = theirs[0].value * (theirs[0].unit / peer.unit).to(to_ours)
    if "logcube" in name:  # spectral-cube gives every channel of a logarithmic axis one width
        widths = np.gradient(peer.spectral_axis.to_value(to_ours), edge_order=2)
        total = np.tensordot(widths, peer.filled_data[:].value, 1)
    is_steady = np.abs(total) > 1e-3 * np.nanmax(np.abs(total))
    span = np.ptp(cube.spectral.centres)
    np.testing.assert_allclose(ours.moment0.data[is_steady], total[is_steady], rtol=1e-4)
    centre, spread = theirs[1].to_value(to_ours), theirs[2].to_value(to_ours**2)
    np.testing.assert_allclose(
        ours.moment1.data[is_steady], centre[is_steady], rtol=0, atol=1e-3 * span
    )
    is_real = is_steady & (spread > 1e-4 * span**2)
    np.testing.assert_allclose(ours.dispersion.data[is_real] ** 2, spread[is_real], rtol=1e-3)
    assert is_real.any()


def test_per_channel_beams_agree_with_spectral_cube_and_are_saved(tmp_path):
    cube, peer = real("alma_perplanebeam.fits"), peer_cube("alma_perplanebeam.fits")
    np.testing.assert_allclose(
        astro.convert_brightness(cube).data, peer.to(u.K).filled_data[:].value, rtol=1e-5
    )
    with (tmp_path / "part.fits").open("wb") as stream:
        write_fits(cube[2:5], stream)
    np.testing.assert_allclose(
        SpectralCube.read(tmp_path / "part.fits").beams.major, peer.beams.major[2:5], rtol=1e-6
    )
    np.testing.assert_allclose(
        open_fits(tmp_path / "part.fits").spectral.beams, cube.spectral.beams[2:5]
    )


def test_smoothing_to_a_turned_beam_agrees_with_spectral_cube(tmp_path):
    data = np.zeros((2, 64, 64))
    data[:, 30, 33] = 1
    cards = {"BUNIT": "K", "BMAJ": 4e-4, "BMIN": 3e-4, "BPA": 10.0}
    path = write_cube(tmp_path / "cube.fits", data, cards)
    ours = astro.smooth_to_beam(open_fits(path), 12e-4 * u.deg, 7e-4 * u.deg, 55)
    theirs = SpectralCube.read(path).convolve_to(PeerBeam(12e-4 * u.deg, 7e-4 * u.deg, 55 * u.deg))
    np.testing.assert_allclose(ours.data, theirs.filled_data[:].value, atol=1e-6)
    with pytest.raises(AflakError, match="must hold the old one"):
        astro.smooth_to_beam(open_fits(path), 3.5e-4 * u.deg)


def test_an_integrated_map_converts_as_its_cube_does():
    cube = aflakpy.load_sample("radio_disc", aflakpy.Array)
    first, then = astro.convert_brightness(cube), astro.moments(cube).moment0
    converted = astro.convert_brightness(then, frequency=115.2712 * (1 - 1500 / 299_792) * u.GHz)
    assert converted.unit == u.K * u.km / u.s
    np.testing.assert_allclose(converted.data, astro.moments(first).moment0.data, rtol=2e-3)


@pytest.mark.parametrize("convention", ["radio", "optical", "relativistic"])
def test_velocity_axes_agree_with_spectral_cube(convention):
    theirs = peer_cube("alma_m17sw.fits").with_spectral_unit(u.km / u.s, convention).spectral_axis
    ours = astro.convert_axis(real("alma_m17sw.fits"), convention=convention)
    np.testing.assert_allclose(ours.spectral.centres, theirs.value, atol=1e-6)
    back = astro.convert_axis(ours, "Hz").spectral.centres
    np.testing.assert_allclose(
        back, peer_cube("alma_m17sw.fits").with_spectral_unit(u.Hz).spectral_axis.value, rtol=1e-12
    )


def scatter_over_quoted(results):
    """Every spaxel holds the same truth, so their scatter is the true error."""
    return [
        np.nanstd(r.data, axis=(-2, -1)).mean() / np.sqrt(np.nanmean(r.variance)) for r in results
    ]


def test_propagated_errors_match_the_scatter_of_many_trials():
    x = np.arange(60.0)[:, None, None]
    line, noise = 5 * np.exp(-0.5 * ((x - 27) / 3) ** 2), 0.03 + 0.001 * x + np.zeros((60, 50, 50))
    bare = cube_of(line + np.random.default_rng(0).normal(0, noise), variance=noise**2)
    cube = array.arithmetic(bare, 2.0)
    fit = astro.fit_continuum(cube, exclude=Band(10, 45), clip=0)
    level = astro.band_mean(cube, Band(0, 10)).image
    results = [
        *astro.moments(bare, Band(15, 45)),
        astro.velocity(astro.moments(bare, Band(15, 45)).moment1, "5000 Angstrom"),
        astro.line_flux(cube, Band(15, 40), level),
        astro.line_flux(cube, Band(15, 40), fit.continuum),
        astro.integrated_width(cube, Band(15, 40), fit.continuum),
        fit.continuum[27],
        astro.resample(cube, step=2.5 * u.Angstrom)[3],
        astro.deredden(cube[27], astro.balmer_extinction(cube[26], cube[0])),
        array.collapse_axis(cube[:9], statistic="median"),
        array.smooth(cube[0], width=0.7),
        array.bin_pixels(cube, pixels=1, planes=4)[0],
        array.expression(cube[27], cube[0], formula="log10(a / b) + a / (a + b)"),
    ]
    assert scatter_over_quoted(results) == pytest.approx([1] * len(results), abs=0.08)


def test_the_continuum_is_not_pulled_up_by_lines():
    x, rng = np.arange(400.0)[:, None, None], np.random.default_rng(0)
    truth = 3 + 0.004 * x - 1e-5 * x**2 + np.zeros((400, 4, 4))
    lines = sum(40 * np.exp(-0.5 * ((x - centre) / 4) ** 2) for centre in (90, 200, 230))
    fit = astro.fit_continuum(cube_of(truth + lines + rng.normal(0, 0.1, truth.shape)), degree=2)
    np.testing.assert_allclose(fit.continuum.data, truth, atol=0.06)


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


def test_a_rest_frame_and_a_line_s_band_agree():
    cube = aflakpy.load_sample("galaxy", aflakpy.Array)
    bands = astro.line(cube, redshift=0.03).band, astro.line(astro.rest_frame(cube, 0.03)).band
    assert (
        bands[0].channels(cube.spectral)
        == bands[1].channels(astro.rest_frame(cube, 0.03).spectral)
        == range(113, 131)
    )


def test_windows_keep_noise_out_of_a_centroid():
    x, truth = np.arange(300.0)[:, None, None], np.linspace(60, 240, 40)
    data = np.exp(-0.5 * ((x - truth) / 2) ** 2) + np.random.default_rng(0).normal(
        0, 0.03, (300, 1, 40)
    )
    cube = cube_of(data)
    for signal in (astro.window(cube, astro.peak(cube).position, 7.0), None):
        centre = astro.moments(signal).moment1 if signal else astro.moments(cube, min_snr=5).moment1
        np.testing.assert_allclose(centre.data[0], 5000 + truth, atol=0.45)
    np.testing.assert_allclose(astro.noise(cube).data, 0.03, rtol=0.3)


def test_a_cut_and_a_profile_follow_a_known_field(tmp_path):
    channel, y, x = np.indices((3, 41, 41))
    ramp = open_fits(write_cube(tmp_path / "ramp.fits", 100.0 * channel + 2 * x + y))
    cut = astro.position_velocity(ramp, Region.parse("line(5, 8, 11, 16)"), width=3)
    np.testing.assert_allclose(cut.data, 100 * np.arange(3)[:, None] + 18 + 2 * np.arange(11))
    assert (cut.axes[1].step, cut.axes[1].first, cut.axes[0]) == (
        pytest.approx(0.36),
        pytest.approx(-1.8),
        ramp.spectral,
    )
    radius = np.hypot((y - 20)[0], 2 * (x - 22)[0])
    profile = astro.radial_profile(
        Array.of(radius), Region.parse("ellipse(22, 20, 18, 9, 90)"), step=3
    )
    np.testing.assert_allclose(
        profile.data, 2 * np.diff(np.arange(7) ** 3) / np.diff(np.arange(7) ** 2), atol=0.2
    )


def test_a_sky_annulus_is_taken_from_every_valid_spaxel():
    image = np.full((30, 30), 4.0)
    image[15, 15], image[14, 14] = 104, np.nan
    flux = astro.aperture_flux(
        Array.of(image), *map(Region.parse, ("circle(15, 15, 4)", "annulus(15, 15, 7, 10)"))
    )
    assert flux.data == pytest.approx(100)


@pytest.mark.parametrize("name", ["muse_abell478_halpha_cut.fits", "kmos_gum43.fits.gz"])
def test_adaptive_bins_are_compact_and_near_their_target(name):
    cube = real(name)
    signal = astro.band_mean(
        cube, Band.parse("2.165:2.167 um") if "kmos" in name else Band(40, 60)
    ).image
    ratio = array.uncertainty(signal).signal_to_noise.data
    target = 3 * float(np.nanpercentile(ratio, 75))
    bins, reached = astro.adaptive_bins(signal, target=target)
    measured = array.uncertainty(astro.apply_bins(signal, bins)).signal_to_noise.data
    np.testing.assert_allclose(measured, reached.data, rtol=1e-4)
    members = [np.argwhere(bins.data == n) for n in range(int(np.nanmax(bins.data)) + 1)]
    grouped = np.array([measured[tuple(m[0])] for m in members if len(m) > 1]) / target
    assert len(grouped) >= 5
    assert grouped.min() >= 0.8
    assert np.median(grouped) == pytest.approx(1, abs=0.15)
    roundness = [np.sqrt(m.var(axis=0).sum() * 2 * np.pi / len(m)) for m in members if len(m) > 5]
    assert np.median(roundness) < 1.25


def test_dust_agrees_with_dust_extinction_and_is_undone():
    x = np.linspace(1300, 30_000, 500)
    factor = astro.deredden(cube_of(np.ones(500), x), 0.3).data.ravel()
    np.testing.assert_allclose(
        1 / factor, CCM89(Rv=3.1).extinguish(x * u.Angstrom, Ebv=0.3), rtol=1e-6
    )
    dimmed = CCM89(Rv=3.1).extinguish([6564.61, 4862.68] * u.Angstrom, Ebv=0.4) * (2.86, 1)
    h_alpha, h_beta = (Array.of([[flux]]) for flux in dimmed)
    excess = astro.balmer_extinction(h_alpha, h_beta)
    assert (excess.data.item(), astro.deredden(h_alpha, excess).data.item()) == pytest.approx(
        (0.4, 2.86)
    )
    assert np.log10(
        astro.deredden(Array.of(1.0), 2.5, line="5500 Angstrom", law="Calzetti").data
    ) == pytest.approx(4.05, abs=0.01)


def test_bpt_classes():
    x, y = np.array([[-0.6, -0.2, 0.0, 0.2, 0.6, -0.5], [0.0, 0.0, 1.0, 0.1, 0.0, np.nan]])[:, None]
    one = Array.of(np.ones_like(x))
    classes = astro.bpt(Array.of(10**x), one, Array.of(10**y), one).classes
    np.testing.assert_array_equal(classes.data[0], [1, 2, 3, 4, 4, np.nan])


def test_polarisation_of_a_real_map():
    i, q, s, _ = fits.getdata(real_fits("stokes_iquv_4d.fits"))[:, 0].astype(float)
    intensity, angle, fraction = astro.polarisation(real("stokes_iquv_4d.fits"))
    np.testing.assert_allclose(
        intensity.data * np.exp(2j * np.radians(angle.data)), q + 1j * s, rtol=1e-5
    )
    np.testing.assert_allclose(fraction.data[i > 0], (np.hypot(q, s) / i)[i > 0], rtol=1e-5)


@pytest.mark.parametrize("method", ["bilinear", "exact"])
def test_reprojection_keeps_a_source_s_place_and_flux(tmp_path, method):
    y, x = np.indices((60, 60))
    blob = np.exp(-0.5 * ((x - 33) ** 2 + (y - 25) ** 2) / 16)
    cube = open_fits(write_cube(tmp_path / "a.fits", [blob, 2 * blob], {"BUNIT": "Jy/pixel"}))
    cards = {"CDELT1": -1.5e-4, "CDELT2": 1.5e-4, "CROTA2": 30.0, "CRPIX1": 20.0, "CRPIX2": 25.0}
    like = open_fits(write_cube(tmp_path / "b.fits", np.zeros((1, 80, 80)), cards))
    moved = astro.reproject(cube, like, method=method)
    np.testing.assert_allclose(
        astro.region_spectrum(moved).data, astro.region_spectrum(cube).data, rtol=2e-3
    )
    weights = np.nan_to_num(moved.data[0]) / np.nansum(moved.data[0])
    centroid = (np.indices(weights.shape) * weights).sum(axis=(1, 2))[::-1]
    np.testing.assert_allclose(centroid, cube.sky.onto(like.sky, 33, 25), atol=0.02)


def test_every_macro_gives_what_the_synthetic_galaxy_holds():
    def run(name, sample, **parameters):
        return aflakpy.load(built_in_macros()[name]).run(cube=f"sample:{sample}", **parameters)

    fit = aflakpy.load("line_fit").run()
    arms = fit["flux"].data > 4
    bands = {"blue": "50:80", "line": "113:131", "red": "170:200"}
    assert np.median(
        run("line_map", "galaxy", **bands)["flux"].data[arms] / fit["flux"].data[arms]
    ) == pytest.approx(1, abs=0.06)
    field = run("velocity_field", "galaxy", redshift=0.03)["velocity"]
    np.testing.assert_allclose(field.data[arms], fit["velocity"].data[arms], atol=6)
    masked = run("masked_moments", "radio_disc")
    assert (
        np.nanmean(masked["moment1"].data),
        np.nanmedian(masked["dispersion"].data),
    ) == pytest.approx((1500, 18), abs=1.5)
    binned = run("binned_cube", "galaxy", band="50:52", target=60.0)["binned"]
    np.testing.assert_allclose(
        np.nansum(binned.data[50]),
        np.nansum(aflakpy.load_sample("galaxy", aflakpy.Array).data[50]),
        rtol=1e-3,
    )
    classes = run("strong_lines", "wide_galaxy", redshift=0.03)["classes"].data
    assert (np.nanmedian(classes), classes[27, 27]) == (1, 3)
    picture = run("three_colours", "galaxy", red="113:131", green="170:200", blue="50:80")[
        "picture"
    ]
    assert np.nanmax(picture.data) == 1
