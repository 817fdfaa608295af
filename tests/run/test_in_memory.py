"""Data in memory read as the same data in a file do."""

import gc
import os
import warnings
import weakref

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.nddata import (
    CCDData,
    Cutout2D,
    InverseVariance,
    NDData,
    NDDataRef,
    StdDevUncertainty,
    UnknownUncertainty,
    VarianceUncertainty,
)
from astropy.table import MaskedColumn, QTable
from astropy.table import Table as AstropyTable
from astropy.time import Time
from astropy.utils.masked import Masked
from astropy.wcs import WCS

import aflakpy
from aflakpy import AflakError, Array, InputFile, RunError, Table, node, pipeline
from aflakpy.types.codec import encode
from aflakpy.types.inputs import held_at
from aflakpy_nodes import array, astro, io
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, write_cube
from tests.support.outside import shared

PIXELS = np.arange(1.0, 25.0).reshape(2, 3, 4)


@pipeline
def read(file: InputFile):
    return io.read_fits(file)


@pipeline
def doubled(data: Array):
    return array.arithmetic(data, 2.0, operation="multiply")


@node("mine.same_table", version=1)
def same_table(table: Table) -> Table:
    return table


@pytest.fixture
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
        gc.collect()  # of files that the peers leave open


def assert_same_coordinates(ours, theirs):
    assert (ours.shape, ours.unit) == (theirs.shape, theirs.unit)
    np.testing.assert_allclose(ours.beams, theirs.beams, rtol=1e-7)
    if theirs.spectral:
        assert (ours.spectral.unit, ours.spectral.kind) == (
            theirs.spectral.unit,
            theirs.spectral.kind,
        )
        assert_agree(ours.spectral.centres, theirs.spectral.centres, rtol=1e-11)
    corners = [each.sky.wcs.all_pix2world([[0, 0], [5, 3]], 0) for each in (ours, theirs)]
    assert_agree(*corners, rtol=1e-12)


@pytest.mark.parametrize(
    "name",
    [
        "2mass_gc_h_int16.fits", "alma_perplanebeam.fits", "ds9_int16_blank_3planes.fits",
        "jwst_miri_s3d_stub.fits", "manga_7495_12704_logcube_stub.fits", "nro45_cnd_aflak.fits",
        "muse_abell478_halpha_cut.fits", "sdss_spectrum_table.fits", "spitzer_ngc7023_tab.fits",
    ],
)  # fmt: skip
def test_an_hdu_list_reads_as_its_file_does_and_is_left_as_it_was(name, quiet):
    path = shared(f"data/fits/{name}")
    expected = read(path)
    with fits.open(path) as hdus, fits.open(path) as untouched:
        got = read(hdus)
        assert [hdu.header for hdu in hdus] == [hdu.header for hdu in untouched]
        assert fits.FITSDiff(hdus, untouched).identical
        after_reading = read(hdus)  # astropy has now scaled the pixels, in single precision
    for part in ("data", "variance", "unit", "beam", "axes"):
        assert encode(getattr(got, part)) == encode(getattr(expected, part))
    np.testing.assert_allclose(after_reading.data, expected.data, rtol=3e-7)


def test_tiles_are_not_compressed_again(quiet):
    with fits.open(shared("data/fits/dss2_tilecompressed.fits.fz")) as hdus:
        np.testing.assert_array_equal(read(hdus[1]).data, hdus[1].data)


@pytest.mark.parametrize(
    "name", ["muse_abell478_halpha_cut", "kcwi_sdss0958", "ngc4324_co_4d", "alma_perplanebeam"]
)
def test_a_spectral_cube_keeps_its_coordinates_unit_beams_and_mask(name, quiet):
    from spectral_cube import SpectralCube

    path = shared(f"data/fits/{name}.fits")
    cube, expected = SpectralCube.read(path, hdu=int("muse" in name)), aflakpy.open_fits(path)
    level = float(np.nanmedian(expected.data))
    got = read(cube.with_mask(cube > level * cube.unit).with_fill_value(0)[1:, 1:, 2:])
    assert_same_coordinates(got, expected[1:, 1:, 2:])
    kept = np.where(expected.data > level, expected.data, np.nan)
    np.testing.assert_array_equal(got.data, kept[1:, 1:, 2:])


