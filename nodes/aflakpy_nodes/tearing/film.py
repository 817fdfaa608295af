"""Pictures of a tearing sheet."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from aflakpy import (
    Array,
    Image,
    LinearAxis,
    Numbers,
    Range,
    Unit,
    node,
    progress,
    scene,
    scene_with,
    value_type,
)
from aflakpy_nodes.tearing.pulling import History
from aflakpy_nodes.tearing.sheet import middles

_PARTING_FRAMES, _PARTING = 8, 0.7  # mm that each piece is drawn away, after the simulation
_BACKGROUND, _FIBRE_WIDTH = 45, 0.035


@value_type("tearing.Film")
@dataclass(frozen=True, eq=False)
class Film:
    frames: Numbers  # [frame, y, x], from 0 to 255

    def scene(self, view: scene.View) -> scene.Scene:
        last = scene.View(len(self.frames) - 1, view.window, view.resolution)
        frames = Array.of(self.frames, axes=(LinearAxis("Frame"), LinearAxis(), LinearAxis()))
        return scene_with(frames.as_picture(255), last if view.channel is None else view)

    def formats(self) -> dict[str, Callable[[], bytes]]:
        return {".gif": self._gif}

    def _gif(self) -> bytes:
        from PIL.Image import fromarray

        first, *rest = (fromarray(np.ascontiguousarray(frame[::-1])) for frame in self.frames)
        first.save(
            file := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=80, loop=0
        )
        return file.getvalue()


@node("tearing.film", version=1, title="Film the tear")
def film(
    history: History,
    picture: Image | None = None,
    *,
    text: str = "aflak",
    height: Annotated[int, Range(50, 2000), Unit("pixels")] = 480,
) -> Film:
    """Draw the fibres in each frame, with something printed on them. It is exported as a GIF.

    In the last frames the two pieces are simply drawn apart, to show their edges.

    Parameters
    ----------
    history
        From Tear the sheet.
    picture
        What is printed, stretched over the sheet.
    text
        What is printed if there is no picture.
    height
        Of a frame, in pixels.

    Returns
    -------
    result
        The frames.
    """
    printed = _lettering(text, history.size) if picture is None else np.nan_to_num(picture.data)
    x, y = (
        (middles(history.frames[0]) / history.size * (np.array(printed.shape[::-1]) - 1))
        .round()
        .astype(int)
        .T
    )
    tones = 135 + 120 * printed[y, x].clip(0) / (printed.max() or 1)
    shifts = np.linspace(0, _PARTING, _PARTING_FRAMES + 1)[1:] if history.sides.any() else ()
    poses = [
        *history.frames,
        *(history.frames[-1] + shift * history.sides[:, None] * (0, 1, 0, 1) for shift in shifts),
    ]
    margin = history.displacements[-1] / 2 + _PARTING + 0.2
    corner, extent = np.array([-0.3, -margin]), np.add(history.size, (0.6, 2 * margin))
    scale, frames = height / extent[1], list[Numbers]()
    for ends in poses:
        progress(len(frames), len(poses))
        frames.append(
            _drawn(
                (ends - np.tile(corner, 2)) * scale,
                tones,
                (height, max(1, round(extent[0] * scale))),
                scale,
            )
        )
    return Film(np.array(frames))


def _lettering(text: str, size: tuple[float, float]) -> Numbers:
    from PIL import Image as Pillow
    from PIL import ImageDraw, ImageFont

    page = Pillow.new("L", (300, min(3000, max(1, round(300 * size[1] / size[0])))), 255)
    font = ImageFont.load_default(min(150, 600 // max(1, len(text))))
    ImageDraw.Draw(page).text((150, page.height / 2), text, 0, font, "mm", stroke_width=3)
    return np.array(page, np.float64)[::-1] / 255


def _drawn(ends: Numbers, tones: Numbers, shape: tuple[int, int], scale: float) -> Numbers:
    along = (np.arange(count := max(2, round(0.15 * scale))) + 0.5)[:, None, None] / count
    x, y = (ends[:, :2] * (1 - along) + ends[:, 2:] * along).reshape(-1, 2).astype(int).T
    seen = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
    places, size = y[seen] * shape[1] + x[seen], shape[0] * shape[1]
    hits = np.bincount(places, minlength=size)
    total = np.bincount(places, np.tile(tones, count)[seen], size)
    cover = -np.expm1(-hits * (3 * 0.08 * _FIBRE_WIDTH * scale**2 / count))
    return np.asarray(
        _BACKGROUND + cover * (total / np.maximum(hits, 1) - _BACKGROUND), np.uint8
    ).reshape(shape)
