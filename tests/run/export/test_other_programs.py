"""Pictures, animations and saved values, as other programs read them."""

import io

import msgpack
import numpy as np
import pytest
from PIL import Image, ImageSequence
from pypdf import PdfReader

from aflakpy import COLOUR_AXIS, Array, LinearAxis, Table
from aflakpy.graph.display import Display
from aflakpy.scenes.compose import compose
from aflakpy.scenes.renderer import write_picture
from aflakpy.scenes.scene import View
from aflakpy.types.codec import encode
from aflakpy_nodes.tearing.film import Film
from tests.support.agreement import assert_agree


def corners():
    """Red at the bottom left, green to its right, blue above it, and many colours opposite."""
    pixels = np.random.default_rng(0).uniform(0.3, 0.7, (3, 40, 40))
    pixels[:, :20, :20], pixels[:, :20, 20:], pixels[:, 20:, :20] = np.eye(3).reshape(3, 3, 1, 1)
    return Array.of(pixels, axes=(COLOUR_AXIS, LinearAxis(), LinearAxis()))


def drawn(value, format):
    scene, stream = compose(value, View(), Display(), {}), io.BytesIO()
    write_picture(
        scene, stream, title="Hé $map", display=Display(), format=format, record='{"é": 1}'
    )
    return stream


@pytest.mark.parametrize("format", ["png", "pdf"])
def test_a_picture_has_its_colours_in_their_places(format):
    stream = drawn(corners(), format)
    picture = Image.open(stream) if format == "png" else PdfReader(stream).pages[0].images[0].image
    pixels = np.asarray(picture.convert("RGB"))
    red, green, blue = (np.argwhere((pixels == 255 * c).all(axis=2)) for c in np.eye(3))
    side = np.sqrt(len(red))
    assert side > 100
    assert_agree(green.mean(axis=0) - red.mean(axis=0), (0, side), atol=3)
    assert_agree(blue.mean(axis=0) - red.mean(axis=0), (-side, 0), atol=3)


def test_text_stays_text():
    assert Image.open(drawn(corners(), "png")).text["provenance"] == '{"é": 1}'
    table = Table({"name": np.array(["NGC 1068"]), "flux": np.array([2.5])})
    text = PdfReader(drawn(table, "pdf")).pages[0].extract_text()
    assert [part in text for part in ("Hé $map", "NGC 1068", "2.5")] == [True] * 3


def test_an_animation_shows_each_frame_for_its_time():
    frames = np.random.default_rng(0).integers(0, 256, (3, 20, 30), np.uint8)[[0, 1, 1, 2]]
    animation = Image.open(io.BytesIO(Film(frames).formats()[".gif"]()))
    shown = []
    for frame in ImageSequence.Iterator(animation):
        shown += [np.asarray(frame.convert("L"))] * (frame.info["duration"] // 80)
    assert_agree(shown, frames[:, ::-1])


def test_a_saved_value_is_plain_msgpack():
    document = msgpack.unpackb(encode({"counts": np.arange(6, dtype="<i2").reshape(2, 3)}))
    assert document["format"] == "aflakpy-value"
    _, (dtype, shape, content) = document["value"]["counts"]
    assert np.frombuffer(content, dtype).reshape(shape).tolist() == [[0, 1, 2], [3, 4, 5]]
