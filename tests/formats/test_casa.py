import shutil

import numpy as np
import pytest
from astropy.io import fits
from casa_formats_io import getdesc
from hypothesis import given
from hypothesis import strategies as st

import aflakpy
from aflakpy import AflakError, InputFile
from aflakpy.formats.casa import tiles
from aflakpy.formats.casa.coordinates import axes_of, removed_axes
from aflakpy.formats.casa.reader import open_casa
from aflakpy.runtime import tiled_arrays
from aflakpy.runtime.errors import FileChangedError
from aflakpy_nodes import astro, io
from tests.support import sky_headers
from tests.support.agreement import assert_agree
from tests.support.fits_files import open_quietly
from tests.support.outside import real_fits, shared

casacore = pytest.importorskip("casacore.images", reason="casacore has wheels only for Linux")
SHAPE = 11, 2, 23, 37


def converted(source, folder, **options):
    """casacore, on which CASA is built, writes the image."""
    casacore.image(str(source)).saveas(str(folder / "cube.image"), **options)
    return InputFile(str(folder / "cube.image"))


@pytest.fixture(scope="module")
def tiled(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("casa"), np.random.default_rng(0)
    values, bad = rng.normal(size=SHAPE).astype("f4"), rng.random(SHAPE) < 0.2
    path = str(folder / "tiled.image")
    image = casacore.image(path, values=np.ma.array(values, mask=bad), tileshape=(4, 1, 5, 7))
    del image
    values, bad = values.swapaxes(0, 1), bad.swapaxes(0, 1)  # Stokes goes before the channels
    return folder / "tiled.image", np.where(bad, np.nan, values), values


@given(st.tuples(*map(st.slices, (2, 11, 23, 37))), st.sampled_from([100, 1 << 22]))
def test_any_box_is_read_across_tiles_with_its_mask(tiled, index, most_at_once):
    path, truth, _ = tiled
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiled_arrays, "_MOST_AT_ONCE", most_at_once)
        np.testing.assert_array_equal(open_casa(path).read(index), truth[index])


def test_the_mask_can_be_left_off(tiled):
    assert_agree(open_casa(tiled[0], use_mask=False).data, tiled[2])


@pytest.mark.parametrize(
    "name",
    ["alma_m17sw.fits", "alma_perplanebeam.fits", "stokes_iquv_4d.fits", "wsrt_wein069_hi.fits"],
)
def test_an_image_reads_as_the_fits_file_that_it_came_from(name, tmp_path):
    truth, found = (
        open_quietly(real_fits(name)),
        io.read_array(converted(real_fits(name), tmp_path)),
    )
    assert_agree(found.data, truth.data)
    assert found.unit == truth.unit
    np.testing.assert_allclose(found.beams, truth.beams, rtol=1e-6)
    assert found.sky.place(1, 2).separation(truth.sky.place(1, 2)).arcsec < 1e-4
    if truth.spectral:
        assert_agree(found.spectral.expressed(truth.spectral).centres, truth.spectral.centres)
        assert found.spectral.rest_frequency == pytest.approx(truth.spectral.rest_frequency)
        assert truth.spectral.frame in ("", found.spectral.frame)


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("projection", ["TAN", "SIN", "NCP", "CAR"])
def test_a_turned_sky_lies_where_it_did(projection, swapped, tmp_path):
    rng = np.random.default_rng(3)
    sky_headers.image_on_the_sky(rng, "PC", projection, swapped).writeto(tmp_path / "in.fits")
    file = converted(tmp_path / "in.fits", tmp_path)
    assert open_casa(file.path).sky.to_world(3, 40) % 360 == pytest.approx(
        sky_headers.wcs_in(tmp_path / "in.fits").all_pix2world([[3, 40]], 0)[0] % 360, abs=1e-8
    )


def test_uneven_channels_stay_uneven(tmp_path):
    hdus = sky_headers.image_on_the_sky(np.random.default_rng(0), "CDELT", "SIN")
    cards = {"CTYPE3": "WAVE", "CUNIT3": "m", "CRVAL3": 1e-3, "CDELT3": 1e-4, "CRPIX3": 1.0}
    hdus[0].header.update(cards | {"RESTFRQ": 3e11, "SPECSYS": "LSRK"})
    fits.writeto(tmp_path / "in.fits", np.ones((9, 4, 4), "f4"), hdus[0].header)
    axis = io.read_fits(converted(tmp_path / "in.fits", tmp_path)).spectral
    assert_agree(axis.centres, 299_792_458 / (1e-3 + 1e-4 * np.arange(9)), rtol=1e-9)


def test_the_sample_from_casa_itself_agrees_with_casacore(tmp_path):
    path = shutil.copytree(shared("data/casa/basic.image"), tmp_path / "basic.image")
    for each in path, *path.rglob("*"):
        each.chmod(0o755)  # casacore locks what it reads
    cube = io.read_array(InputFile(str(path)))
    assert_agree(cube.data, casacore.image(str(path)).getdata())
    assert (cube.spectral.frame, cube.card("OBJECT"), str(cube.unit)) == (
        "BARYCENT",
        "M33",
        "Jy / beam",
    )
    assert_agree(astro.stokes(cube, "Q").data, cube.data[1])


def test_a_damaged_or_changed_image_is_refused_by_name(tiled, tmp_path):
    path = shutil.copytree(tiled[0], tmp_path / "copy.image")
    cube = open_casa(path)
    (path / tiles.PIXELS).write_bytes(b"short")
    with pytest.raises(FileChangedError):
        cube.read()
    with pytest.raises(AflakError, match="truncated"):
        open_casa(path)
    (path / "table.dat").write_bytes((path / "table.dat").read_bytes()[:300])
    with pytest.raises(AflakError, match=r"copy\.image as a CASA image"):
        open_casa(path)


def test_complex_pixels_and_other_tables_are_refused(tiled, tmp_path):
    casacore.image(str(tmp_path / "complex.image"), values=np.ones((3, 3), "c8"))
    with pytest.raises(AflakError, match="complex"):
        open_casa(tmp_path / "complex.image")
    with pytest.raises(AflakError, match="another kind of table"):
        open_casa(tiled[0] / "logtable")


def test_a_sample_graph_runs_on_an_image_as_on_its_fits_file(tmp_path):
    source = real_fits("alma_m17sw.fits")
    moments = aflakpy.load("moment_maps")
    ours, truth = (moments.run(cube=each) for each in (converted(source, tmp_path).path, source))
    assert_agree(ours["moment0"].data, truth["moment0"].data, rtol=1e-5)


def test_a_plane_keeps_what_its_dropped_axes_said():
    system = getdesc(str(shared("data/casa/basic.image")))["_keywords_"]["coords"]
    system |= {"pixelmap1": np.array([-1]), "pixelreplace1": np.array([1.0])}
    system |= {"pixelmap2": np.array([-1]), "worldreplace2": np.array([1.4e9])}
    assert removed_axes(system) == {"STOKES": "Q", "FREQ": 1.4e9}
    assert [axis.index for axis in axes_of(system, (4, 5))] == [1, 0]
