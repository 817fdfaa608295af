import imagecodecs
import numpy as np
import pytest
from PIL import Image

from aflakpy import AflakError, AflakWarning
from aflakpy_nodes import io as nodes
from tests.support.agreement import assert_agree
from tests.support.files import file

COUNTS = np.random.default_rng(0).integers(0, 4096, (40, 50, 6), dtype=np.uint16)


def encoded(pixels, **options):
    return imagecodecs.jpeg2k_encode(pixels, level=0, reversible=True, planar=False, **options)


@pytest.mark.parametrize("bands", [3, 6])
def test_bands_that_are_no_colours_are_all_kept(tmp_path, bands):
    content = encoded(COUNTS[..., :bands], colorspace="GRAY")
    array = nodes.read_image(file(tmp_path / "a.jp2", content))
    assert_agree(array.data[:, ::-1], np.moveaxis(COUNTS[..., :bands], -1, 0))
    assert array.axes[0].name == "Band"


@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_pillow_s_alpha_blanks(tmp_path, mode):
    is_shown = COUNTS[..., 0] > 2000
    picture = Image.new(mode, (50, 40), "grey")
    picture.putalpha(Image.fromarray(is_shown))
    picture.save(tmp_path / "a.jp2")
    values = nodes.read_image(file(tmp_path / "a.jp2"), grey=True).data[::-1]
    assert_agree(values, np.where(is_shown, 128, np.nan), rtol=1e-6)


def test_twelve_bits_run_to_white_in_a_set(tmp_path):
    file(tmp_path / "a.jp2", encoded(COUNTS[..., 0], bitspersample=12))
    [image] = nodes.read_pictures(file(tmp_path)).images
    assert_agree(image[::-1], COUNTS[..., 0] / 4095, rtol=1e-6)


def test_map_coordinates_are_mentioned(tmp_path):
    content = encoded(COUNTS[..., 0])
    box = b"\0\0\0\x18uuid" + bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
    at = content.index(b"jp2c") - 4
    with pytest.warns(AflakWarning, match="map coordinates"):
        nodes.read_image(file(tmp_path / "a.jp2", content[:at] + box + content[at:]))


@pytest.mark.parametrize("length", [20, 100, 1000])
def test_a_file_cut_short_is_refused(tmp_path, length):
    with pytest.raises(AflakError, match="truncated"):
        nodes.read_image(file(tmp_path / "a.jp2", encoded(COUNTS[..., 0])[:length]))
