"""Lists a file's HDUs, and refuses a file that is not whole."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from astropy.io import fits

from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly
from aflakpy.types.inputs import Identity

BLOCK = 2880
_MOST_HEADER_BLOCKS = (16 << 20) // BLOCK
_END_CARD = re.compile(rb"(?:.{80})*?END(?![A-Z0-9_-])", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Hdu:
    index: int
    name: str
    header: Any  # of the image, if it is tile-compressed
    shape: tuple[int, ...]  # empty unless it is an image with pixels
    offset: int
    is_compressed: bool
    is_table: bool

    def get(self, key: str) -> Any:
        """Return a card's value, or None if it is absent, undefined or unparsable."""
        try:
            value = self.header.get(key)
        except fits.VerifyError:
            return None
        return value if isinstance(value, str | int | float) else None

    def is_garbled(self, key: str) -> bool:
        try:
            self.header.get(key)
        except fits.VerifyError:
            return True
        return False

    def text(self, key: str) -> str:
        value = self.get(key)
        return "" if value is None else str(value).strip()

    def number(self, key: str, default: float) -> float:
        value = self.get(key)
        try:
            return default if value in (None, "") else float(value)
        except ValueError:
            raise AflakError(f'The header card {key} should be a number, not "{value}".') from None

    def __str__(self) -> str:
        return f"{self.index} ({self.name})" if self.name else str(self.index)


def cards_of(*hdus: Hdu) -> Callable[[str], str]:
    """Return a function that gives a card's text from the first of these that has it, or ""."""
    return lambda key: next(filter(None, (hdu.text(key) for hdu in hdus)), "")


_latest: dict[Identity, list[Hdu]] = {}


@contextmanager
def astropy_hdus(storage: Storage, **options: bool) -> Iterator[Any]:
    """Open the file with astropy, which is told not to map, scale or complain."""
    with storage.opened() as stream, quietly():
        try:
            with fits.open(stream, memmap=False, do_not_scale_image_data=True, **options) as opened:
                yield opened
        except (AflakError, MemoryError):
            raise
        except Exception as error:  # astropy raises nearly anything at a damaged header
            raise AflakError(f"{storage.path} is truncated or damaged: {error}") from error


def list_hdus(storage: Storage) -> list[Hdu]:
    """Return the file's HDUs.

    The last answer is kept, since an input is looked into again for its provenance.
    """
    hdus = _latest.get(storage.identity) or _parsed_hdus(storage)
    _latest.clear()
    _latest[storage.identity] = hdus
    return hdus


def _parsed_hdus(storage: Storage) -> list[Hdu]:
    with storage.opened() as stream:
        if not stream.read(9).startswith(b"SIMPLE"):
            reason = "it does not begin with SIMPLE" if storage.size else "it is empty"
            raise AflakError(f"{storage.path} is not a FITS file: {reason}.")
    hdus, end = [], 0
    _check_header_ends(storage)
    with astropy_hdus(storage) as opened:
        for index, hdu in enumerate(opened):
            if not hasattr(hdu, "fileinfo"):
                raise AflakError(f"{storage.path} is not standard FITS, from its HDU {index} on.")
            where = hdu.fileinfo()
            hdus.append(_describe(index, hdu, where["datLoc"]))
            end = where["datLoc"] + where["datSpan"]
            # Some programs leave out the last padding; a compressed HDU's true length is hidden.
            needed = end - BLOCK + 1 if hdus[-1].is_compressed else where["datLoc"] + hdu.size
            if needed > storage.size:
                raise AflakError(
                    f"{storage.path} is truncated: HDU {hdus[-1]} needs {needed:,} bytes, "
                    f"but the file has {storage.size:,}."
                )
    with storage.opened() as stream:
        stream.seek(end)
        # astropy skips an extension cut short in its header, which could be the mask.
        if (rest := stream.read(8)) and b"XTENSION".startswith(rest):
            raise AflakError(
                f"{storage.path} is truncated or damaged in the header of HDU {len(hdus)}."
            )
    return hdus


def _check_header_ends(storage: Storage) -> None:
    """astropy would read the whole file into memory in search of the END card."""
    with storage.opened() as stream:
        for _ in range(_MOST_HEADER_BLOCKS):
            if not (block := stream.read(BLOCK)) or _END_CARD.match(block):
                return
    raise AflakError(f"{storage.path} is damaged: its header has no END in the first 16 MiB.")


def read_column(storage: Storage, table: Hdu, name: str) -> tuple[Any, str]:
    """Return a table's column and its unit."""
    with astropy_hdus(storage) as opened:
        hdu = opened[table.index]
        if name.upper() not in map(str.upper, hdu.columns.names):
            raise AflakError(f'HDU {table} of {storage.path} has no column "{name}".')
        return hdu.data[name].copy(), hdu.columns[name].unit or ""


def _describe(index: int, hdu: Any, offset: int) -> Hdu:
    is_compressed = isinstance(hdu, fits.CompImageHDU)
    is_image = isinstance(hdu, fits.PrimaryHDU | fits.ImageHDU) and not isinstance(
        hdu, fits.GroupsHDU
    )
    shape = tuple(hdu.shape) if is_image or is_compressed else ()
    is_table = isinstance(hdu, fits.BinTableHDU | fits.TableHDU) and not is_compressed
    has_pixels = math.prod(shape) > 0
    name = str(hdu.name).strip().upper()
    return Hdu(
        index, name, hdu.header, shape if has_pixels else (), offset, is_compressed, is_table
    )
