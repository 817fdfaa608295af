"""How the user has chosen to look at one output."""

from dataclasses import dataclass
from typing import Literal

Stretch = Literal["auto", "linear", "sqrt", "log", "asinh"]
Interval = Literal["auto", "99.5%", "99%", "95%", "zscale", "min-max", "manual"]
Colormap = Literal[
    "auto", "viridis", "magma", "inferno", "cividis", "gray", "RdBu_r", "coolwarm", "tab20"
]

Ink = Literal["auto", "white", "black", "red", "cyan", "lime", "magenta", "yellow"]
Volume = Literal["off", "maximum", "translucent"]

# A file leaves these out while they are at their defaults, so that it opens in any release.
OPTIONAL = (
    *("stretch", "interval", "spectral_unit", "levels", "contour_colour", "north_up"),
    *("compass", "scale_bar", "offsets", "volume", "threshold", "band"),
)


@dataclass(frozen=True)
class Display:
    colormap: Colormap = "auto"
    reverse: bool = False
    stretch: Stretch = "auto"
    interval: Interval = "auto"
    low: float = 0.0  # the limits of the manual interval
    high: float = 1.0
    channel: int | None = None  # of a cube; by default the middle one
    overlays: tuple[str, ...] = ()  # other output nodes: contours, outlines, markers or curves
    spectral_unit: str = "auto"  # with none, as it is stored
    errors: bool = True
    residual: bool = False  # from the first overlay
    redshift: float | None = None  # at which to label lines, if at all
    azimuth: float = 35.0  # degrees, of 3-D points or a volume
    elevation: float = 25.0
    levels: str = ""  # of contours: "1, 2", "20, 50 %" or "3, 5 sigma"
    contour_colour: Ink = "auto"
    north_up: bool = False
    compass: bool = False
    scale_bar: bool = False
    offsets: bool = False  # from the middle of the map, in the place of coordinates
    volume: Volume = "off"
    threshold: float = 3.0  # in sigma, below which a volume is clear
    band: str = ""  # that is marked in a volume, or on a printed spectrum
