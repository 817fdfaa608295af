"""From a table to an array."""

from typing import Annotated

import astropy.units as u
import numpy as np

from aflakpy import AflakError, Array, Axes, Axis, LinearAxis, SpectralAxis, Table, node

_SPECTRAL_KINDS = {"WAVE": u.m, "FREQ": u.Hz, "VELO": u.m / u.s, "ENER": u.J, "WAVN": u.m**-1}


@node("array.column", version=2)
def column(
    table: Table, name: str, *, against: str = "", error: str = ""
) -> Annotated[Array, Axes(1)]:
    """Take a column of numbers, perhaps as a spectrum.

    Parameters
    ----------
    table
        The table.
    name
        The column of values.
    against
        A column of positions: wavelengths (in vacuum), frequencies or velocities with their unit,
        or anything evenly spaced.
    error
        A column of standard deviations. By default it is found by name, as flux_error is for flux.

    Returns
    -------
    result
        The values, with their unit.
    """
    values = _numbers(table, name)
    axes = (_axis(_numbers(table, against), against),) if against else None
    errors = _numbers(table, error).to(values.unit).data if error else table.errors(name)
    variance = None if errors is None else np.square(errors, dtype=float)
    return values.derive(values.data, axes=axes, variance=variance).labelled(name)


def _numbers(table: Table, name: str) -> Array:
    name = table.name_of(name)
    values = table.columns[name]
    if values.ndim != 1:
        raise AflakError(f'The column "{name}" does not hold one number in each row.')
    if values.dtype.kind != "f":  # floats keep their size
        values = table.numbers(name)
    return Array.of(np.where(np.isinf(values), np.nan, values), unit=table.units.get(name, ""))


def _axis(positions: Array, name: str) -> Axis:
    is_distance = positions.unit.is_equivalent(u.m) and positions.unit > u.m  # such as km or kpc
    for kind, usual in _SPECTRAL_KINDS.items():
        if positions.unit.is_equivalent(usual) and not is_distance:
            return SpectralAxis.from_centres(positions.data, positions.unit, kind)
    values = positions.data.astype(np.float64)
    steps = np.diff(values)
    if not len(steps) or not np.allclose(steps, steps.mean(), rtol=1e-3, atol=0) or not steps[0]:
        raise AflakError(
            f'The column "{name}" is not evenly spaced and has no spectral unit. Give it one in '
            f'its heading, as in "{name} [Angstrom]".'
        )
    return LinearAxis(name, str(positions.unit), float(values[0]), float(steps.mean()))