def test_a_spectral_cube_s_maps_and_spectra_are_more_than_quantities(quiet):
    from spectral_cube import SpectralCube

    path = shared("data/fits/ngc4324_co_4d.fits")
    cube, expected = SpectralCube.read(path), aflakpy.open_fits(path)
    assert_same_coordinates(Array.of(cube[3]), expected[3])
    spectrum = Array.of(cube[:, 50, 50])
    assert_agree(spectrum.spectral.centres, expected.spectral.centres, rtol=1e-11)
    assert Array.of(cube.moment0()).unit == cube.moment0().unit


def test_a_ccddata_of_a_real_cube_gives_the_file_s_moments(quiet):
    path = shared("data/fits/muse_abell478_halpha_cut.fits")
    cube = aflakpy.open_fits(path)
    ccd = CCDData.read(path, hdu="DATA", unit=cube.unit)
    ccd.uncertainty = VarianceUncertainty(fits.getdata(path, "STAT"))
    assert_same_coordinates(Array.of(ccd), cube)
    ours, theirs = (astro.moments(each, "5:25").moment0 for each in (ccd, cube))
    assert ours.unit == theirs.unit
    assert_agree(ours.data, theirs.data, rtol=1e-6)
    assert_agree(ours.variance, theirs.variance, rtol=1e-6)


@pytest.mark.parametrize(
    "errors",
    [
        StdDevUncertainty(np.full(PIXELS.shape, 2.0)),
        StdDevUncertainty(np.full(PIXELS.shape, 2000.0), unit="mJy"),
        VarianceUncertainty(np.full(PIXELS.shape, 4.0)),
        InverseVariance(np.full(PIXELS.shape, 0.25)),
    ],
)
def test_an_nddata_keeps_its_mask_and_errors_whatever_its_header_says(errors):
    meta = {"TELESCOP": "SDSS 2.5-M", "INSTRUME": "MaNGA", "BSCALE": 5, "no card": object()}
    got = Array.of(NDData(PIXELS.astype(int), errors, PIXELS > 3, meta=meta, unit="Jy"))
    np.testing.assert_array_equal(got.data, np.where(PIXELS > 3, np.nan, PIXELS))
    assert (got.unit, got.card("INSTRUME")) == (u.Jy, "MaNGA")
    assert_agree(got.variance[0, 0, :3], [4, 4, 4])


def test_a_slice_of_an_nddata_keeps_its_place_on_the_sky(tmp_path):
    path = write_cube(tmp_path / "cube.fits", PIXELS)
    whole = NDDataRef(PIXELS, wcs=WCS(fits.getheader(path)), unit="Jy")
    for index in np.s_[:, 1:, 2:], np.s_[1, 1:, :]:
        assert_same_coordinates(Array.of(whole[index]), aflakpy.open_fits(path)[index])
    cutout = Cutout2D(PIXELS[0] * u.Jy, (2, 1), (1, 3), wcs=whole.wcs.celestial)
    assert_same_coordinates(Array.of(cutout), aflakpy.open_fits(path)[0, 1:2, 1:])


def test_uneven_channels_come_back_from_astropy():
    uneven = cube_of([1.0, 2, 3, 4], [5000.0, 5001, 5005, 5020])[:, 0, 0]
    axis = Array.of(uneven.to_nddata()).spectral
    assert_agree(axis.centres * axis.unit.to(u.AA), [5000, 5001, 5005, 5020])


