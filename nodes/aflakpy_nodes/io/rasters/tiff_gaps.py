"""The ways in which a TIFF file marks pixels as having no data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION

from aflakpy import AflakError

_GDAL_NODATA = 42113


def keep_gaps(page: Any) -> None:
    """Have a page of floats decode to NaN where tifffile would put 0 for no data."""
    if page.dtype.kind != "f":
        return
    if _GDAL_NODATA in page.tags:
        page.nodata = np.nan  # for the tiles that a sparse file lacks
    if page.compression != COMPRESSION.LERC:
        return
    from imagecodecs import lerc_decode

    decode = page.decode

    def with_its_mask(data: bytes | None, index: int, **options: Any) -> Any:
        values, *place = decode(data, index, **options)
        if data is not None and (is_valid := lerc_decode(data, masks=True)[1]) is not None:
            planes = is_valid.reshape(-1, *is_valid.shape[-2:])  # one, or one to a band
            values = np.where(np.moveaxis(planes, 0, -1), values, np.nan)
        return values, *place

    page.decode = with_its_mask


def no_data(pixels: NDArray[Any], page: Any) -> NDArray[np.bool_] | None:
    """GDAL, and so every GIS, names the value that stands for none."""
    if not (text := page.tags.valueof(_GDAL_NODATA, "").strip().replace(",", ".")):
        return None
    try:
        value = float(text)
    except ValueError:
        raise AflakError(f'its value for no data, "{text}", is not a number') from None
    if pixels.dtype.kind != "f":
        return np.asarray(pixels == value)
    extreme = float(np.finfo(pixels.dtype).max)
    if abs(value) > extreme * (1 - 1e-5):  # which is often printed with too few digits
        return np.asarray(pixels * np.sign(value) > extreme * (1 - 1e-5))
    return np.asarray(pixels == pixels.dtype.type(value))


def masked(parts: list[Any], shape: tuple[int, ...]) -> NDArray[np.bool_] | None:
    """Return what the file's pages of transparency hide: one for all pictures, or one for each."""
    masks = [
        plane == 0
        for part in parts
        if part.keyframe.is_mask and part.keyframe.shape == shape[-2:]
        for plane in part.asarray().reshape(-1, *shape[-2:])
    ]
    if len(masks) < 2:
        return masks[0] if masks else None
    if len(masks) != np.prod(shape[:-3]):
        raise AflakError(f"its {len(masks)} masks do not go one to a page")
    return np.reshape(masks, (*shape[:-3], 1, *shape[-2:]))
