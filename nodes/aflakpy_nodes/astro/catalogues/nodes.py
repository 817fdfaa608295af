"""Matches two catalogues by position."""

from typing import Annotated, Literal

import astropy.units as u
from astropy.units import Quantity

from aflakpy import AflakError, Table, Unit, node, warn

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
    from aflakpy_nodes.astro.catalogues.neighbours import close_pairs
    from aflakpy_nodes.astro.catalogues.positions import positions_of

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
