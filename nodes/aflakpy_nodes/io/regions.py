"""Region files of DS9, CIAO, CASA and CARTA."""

from dataclasses import replace
from typing import Literal

import aflakpy
from aflakpy import (
    AflakError,
    Array,
    InputFile,
    Region,
    Shape,
    node,
    reader,
    warn,
)


@reader(".reg", ".crtf")
@node("io.read_regions", version=2)
def read_regions(
    file: InputFile,
    on: Array | None = None,
    *,
    part: Literal["source", "background"] = "source",
    encoding: str = "utf-8-sig",
) -> Region:
    """Open a region file of DS9, or a CRTF file of CASA or CARTA.

    Takes circles, ellipses, boxes, their annuli and pandas, polygons, lines and points, and takes
    out those that are excluded. Text, rulers and the like are left out, with a warning.

    Parameters
    ----------
    file
        The region file.
    on
        An image or a cube, to have the region in its pixels. Without one, shapes on the sky stay
        there, and find their place on each image that they are used on.
    part
        Which shapes to take, of a file that marks some as background.
    encoding
        Such as cp1252 or utf-16. The default is UTF-8.

    Returns
    -------
    result
        The shapes.
    """
    region = aflakpy.open_regions(file.path, part, encoding)
    if on is None:
        return region
    placed = region.on(on)
    if placed.shapes and not any(_touches(shape, on) for shape in placed.shapes):
        warn(f'Each shape in {file.path.name} misses the image linked to "on".')
    return placed


def _touches(shape: Shape, image: Array) -> bool:
    try:
        Region((replace(shape, sign=""),)).footprint(image)
    except AflakError:
        return False
    return True
