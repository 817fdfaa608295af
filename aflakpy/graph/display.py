"""How the user has chosen to look at one output."""

from dataclasses import dataclass
from typing import Literal

Stretch = Literal["auto", "linear", "sqrt", "log", "asinh"]
Interval = Literal["auto", "99.5%", "99%", "95%", "zscale", "min-max", "manual"]
Colormap = Literal[
    "auto", "viridis", "magma", "inferno", "cividis", "gray", "RdBu_r", "coolwarm", "tab20"
]

AUTOMATIC = ("stretch", "interval", "spectral_unit")  # settings that can follow the data


@dataclass(frozen=True)
class Display:
    colormap: Colormap = "auto"
    reverse: bool = False
    stretch: Stretch = "auto"
    interval: Interval = "auto"
    low: float = 0.0  # the limits of the manual interval
    high: float = 1.0
    channel: int | None = None  # of a cube; by default the middle one
    overlays: tuple[str, ...] = ()  # other output nodes: contours on an image, curves on a spectrum
    spectral_unit: str = "auto"  # with none, as it is stored
    errors: bool = True
    residual: bool = False  # from the first overlay
    redshift: float | None = None  # at which to label lines, if at all
    azimuth: float = 35.0  # degrees, of 3-D points
    elevation: float = 25.0
