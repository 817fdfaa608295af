import csv
import io
import sys

import astropy.units as u
import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.table import Table as PeerTable
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from aflakpy import COLOUR_AXIS, AflakError, InputFile
from aflakpy.formats.delimited import parse_table
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import io as nodes
from tests.support.cubes import write_cube
from tests.support.outside import facts_about, real_fits

COLOURS = np.random.default_rng(0).integers(1, 65535, (5, 7, 3), dtype=np.uint16)


def file(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return InputFile(str(path))


def upright(picture):
    return np.moveaxis(picture.data, 0, -1)[::-1]


def test_an_sdss_table_opens_as_a_spectrum_and_as_a_table():
    path, facts = real_fits("sdss_spectrum_table.fits"), facts_about("sdss_spectrum_table.fits")
    spectrum, rows = nodes.read_fits(file(path)), fits.getdata(path, 1)
    good = rows["ivar"] > 0
    assert spectrum.spectral.centres[[0, -1]] == pytest.approx(facts["wavelength_first_last"])
    np.testing.assert_array_equal(spectrum.data, np.where(good, rows["flux"], np.nan))
    np.testing.assert_allclose(spectrum.variance[good], 1 / rows["ivar"][good], rtol=1e-6)
    assert spectrum.unit == u.Unit("1e-17 erg / (cm2 s Angstrom)")
    assert list(nodes.read_table(file(path)).columns) == facts["columns"]


def test_a_spectrum_in_one_row_of_arrays_opens(tmp_path):
    columns = {
        "WAVE": [[500.0, 501, 502]] * u.nm,
        "FLUX": [[1.0, 2, 3]] * u.Jy,
        "ERR": [[1.0, 2, 3]],
        "QUAL": [[0, 4, 0]],
    }
    PeerTable(columns).write(tmp_path / "eso.fits")
    spectrum = open_fits(tmp_path / "eso.fits")
    np.testing.assert_array_equal(
        [spectrum.data, spectrum.variance], [[1, np.nan, 3], [1, np.nan, 9]]
    )
    assert (spectrum.unit, spectrum.spectral.unit) == (u.Jy, u.nm)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "planar.tiff"])
def test_sixteen_bit_colour_keeps_every_bit(tmp_path, name):
    if name == "a.png":
        (tmp_path / name).write_bytes(imagecodecs.png_encode(COLOURS))
    else:
        pixels = np.moveaxis(COLOURS, -1, 0) if "planar" in name else COLOURS
        layout = "separate" if "planar" in name else "contig"
        tifffile.imwrite(
            tmp_path / name, pixels, photometric="rgb", planarconfig=layout, compression="lzw"
        )
    picture = nodes.read_image(file(tmp_path / name))
    np.testing.assert_array_equal(upright(picture), COLOURS)
    assert picture.axes[0] == COLOUR_AXIS


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_stands_as_pillow_shows_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray((COLOURS >> 8).astype(np.uint8)).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as photograph:
        np.testing.assert_array_equal(
            upright(nodes.read_image(file(tmp_path / "a.jpg"))), ImageOps.exif_transpose(photograph)
        )


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["P", "L", "LA", "RGBA"])
def test_palettes_grey_and_transparency(tmp_path, mode, suffix):
    picture = Image.fromarray((COLOURS >> 8).astype(np.uint8)).convert(mode)
    expected = np.asarray(picture.convert("L"), float)
    if mode.endswith("A"):
        picture.putpixel((2, 0), 0)
        expected[0, 2] = np.nan
    picture.save(tmp_path / f"a.{suffix}")
    np.testing.assert_allclose(
        nodes.read_image(file(tmp_path / f"a.{suffix}"), grey=True).data[::-1], expected, atol=0.51
    )


def test_a_folder_is_stacked_by_name(tmp_path):
    for name, level in (("b", 2), ("a", 1)):
        Image.new("L", (4, 3), level).save(tmp_path / f"{name}.png")
    assert nodes.read_image(file(tmp_path)).data.mean(axis=(1, 2)).tolist() == [1, 2]
    Image.new("L", (5, 3)).save(tmp_path / "c.png")
    with pytest.raises(AflakError, match=r"c\.png has shape"):
        nodes.read_image(file(tmp_path))


def test_a_raw_file_gives_the_sensor_s_counts_or_linear_colour(tmp_path, monkeypatch):
    mosaic = np.tile(np.uint16([[3000, 2000], [2000, 1000]]), (24, 32))
    dng = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50706, "B", 4, (1, 4, 0, 0))]
    tifffile.imwrite(tmp_path / "a.dng", mosaic, photometric="cfa", extratags=dng, metadata=None)
    np.testing.assert_array_equal(
        nodes.read_raw(file(tmp_path / "a.dng"), demosaic=False).data, mosaic[::-1]
    )
    assert nodes.read_raw(file(tmp_path / "a.dng")).data[:, 20, 20].tolist() == [3000, 2000, 1000]
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(AflakError, match=r'pip install "aflakpy\[raw\]"'):
        nodes.read_raw(file(tmp_path / "a.dng"))


