"""Encoding, decoding, and measuring the codec."""

import io
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from aflakpy import (
    COLOUR_AXIS,
    AflakError,
    Array,
    Axes,
    AxesOf,
    Images,
    InputFile,
    LinearAxis,
    Numbers,
    Range,
    Table,
    node,
    progress,
    reader,
    reading,
    scene,
    value_type,
)
from aflakpy_nodes.codec import stream as bitstream
from aflakpy_nodes.codec import syntax
from aflakpy_nodes.codec.optimised import suits_half_chroma
from aflakpy_nodes.codec.stream import Stream, Written
from aflakpy_nodes.codec.stretch import Stretch, opened
from aflakpy_nodes.codec.syntax import SCHEMES, Codebook

Coder = Literal["optimised", "direct", "zero-run", "adaptive", "jpeg"]
Choice = Literal["least error", "gradients"]
Decoded = Annotated[Array, Axes(2, spectral=False, most=3)]  # a stream holds no coordinates

_PEAK_CARD = "PEAKSPAN"
_PAPER_QPS = (16, 24, 32, 40)
_JPEG_QUALITIES = (10, 20, 30, 45, 60, 75, 85, 92, 96)
_OPTIMISED_QPS = (64, 36, 20, 10, 4)


@value_type("codec.Curves")
@dataclass(frozen=True, eq=False)
class Curves:
    is_wide = True

    points: dict[str, Numbers]  # [rate or PSNR, point], by coder

    def scene(self, view: scene.View) -> scene.Scene:
        curves = tuple(
            scene.Curve(rates, qualities, label=name)
            for name, (rates, qualities) in self.points.items()
        )
        return scene.Scene(
            curves, scene.SceneAxis("Rate", "bits per pixel"), scene.SceneAxis("PSNR", "dB")
        )


class Encoded(NamedTuple):
    stream: Stream
    reconstruction: Decoded
    bits_per_pixel: float
    bits: Table


class Stick(NamedTuple):
    probabilities: Annotated[Array, Axes(1, spectral=False)]
    entropy: float


@node("codec.eight_bits", version=1, title="To 8 bits")
def eight_bits(image: Images) -> Annotated[Array, AxesOf("image")]:
    """Stretch an image's range over 0 to 255, unless it is already whole numbers in that range.

    Parameters
    ----------
    image
        The image. Blanks become 0.

    Returns
    -------
    result
        Whole numbers.
    """
    return Array.of(Stretch.of(image.data).tones(image.data), axes=image.axes).as_picture(255)


@node("codec.encode", version=2, title="Encode image")
def encode(
    image: Images,
    codebook: Codebook,
    *,
    qp: Annotated[float, Range(1, 255)] = 24.0,
    scheme: Literal["optimised", "adaptive", "zero-run", "direct"] = "optimised",
    chroma: Literal["auto", "half", "full"] = "auto",
    choice: Choice = "least error",
    stretch: bool = False,
) -> Encoded:
    """Compress a picture as a few atoms for each block of 8 x 8.

    The coder is after Wang and Yashima. Atoms are chosen by orthogonal matching pursuit (Pati et
    al. 1993).

    Parameters
    ----------
    image
        Grey or colour, from 0 to 255, of up to 2^25 pixels. Colour is coded as Y, Cb and Cr.
    codebook
        From Train code tables.
    qp
        The step to which the weights of the unit-norm atoms are rounded. When optimised, 24 gives
        a photograph about 33 dB, and 4 over 42 dB.
    scheme
        Optimised weighs each class and atom against its bits, and has no limit to its quality.
        The others are the paper's, with a fixed sparsity. They name atoms by index; by the run of
        zeros before; or so after reordering, with tables that adapt to the block and the atom.
    chroma
        The size of Cb and Cr in the optimised scheme. Auto halves them where that loses little.
    choice
        Of a block's class in the paper's schemes: by its equation 4, or faster, as in training.
    stretch
        Whether to take an image of any range, as To 8 bits does. The stream then keeps the range
        and the blanks, and decodes to the image's own values, in 256 levels.

    Returns
    -------
    stream
        The bytes. They are exported as an .afs file.
    reconstruction
        Exactly what the decoder will give.
    bits_per_pixel
        Counting every byte.
    bits
        By part.
    """
    _expect_one_picture(image)
    scale, qp = Stretch.of(image.data) if stretch else None, round(qp * 256) / 256
    scale = scale if scale and scale.changes_values else None
    pixels = scale.tones(image.data) if scale else _pixels(image)
    if scheme == "optimised":
        content, rebuilt, bits = _optimised(pixels, codebook, qp, chroma)
    else:
        blocks = bitstream.blocks_of(pixels)
        sparse = codebook.dictionaries.coded(blocks, choice == "least error")
        coded = syntax.quantised(blocks, sparse, qp)
        content, rebuilt, bits = bitstream.written(coded, codebook, qp, scheme, image.shape)
    if scale:
        inner, content = content, scale.around(content)
        bits = bits | {"range and blanks": 8 * (len(content) - len(inner))}
    return Encoded(
        Stream(content),
        _as_array(rebuilt, scale),
        8 * len(content) / (image.shape[-2] * image.shape[-1]),
        Table({"part": np.array(list(bits)), "bits": np.array(list(bits.values()), float)}),
    )


