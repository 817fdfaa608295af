"""A sheet of bent fibres, and the springs that hold them together. Lengths are in mm."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from aflakpy import (
    AflakError,
    Numbers,
    Range,
    Seed,
    Unit,
    ensure_room,
    node,
    progress,
    scene,
    value_type,
)

# Table 2: the shrinking strength times the influence, and the stretch limit.
FILLER, HINGE, CONNECTION = (1.5 * 1.0, 0.1), (3.0 * 1.5, 0.05), (1.5 * 1.5, np.inf)
LIMIT_UNIT = 0.02  # which the paper leaves open; about a fibre's width
_HINGE_ARM = 0.02
_FRAGMENT_LENGTHS = 0.06, 0.10
_FRAGMENTS = 10, 15
_GRAIN_SPREAD, _BEND = np.radians(22.5), np.radians(20)
_MOST_FIBRES, _MOST_CROSSINGS = 250_000, 12e6
_FRAGMENTS_AT_ONCE, _LINKS_AT_ONCE = 1 << 12, 1 << 18  # between checks for cancelling


@value_type("tearing.Sheet")
@dataclass(frozen=True, eq=False)
class Sheet:
    """As the kernels describe them."""

    size: tuple[float, float]
    ends: Numbers
    fibres: Numbers  # of each fragment
    pairs: Numbers
    springs: Numbers

    def scene(self, view: scene.View) -> scene.Scene:
        x, y = middles(self.ends[:: 1 + len(self.ends) // 200_000]).T
        caption = f"{len(set(self.fibres)):,} fibres, {len(self.pairs):,} links"
        return scene.Scene(
            (scene.Points(x, y),),
            scene.SceneAxis("x", "mm"),
            scene.SceneAxis("y", "mm"),
            square=True,
            caption=caption,
        )


def middles(ends: Numbers) -> Numbers:
    return np.asarray((ends[..., :2] + ends[..., 2:]) / 2)


@node("tearing.sheet", version=1, title="Paper sheet")
def make_sheet(
    *,
    width: Annotated[float, Range(1, 200), Unit("mm")] = 4.0,
    length: Annotated[float, Range(3, 200), Unit("mm")] = 6.0,
    density: Annotated[float, Range(5, 500), Unit("1/mm2")] = 80.0,
    grain: Literal["along", "across"] = "along",
    filler: Annotated[float, Range(0, 1)] = 0.2,
    perforation: Annotated[float, Range(0, 0.95)] = 0.0,
    pitch: Annotated[float, Range(0.2, 50), Unit("mm")] = 1.0,
    seed: Seed = 0,
) -> Sheet:
    """Lay down bent fibres of 10 to 15 fragments, and bond them where they cross.

    The model is that of Shinozaki, Nakayama and Fujishiro.

    Parameters
    ----------
    width, length
        In mm. The sheet will be pulled along its length.
    density
        Fibres in a square mm. The paper's sheets have 122.
    grain
        How the fibres lie to the pull, within 22.5 degrees.
    filler
        The share of the crossings that filler strengthens. Each has two hinge springs.
    perforation
        The share of the width that a row of round holes across the middle takes.
    pitch
        From one hole to the next, in mm.
    seed
        For the fibres.

    Returns
    -------
    result
        The sheet.
    """
    count, random = round(density * width * length), np.random.default_rng(seed)
    crossings = 0.3 * density * count
    if count > _MOST_FIBRES or crossings > _MOST_CROSSINGS:
        raise AflakError(
            f"{count:,} fibres at that density would not fit in memory. Make the sheet smaller."
        )
    ensure_room(1500 * count + 200 * crossings, f"{count:,} fibres at that density")
    ends, fibres, follows = _fibres(random, count, width, length, np.pi / 2 * (grain == "along"))
    progress(0, 1)
    x, y = middles(ends).T
    holes = np.hypot((x - width / 2) % pitch - pitch / 2, y - length / 2) < perforation * pitch / 2
    kept = np.flatnonzero((x >= 0) & (x <= width) & (y >= 0) & (y <= length) & ~holes)
    order, pairs, places = crossed(ends[kept], fibres[kept])
    numbers = np.full(len(ends), -1, np.int32)
    numbers[kept[order]] = np.arange(len(kept))
    joints = numbers[np.column_stack([follows - 1, follows])]
    ends = ends[kept[order]]
    links = _links(ends, pairs, places, joints[(joints >= 0).all(axis=1)], filler, random)
    return Sheet((width, length), ends, fibres[kept[order]], *links)


def _fibres(
    random: np.random.Generator, count: int, width: float, length: float, grain: float
) -> tuple[Numbers, Numbers, Numbers]:
    """Return the fragments' ends, the fibre of each, and those that follow another of the same."""
    shape = count, _FRAGMENTS[1]
    is_there = np.arange(shape[1]) < random.integers(_FRAGMENTS[0], _FRAGMENTS[1] + 1, (count, 1))
    bends = random.uniform(-_BEND, _BEND, shape).cumsum(axis=1)
    headings = (
        grain + random.uniform(-_GRAIN_SPREAD, _GRAIN_SPREAD, (count, 1)) + bends - bends[:, 5:6]
    )
    steps = random.uniform(*_FRAGMENT_LENGTHS, shape) * np.exp(1j * headings) * is_there
    points = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))
    points += random.random((count, 1, 2)) @ (width, 1j * length) - points[:, -1:] / 2
    ends = (
        np.stack([points[:, :-1][is_there], points[:, 1:][is_there]], axis=1)
        .astype(np.complex64)
        .view(np.float32)
    )
    fibres, places = np.nonzero(is_there)
    return ends, fibres.astype(np.int32), np.flatnonzero(places)


