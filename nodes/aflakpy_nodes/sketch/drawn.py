"""A sketch made of clean pieces, on the screen and as SVG."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from aflakpy import scene, value_type
from aflakpy_nodes.sketch import fits
from aflakpy_nodes.sketch.strokes import (
    Path,
    are_piled,
    cells_of,
    lines,
    pairs,
    paper,
    polyline,
    svg,
)

ROUND = ("circle", "ellipse")
CLOSED = ("triangle", "rectangle", "polygon")


@value_type("sketch.Piece")
@dataclass(frozen=True, eq=False)
class Piece:
    kind: str
    points: Path  # as in a Fit
    stroke: int

    def outline(self) -> Path:
        points, places = self.points, np.linspace(0, 1, 65)
        if self.kind in ROUND:
            centre, major, minor = points
            return np.asarray(
                centre
                + (major - centre) * np.cos(2 * np.pi * places)
                + (minor - centre) * np.sin(2 * np.pi * places)
            )
        if self.kind == "arc":
            centre = self._arc_centre()
            half = np.angle((points[1] - centre) / (points[0] - centre))
            return np.asarray(centre + (points[0] - centre) * np.exp(2j * half * places))
        if self.kind == "curve":
            return fits.bernstein(len(points) - 1, places) @ points
        return np.append(points, points[0]) if self.kind in CLOSED else points

    def element(self) -> str:
        points = self.points
        if self.kind in ROUND:
            rx, ry = np.abs(points[1:] - points[0])
            angle = np.angle(points[1] - points[0], deg=True)
            place = f"translate({pairs(points[:1])}) rotate({angle:.6g})"
            return f'<ellipse rx="{rx:.9g}" ry="{ry:.9g}" transform="{place}"/>'
        if self.kind == "arc":
            radius = abs(points[0] - self._arc_centre())
            sweep = bool(fits.cross(*np.diff(points)) > 0)
            halves = (f"A {radius:.9g},{radius:.9g} 0 0 {sweep:d} {pairs([p])}" for p in points[1:])
            return f'<path d="M {pairs(points[:1])} {" ".join(halves)}"/>'
        if self.kind == "curve" and len(points) == 4:
            return f'<path d="M {pairs(points[:1])} C {pairs(points[1:])}"/>'
        if self.kind in CLOSED:
            return f'<polygon points="{pairs(points)}"/>'
        return polyline(self.outline())

    def _arc_centre(self) -> complex:
        middle = self.points[1]
        reach = np.abs(self.points - middle).max()
        return complex(middle + reach * fits.circle((self.points - middle) / reach)[0])


@value_type("sketch.Sketch")
@dataclass(frozen=True, eq=False)
class Sketch:
    is_paper = True

    ink: tuple[Path, ...]
    pieces: tuple[Piece, ...]
    corners: Path

    def __repr__(self) -> str:
        return f"<Sketch of {len(self.pieces):,} pieces>"

    def scene(self, view: scene.View) -> scene.Scene:
        if len(self.ink) <= scene.Page.SIZE or not are_piled(self.ink, 8):
            return paper(*_layers(self.ink, [p.outline() for p in self.pieces], self.corners))
        page = scene.Page([""] * len(self.ink), view)
        fitted = cells_of(self.ink, page)
        layers = _layers(
            [fitted[n](self.ink[n]) for n in fitted],
            [fitted[p.stroke](p.outline()) for p in self.pieces if p.stroke in fitted],
            np.concatenate([fitted[n](self._corners_of(n)) for n in fitted]),
        )
        return page.scene(layers, list(map(str, fitted)), f"{len(self.ink):,} strokes")

    def _corners_of(self, stroke: int) -> Path:
        """Return the corners that are vertices of that stroke's pieces."""
        vertices = [piece.points for piece in self.pieces if piece.stroke == stroke]
        return self.corners[np.isin(self.corners, np.concatenate([self.corners[:0], *vertices]))]

    def formats(self) -> dict[str, Callable[[], bytes]]:
        return {
            ".svg": lambda: svg(
                [*self.ink, *(p.outline() for p in self.pieces)], [p.element() for p in self.pieces]
            )
        }


def _layers(ink: Sequence[Path], clean: list[Path], corners: Path) -> list[scene.Layer]:
    layers: list[scene.Layer] = [lines(ink, "ink")]
    if clean:
        layers.append(lines(clean, "clean"))
    if len(corners):
        layers.append(scene.Points(corners.real, -corners.imag, label="corners"))
    return layers