def _optimised(pixels: Numbers, book: Codebook, qp: float, chroma: str = "auto") -> Written:
    if max(pixels.shape) > bitstream.MAX_SIDE:
        raise AflakError(
            f"The optimised scheme takes sides of up to 65,535 pixels, not shape {pixels.shape}."
        )
    is_half = suits_half_chroma(pixels, qp) if chroma == "auto" else chroma == "half"
    return bitstream.written_optimised(pixels, book, qp, is_half)


@node("codec.decode", version=1, title="Decode image")
def decode(stream: Stream, codebook: Codebook) -> Decoded:
    """Turn a stream back into a picture.

    Parameters
    ----------
    stream
        From Encode image or Read stream.
    codebook
        The one that it was encoded with.

    Returns
    -------
    result
        From 0 to 255, or in the range of an image that Encode image stretched.
    """
    scale, content = opened(stream.content)
    return _as_array(bitstream.decoded(content, codebook), scale)


@reader(".afs", default=True)
@node("codec.read_stream", version=1)
def read_stream(file: InputFile) -> Stream:
    """Open an .afs file.

    Parameters
    ----------
    file
        The file.

    Returns
    -------
    result
        Its bytes.
    """
    with reading(file.path, "a stream"), file.path.open("rb") as source:
        return Stream(source.read(8 * bitstream.MAX_PIXELS))


@node("codec.psnr", version=1, title="PSNR", measures=True)
def psnr(
    image: Array, original: Array, *, peak: Annotated[float, Range(min=0)] | None = None
) -> float:
    """Measure the peak signal-to-noise ratio.

    Parameters
    ----------
    image, original
        Of one shape.
    peak
        The value of white. By default 255, or the range that Encode image stretched.

    Returns
    -------
    result
        In dB.
    """
    if image.shape != original.shape:
        raise AflakError(f"Images of shapes {image.shape} and {original.shape} cannot be compared.")
    if peak is None:
        peak = float(image.card(_PEAK_CARD) or original.card(_PEAK_CARD) or 255)
    return _decibels(image.data, original.data, peak)


def _decibels(pixels: Numbers, original: Numbers, peak: float = 255) -> float:
    with np.errstate(divide="ignore"):
        return float(
            10 * np.log10(peak**2 / np.nanmean(np.square(pixels - original.astype(np.float64))))
        )


@node("codec.rate_distortion", version=2, title="Rate-distortion curves")
def rate_distortion(image: Images, codebook: Codebook, *, choice: Choice = "least error") -> Curves:
    """Code a picture by each scheme at several steps, and as an optimised JPEG.

    Parameters
    ----------
    image
        From 0 to 255.
    codebook
        From Train code tables.
    choice
        Of a block's class in the paper's schemes, which are tried at its four steps.

    Returns
    -------
    result
        PSNR against rate.
    """
    pixels, area = _pixels(image), image.shape[-2] * image.shape[-1]

    def point(written: Written) -> tuple[float, float]:
        return 8 * len(written.content) / area, _decibels(written.pixels, pixels)

    points = {"optimised": [point(_optimised(pixels, codebook, qp)) for qp in _OPTIMISED_QPS]}
    blocks = bitstream.blocks_of(pixels)
    sparse = codebook.dictionaries.coded(blocks, choice == "least error")
    for done, qp in enumerate(_PAPER_QPS[::-1]):
        progress(done, len(_PAPER_QPS))
        coded = syntax.quantised(blocks, sparse, qp)
        for scheme in SCHEMES[::-1]:
            written = bitstream.written(coded, codebook, qp, scheme, pixels.shape)
            points.setdefault(scheme, []).append(point(written))
    points["jpeg"] = [_as_jpeg(pixels, quality) for quality in _JPEG_QUALITIES]
    return Curves({name: np.transpose(found) for name, found in points.items()})


