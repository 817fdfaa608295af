import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio

from aflakpy import AflakError, Array, InputFile
from aflakpy.types.codec import decode, encode
from aflakpy_nodes import codec, io
from aflakpy_nodes.codec.stream import Stream
from tests.support.agreement import assert_agree
from tests.support.outside import shared

SCHEMES = st.sampled_from(["adaptive", "zero-run", "direct"])


@pytest.fixture(scope="module")
def book():
    pictures = codec.photographs()
    dictionaries = codec.train_dictionaries(pictures, classes=2, rounds=4, blocks=20_000)
    return codec.code_tables(dictionaries, pictures, blocks=20_000)


@pytest.fixture(scope="module")
def corner():
    return codec.coffee()[:, 100:260, 200:400]


@given(
    st.sampled_from([(), (3,)]), st.integers(1, 30), st.integers(1, 30), st.floats(1, 255), SCHEMES
)
def test_the_decoder_gives_the_encoder_s_picture(book, colours, height, width, qp, scheme):
    image = np.random.default_rng(width).integers(0, 256, (*colours, height, width))
    coded = codec.encode(Array.of(image), book, qp=qp, scheme=scheme)
    decoded = codec.decode(Stream(coded.stream.formats()[".afs"]()), book)
    assert_agree(decoded.data, coded.reconstruction.data)
    assert decoded.shape == image.shape
    assert coded.bits_per_pixel == 8 * len(coded.stream.content) / (height * width)
    assert coded.bits.columns["bits"].sum() == pytest.approx(8 * len(coded.stream.content))


def test_damage_and_the_wrong_codebook_are_errors(book, corner):
    content = codec.encode(corner[:, :16, :16], book).stream.content
    assert codec.decode(Stream(content), decode(encode(book))).shape == (3, 16, 16)
    for n in range(len(content)):
        for damaged in (content[:n], content[:n] + bytes([content[n] ^ 4]) + content[n + 1 :]):
            with pytest.raises(AflakError, match="damaged"):
                codec.decode(Stream(damaged), book)
    other = codec.code_tables(codec.overcomplete_dct(), codec.photographs(), blocks=100)
    with pytest.raises(AflakError, match="needs the codebook"):
        codec.decode(Stream(content), other)


def test_learned_atoms_beat_the_cosines_and_psnr_is_scikit_image_s(book, corner):
    cosines = codec.code_tables(codec.overcomplete_dct(), codec.photographs(), blocks=100)
    learned, plain = (codec.encode(corner, b, qp=4).reconstruction for b in (book, cosines))
    theirs = peak_signal_noise_ratio(1.0 * corner.data, 1.0 * learned.data, data_range=255)
    assert codec.psnr(plain, corner) < codec.psnr(learned, corner) == pytest.approx(theirs)


def test_the_adaptive_scheme_saves_bits_on_a_kodak_picture(book):
    image = io.read_array(InputFile(str(shared("data/images/kodim23.png"))))
    assert codec.bd_rate(codec.rate_distortion(codec.eight_bits(image), book)) < 0
