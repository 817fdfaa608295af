"""Takes parts of arrays, moves them and joins them."""

import math
import re
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    Axes,
    AxesFrom,
    AxesOf,
    Images,
    LinearAxis,
    Map,
    Range,
    Region,
    Unit,
    aligned,
    blocks,
    brightness,
    matched,
    node,
    warn,
)
from aflakpy_nodes.array.masking import mask_region
from aflakpy_nodes.array.shared_noise import noting_shared_noise

_SLICE = re.compile(r"(-?\d{1,12})|(-?\d{1,12})?:(-?\d{1,12})?(?::(-?\d{1,12})?)?", re.ASCII)
_SECTION_SIDE = Range(1, 8192)


@node("array.plane", version=1)
def plane(
    array: Array, index: Annotated[int, Range(min=0)] = 0
) -> Annotated[Array, AxesOf("array", drop_first=1)]:
    """Take one plane of a cube, or one row of an image.

    Parameters
    ----------
    array
        The data.
    index
        The position along the first axis, counted from 0: for a cube, the channel.

    Returns
    -------
    result
        The data at that position, with one axis fewer.
    """
    count = array.shape[0] if array.ndim else 0
    if index >= count:
        raise AflakError(f"There is no plane {index}: the array has {count}, counted from 0.")
    return array[index]


def _parts(slices: str) -> list[str]:
    return [part or ":" for part in "".join(slices.split()).strip("[]").split(",")]


def _axes_left(slices: str) -> AxesOf | None:
    """Each lone number takes an axis away."""
    first, *others = (":" not in part for part in _parts(slices))
    return None if "..." in slices else AxesOf("array", drop_first=first, drop_last=sum(others))


@node("array.slice", version=2, title="Slice")
def slice_array(
    array: Array, slices: str = ":", *, keep_flux: bool = True
) -> Annotated[Array, AxesFrom("slices", _axes_left)]:
    """Take part of an array, as NumPy would. Every pixel keeps its coordinates.

    Parameters
    ----------
    array
        The data.
    slices
        One for each axis from the first, such as 100:200, :, ::2; or after ..., for the last ones.
        A cube is [channel, y, x]. The end is excluded, a negative number counts from the end, and a
        lone number drops its axis.
    keep_flux
        Whether a flux per pixel is scaled to the larger pixels that steps across an image make, as
        in Bin.

    Returns
    -------
    result
        The part picked.
    """
    parts = _parts(slices)
    if parts[0] == "...":
        parts[:1] = [":"] * (array.ndim + 1 - len(parts))
    if len(parts) > array.ndim:
        raise AflakError(
            f'"{slices[:80]}" has {len(parts)} parts, but the array has {array.ndim} axes.'
        )
    index = tuple(map(_index, parts, array.shape))
    if not keep_flux or array.ndim < 2 or array.spectral in array.axes[-2:]:
        return array[index]
    steps = [part.step or 1 for part in index[array.ndim - 2 :] if isinstance(part, slice)]
    return array[index].scaled(brightness.gain(array.unit, pixel=abs(math.prod(steps))), array.unit)


@node("array.crop", version=2)
def crop(
    array: Images, region: Region, *, blank_outside: bool = False
) -> Annotated[Array, AxesOf("array")]:
    """Cut out the box around a region. Every pixel keeps its place on the sky.

    Parameters
    ----------
    array
        An image or a cube.
    region
        The part to keep.
    blank_outside
        Whether the pixels in the box but mostly outside the region become NaN.

    Returns
    -------
    result
        The cut-out.
    """
    box, _ = region.footprint(array)
    kept = mask_region(array, region) if blank_outside else array
    return kept[(*(slice(None) for _ in array.shape[:-2]), *box)]


@node("array.shift", version=1)
def shift(
    array: Array,
    *,
    planes: Annotated[int, Unit("channels")] = 0,
    y: Annotated[int, Unit("pixels")] = 0,
    x: Annotated[int, Unit("pixels")] = 0,
) -> Annotated[Array, AxesOf("array")]:
    """Move the data by whole pixels, with their errors and flags. The coordinates stay.

    Parameters
    ----------
    array
        The data.
    planes
        How far along the first axis of a cube, or along a spectrum.
    y, x
        How far up, and how far to the right.

    Returns
    -------
    result
        The moved data; NaN where nothing has moved in.
    """
    if not array.ndim or (array.ndim == 1 and (x or y)) or (array.ndim == 2 and planes):
        raise AflakError(f"An array of shape {array.shape} has no such axis to shift along.")
    steps = (planes,) if array.ndim == 1 else (*[0] * array.ndim, planes, y, x)[-array.ndim :]

    def moved(read: Any, index: blocks.Slices) -> NDArray[Any]:
        wanted = [
            np.arange(n)[part] - step
            for n, part, step in zip(array.shape, index, steps, strict=True)
        ]
        inside = [(picks >= 0) & (picks < n) for picks, n in zip(wanted, array.shape, strict=True)]
        shape = [len(picks) for picks in wanted]
        if not all(some.any() for some in inside):
            return np.full(shape, np.nan)
        found = read(tuple(_as_slice(p[some]) for p, some in zip(wanted, inside, strict=True)))
        result = np.full(shape, np.nan, found.dtype)
        result[tuple(_as_slice(np.flatnonzero(some)) for some in inside)] = found
        return result

    variance = (lambda index: moved(array.read_variance, index)) if array.has_variance else None
    return array.computed(lambda index: moved(array.read, index), variance)


