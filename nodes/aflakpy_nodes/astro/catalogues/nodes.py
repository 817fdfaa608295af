"""Matches two catalogues by position, and puts apertures on one."""

from typing import Annotated, Literal

import astropy.units as u
import numpy as np
from astropy.units import Quantity

from aflakpy import AflakError, Region, Shape, Table, Unit, node, warn

Frame = Literal["auto", "icrs", "fk4", "galactic", "ecliptic"]


@node("astro.cross_match", version=1, title="Cross-match")
def cross_match(
    first: Table,
    second: Table,
    radius: Annotated[float | Quantity, Unit("arcsec")] = 1.0,
    *,
    find: Literal["best", "nearest", "all"] = "best",
    keep: Literal["matched", "all of first", "all of both", "unmatched"] = "matched",
    first_position: str = "",
    second_position: str = "",
    first_frame: Frame = "auto",
    second_frame: Frame = "auto",
) -> Table:
    """Put side by side the rows of two catalogues that are close on the sky.

    Positions may be in any unit of angle, in bare degrees, or sexagesimal. Proper motions are not
    applied. Columns of one name gain _1 and _2.

    Parameters
    ----------
    first, second
        The catalogues.
    radius
        The largest separation.
    find
        "best" uses each row once, taking the closest pairs first. "nearest" gives each row of the
        first its nearest, which others may share. "all" gives every pair.
    keep
        Which rows. Those with no partner are filled with blanks. "unmatched" gives only the first
        catalogue's rows that have none.
    first_position, second_position
        The columns of longitude and latitude, parted by a comma, or one of text that holds both.
        By default they are found by names such as ra, RAJ2000, ALPHA_J2000 and GLON.
    first_frame, second_frame
        By default, what the columns' names say. J2000 is taken as ICRS, and B1950 is fk4.

    Returns
    -------
    result
        The rows in the first catalogue's order, with their separation in arcseconds.
    """
    from aflakpy import positions_of
    from aflakpy_nodes.astro.catalogues.neighbours import close_pairs

    angle = radius if getattr(radius, "unit", u.one) != u.one else radius * u.arcsec
    if not (u.Quantity(angle).unit.is_equivalent(u.deg) and angle >= 0):
        raise AflakError(f'"radius" must be an angle of 0 or more, such as 2 arcsec, not {radius}.')
    ours = positions_of(first, first_position, first_frame, "first")
    theirs = positions_of(second, second_position, second_frame, "second")
    rows, others, radians = close_pairs(
        ours.vectors(ours.frame),
        theirs.vectors(ours.frame),
        u.Quantity(angle).to_value(u.rad),
        find,
    )
    if len(first) and len(second) and not len(rows):
        warn(f"No position of the first catalogue is within {angle:g} of one of the second.")
    about = Table({"separation": u.rad.to(u.arcsec, radians)}, {"separation": u.arcsec})
    return first.joined(second, (rows, others), keep, about=about)


@node("astro.circles", version=1, title="Circles on a catalogue")
def circles(
    table: Table,
    radius: float | u.Quantity = 3.0,
    *,
    position: str = "",
    frame: Literal["auto", "pixel", "icrs", "fk4", "galactic", "ecliptic"] = "auto",
) -> Region:
    """Put a circle on each row's position. For each can then go through them, or the rows.

    Parameters
    ----------
    table
        The catalogue, or one row of it.
    radius
        An angle, or a bare number of pixels.
    position
        Two columns, parted by a comma. By default those of the sky are found as by Cross-match,
        or else x and y are taken.
    frame
        Pixels count from 0. By default, the columns' names tell.

    Returns
    -------
    result
        The circles, in the order of the rows.
    """
    from aflakpy import positions_of

    size = Quantity(radius)
    if not (size.unit.is_equivalent((u.deg, u.one, u.pix)) and size.value > 0):
        raise AflakError(f'"radius" must be an angle or a number of pixels, not {radius}.')
    names = [name.strip() for name in position.split(",")] if position.strip() else ["x", "y"]
    has_pixels = [name.casefold() for name in names] == ["x", "y"] and frame == "auto"
    try:
        is_in_pixels = frame == "pixel" or (has_pixels and bool(position.strip()))
        sky = None if is_in_pixels else positions_of(table, position, frame, "table")
    except AflakError:
        if not (has_pixels and {"x", "y"} <= {name.casefold() for name in table.columns}):
            raise
        sky = None
    if sky is None and len(names) != 2:
        raise AflakError(f'"position" names two columns, such as x, y, not "{position}".')
    centres = table.matrix(names) if sky is None else np.column_stack(sky[:2])
    if not len(centres) or np.isnan(centres).any():
        raise AflakError("Every row needs a position, and there must be a row. Filter them first.")
    is_angle, system = size.unit.is_equivalent(u.deg), "pixel" if sky is None else sky.frame
    length = float(size.to_value(u.arcsec) if is_angle else size.value)
    sized_in = "" if is_angle == bool(sky) else "arcsec" if is_angle else "pixel"
    return Region(
        tuple(Shape("circle", (x, y, length), system, "", sized_in) for x, y in centres.tolist())
    )