def test_array_of_keeps_a_unit_and_a_mask_and_numpy_takes_an_array():
    hidden = np.where(PIXELS > 3, np.nan, PIXELS)
    assert Array.of(PIXELS * u.Jy).unit == u.Jy
    scaled = Array.of(Masked(PIXELS * u.Jy, PIXELS > 3), unit="mJy", variance=1 * u.Jy**2)
    np.testing.assert_allclose(scaled.data, 1000 * hidden)
    assert scaled.variance[0, 0, 0] == pytest.approx(1e6)
    np.testing.assert_array_equal(
        np.asarray(Array.of(np.ma.array(PIXELS, mask=PIXELS > 3))), hidden
    )
    assert np.asarray(scaled, np.float32).dtype == np.float32
    assert np.array(scaled).flags.writeable
    assert (
        np.nanmax(Array.of(fits.ImageHDU(PIXELS, fits.Header({"BUNIT": "Jy"})), unit="mJy")) == 24e3
    )
    with pytest.raises(AflakError, match='"Jy" cannot be converted to "s"'):
        Array.of(PIXELS * u.Jy, unit="s")


def test_a_quantity_of_many_values_is_an_array_where_either_is_taken():
    summed = pipeline(lambda: array.arithmetic(PIXELS * u.Jy, PIXELS * u.mJy, operation="add"))
    for got in summed(), array.arithmetic(PIXELS * u.Jy, PIXELS * u.mJy, operation="add"):
        assert got.unit == u.Jy
        assert_agree(got.data, 1.001 * PIXELS, rtol=1e-12)


@pytest.mark.parametrize("reader", [io.read_fits, io.read_array, io.read_numpy, io.read_image])
@pytest.mark.parametrize("wrap", [np.array, Array.of, fits.PrimaryHDU, NDData])
def test_every_reader_of_arrays_takes_them_from_memory(reader, wrap):
    np.testing.assert_array_equal(reader(wrap(PIXELS[0])).data, PIXELS[0])


def test_infinities_are_blank_as_in_a_file():
    np.testing.assert_array_equal(read(np.array([1, np.inf]) * u.K).data, [1, np.nan])


def test_a_reader_s_settings_hold_for_data_in_memory():
    hdus = fits.HDUList([fits.PrimaryHDU(PIXELS), fits.ImageHDU(-PIXELS, name="OTHER")])
    assert io.read_fits(hdus, hdu="OTHER").data.max() == -1
    plain = io.read_fits(Array.of(PIXELS, variance=1.0), unit="K", uncertainty="none")
    assert (plain.unit, plain.has_variance) == (u.K, False)
    assert_agree(io.read_image(np.ones((3, 2, 2)), grey=True).data, np.ones((2, 2)), rtol=1e-6)


def test_an_astropy_table_keeps_units_blanks_positions_and_times():
    given = QTable({"flux": Masked([1.0, 2] * u.mJy, [False, True]), "name": [b"a", b"b"]})
    given["n"] = MaskedColumn([1, 2], mask=[True, False])
    given["at"], given["when"] = SkyCoord([10, 20], [1, 2], unit="deg"), Time(["2020-01-01"] * 2)
    for table in same_table(given), io.read_table(given), pipeline(lambda t: same_table(t))(given):
        assert table.units == {"flux": u.mJy, "at.ra": u.deg, "at.dec": u.deg}
        np.testing.assert_array_equal(table.column("flux"), [1, np.nan])
        np.testing.assert_array_equal(table.column("n"), [np.nan, 2])
        assert (list(table.column("name")), table.column("when")[0][:10]) == (
            ["a", "b"],
            "2020-01-01",
        )
    hdu = fits.table_to_hdu(QTable({"flux": [1.0, 2] * u.mJy}))
    assert same_table(hdu).units == io.read_table(hdu).units == {"flux": u.mJy}
    assert list(same_table(np.array([(1, 2.0)], "i4, f8")).columns) == ["f0", "f1"]


