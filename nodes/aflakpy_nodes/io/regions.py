"""DS9 region files."""

import re
from typing import Any

import astropy.units as u
import numpy as np

from aflakpy import (
    AflakError,
    Array,
    InputFile,
    Region,
    Shape,
    node,
    quietly,
    read_text,
    reader,
    reading,
)

# Pixels of the detector, which are those of the image unless it was cut out or binned.
_PHYSICAL = re.compile(r"^\s*physical\b", re.MULTILINE | re.IGNORECASE)


@reader(".reg")
@node("io.read_regions", version=1, title="Read DS9 regions")
def read_regions(file: InputFile, on: Array | None = None) -> Region:
    """Open a DS9 region file.

    Takes circles, annuli, ellipses, boxes, polygons, lines and points. Text is passed over. Any
    other shape, or one that is excluded, is an error, since the area would be wrong without it.

    Parameters
    ----------
    file
        The region file.
    on
        The image or cube whose pixels are wanted. Needed for shapes in sky coordinates.

    Returns
    -------
    result
        The shapes, in pixels counted from 0.
    """
    from regions import Regions, SkyRegion

    with reading(file.path, "DS9 regions"):
        text = read_text(file.path)
        if not (on and any(on.card(key) for key in ("LTV1", "LTV2"))) and _is_unbinned(on):
            text = _PHYSICAL.sub("image", text)
        try:
            with quietly(raising="(?s).*skipping"):
                found = Regions.parse(text, format="ds9")
        except Warning as skipped:
            raise AflakError(str(skipped).partition(", skipping")[0]) from None
        shapes = []
        for region in (region for region in found if "Text" not in type(region).__name__):
            if not region.meta.get("include", True):
                raise AflakError("it excludes a shape, which a region here cannot do")
            if isinstance(region, SkyRegion):
                if on is None or on.sky is None:
                    raise AflakError('its shapes are on the sky. Link an image with a WCS to "on"')
                region = region.to_pixel(on.sky.wcs)
            shapes.append(_shape(region))
        if not shapes:
            raise AflakError("it holds no shape")
    return Region(tuple(shapes))


def _is_unbinned(image: Array | None) -> bool:
    return image is None or all(image.card(key) in (None, 1) for key in ("LTM1_1", "LTM2_2"))


def _shape(region: Any) -> Shape:
    name = type(region).__name__.removesuffix("PixelRegion")
    angle = region.angle.to_value(u.deg) if hasattr(region, "angle") else 0
    match name:
        case "Circle":
            kind, numbers = "circle", (*region.center.xy, region.radius)
        case "CircleAnnulus":
            kind, numbers = "annulus", (*region.center.xy, region.inner_radius, region.outer_radius)
        case "Ellipse":
            kind, numbers = (
                "ellipse",
                (*region.center.xy, region.width / 2, region.height / 2, angle),
            )
        case "Rectangle":
            kind, numbers = "box", (*region.center.xy, region.width, region.height, angle)
        case "Polygon":
            kind, numbers = "polygon", tuple(np.transpose(region.vertices.xy).ravel())
        case "Line":
            kind, numbers = "line", (*region.start.xy, *region.end.xy)
        case "Point":
            kind, numbers = "point", region.center.xy
        case _:
            raise AflakError(f"its shape {name} is not supported")
    return Shape(kind, tuple(map(float, numbers)))
