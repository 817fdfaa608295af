import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image, ImageOps

from aflakpy import COLOUR_AXIS, AflakError, AflakWarning
from aflakpy_nodes import io as nodes
from tests.support.agreement import assert_agree
from tests.support.files import file

COLOURS = np.random.default_rng(0).integers(1, 65535, (5, 7, 3), dtype=np.uint16)


def upright(picture):
    return np.moveaxis(picture.data, 0, -1)[::-1]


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
    assert_agree(upright(picture), COLOURS)
    assert picture.axes[0] == COLOUR_AXIS


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_stands_as_pillow_shows_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray((COLOURS >> 8).astype(np.uint8)).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as photograph:
        assert_agree(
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
    assert_agree(
        nodes.read_image(file(tmp_path / f"a.{suffix}"), grey=True).data[::-1],
        expected,
        rtol=1e-7,
        atol=0.51,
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
    assert_agree(nodes.read_raw(file(tmp_path / "a.dng"), demosaic=False).data, mosaic[::-1])
    assert nodes.read_raw(file(tmp_path / "a.dng")).data[:, 20, 20].tolist() == [3000, 2000, 1000]
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(AflakError, match=r'pip install "aflakpy\[raw\]"'):
        nodes.read_raw(file(tmp_path / "a.dng"))


def test_frames_are_stacked_in_the_order_of_their_numbers(tmp_path):
    for number in 10, 9, 100:
        tifffile.imwrite(tmp_path / f"f{number}.tif", np.full((2, 2), number, np.uint8))
    tifffile.imwrite(tmp_path / "f200.tif", np.full((2, 2), 2**24 + 1, np.int32))
    assert nodes.read_image(file(tmp_path)).data[:, 0, 0].tolist() == [9, 10, 100, 2**24 + 1]


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_every_frame_of_an_animation_is_read(tmp_path, suffix):
    first, *rest = (Image.new("RGB", (4, 3), (level, 0, 9)) for level in (10, 20, 30))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, lossless=True)
    frames = nodes.read_image(file(tmp_path / f"a.{suffix}")).data
    assert frames[..., 0, 0].tolist() == [[10, 0, 9], [20, 0, 9], [30, 0, 9]]


@pytest.mark.parametrize(
    ("mode", "suffix"), [("P", "png"), ("L", "png"), ("P", "gif"), ("L", "gif")]
)
def test_a_colour_that_stands_for_transparent(tmp_path, mode, suffix):
    picture = Image.frombytes(mode, (3, 1), bytes([0, 1, 2]))
    if mode == "P":
        picture.putpalette([0, 0, 0, 1, 1, 1, 2, 2, 2])
    picture.save(tmp_path / f"a.{suffix}", transparency=1)
    ours = nodes.read_image(file(tmp_path / f"a.{suffix}"), grey=True)
    assert_agree(ours.data, [[0, np.nan, 2]], atol=1e-5)


def test_partial_transparency_is_mentioned_or_kept(tmp_path):
    Image.new("LA", (1, 1), (7, 128)).save(tmp_path / "a.png")
    with pytest.warns(AflakWarning, match='a.png has partly transparent.*"alpha"'):
        assert nodes.read_image(file(tmp_path / "a.png")).data.item() == 7
    assert nodes.read_image(file(tmp_path / "a.png"), alpha=True).data.ravel().tolist() == [7, 128]


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_other_formats_are_turned_as_photographs_are(tmp_path, suffix, orientation):
    picture = Image.fromarray((COLOURS >> 8).astype(np.uint8))
    picture.getexif()[274] = orientation
    picture.save(tmp_path / f"a.{suffix}", exif=picture.getexif(), lossless=True)
    ours = nodes.read_image(file(tmp_path / f"a.{suffix}"))
    assert_agree(upright(ours), ImageOps.exif_transpose(picture))


def test_a_format_is_known_by_its_content(tmp_path):
    for name, encode in ("a.tif", imagecodecs.png_encode), ("a.jpg", imagecodecs.jpeg2k_encode):
        assert_agree(upright(nodes.read_image(file(tmp_path / name, encode(COLOURS)))), COLOURS)
    Image.new("L", (2, 2)).save(tmp_path / "a.png", "EPS")
    with pytest.raises(AflakError, match="a drawing in EPS"):
        nodes.read_image(file(tmp_path / "a.png"))


def test_cmyk_and_sky_coordinates_are_mentioned(tmp_path):
    xmp = b"<avm:Spatial.ReferenceValue/>"
    Image.new("CMYK", (8, 8), (255, 0, 0, 51)).save(tmp_path / "a.jpg", xmp=xmp, quality=100)
    with pytest.warns(AflakWarning) as caught:
        assert_agree(
            nodes.read_image(file(tmp_path / "a.jpg")).data[:, 0, 0], [0, 204, 204], atol=1
        )
    assert ["AVM" in str(caught[0].message), "CMYK" in str(caught[1].message)] == [True, True]


def test_fits_is_left_to_its_own_reader(tmp_path):
    fits.writeto(tmp_path / "a.fits", np.arange(12, dtype="u2").reshape(3, 4))
    with pytest.raises(AflakError, match="Read FITS opens it"):
        nodes.read_image(file(tmp_path / "a.fits"))