def test_numpy_files_open_but_pickles_do_not(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.arange(3, dtype=">i2"), y=np.array([{}]))
    assert nodes.read_numpy(file(tmp_path / "a.npz"), name="x").data.tolist() == [0, 1, 2]
    for name, cause in (("", "Choose from: x, y"), ("y", "pickled objects")):
        with pytest.raises(AflakError, match=cause):
            nodes.read_numpy(file(tmp_path / "a.npz"), name=name)


@pytest.mark.parametrize(
    "read", ["read_image", "read_raw", "read_numpy", "read_table", "read_regions"]
)
@pytest.mark.parametrize("content", [None, b"", b"\x89PNG\r\n\x1a\n\0\0"])
def test_a_missing_empty_or_damaged_file_is_named(tmp_path, read, content):
    with pytest.raises(AflakError, match=r"broken\.dat"):
        getattr(nodes, read)(file(tmp_path / "broken.dat", content))


@pytest.mark.parametrize(
    "text",
    [
        "id,flux [Jy]\n007,1.5\n008,\n",
        "\ufeffid;flux [Jy]\r\n007;1,5\r\n\r\n008;\r\n;\r\n",
        'sep=;\n"id";"flux [Jy]";\n007; 1,5 ;\n008;NA;',
        "# a comment\nid\tflux [Jy]\r007\t1.5\r008\t\r",
        'id   "flux [Jy]"\n  007   1.5\n008   nan \n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = nodes.read_table(file(tmp_path / "a.csv", text))
    np.testing.assert_equal(
        dict(table.columns), {"id": np.array(["007", "008"]), "flux": [1.5, np.nan]}
    )
    assert table.units == {"flux": u.Jy}


def test_points_beside_decimal_commas_are_not_taken_for_decimals(tmp_path):
    table = nodes.read_table(file(tmp_path / "a.csv", "a;b;c\n1.118,5;131.500;0.125\n"))
    assert (table.numbers("a"), table.numbers("c")) == (1118.5, 0.125)
    with pytest.raises(AflakError, match=r"131\.500"):
        table.numbers("b")


@given(
    st.lists(
        st.tuples(
            st.floats(allow_nan=False),
            st.integers(-(10**17), 10**17),
            st.text('ab,;"\t\n é', max_size=5),
        ),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_python_s_csv_writes_is_read_back(rows, delimiter):
    rows = [(x, n, f"<{text}>") for x, n, text in rows]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(
        [("x", "n", "t"), *rows]
    )
    assert (
        list(zip(*(c.tolist() for c in parse_table(text.getvalue()).columns.values()), strict=True))
        == rows
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n3\n", "Line 3"),
        ("a,a\n1,2\n", "Two columns"),
        ("é\n1\n".encode("utf-16"), "UTF-8"),
        ('a\n"1\n', "Line 2"),
    ],
)
def test_a_faulty_table_says_where(tmp_path, content, cause):
    with pytest.raises(AflakError, match=cause):
        nodes.read_table(file(tmp_path / "a.csv", content))


def test_astropy_s_ecsv_is_read_with_units_and_blanks(tmp_path):
    PeerTable({"n": np.ma.array([1, 2], mask=[0, 1]), "v": [1.0, 2] * u.km / u.s}).write(
        tmp_path / "a.ecsv"
    )
    table = nodes.read_table(file(tmp_path / "a.ecsv"))
    np.testing.assert_equal(dict(table.columns), {"n": [1, np.nan], "v": [1, 2]})
    assert table.units == {"v": u.km / u.s}


def test_ds9_regions_in_pixels_and_on_the_sky(tmp_path):
    cube = open_fits(write_cube(tmp_path / "cube.fits", np.zeros((2, 9, 9))))
    text = """# Region file format: DS9 version 4.1
global color=green dashlist=8 3 width=1 font="helvetica 10 normal roman" include=1 source=1
physical
box(3,4,2,6,30)
# text(1,1) text={a label}
image
ellipse(3,4,5,2,10) # color=red
polygon(1,1,4,1,4,5)
icrs
circle(02:00:00,+60:00:00,0.72")
"""
    shapes = nodes.read_regions(file(tmp_path / "a.reg", text), cube).shapes
    assert [shape.kind for shape in shapes] == ["box", "ellipse", "polygon", "circle"]
    expected = (2, 3, 2, 6, 30), (2, 3, 5, 2, 10), (0, 0, 3, 0, 3, 4), (1, 2, 2)
    for shape, numbers in zip(shapes, expected, strict=True):
        assert shape.numbers == pytest.approx(numbers, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image\ncircle(3,3,2)\n-circle(3,3,1)", "excludes"),
        ("image\ncircle(3,3,2)\npanda(3,3,0,360,4,1,2,1)", "panda"),
        ('fk5\ncircle(10,10,2")', "on the sky"),
        ("circle(3,3,2)", "frame"),
    ],
)
def test_regions_that_would_give_a_wrong_area_are_refused(tmp_path, text, cause):
    with pytest.raises(AflakError, match=cause):
        nodes.read_regions(file(tmp_path / "a.reg", text))
