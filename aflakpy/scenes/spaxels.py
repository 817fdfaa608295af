"""The scene of a spectrum with the model that was fitted to it."""

from dataclasses import replace

import numpy as np

from aflakpy.data.array import Array
from aflakpy.graph.display import Display
from aflakpy.scenes.compose import compose
from aflakpy.scenes.scene import Curve, Scene, View


def fit_scene(data: Array, model: Array, display: Display, *, whole: bool) -> Scene:
    """Return the data, the model and the residual: about the strongest line, unless `whole`."""
    heights, caption = model.data, ""
    fitted = np.flatnonzero(np.isfinite(heights))
    if not len(fitted):
        return replace(compose(data, View(), display, {}), caption="no fit here")
    if not whole:
        runs = np.split(fitted, np.flatnonzero(np.diff(fitted) > 1) + 1)
        run = max(runs, key=lambda channels: np.ptp(heights[channels]))
        data, model = (each[run[0] : run[-1] + 1] for each in (data, model))
        caption = "zoom out for the other lines" if len(runs) > 1 else ""
    scene = compose(data, View(), replace(display, residual=True), {"model": model})
    scene = replace(scene, caption=caption)
    spectrum, curve, residual, *others = scene.layers
    assert isinstance(spectrum, Curve) and isinstance(residual, Curve)
    if not np.isfinite(residual.y).any():
        return scene
    # At its own level it would hide the data, or flatten them far above it.
    lowest = np.nanmin(spectrum.y[np.isfinite(residual.y)])
    level = lowest - np.nanmax(residual.y, initial=0)
    residual = replace(residual, y=residual.y + level, label="residual, shifted")
    zero = Curve(residual.x[[0, -1]], np.array([level, level]))
    return replace(scene, layers=(spectrum, curve, residual, zero, *others))
