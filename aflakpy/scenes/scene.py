"""How a value looks, with no toolkit in it. The viewers and the picture export both draw these."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.astro.sky import Sky
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.types.aliases import Floats

COLOURS = 6  # which layers take in turn

Turn = tuple[tuple[float, float], tuple[float, float]]


class Window(NamedTuple):
    """A rectangle in a scene's coordinates."""

    left: float
    right: float
    bottom: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2


@dataclass(frozen=True)
class View:
    """What is being looked at, so that a large value need not describe the rest."""

    channel: int | None = None
    window: Window | None = None
    resolution: tuple[int, int] = (2048, 2048)  # screen pixels across and up
    is_moving: bool = False  # so that speed counts for more than detail


@dataclass(frozen=True, eq=False)
class Raster:
    """Pixels indexed `[y, x]`, or `[colour, y, x]`, that fill `extent`."""

    values: Floats
    extent: Window
    sample: Floats  # from the whole image, so that colour limits hold still during a zoom
    unit: str = ""
    diverging: bool = False
    variances: Callable[[], Floats] | None = None  # of `values`; it may be slow
    classes: Mapping[int, str] = field(default_factory=dict)  # if the values are these, by name
    white: float | None = None  # of a picture, whose values are its tones
    factor: float = 1.0  # from the values to `unit`
    is_smooth: bool = False  # whether a screen blends its pixels, as it should a printed page's


@dataclass(frozen=True, eq=False)
class Curve:
    x: Floats
    y: Floats
    error: Floats | None = None
    label: str = ""


@dataclass(frozen=True, eq=False)
class Points:
    x: Floats
    y: Floats
    pixels: NDArray[np.integer[Any]] | None = None  # (x, y) on the map that each point came from
    label: str = ""


@dataclass(frozen=True, eq=False)
class Shapes:
    """Lines through `(n, 2)` vertices: contours, outlines, a beam."""

    paths: tuple[Floats, ...]
    label: str = ""
    colour: str = ""  # by default, one that shows on what is under it
    caption: str = ""  # for a reader of a figure, who does not know the label
    dashed: int = 0  # how many of the first paths are, as contours below 0
    names: tuple[tuple[Floats, str], ...] = ()  # of single shapes, each with its outline


@dataclass(frozen=True, eq=False)
class Marks:
    """Labelled positions along x, such as spectral lines. Where crowded, the first are shown."""

    x: Floats
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Labels:
    """Texts, each centred on a point and cut to `width`."""

    x: Floats
    y: Floats
    texts: tuple[str, ...]
    width: float
    height: float = 0.0  # of a letter, if they were placed to leave room for no more


@dataclass(frozen=True, eq=False)
class Points3D:
    xyz: Floats
    values: Floats | None = None  # what colours them; by default z
    classes: Mapping[int, str] = field(default_factory=dict)  # if the values are these, by name


@dataclass(frozen=True, eq=False)
class Cells:
    """A table, by column."""

    headings: tuple[str, ...]
    columns: tuple[NDArray[Any], ...]
    errors: Mapping[int, NDArray[Any]] = field(default_factory=dict)  # of columns, by number


@dataclass(frozen=True)
class Text:
    text: str


Layer = Raster | Curve | Points | Shapes | Marks | Labels | Points3D | Cells | Text


@dataclass(frozen=True, eq=False)
class SceneAxis:
    """An axis of a scene. Position `n` is labelled `values[n]` or `names[n]`, if it has those.

    On one that is logarithmic or reversed, layers hold what `position` gives.
    """

    name: str = ""
    unit: str = ""
    values: Floats | None = None
    names: tuple[str, ...] = ()
    is_log: bool = False
    is_reversed: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} [{self.unit}]" if self.name and self.unit else self.name or self.unit

    def position(self, value: Any) -> Any:
        """Return where values lie. On a logarithmic axis, those not above 0 are infinitely far."""
        with np.errstate(divide="ignore"):
            position = np.log10(np.maximum(value, 0)) if self.is_log else value
        return -position if self.is_reversed else position

    def value_at(self, position: float) -> float:
        position = -position if self.is_reversed else position
        return 10.0 ** min(position, 308) if self.is_log else position

    def text_at(self, position: float) -> str:
        if self.names:
            number = round(self.value_at(position))
            return self.names[number] if 0 <= number < len(self.names) else ""
        return f"{self.value_at(position):.5g}"


