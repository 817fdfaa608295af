"""Shares the window out between the graph and the results, by what each would make of the room.

A few arrangements are tried at many proportions. Each panel's content counts by the logarithm of
its size, up to a size beyond which more room is of no use.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from typing import NamedTuple

from aflakpy.data.array import Array
from aflakpy.editor.panels.tiling import Split, Tabs, Tree
from aflakpy.editor.viewers.picture import COMPACT_WIDTH, image_area
from aflakpy.editor.viewers.table import LINE, SCROLL_BAR, column_widths
from aflakpy.graph.layout import Point
from aflakpy.scenes.cells import heading_rows
from aflakpy.scenes.compose import natural_window
from aflakpy.scenes.scene import Cells, Curve, Scene
from aflakpy.scenes.sky.orientation import aspect_of

_CHROME = 50.0  # a panel's tab and its menus
_SHARES = [n / 20 for n in range(3, 18)]
_MOST_PANELS = 6  # of one shape; further results are tabs
_BEHIND_A_TAB = 95.0  # the size of content that is as good as out of sight
_FULL_ZOOM = 0.9
_ROWS_WANTED = 12
_LOWEST = 200.0  # that a plot is of use in
_NARROWEST = 450.0  # that a panel asks for beside others, as all then get less than they ask
_GRAPH_WEIGHT, _WIDE_WEIGHT = 1.1, 0.8


class Need(NamedTuple):
    """What a result would make of a panel."""

    is_wide: bool
    aspect: float = 1.0  # of a map
    size: Point = (800.0, 330.0)  # that is enough for a wide one
    is_guess: bool = False
    is_paired: bool = False  # with a pinned result, which takes half of the panel


class _Placed(NamedTuple):
    score: float
    tree: Callable[[], Tree]


Block = Callable[[float, float], _Placed]  # given a width and a height


def need_of(value: object, scene: Scene | None, is_wide: bool) -> Need:
    """`scene` is the value's, if it has been drawn."""
    if isinstance(value, Array) and not is_wide:
        is_image = value.sky or not value.spectral or value.ndim > 2
        return Need(
            False,
            _within_reason(value.shape[-1], value.shape[-2] * aspect_of(value.sky))
            if is_image
            else 1.2,
        )
    if scene is None:
        return Need(is_wide, is_guess=True)
    if isinstance(cells := scene.layers[0], Cells):
        rows = min(len(cells.columns[0]) if cells.columns else 0, _ROWS_WANTED)
        lines = len(heading_rows(cells)) + rows
        width = sum(column_widths(cells, range(rows))) + 2 * SCROLL_BAR
        return Need(is_wide, size=(max(260, min(1000, width)), 91 + LINE * lines))
    if scene.square:
        window = natural_window(scene)
        return Need(is_wide, _within_reason(window.width, window.height))
    return Need(is_wide, 1.6 if isinstance(scene.layers[0], Curve) else 1.1)


def laid_out(size: Point, graph: Point | None, needs: Mapping[str, Need]) -> Tree | None:
    """Return the best tree for these panels, and for a graph of this size if there is one."""
    shapes = (
        {n: need for n, need in needs.items() if need.is_wide == is_wide}
        for is_wide in (False, True)
    )
    maps, wide = (cache(partial(_grid, each)) if each else None for each in shapes)
    canvas = partial(_canvas, graph) if graph else None
    across, down = partial(_joined, True), partial(_joined, False)
    arrangements = [
        across(down(canvas, wide), maps),
        down(canvas, across(wide, maps)),
        down(canvas, down(maps, wide)),
        down(across(canvas, maps), wide),
        across(canvas, down(maps, wide)),
        down(across(canvas, wide), maps),
    ]
    tried = [block(*size) for block in arrangements if block]
    return max(tried, key=lambda placed: placed.score).tree() if tried else None


def halves_across(width: float, height: float, is_wide: bool) -> bool:
    """Return whether a pinned result goes beside the live one, and not under it."""
    return width > height * (3 if is_wide else 1)


def _within_reason(width: float, height: float) -> float:
    return min(4.0, max(0.25, width / (height or 1)))


