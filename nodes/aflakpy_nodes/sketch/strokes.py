"""Strokes as they were drawn. A point is the complex number x + iy, with y running down."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Drawing, Floats, Table, progress, scene, value_type

Path = NDArray[Any]  # complex

MADE_BY = "made_by"  # a field that is "sample" or "pad" in strokes that are from no file
_SHOWN = 2000
_SKETCH_FIELDS = ("sketch", "sketch_id", "drawing", "drawing_id", "id")
_AUTHOR_FIELDS = ("label", "writer", "drawer", "subject", "user")


@value_type("sketch.Strokes")
@dataclass(frozen=True, eq=False)
class Strokes:
    is_paper = True

    paths: tuple[Path, ...]
    times: tuple[Floats | None, ...]  # milliseconds
    about: Table  # any other fields, such as a label

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"<{len(self):,} strokes>"

    def each(self) -> Iterator[tuple[Path, Floats | None]]:
        for done, pair in enumerate(zip(self.paths, self.times, strict=True)):
            progress(done, len(self))
            yield pair

    def take(self, rows: Iterable[int]) -> "Strokes":
        rows = np.array(list(rows), int)
        return Strokes(
            tuple(self.paths[n] for n in rows),
            tuple(self.times[n] for n in rows),
            self.about.take(rows),
        )

    def sketches(self, field: str = "") -> list[list[int]]:
        """Return the strokes of each sketch: those that share that field, or else a usual one.

        Sketches may be numbered afresh for each class or writer, so those must agree too.
        """
        usual = [name for name in _SKETCH_FIELDS if name in self.about.columns]
        names = [self.about.column(name).astype(str) for name in ([field] if field else usual)]
        owners = [self.about.columns[n] for n in _AUTHOR_FIELDS if n in self.about.columns]
        groups: dict[object, list[int]] = {}
        for n in range(len(self)):
            name = next((column[n] for column in names if column[n] not in ("", "nan")), n)
            groups.setdefault((name, *(str(column[n]) for column in owners)), []).append(n)
        return list(groups.values())

    def sketch_table(self, sketches: list[list[int]], rows: list[dict[str, Any]]) -> Table:
        """Return a row for each sketch, after the number of its first stroke and its label."""
        firsts = np.array([strokes[0] for strokes in sketches], int)
        return Table({**self.take(firsts).table(rows).columns, "stroke": firsts})

    def table(self, rows: list[dict[str, Any]], *always: str) -> Table:
        """Return a row for each stroke, after its number and its label."""
        labels = {name: column for name, column in self.about.columns.items() if name == "label"}
        columns = {
            name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else always)
        }
        return Table({"stroke": np.arange(len(self))} | labels | columns)

    def labels(self) -> NDArray[np.str_]:
        if "label" not in self.about.columns:
            raise AflakError('These strokes need a "label" each.')
        return self.about.columns["label"].astype(str)

    def scene(self, view: scene.View) -> scene.Scene:
        labels = self.labels().tolist() if "label" in self.about.columns else []
        sketches = self.sketches() if labels else []
        wholes = [np.concatenate([self.paths[n] for n in strokes]) for strokes in sketches]
        if len(sketches) > scene.Page.SIZE or are_piled(wholes, 3):
            page = scene.Page([labels[strokes[0]] for strokes in sketches], view)
            fitted = cells_of(wholes, page)
            ink = lines(fitted[item](self.paths[n]) for item in page.items for n in sketches[item])
            captions = [f"{sketches[item][0]} {labels[sketches[item][0]]}" for item in page.items]
            return page.scene([ink], captions, repr(self)[1:-1])
        return paper(lines(self.paths))

    def formats(self) -> dict[str, Callable[[], bytes]]:
        return {".svg": lambda: svg(self.paths, list(map(polyline, self.paths)))}


def lines(paths: Iterable[Path], label: str = "") -> scene.Shapes:
    thinned = [
        np.append(path[:: 1 + len(path) // 20_000], path[-1]) for path in list(paths)[:_SHOWN]
    ]
    return scene.Shapes(tuple(np.column_stack([path.real, -path.imag]) for path in thinned), label)


def are_piled(paths: Sequence[Path], depth: float) -> bool:
    """Return whether the strokes lie so deep on one another that each must be its own sketch."""
    if len(some := paths[:_SHOWN]) < 2:
        return False
    areas = [np.ptp(path.real) * np.ptp(path.imag) for path in (np.concatenate(some), *some)]
    return bool(sum(areas[1:]) > depth * areas[0])


def cells_of(paths: Sequence[Path], page: scene.Page) -> dict[int, Callable[[Path], Path]]:
    """Return, for each stroke on a page, what takes points from around it into its cell."""

    def into(corner: Floats, path: Path) -> Callable[[Path], Path]:
        low, high = (complex(f(path.real), f(path.imag)) for f in (np.min, np.max))
        scale = 0.9 / (max((high - low).real, (high - low).imag) or 1)
        middle = complex(corner[0] + 0.5, -corner[1] - 0.5)
        return lambda points: middle + (points - (low + high) / 2) * scale

    return {n: into(corner, paths[n]) for n, corner in zip(page.items, page.corners, strict=True)}


def paper(*layers: scene.Layer) -> scene.Scene:
    is_blank = not any(getattr(layer, "paths", ()) for layer in layers)
    return scene.Scene(
        layers, bounds=Drawing.page if is_blank else None, square=True, has_ticks=False
    )


def pairs(points: Iterable[complex]) -> str:
    return " ".join(f"{point.real:.9g},{point.imag:.9g}" for point in points)


def polyline(path: Path) -> str:
    """Return a path as an SVG element.

    A single point is not drawn, but a line from it to itself is a dot.
    """
    return f'<polyline points="{pairs(path if len(path) > 1 else np.repeat(path, 2))}"/>'


def svg(paths: Iterable[Path], elements: list[str]) -> bytes:
    points = np.concatenate([*paths] or [np.zeros(1)])
    corner = complex(points.real.min(), points.imag.min())
    size = complex(points.real.max(), points.imag.max()) - corner
    margin = 0.03 * (abs(size) or 1)
    box = pairs([corner - margin * (1 + 1j), size + 2 * margin * (1 + 1j)])
    style = f'fill="none" stroke="black" stroke-width="{margin / 10:.3g}" stroke-linejoin="round"'
    style += ' stroke-linecap="round"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}" {style}>', *elements, "</svg>\n"]
    ).encode()
