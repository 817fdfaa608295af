import contextlib
from dataclasses import dataclass

import astropy.units as u
import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from aflakpy import AflakError, Band, Region, value_type
from aflakpy.formats.fits import open_fits
from aflakpy.types.codec import decode, encode
from tests.support.agreement import assert_agree

LEAVES = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text()
PLAIN = st.recursive(
    LEAVES | st.sampled_from([Band(1, 5), Region.parse("circle(1, 2, 3)"), 3 * u.km / u.s]),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@value_type("test.Stroke")
@dataclass(frozen=True)
class Stroke:
    points: np.ndarray


@given(PLAIN)
def test_plain_values_come_back_with_their_types(value):
    assert repr(decode(encode(value))) == repr(value)


@given(
    npst.arrays(
        npst.floating_dtypes() | npst.integer_dtypes(), npst.array_shapes(min_dims=0, min_side=0)
    )
)
def test_a_pack_type_with_any_array_comes_back(points):
    np.testing.assert_array_equal(decode(encode(Stroke(points))).points, points, strict=True)


def test_an_array_comes_back_with_its_coordinates_and_uncertainty(manga_cube):
    array = open_fits(manga_cube)[100:110, 2:, ::2]
    back = decode(encode(array))
    assert_agree(back.data, array.data)
    assert back.dtype == array.dtype
    assert_agree(back.variance, array.variance)
    np.testing.assert_array_equal(back.spectral.centres, array.spectral.centres)
    assert (back.unit, back.sky.cards, back.header) == (array.unit, array.sky.cards, array.header)


@pytest.mark.parametrize(("tag", "payload"), [("os.system", {}), ("ndarray", ["O", [1], bytes(8)])])
def test_only_registered_types_and_plain_arrays_are_built(tag, payload):
    value = [msgpack.ExtType(0, tag.encode()), payload]
    with pytest.raises(AflakError):
        decode(msgpack.packb({"format": "aflakpy-value", "version": 1, "value": value}))


@given(st.data())
def test_damaged_bytes_decode_or_give_a_clear_error(data):
    packed = bytearray(encode([Stroke(np.arange(3.0)), Band(1, 5), (2 * u.m,)]))
    packed[data.draw(st.integers(0, len(packed) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(AflakError):
        assert decode(bytes(packed)) is not Stroke
    with pytest.raises(AflakError):
        decode(bytes(packed[:20]))


def packed(value):
    return msgpack.packb({"format": "aflakpy-value", "version": 1, "value": value})


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"\x91" * 1_000_000, id="deep"),
        pytest.param(b"\xdd\xff\xff\xff\xff", id="a huge list"),
        pytest.param(
            packed([msgpack.ExtType(0, b"ndarray"), ["<f8", [10**12, 10**6], b""]]),
            id="a huge array",
        ),
        pytest.param(
            packed([msgpack.ExtType(0, b"ndarray"), ["<f8", [10**12, 0], b""]]),
            id="a huge empty array",
        ),
        pytest.param(
            packed([msgpack.ExtType(0, b"os.system"), {"command": "true"}]), id="a foreign type"
        ),
    ],
)
def test_a_hostile_value_is_refused(content):
    with pytest.raises(AflakError):
        decode(content)


def test_a_masked_value_is_never_saved_as_its_fill_value():
    with pytest.raises(AflakError, match="masked array"):
        encode(np.ma.array([1, 2], mask=[False, True]))
