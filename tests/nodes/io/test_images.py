import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from aflakpy import COLOUR_AXIS, AflakError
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
