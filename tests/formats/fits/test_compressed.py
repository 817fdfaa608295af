import contextlib

import fitsio
import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given, settings
from hypothesis import strategies as st

from aflakpy import AflakError, open_fits

SHAPE = 3, 110, 101
TILES = [None, (1, 110, 101), (2, 16, 30), (3, 110, 101)]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tiles") / "cube.fits.fz"


def pixels(dtype):
    values = np.random.default_rng(0).normal(100, 20, SHAPE).astype(dtype)
    if values.dtype.kind == "f":
        values[0, 3, 4:9], values[1, 5], values[2, 7, 7], values[2, 9] = np.nan, 3.25, 0, np.nan
    return values


@settings(max_examples=120)
@given(
    st.sampled_from(["RICE_1", "GZIP_1", "GZIP_2"]),
    st.sampled_from(["u1", "i2", "u2", "i4", "f4", "f4", "f4", "f8"]),
    st.sampled_from(TILES),
    st.sampled_from([-1, 1, 2]),
    st.sampled_from([1, 77, 9999]),
    st.tuples(*map(st.slices, SHAPE)),
)
def test_tiles_from_astropy_read_as_cfitsio_reads_them(path, codec, dtype, tile, way, seed, index):
    options = {"tile_shape": tile, "quantize_method": way, "dither_seed": seed}
    fits.CompImageHDU(pixels(dtype), compression_type=codec, **options).writeto(
        path, overwrite=True
    )
    truth, image = fitsio.read(path), open_fits(path)
    np.testing.assert_allclose(image.data, truth, rtol=2e-7)
    np.testing.assert_array_equal(image.read(index), image.data[index])


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("f4", {"compress": "RICE"}),
        ("f4", {"compress": "RICE", "qmethod": 2, "tile_dims": (1, 50, 50)}),
        ("f4", {"compress": "GZIP", "qlevel": None}),
        ("f8", {"compress": "GZIP_2", "qlevel": None}),
        ("i2", {"compress": "GZIP_2"}),
        ("i2", {"compress": "PLIO"}),
        ("i4", {"compress": "HCOMPRESS", "tile_dims": (1, 110, 101)}),
    ],
)
def test_tiles_from_cfitsio_read_as_astropy_reads_them(path, dtype, options):
    fitsio.write(path, np.abs(pixels(dtype)), clobber=True, **options)
    np.testing.assert_allclose(open_fits(path).data, fits.getdata(path), rtol=2e-7)


@pytest.mark.parametrize("codec", ["RICE_1", "GZIP_2"])
def test_a_damaged_table_of_tiles_is_refused(path, codec):
    fits.CompImageHDU(pixels("i2"), compression_type=codec).writeto(path, overwrite=True)
    with fits.open(path) as hdus:
        start = hdus[1].fileinfo()["datLoc"]
    whole = path.read_bytes()
    for damage in b"\x7f" * 8, b"\0\0\0\3\0\0\0\0", bytes(8):
        path.write_bytes(whole[:start] + damage + whole[start + 8 :])
        with pytest.raises(AflakError, match="damaged"):
            open_fits(path).read()


def test_a_flipped_bit_in_a_gzip_tile_is_never_read_as_data(path):
    values, rng = pixels("i2")[0, :20] / 4, np.random.default_rng(0)
    hdu = fits.CompImageHDU(values, compression_type="GZIP_1", quantize_level=0)
    hdu.writeto(path, overwrite=True)
    whole = path.read_bytes()
    for at in rng.integers(2 * 2880 + 200, len(whole.rstrip(b"\0")), 60):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        with contextlib.suppress(AflakError):
            np.testing.assert_array_equal(open_fits(path).data, values)
