"""astropy stores a SkyCoord as two columns, and its frame apart from them."""

from collections.abc import Iterable, Mapping
from typing import Any

import astropy.units as u

from aflakpy.data.table import Table
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError, describe

_BEGIN, _END = "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--", "--END-ASTROPY-SERIALIZED-COLUMNS--"


def in_icrs(table: Table, meta: Mapping[str, Any]) -> Table:
    """Convert positions of other frames, since columns named ra and dec are taken as ICRS."""
    columns, units = dict(table.columns), dict(table.units)
    described = meta.get("__serialized_columns__")
    for name, about in described.items() if isinstance(described, dict) else ():
        pair = f"{name}.ra", f"{name}.dec"
        frame = about.get("frame", "icrs") if isinstance(about, dict) else "icrs"
        if frame == "icrs" or not columns.keys() >= set(pair):
            continue
        from astropy.coordinates import SkyCoord

        angles = (table.numbers(each) * units.get(each, u.deg) for each in pair)
        epochs = {key: about[key] for key in ("equinox", "obstime") if key in about}
        try:
            turned = SkyCoord(*angles, frame=frame, **epochs).icrs
        except (TypeError, ValueError) as error:
            raise AflakError(f'"{name}" cannot be put in ICRS: {describe(error)}') from error
        columns |= zip(pair, (turned.ra.deg, turned.dec.deg), strict=True)
        units |= dict.fromkeys(pair, u.deg)
        warn(f'The positions in "{name}" are converted from {frame} to ICRS.')
    return Table(columns, units)


def meta_in(comments: Iterable[str]) -> Mapping[str, Any]:
    """Return what astropy says of a table's columns in the COMMENT cards of a FITS header."""
    from astropy.table.meta import YamlParseError, get_header_from_yaml

    text = "\n".join(comments).partition(_BEGIN)[2].partition(_END)[0]
    lines = text.replace("\\\n", "").split("\n")  # a backslash continues a card
    try:
        return dict(get_header_from_yaml(lines)["meta"]) if text else {}
    except (KeyError, TypeError, ValueError, YamlParseError):
        raise AflakError("The header's description of the sky positions is damaged.") from None