def _as_jpeg(pixels: Numbers, quality: int) -> tuple[float, float]:
    from PIL import Image

    stored = np.rint(pixels if pixels.ndim == 2 else np.moveaxis(pixels, 0, 2)).astype(np.uint8)
    Image.fromarray(stored).save(file := io.BytesIO(), "JPEG", quality=quality, optimize=True)
    return 8 * file.tell() / (len(stored) * stored.shape[1]), _decibels(
        np.asarray(Image.open(file)), stored
    )


@node("codec.bd_rate", version=1, title="BD-rate")
def bd_rate(curves: Curves, *, coder: Coder = "adaptive", reference: Coder = "zero-run") -> float:
    """Measure the mean difference in rate at equal PSNR (Bjøntegaard 2001), with piecewise cubics.

    Parameters
    ----------
    curves
        From Rate-distortion curves.
    coder, reference
        Which to compare.

    Returns
    -------
    result
        In per cent; below 0 if the coder needs fewer bits. NaN if the curves share no PSNR.
    """
    from scipy.interpolate import PchipInterpolator

    if missing := {coder, reference} - set(curves.points):
        raise AflakError(f'These curves have none for "{min(missing)}".')
    fits = []
    for rates, qualities in (curves.points[coder], curves.points[reference]):
        levels, firsts = np.unique(qualities, return_index=True)
        if len(levels) < 2 or not np.isfinite(levels).all():
            return np.nan
        fits.append(PchipInterpolator(levels, np.log(rates[firsts])))
    low, high = max(fit.x[0] for fit in fits), min(fit.x[-1] for fit in fits)
    ours, theirs = (fit.integrate(low, high) for fit in fits)
    return float(100 * np.expm1((ours - theirs) / (high - low))) if high > low else np.nan


@node("codec.broken_stick", version=1, title="Broken-stick model")
def broken_stick(
    *,
    coefficients: Annotated[int, Range(1, 1000)] = 4,
    atoms: Annotated[int, Range(2, 100_000)] = 256,
) -> Stick:
    """Predict the lengths of the runs of zeros, if all atoms are equally likely.

    Parameters
    ----------
    coefficients
        How many in a block are not zero.
    atoms
        In the dictionary.

    Returns
    -------
    probabilities
        Of each length, from 0.
    entropy
        In bits for each run.
    """
    from scipy.special import entr

    chances = -np.diff(np.linspace(1, 0, atoms + 1) ** coefficients)
    return Stick(
        Array.of(chances, axes=(LinearAxis("Run"),)).labelled("Probability"),
        float(entr(chances).sum() / np.log(2)),
    )


def _expect_one_picture(image: Array) -> None:
    if (
        image.shape[:-2] not in ((), (3,))
        or not 0 < image.shape[-2] * image.shape[-1] <= bitstream.MAX_PIXELS
    ):
        raise AflakError(
            f"The codec takes one picture of up to 2^25 pixels, not shape {image.shape}."
        )


def _pixels(image: Array) -> Numbers:
    _expect_one_picture(image)
    if not ((image.data >= 0) & (image.data <= 255)).all():
        raise AflakError(
            'The codec takes values from 0 to 255. Pass the image through "To 8 bits", or '
            'turn on "stretch" in Encode image.'
        )
    return image.data


def _as_array(pixels: Numbers, scale: Stretch | None) -> Array:
    axes = (COLOUR_AXIS, LinearAxis(), LinearAxis())[-pixels.ndim :]
    if scale is None:
        return Array.of(pixels, axes=axes).as_picture(255)
    restored = Array.of(scale.values(pixels), axes=axes)
    return restored.with_card(_PEAK_CARD, scale.high - scale.low, "the range that was coded")
