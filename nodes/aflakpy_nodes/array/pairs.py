"""One map against another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Array, Image, node, scene, valid_pairs, value_type


@value_type("array.Pairs")
@dataclass(frozen=True, eq=False)
class Pairs:
    """The values of two maps, at the pixels where both are valid."""

    x: NDArray[np.floating[Any]]
    y: NDArray[np.floating[Any]]
    pixels: NDArray[np.integer[Any]]  # (x, y) of each pair
    names: tuple[str, str]
    units: tuple[str, str]

    def scene(self, view: scene.View) -> scene.Scene:
        x, y = map(scene.SceneAxis, self.names, self.units)
        return scene.Scene((scene.Points(self.x, self.y, self.pixels),), x, y)


@node("array.scatter", version=1)
def scatter(x: Image, y: Image) -> Pairs:
    """Plot one map against another, pixel by pixel.

    In the viewer, a lasso around points becomes a region on the maps.

    Parameters
    ----------
    x, y
        Maps of the same shape.

    Returns
    -------
    result
        The pairs of values, with the pixel that each came from.
    """
    if x.shape != y.shape:
        raise AflakError(f'"x" has shape {x.shape}, but "y" has {y.shape}.')
    names = x.quantity or "x", y.quantity or "y"
    return Pairs(*valid_pairs(x, y), names, (_unit(x), _unit(y)))


def _unit(array: Array) -> str:
    return str(array.unit.to_string("unicode"))