def _joined(across: bool, first: Block | None, second: Block | None) -> Block | None:
    if first is None or second is None:
        return first or second

    def splits(width: float, height: float) -> Iterator[_Placed]:
        for share in _SHARES:
            one, other = (
                block(round(width * part), height) if across else block(width, round(height * part))
                for block, part in ((first, share), (second, 1 - share))
            )
            yield _Placed(one.score + other.score, partial(_split, across, one, other, share))

    return lambda width, height: max(splits(width, height), key=lambda placed: placed.score)


def _split(across: bool, one: _Placed, other: _Placed, share: float) -> Tree:
    return Split(across, [one.tree(), other.tree()], [share, 1 - share])


def _canvas(graph: Point, width: float, height: float) -> _Placed:
    zoom = min(_FULL_ZOOM, (width - 24) / graph[0], (height - 60) / graph[1])
    return _Placed(
        _GRAPH_WEIGHT * _worth(zoom, 0.55) + _spare(width, height), lambda: Tabs(["graph"])
    )


def _grid(needs: Mapping[str, Need], width: float, height: float) -> _Placed:
    names, wants = list(needs), list(needs.values())
    weight = (_WIDE_WEIGHT if wants[0].is_wide else 1.0) / math.pow(len(names), 0.3)

    def score(grid: _Grid) -> float:
        sizes = [
            _content(wants[n], width * across, height * down) for n, across, down in grid.cells
        ]
        hidden = (len(names) - len(sizes)) * math.log(_BEHIND_A_TAB)
        return weight * (sum(_worth(size, 170) for size in sizes) + hidden) + _spare(width, height)

    best = max(_grids(tuple(wants)), key=score)
    return _Placed(score(best), partial(best.tree, names))


class _Grid:
    """So many panels in so many rows. Wide ones share the room by what each wants."""

    def __init__(self, needs: Sequence[Need], count: int, rows: int) -> None:
        numbers = iter(range(count))
        self._rows = [list(islice(numbers, len(range(row, count, rows)))) for row in range(rows)]
        self._count, sizes = count, [need.size if need.is_wide else (1.0, 1.0) for need in needs]
        self._across = [_shares([max(sizes[n][0], _NARROWEST) for n in row]) for row in self._rows]
        self._down = _shares([max(sizes[n][1] for n in row) for row in self._rows])
        self.cells = [
            (number, across, down)
            for row, shares, down in zip(self._rows, self._across, self._down, strict=True)
            for number, across in zip(row, shares, strict=True)
        ]

    def tree(self, names: list[str]) -> Tree:
        def in_line(across: bool, parts: list[Tree], shares: list[float]) -> Tree:
            return Split(across, parts, list(shares)) if len(parts) > 1 else parts[0]

        rows = [
            in_line(True, [Tabs(names[n :: self._count]) for n in row], shares)
            for row, shares in zip(self._rows, self._across, strict=True)
        ]
        return in_line(False, rows, self._down)


@lru_cache(maxsize=8)
def _grids(needs: tuple[Need, ...]) -> list[_Grid]:
    counts = range(1, min(len(needs), _MOST_PANELS) + 1)
    return [_Grid(needs, count, rows) for count in counts for rows in range(1, min(count, 3) + 1)]


def _shares(sizes: list[float]) -> list[float]:
    return [size / sum(sizes) for size in sizes]


def _content(need: Need, width: float, height: float) -> float:
    """Return the side of a square as large as what the panel would show."""
    if need.is_paired:
        half = (
            (width / 2, height)
            if halves_across(width, height, need.is_wide)
            else (width, height / 2)
        )
        return _content(need._replace(is_paired=False), *half) ** 2 / 170  # it counts twice
    if height < min(_LOWEST, need.size[1]):
        return _BEHIND_A_TAB * max(height, 0) / _LOWEST
    if need.is_wide:
        across, down = width / need.size[0], max(0.0, (height - 95) / (need.size[1] - 95))
        return 440 * math.pow(min(1, across), 0.8) * math.pow(min(1, down), 0.5)
    area = image_area((width, height - _CHROME))
    side = min(area.width / need.aspect, area.height) * math.sqrt(need.aspect)
    return side * (0.65 if width < COMPACT_WIDTH else 1)  # which has no ticks


def _worth(size: float, least: float) -> float:
    """Below the least that is of use, it falls off faster."""
    size = max(size, least / 100)
    return math.log(size) + min(0.0, math.log(size / least))


def _spare(width: float, height: float) -> float:
    """Room that no content needs is shared out evenly."""
    return 0.04 * math.log(max(1.0, width * height))