@pytest.mark.parametrize(
    "wrap", [np.asarray, lambda b: u.Quantity(b, copy=False), NDData, fits.PrimaryHDU]
)
@pytest.mark.parametrize("run", [read, doubled])
def test_a_change_to_the_buffer_is_seen_and_reaches_no_earlier_result(wrap, run):
    given = wrap(buffer := PIXELS.copy())
    before = run(given)
    expected = before.data.copy()
    buffer *= 3
    np.testing.assert_array_equal(run(given).data, 3 * expected)
    np.testing.assert_array_equal(before.data, expected)
    np.testing.assert_array_equal(run(wrap(PIXELS.copy())).data, expected)


def test_an_array_and_a_table_do_not_follow_their_buffers():
    buffer, table = PIXELS.copy(), QTable({"x": [1.0]})
    held, taken = Array.of(buffer, variance=buffer), io.read_table(table)
    viewed = Array.of(memoryview(buffer))
    buffer[:], table["x"][0] = 0, 0
    assert viewed.data.max() == 24
    assert (held.data.max(), held.variance.max(), taken.column("x")[0]) == (24, 24, 1)


def test_the_same_data_again_are_not_computed_again():
    first, other, again = (read(fits.PrimaryHDU(PIXELS * n)) for n in (1, 2, 1))
    assert (first.data.sum(), other.data.sum()) == (300, 600)
    assert again.source is first.source


def test_a_pipeline_s_own_data_are_taken_as_they_are_at_each_run_and_cannot_be_saved(tmp_path):
    flat = np.ones((3, 4))
    inner = pipeline(lambda data: array.arithmetic(data, flat, operation="divide"))
    outer = pipeline(lambda data: inner(data))
    assert outer(PIXELS[0]).data.max() == 12
    flat *= 2
    assert outer(PIXELS[0]).data.max() == 6
    with pytest.raises(AflakError, match=r'not saved: "b" holds data in memory.*parameter'):
        outer.save(tmp_path / "flat.aflak")
    assert list(tmp_path.iterdir()) == []


def test_a_record_keeps_no_input_alive_and_the_cache_no_descriptor_for_each():
    import psutil

    @node("mine.mean", version=1)
    def mean_of(data: Array) -> float:
        return float(data.data.mean())

    mean = pipeline(lambda file: mean_of(io.read_fits(file)))
    first = mean.run(file=fits.PrimaryHDU(PIXELS[0] / 7)).run
    (name,) = first.snapshot.identities
    data, descriptors = weakref.ref(held_at(os.fspath(name.path))), psutil.Process().num_fds()
    kept = [mean(fits.PrimaryHDU(PIXELS[0] + n)) for n in range(1, 40)]
    assert psutil.Process().num_fds() < descriptors + 10
    del mean.engine
    gc.collect()
    assert (data(), len(kept), len(first.traces)) == (None, 39, 1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.array(["a"]), "expected real numbers"),
        (PIXELS * 1j, "expected real numbers"),
        (NDData(PIXELS, UnknownUncertainty(PIXELS)), "uncertainty is of no known kind"),
        (fits.PrimaryHDU(), "PrimaryHDU in memory .* holds no image"),
        (fits.HDUList(), "holds no image"),
        (QTable({"x": [1]}), "is not FITS, but of the type Table"),
        (WCS(naxis=2), "not WCS"),
        ({"x": 1}, "expected InputFile, not dict"),
    ],
)
def test_what_cannot_be_read_is_named(given, message):
    with pytest.raises(AflakError, match=message):
        read(given)


def test_a_closed_file_and_a_reader_of_files_alone_are_named(tmp_path):
    with fits.open(write_cube(tmp_path / "cube.fits", PIXELS)) as hdus:
        hdu = hdus[0]
    with pytest.raises(AflakError, match="its file has been closed"):
        read(hdu)
    with pytest.raises(RunError, match="reads only files"):
        pipeline(lambda: io.read_regions(PIXELS)).run()


def test_a_plain_astropy_table_is_converted_though_its_class_has_our_name():
    given = AstropyTable({"a": [2, 1, 3]})

    @pipeline
    def in_order(table: Table):
        return array.sort_rows(table, "a")

    for table in array.sort_rows(given, "a"), in_order(given):
        assert list(table.column("a")) == [1, 2, 3]