@node("array.stack", version=2)
def stack(
    a: Array, b: Array, c: Array | None = None, d: Array | None = None
) -> Annotated[Array, AxesOf("b", add_first=1)]:
    """Pile arrays along a new first axis, or add them to a pile.

    Parameters
    ----------
    a
        The first array, or a pile to add to. Its unit and coordinates are kept.
    b, c, d
        The others, all on its grid and with its beam.

    Returns
    -------
    result
        The pile, which Collapse can average.
    """
    is_pile = a.ndim == b.ndim + 1
    layers = [a[n] for n in range(a.shape[0])] if is_pile else [a]
    layers += [other for other in (b, c, d) if other is not None]
    pile = piled(layers, _named_planes(layers), layers[0])
    return noting_shared_noise(pile, filter(None, (a, b, c, d)))


def piled(layers: list[Array], axis: LinearAxis, like: Array) -> Array:
    """Return layers along a new first axis, with the grid, the beam and the unit of `like`."""
    if shapes := dict.fromkeys(layer.shape for layer in layers if layer.shape != like.shape):
        raise AflakError(f"The shapes differ: {', '.join(map(str, [like.shape, *shapes][:4]))}.")
    readers = [aligned(matched(layer, like), like) for layer in layers]
    if 0 < (bare := sum(not layer.has_variance for layer in layers)) < len(layers):
        warn(f"The pile has no errors, since {bare:,} of its {len(layers):,} layers have none.")

    def values(index: blocks.Slices, variance: bool = False) -> NDArray[Any]:
        return np.stack([read(index[1:], variance=variance) for read in readers[index[0]]])

    pile = like.computed(
        values,
        (lambda index: values(index, True)) if all(x.has_variance for x in layers) else None,
        inputs=[like, *layers[-3:]],
        shape=(len(layers), *like.shape),
        axes=(axis, *like.axes),
    )
    return pile.labelled(like.quantity)


def _named_planes(layers: list[Array]) -> LinearAxis:
    names, waves = ([layer.card(key) for layer in layers] for key in ("PLANE", "RESTW"))
    if not all(names):
        return LinearAxis()
    known = tuple(float(wave) for wave in waves if wave) if all(waves) else ()
    labels = tuple(map(str, names))
    return LinearAxis("Line" if known else "Plane", labels=labels, wavelengths=known)


@node("array.section", version=1)
def section(
    cube: Annotated[Array, Axes(3)],
    *,
    origin: str = "0, 0, 0",
    across: str = "0, 0, 1",
    up: str = "1, 0, 0",
    width: Annotated[int, _SECTION_SIDE] = 64,
    height: Annotated[int, _SECTION_SIDE] = 64,
) -> Map:
    """Sample any flat cut through a cube, at the nearest pixels.

    Pixel (i, j) of the result lies at origin + i x across + j x up.

    Parameters
    ----------
    cube
        The data.
    origin
        Where the cut starts, as channel, y, x.
    across, up
        One step along each side of the result, as channel, y, x.
    width, height
        The number of steps.

    Returns
    -------
    result
        The cut; NaN outside the cube.
    """
    start, right, rise = (_triple(text)[:, None, None] for text in (origin, across, up))
    rows, columns = np.indices((height, width))
    places = np.floor(start + columns * right + rows * rise + 0.5)
    inside = ((places >= 0) & (places < np.reshape(cube.shape, (3, 1, 1)))).all(axis=0)
    channel, y, x = places[:, inside].astype(np.intp)
    order = np.argsort(channel, kind="stable")

    def sampled(read: Any) -> NDArray[Any]:
        def work(block: blocks.Block) -> tuple[NDArray[Any], NDArray[Any]]:
            first, last = block.index[0].start, block.index[0].stop
            picks = order[slice(*np.searchsorted(channel, (first, last), sorter=order))]
            values = (
                read(block.index)[channel[picks] - first, y[picks], x[picks]]
                if len(picks)
                else picks
            )
            return picks, values

        found, result = np.empty(len(channel)), np.full((height, width), np.nan)
        for picks, values in blocks.each_block(work, blocks.slabs(cube.shape)):
            found[picks] = values
        result[inside] = found
        return result

    variance = (lambda: sampled(cube.read_variance)) if cube.has_variance else None
    axes = LinearAxis(), LinearAxis()
    noise = cube.noise.sectioned(np.array([rise.ravel(), right.ravel()]), (height, width))
    values = sampled(cube.read).astype(cube.dtype)
    return cube.derive(values, axes=axes, variance=variance, noise=noise)


def _index(text: str, length: int) -> int | slice:
    match = _SLICE.fullmatch(text)
    if match is None or (match[4] and not int(match[4])):
        raise AflakError(f'"{text[:40]}" is not a slice. Write start:stop or start:stop:step.')
    lone, start, stop, step = (None if part is None else int(part) for part in match.groups())
    is_outside = any(n is not None and not -length <= n < length for n in (lone, start))
    if is_outside or abs(stop or 0) > length or not range(length)[start:stop:step]:
        raise AflakError(f'"{text}" is empty or reaches outside an axis of length {length}.')
    return slice(start, stop, step) if lone is None else lone


def _as_slice(picks: NDArray[Any]) -> slice:
    step = int(picks[1] - picks[0]) if len(picks) > 1 else 1
    stop = int(picks[-1]) + (1 if step > 0 else -1)
    return slice(int(picks[0]), None if stop < 0 else stop, step)


def _triple(text: str) -> NDArray[np.float64]:
    try:
        return np.array(text.strip("() ").replace(",", " ").split(), dtype=np.float64).reshape(3)
    except ValueError:
        raise AflakError(f'"{text[:80]}" is not three numbers: channel, y, x.') from None
