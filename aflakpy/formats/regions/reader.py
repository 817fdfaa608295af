"""Tells the formats of region files apart, and picks the shapes that are wanted."""

import re
from pathlib import Path
from typing import Literal

from aflakpy.data.region import Region
from aflakpy.data.regions.syntax import Listing, parse_ds9
from aflakpy.formats.delimited import read_text
from aflakpy.formats.faults import reading
from aflakpy.formats.regions.crtf import parse_crtf
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

Part = Literal["source", "background"]

_FITS = b"SIMPLE  ="
_CRTF = re.compile(r"\A\s*#CRTF|^[-+\w \t]*+\[[ \t]*\[", re.MULTILINE)


def open_regions(path: Path, part: Part = "source", encoding: str = "utf-8-sig") -> Region:
    """Read a DS9, CIAO or CRTF region file, and warn of what is left out."""
    with reading(path, "regions"):
        with path.open("rb") as stream:
            if stream.read(len(_FITS)) == _FITS:
                raise AflakError("it is a FITS file. Save it as text, with DS9 or dmmakereg")
        text = read_text(path, encoding)
        listing = parse_crtf(text) if _CRTF.search(text) else parse_ds9(text)
        skipped = ", ".join(f"{count} {kind}" for kind, count in listing.skipped.items())
        if not (listing.sources or listing.backgrounds or listing.has_field):
            raise AflakError("it holds no shape" + (skipped and f" with an area, only {skipped}"))
        region, note = _picked(listing, part)
    if skipped:
        warn(f"What marks no area is left out of the region: {skipped}.")
    for message in filter(None, (note, *listing.notes)):
        warn(message)
    if not listing.has_field and all(shape.sign for shape in region.shapes):
        warn("The file only excludes shapes, so the region is the whole field without them.")
    return region


def _picked(listing: Listing, part: Part) -> tuple[Region, str]:
    """Return the region, and what to say of the choice.

    What a source excludes is unfit for a background too, but a background's hole is often the
    source itself.
    """
    sources, backgrounds = listing.sources, listing.backgrounds
    excluded = [shape for shape in sources if shape.sign == "-"]
    has_source = listing.has_field or len(excluded) < len(sources)
    has_background = any(not shape.sign for shape in backgrounds)
    if listing.has_field:
        sources = [shape for shape in sources if shape.sign]
    if part == "background":
        if not has_background:
            raise AflakError('none of its shapes is marked as background. Set "part" to source')
        return Region((*backgrounds, *excluded)), ""
    if not has_background:
        return Region((*sources, *backgrounds)), ""
    if has_source:
        note = 'The shapes marked as background are left out. Set "part" to background for those.'
        return Region(tuple(sources)), note
    note = "The file has only background shapes, which are taken."
    return Region((*backgrounds, *excluded)), note