@dataclass(frozen=True, eq=False)
class Scene:
    """Layers, the first of which decides the kind of viewer."""

    layers: tuple[Layer, ...]
    x: SceneAxis = field(default_factory=SceneAxis)
    y: SceneAxis = field(default_factory=SceneAxis)
    bounds: Window | None = None  # of everything; by default, found from the layers
    framed: tuple[Layer, ...] = ()  # what those bounds are found from, if not its own layers
    square: bool = False  # whether x and y share one scale
    sky: Sky | None = None  # if x and y are pixels on the sky
    spectral: SpectralAxis | None = None  # along x for a curve, through the planes for a cube
    planes: int = 0
    channel: int = 0
    plane: str = ""  # what the one in sight is called, such as "frame 3"
    has_ticks: bool = True
    caption: str = ""
    beam: tuple[float, float, float] | None = None  # axes in pixels; degrees from x towards y
    aspect: float = 1.0  # if it is square: how long a step along y is, against one along x
    turn: Turn | None = None  # from the steps across and up a window, to those along x and y
    has_offsets: bool = False  # whether its ticks count from its middle
    has_compass: bool = False
    has_scale_bar: bool = False
    band: tuple[float, float] | None = None  # along x, to shade on paper
    orbits: bool = False  # whether it is a view of a volume

    @property
    def heading(self) -> str:
        plane = self.plane or (f"plane {self.channel}" if self.planes else "")
        return ", ".join(filter(None, (plane, self.caption)))


class Page:
    """One page of a set that is shown as a grid. A cell is 1 across, and has a caption below."""

    SIZE = 24
    _PITCH = 1.08, 1.3

    def __init__(self, labels: Sequence[str], view: View) -> None:
        """The classes take turns, so that the first page shows as many as it can."""
        counters = defaultdict[str, "itertools.count[int]"](itertools.count)
        turns = [next(counters[label]) for label in labels]
        self.count = math.ceil(len(labels) / self.SIZE)
        self.number = min(max(view.channel or 0, 0), self.count - 1)
        self.items: list[int] = np.argsort(turns, kind="stable")[
            self.number * self.SIZE : (self.number + 1) * self.SIZE
        ].tolist()
        cells = min(len(labels), self.SIZE)
        self.columns = math.ceil(math.sqrt(cells * self._PITCH[1]))
        self.rows = math.ceil(cells / self.columns)

    @property
    def corners(self) -> Floats:
        """The lower left of each item's cell."""
        row, column = np.divmod(np.arange(len(self.items)), self.columns)
        across, up = self._PITCH
        return np.column_stack([0.04 + column * across, 0.26 + (self.rows - 1 - row) * up])

    @property
    def bounds(self) -> Window:
        return Window(0, self.columns * self._PITCH[0], 0, self.rows * self._PITCH[1])

    def scene(self, layers: Sequence[Layer], captions: Sequence[str], caption: str) -> Scene:
        """Return the page, given what is drawn in its cells and a caption for each item."""
        x, y = (self.corners + np.array([0.5, -0.13])).T
        return Scene(
            (*layers, Labels(x, y, tuple(captions), 1.05)),
            bounds=self.bounds,
            square=True,
            planes=self.count if self.count > 1 else 0,
            channel=self.number,
            plane=f"page {self.number + 1} of {self.count}" if self.count > 1 else "",
            has_ticks=False,
            caption=caption,
        )
