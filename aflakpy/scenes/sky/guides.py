"""The beam, the compass and the scale bar, each in a corner of what is seen of a map."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aflakpy.data.region import Shape
from aflakpy.scenes.scene import Scene, Window
from aflakpy.scenes.sky.orientation import around, into_window, onto_map, steps_at, undone
from aflakpy.types.aliases import Floats

_ARMS = {"RA": ("N", "E"), "GLON": ("b", "l"), "ELON": ("β", "λ")}
_UPRIGHT = 2.0  # degrees, by which north may lean unnoticed
_LENGTHS = (1, 2, 5, 10, 20, 30)
_ANGLES = [
    *((n / 3.6e6, f"{n} mas") for n in (0.01, 0.1, 1, 2, 5, 10, 20, 50)),
    *((n / 3600, f"{n}\N{DOUBLE PRIME}") for n in (0.1, 0.2, 0.5, *_LENGTHS)),
    *((n / 60, f"{n}\N{PRIME}") for n in _LENGTHS),
    *((n, f"{n}°") for n in _LENGTHS),
]


class Guide(NamedTuple):
    """Lines and centred texts, in the window's own upright coordinates."""

    path: Floats
    texts: list[tuple[Floats, str]]


def beam_outline(scene: Scene, window: Window) -> Floats | None:
    """Return the beam, in the lower left corner."""
    if scene.beam is None or scene.bounds is None:
        return None
    major, minor, angle = scene.beam
    seen, middle = _seen(scene, window), window.middle
    outline = Shape("ellipse", (*middle, major / 2, minor / 2, angle)).outlines()[0]
    outline = into_window(outline, window, scene.turn)
    margin = 0.03 * seen.width / np.array([1, scene.aspect])
    return np.asarray(outline - outline.min(axis=0) + (seen.left, seen.bottom) + margin)


def guides_of(scene: Scene, window: Window, letter: float) -> list[Guide]:
    """`letter` is the height of a text, in steps across the window."""
    if not (scene.sky and (scene.has_compass or scene.has_scale_bar)):
        return []
    seen = _seen(scene, window)
    middle = onto_map(seen.middle, window, scene.turn).tolist()
    if min(seen.width, seen.height) <= 0 or (steps := steps_at(scene.sky, tuple(middle))) is None:
        return []
    squash = np.array([1, 1 / scene.aspect])  # from lengths that are alike both ways
    steps = steps @ np.array(scene.turn or np.eye(2)) * squash
    found = []
    if scene.has_compass:
        found.append(
            _placed(
                _compass(steps, letter, scene.sky.names[scene.sky.is_swapped]),
                squash,
                (seen.right, seen.top),
                letter,
            )
        )
    if scene.has_scale_bar:
        bar = _scale_bar(float(np.hypot(*steps[:, 0])), seen.width / 4, letter)
        found.append(_placed(bar, squash, (seen.right, seen.bottom), letter, is_low=True))
    return found


def with_bearings(scene: Scene) -> Scene:
    """Give a compass to a map whose north is not up, as its ticks hold only along its edges."""
    if not (scene.sky and scene.bounds) or scene.turn or scene.has_offsets:
        return scene
    if (steps := steps_at(scene.sky, scene.bounds.middle)) is None:
        return scene
    lean = math.degrees(math.atan2(*steps[:, 1]))
    return replace(scene, has_compass=True) if abs(lean) > _UPRIGHT else scene


def _seen(scene: Scene, window: Window) -> Window:
    """Return the part of a window that the map fills."""
    assert scene.bounds is not None
    whole = around(scene.bounds, undone(scene.turn))
    dx, dy = into_window(whole.middle, window, scene.turn) - whole.middle
    return Window(
        max(window.left, whole.left + dx),
        min(window.right, whole.right + dx),
        max(window.bottom, whole.bottom + dy),
        min(window.top, whole.top + dy),
    )


def _compass(steps: Floats, letter: float, longitude: str) -> Guide:
    east, north = (way / math.hypot(*way) * letter for way in np.linalg.inv(steps).T)
    path = np.array([2 * north, (0, 0), 2 * east])
    names = _ARMS.get(longitude, ("lat", "lon"))
    return Guide(path, [(2.8 * north, names[0]), (2.8 * east, names[1])])


def _scale_bar(degrees_per_step: float, longest: float, letter: float) -> Guide:
    fitting = [each for each in _ANGLES if each[0] <= longest * degrees_per_step]
    degrees, text = fitting[-1] if fitting else _ANGLES[0]
    length = degrees / degrees_per_step
    path = np.array([(0, 0), (length, 0)], float)
    return Guide(path, [(np.array([length / 2, 0.8 * letter]), text)])


def _placed(
    guide: Guide,
    squash: Floats,
    corner: tuple[float, float],
    letter: float,
    *,
    is_low: bool = False,
) -> Guide:
    points = np.vstack([guide.path, *(at for at, _ in guide.texts)])
    y = points[:, 1].min() - letter if is_low else points[:, 1].max() + letter
    shift = np.array(corner) - np.array([points[:, 0].max() + letter, y]) * squash
    return Guide(guide.path * squash + shift, [(at * squash + shift, t) for at, t in guide.texts])
