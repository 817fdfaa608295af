"""A spectrograph's resolving power, which spectra carry in a card."""

import re

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.runtime.errors import AflakError
from aflakpy.types.aliases import Floats

CARD, COMMENT = "RESPOWER", "Angstrom:resolving power"


def resolving_powers(array: Array) -> tuple[Floats, Floats]:
    """Return wavelengths in Angstrom and the power at each. Both are empty if it is unknown."""
    pairs = re.findall(r"([\d.]+):([1-9]\d*)", str(array.card(CARD) or ""))
    angstrom, powers = np.array(pairs, np.float64).reshape(-1, 2).T
    return angstrom, powers


def with_resolving_powers(array: Array, angstrom: Floats, powers: Floats) -> Array:
    """Return spectra that have these resolving powers at these wavelengths, in Angstrom."""
    pairs = (f"{x:.1f}:{max(1, power):.0f}" for x, power in zip(angstrom, powers, strict=True))
    return array.with_card(CARD, " ".join(pairs), COMMENT)


def broadened(array: Array, spread: float | Floats) -> Array:
    """Return spectra that a kernel has averaged, with the resolution that they now have, if known.

    `spread` is the kernel's variance in square channels of the result: one, or one for each.
    """
    (knots, powers), axis = resolving_powers(array), array.spectral
    if not len(knots) or axis is None or len(axis.centres) < 2 or not np.any(spread):
        return array
    try:
        angstrom = axis.convert(axis.centres, axis.unit, u.Angstrom)
    except AflakError:  # velocities with no line
        return array
    from scipy.ndimage import uniform_filter1d

    added = spread * np.gradient(np.log(angstrom)) ** 2
    added, order = uniform_filter1d(added, max(1, len(added) // len(knots))), np.argsort(angstrom)
    powers = (powers**-2 + 8 * np.log(2) * np.interp(knots, angstrom[order], added[order])) ** -0.5
    return with_resolving_powers(array, knots, powers)
