"""From values to colours: the limits, the stretch and the colour map."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aflakpy.graph.display import Display, Stretch
from aflakpy.types.aliases import Floats

LEVELS = 255  # one more index stands for NaN
NAN_COLOUR = (66, 62, 58, 255)  # a warm grey that is in none of the colour maps
SERIES = ("#4c9be8", "#f28e2b", "#59c46a", "#e15759", "#b48ae0", "#d6c04a")

# The shapes that DS9 and astropy give these stretches.
_LOG_BASE = 1000.0
_ASINH_KNEE = 0.1


@dataclass(frozen=True)
class ColourScale:
    low: float
    high: float
    stretch: Stretch
    colormap: str
    reverse: bool = False

    def fraction(self, values: ArrayLike) -> Floats:
        """Return where `values` lie along the colour bar, from 0 to 1."""
        with np.errstate(all="ignore"):
            x: Floats = np.clip((np.asarray(values) - self.low) / (self.high - self.low), 0, 1)
        match self.stretch:
            case "sqrt":
                x = np.sqrt(x)
            case "log":
                x = np.log1p(_LOG_BASE * x) / float(np.log1p(_LOG_BASE))
            case "asinh":
                x = np.arcsinh(x / _ASINH_KNEE) / float(np.arcsinh(1 / _ASINH_KNEE))
        return x

    def indices(self, values: ArrayLike) -> NDArray[np.uint8]:
        """Return each value's row in `table`."""
        levels = np.minimum(self.fraction(values) * LEVELS, LEVELS - 1)
        return np.nan_to_num(levels, copy=False, nan=LEVELS).astype(np.uint8)

    @property
    def table(self) -> NDArray[np.uint8]:
        return _table(self.colormap, self.reverse)

    def rgba(self, values: Floats) -> NDArray[np.uint8]:
        """Colour an image, or combine the three planes of a colour one."""
        if values.ndim == 2:
            return self.table[self.indices(values)]
        rgba = np.full((*values.shape[1:], 4), 255, np.uint8)
        rgba[..., :3] = np.moveaxis(np.nan_to_num(self.fraction(values)) * 255 + 0.5, 0, -1)
        rgba[np.isnan(values).all(axis=0)] = NAN_COLOUR
        return rgba


def colour_scale(sample: Floats, display: Display, *, diverging: bool = False) -> ColourScale:
    low, high = _limits(sample[np.isfinite(sample)], display, diverging)
    if not high > low:
        pad = abs(low) / 10 or 0.5
        low, high = low - pad, low + pad
    automatic = "RdBu_r" if diverging else "viridis"
    colormap = automatic if display.colormap == "auto" else display.colormap
    return ColourScale(low, high, display.stretch, colormap, display.reverse)


def _limits(finite: Floats, display: Display, diverging: bool) -> tuple[float, float]:
    if display.interval == "manual":
        return display.low, display.high
    if not len(finite):
        return 0.0, 1.0
    if display.interval == "zscale":
        from astropy.visualization import ZScaleInterval

        low, high = ZScaleInterval().get_limits(finite)
    else:
        kept = 100.0 if display.interval == "min-max" else float(display.interval.rstrip("%"))
        low, high = np.percentile(finite.astype(np.float64), [50 - kept / 2, 50 + kept / 2])
    if diverging:
        middle = 0.0 if low < 0 < high else float(np.median(finite))
        reach = max(high - middle, middle - low)
        low, high = middle - reach, middle + reach
    return float(low), float(high)


@cache
def _table(colormap: str, reverse: bool) -> NDArray[Any]:
    from matplotlib import colormaps

    colours = colormaps[colormap](np.linspace(0, 1, LEVELS), bytes=True)
    return np.vstack([colours[::-1] if reverse else colours, np.array([NAN_COLOUR], np.uint8)])
