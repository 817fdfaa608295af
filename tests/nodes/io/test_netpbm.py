import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from aflakpy import AflakError, AflakWarning
from aflakpy_nodes import io as nodes
from tests.support.agreement import assert_agree
from tests.support.files import file

GAPS = st.sampled_from([b" ", b"\n", b"\r\n", b"\t ", b"\n# 12 by 7\n", b"# P5\r\n"])


def read(folder, content, **settings):
    return nodes.read_image(file(folder / "a.pnm", content), **settings).data[..., ::-1, :]


@st.composite
def pictures(draw):
    """A file, and its values as [page, band, y, x]."""
    kind, maxval = (
        draw(st.sampled_from("2356")),
        draw(st.sampled_from([1, 15, 255, 256, 4095, 65535])),
    )
    shape = (
        draw(st.integers(1, 2)),
        draw(st.integers(2, 5)),
        draw(st.integers(2, 5)),
        3 if kind in "36" else 1,
    )
    pages = np.random.default_rng(draw(st.integers(0, 99))).integers(0, maxval + 1, shape)
    pages[:, 0, 0, 0] = min(maxval, draw(st.sampled_from([10, 32, 35, 2570])))  # as if white space
    header = b"P" + kind.encode()
    header += b"".join(draw(GAPS) + b"%d" % n for n in (shape[2], shape[1], maxval))
    header += draw(st.sampled_from([b"\n", b" ", b"\r\n"]))
    if kind in "23":
        bodies = [draw(GAPS).join(b"%d" % n for n in page.ravel()) + b"\n" for page in pages]
    else:
        bodies = [page.astype(">u2" if maxval > 255 else "u1").tobytes() for page in pages]
    return b"".join(header + body for body in bodies), np.moveaxis(pages, -1, 1)


@given(pictures())
def test_values_stay_as_stored_at_any_depth(tmp_path_factory, picture):
    content, values = picture
    assert_agree(read(tmp_path_factory.getbasetemp(), content), values.squeeze())


@pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")
@given(pictures(), st.integers(0, 40), st.sampled_from(b"9 \n#x-"), st.integers(0, 9))
def test_damage_gives_a_picture_or_a_message_of_ours(tmp_path_factory, picture, place, byte, cut):
    content = bytearray(picture[0][: len(picture[0]) - cut])
    content[place % len(content)] = byte
    cause = None
    try:
        read(tmp_path_factory.getbasetemp(), bytes(content))
    except AflakError as error:
        cause = error.__cause__
    assert isinstance(cause, AflakError | None)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("1", "pbm"), ("L", "pgm"), ("RGB", "ppm"), ("F", "pfm")]
)
def test_pillow_s_files(tmp_path, mode, suffix):
    theirs = Image.fromarray(
        np.random.default_rng(0).integers(0, 256, (5, 11, 3), np.uint8)
    ).convert(mode)
    theirs.save(path := tmp_path / f"a.{suffix}")
    ours = read(tmp_path, path.read_bytes())
    assert_agree(np.moveaxis(ours, 0, -1) if mode == "RGB" else ours, theirs)


def test_plain_bits_need_no_spaces_and_one_is_black(tmp_path):
    assert read(tmp_path, b"P1 3 2\n010\n1 1 0").tolist() == [[1, 0, 1], [0, 0, 1]]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [(b"GRAYSCALE_ALPHA", [[700, np.nan]]), (b"BANDS", [[[700, 5]], [[1023, 0]]])],
)
def test_a_pam_file_says_what_its_samples_are(tmp_path, kind, expected):
    header = b"P7\nWIDTH 2\nHEIGHT 1\n# a\nDEPTH 2\nMAXVAL 1023\nTUPLTYPE %b\nENDHDR\n" % kind
    assert_agree(read(tmp_path, header + np.array([700, 1023, 5, 0], ">u2").tobytes()), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"P5 2 2 4095\n\0\0\0", "truncated"),
        (b"P5 1 1 4095\n\xff\x0f", "65295, but its header allows 4095"),
        (b"P2 1 1 255\n1 2", "holds 2 values"),
        (b"P2 1 1 255\n1.5", "whole numbers"),
        (b"P5 1 1 70000\n\0\0", "largest value"),
        (b"P5 99999 99999 255\n", "over the limit"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, cause):
    with pytest.raises(AflakError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("rest", "note"), [(b"\7\7", "2 more bytes"), (b"P5 1 1 9\n\1", "another size")]
)
def test_what_follows_the_picture_is_mentioned(tmp_path, rest, note):
    with pytest.warns(AflakWarning, match=note):
        assert read(tmp_path, b"P5 2 1 255\n\1\2" + rest).tolist() == [[1, 2]]