def crossed(ends: Numbers, fibres: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Return the order of the fragments along a grid, and the crossings by their places in it."""
    from aflakpy_nodes.tearing.kernels import crossings

    column, row = (
        ((middles(ends) - middles(ends).min(axis=0)) // (1.001 * _FRAGMENT_LENGTHS[1]) + 1)
        .astype(np.int64)
        .T
    )
    columns = int(column.max()) + 2
    order = np.argsort(cells := row * columns + column, kind="stable")
    firsts = np.searchsorted(cells[order], np.arange((row.max() + 2) * columns + 1))
    grid, found = (ends[order], fibres[order], cells[order], firsts, columns), []
    for first in range(0, len(ends), _FRAGMENTS_AT_ONCE):
        progress(first, 2 * len(ends))
        found.append(crossings(*grid, first, min(first + _FRAGMENTS_AT_ONCE, len(ends))))
    pairs, places = map(np.concatenate, zip(*found, strict=True))
    return order, pairs, places


def _links(
    ends: Numbers,
    pairs: Numbers,
    places: Numbers,
    joints: Numbers,
    filler: float,
    random: np.random.Generator,
) -> tuple[Numbers, Numbers]:
    starts, stops = ends.view(np.complex64).T
    spans = stops - starts
    arms = np.empty(pairs.shape, np.float32)
    for part in _runs(len(pairs)):
        first, second = spans[pairs[part]].T
        arms[part] = np.float32(2 * _HINGE_ARM) / np.abs(spans[pairs[part]])
        arms[part, 1] *= np.where((first * second.conj()).real < 0, -1, 1)
    is_filled = random.random(len(pairs)) < filler
    kinds = (
        (pairs, places + arms, HINGE),
        (pairs, places - arms, HINGE),
        (pairs[is_filled], random.uniform(-1, 1, pairs.shape)[is_filled], FILLER),
        (joints, np.tile((1, -1), (len(joints), 1)), CONNECTION),
    )
    tables = []
    for links, where, (stiffness, limit) in kinds:
        for part in _runs(len(links)):
            joined = links[part]
            table = np.empty((len(joined), 5), np.float32)
            table[:, :2], table[:, 3], table[:, 4] = where[part], stiffness, limit * LIMIT_UNIT
            gaps = np.diff(
                starts[joined] - starts[joined[:, :1]] + (table[:, :2] + 1) / 2 * spans[joined]
            )
            table[:, 2] = np.abs(gaps[:, 0]) * np.isfinite(limit)
            tables.append(table)
    every, springs = np.concatenate([links for links, _, _ in kinds]), np.concatenate(tables)
    order = np.argsort(every[:, 0], kind="stable")  # so that memory is read nearly in order
    progress(9, 10)
    return every[order], springs[order]


def _runs(count: int) -> Iterator[slice]:
    for first in range(0, count, _LINKS_AT_ONCE):
        progress(1, 2)
        yield slice(first, first + _LINKS_AT_ONCE)
