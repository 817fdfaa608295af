"""What a TIFF file says of its pixels that an array read from it does not keep."""

import re
from typing import Any

from aflakpy_nodes.io.rasters.raster import notes_on_xmp

_X_RESOLUTION, _XMP, _GDAL_METADATA = 282, 700, 42112
_GEOTIFF = (33922, 34264, 50844)  # tie points, a matrix, or a satellite's rational polynomials
_OME_SIZE = re.compile(r'PhysicalSizeX="([^"]+)"')
_OME_UNIT = re.compile(r'PhysicalSizeXUnit="([^"]+)"')


def left_out(page: Any) -> list[str]:
    """Return the notes, each to follow the file's name."""
    notes = list(notes_on_xmp(page.tags.valueof(_XMP)))
    imagej = page.parent.imagej_metadata or {}
    if any(code in page.tags for code in _GEOTIFF):
        notes.append("has map coordinates (GeoTIFF), which are not read.")
    if 'role="scale"' in str(page.tags.valueof(_GDAL_METADATA, "")):
        notes.append("gives its values a scale and an offset, which are not applied.")
    if page.bitspersample == 24 and page.dtype.kind != "f" and page.parent.byteorder == "<":
        notes.append("has 24-bit integers, read high byte first as by GDAL, unlike ImageMagick.")
    if "cf" in imagej:
        notes.append("has ImageJ's calibration of its values, which is not applied.")
    if width := _ome_pixel(page.parent.ome_metadata or "") or _imagej_pixel(page, imagej):
        notes.append(f"has pixels {width} wide, but x and y are read as counts of pixels.")
    return notes


def _ome_pixel(description: str) -> str:
    if not (size := _OME_SIZE.search(description)):
        return ""
    return f"{size[1]} {unit[1] if (unit := _OME_UNIT.search(description)) else 'µm'}"


def _imagej_pixel(page: Any, imagej: dict[str, Any]) -> str:
    unit = str(imagej.get("unit", "pixel")).replace(r"\u00B5", "µ")
    pixels, length = page.tags.valueof(_X_RESOLUTION, (0, 1))
    # An inch is what ImageJ makes of any picture's dots for printing.
    is_measured = pixels and unit not in ("pixel", "pixels", "inch", "")
    return f"{length / pixels:.6g} {unit}" if is_measured else ""