@pytest.mark.parametrize("frame", [{"frame": "fk4"}, {"frame": "fk5", "equinox": "J1975"}])
@pytest.mark.parametrize("name", ["", "old.ecsv", "old.fits"])
def test_positions_keep_their_place_on_the_sky(frame, name, tmp_path):
    old = QTable({"c": SkyCoord([10.0], [1.0], unit="deg", **frame)})
    new = QTable({"c": SkyCoord(old["c"].icrs.frame)})
    if name:
        old.write(tmp_path / name)
    with pytest.warns(aflakpy.AflakWarning, match="to ICRS"):
        matched = astro.cross_match(tmp_path / name if name else old, new, 1 * u.deg)
    assert matched.column("separation")[0] < 1e-6
    assert old["c"].frame.name == frame["frame"]


def test_a_list_keeps_the_units_and_masks_of_its_items():
    row = np.array([1.0, 2.0])
    fluxes = Array.of([row * u.Jy, row * u.mJy])
    assert fluxes.unit == u.Jy
    np.testing.assert_allclose(fluxes.data, [row, row / 1000])
    masked = Array.of([np.ma.array(row, mask=[True, False])] * 2)
    np.testing.assert_array_equal(masked.data, [[np.nan, 2]] * 2)
    stacked = array.gather_stack([row * u.Jy, row * u.mJy])
    np.testing.assert_allclose(stacked.data, fluxes.data)
    with pytest.raises(AflakError, match="complex"):
        Array.of(row * 1j)
    with pytest.raises(AflakError, match="not list"):
        array.threshold([row, row], low=0)


@pytest.mark.parametrize("use_dask", [False, True])
def test_a_spectral_cube_with_no_beam_and_its_maps(tmp_path, use_dask):
    spectral_cube = pytest.importorskip("spectral_cube")
    header = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CTYPE3": "VRAD", "CUNIT3": "m/s"}
    fits.writeto(tmp_path / "cube.fits", PIXELS, fits.Header(header | {"BUNIT": "K"}))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cube = spectral_cube.SpectralCube.read(tmp_path / "cube.fits", use_dask=use_dask)
        cube, kept = cube.with_mask(PIXELS > 2), np.where(PIXELS > 2, PIXELS, np.nan)
        for index in np.s_[:, :, :], np.s_[0], np.s_[:, 0, 0]:
            np.testing.assert_array_equal(Array.of(cube[index]).data, kept[index])
        np.testing.assert_allclose(Array.of(cube.moment0()).data, np.nansum(kept, axis=0))


def test_a_write_to_the_pixels_of_a_file_is_an_error_and_not_lost(tmp_path):
    fits.writeto(tmp_path / "image.fits", PIXELS[0])
    with pytest.raises(ValueError, match="read-only"):
        io.read_fits(tmp_path / "image.fits").data[0] = 9


def test_all_the_outputs_of_a_node_are_saved_in_a_folder(tmp_path):
    maps = astro.moments(io.read_fits("sample:radio_disc"), band="1500:1800 km/s")
    aflakpy.save(maps, tmp_path / "maps")
    np.testing.assert_array_equal(fits.getdata(tmp_path / "maps/moment1.fits"), maps.moment1.data)


def test_a_program_s_own_node_sees_what_has_changed_since_the_last_run():
    factors = [2.0]

    def scaling(factors):
        @node("mine.scaled", version=1)
        def scaled(data: Array) -> Array:
            """Scale."""
            return data.derive(data.data * factors[0])

        return scaled

    scaled = scaling(factors)
    run = pipeline(lambda: scaled(PIXELS))
    assert run().data.max() == 48
    factors[0] = 3.0
    assert run().data.max() == 72
    with pytest.raises(AflakError, match="Two functions"):
        pipeline(lambda: scaled(scaling([5.0])(PIXELS)))()
