"""Stokes parameters."""

from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, get_args

import astropy.units as u
import numpy as np

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    LinearAxis,
    node,
    pixelwise,
)

Parameter = Literal["I", "Q", "U", "V", "RR", "LL", "RL", "LR", "XX", "YY", "XY", "YX"]


class Polarisation(NamedTuple):
    intensity: Annotated[Array, AxesOf("data", drop_first=1)]
    angle: Annotated[Array, AxesOf("data", drop_first=1)]
    fraction: Annotated[Array, AxesOf("data", drop_first=1)]


@node("astro.stokes", version=1)
def stokes(data: Array, parameter: Parameter = "I") -> Array:
    """Take one Stokes parameter or correlation.

    Parameters
    ----------
    data
        An array with a Stokes axis, or one plane of it. Any other counts as I.
    parameter
        Which to take.

    Returns
    -------
    result
        The data without that axis.
    """
    for number, axis in enumerate(data.axes):
        if isinstance(axis, LinearAxis) and (names := axis.stokes(range(data.shape[number]))):
            if parameter not in names:
                raise AflakError(f"These data have no {parameter}, only {', '.join(names)}.")
            return data[(*[slice(None)] * number, names.index(parameter))]
    if (lone := data.card("STOKES")) in get_args(Parameter):
        if parameter != lone:
            raise AflakError(f"These data have no {parameter}, only {lone}.")
    elif parameter != "I":
        raise AflakError(f"These data have no Stokes axis, and so no {parameter}.")
    return data


@node("astro.polarisation", version=1, measures=True)
def polarisation(data: Array, *, debias: bool = True) -> Polarisation:
    """Map the linear polarisation.

    The bias of the noise is taken off after Wardle and Kronberg (1974).

    Parameters
    ----------
    data
        An array with Stokes I, Q and U.
    debias
        Whether to take the noise off the intensity in quadrature, if the data carry errors.

    Returns
    -------
    intensity
        The square root of Q^2 + U^2.
    angle
        Half of atan2(U, Q), from -90 to 90 degrees: the electric vector, from north through east.
    fraction
        The intensity over I; NaN where I is not positive.
    """
    total, q, s = (stokes(data, name) for name in ("I", "Q", "U"))

    def spread(values: Any, variances: Any) -> Any:
        return (values[0] ** 2 * variances[0] + values[1] ** 2 * variances[1]) / (
            values[0] ** 2 + values[1] ** 2
        )

    def angle_spread(values: Any, variances: Any) -> Any:
        return (
            spread(values, variances[::-1]) * (90 / np.pi) ** 2 / (values[0] ** 2 + values[1] ** 2)
        )

    def fraction_spread(values: Any, variances: Any) -> Any:
        return (variances[0] + variances[1] * (values[0] / values[1]) ** 2) / values[1] ** 2

    is_biased = debias and data.has_variance
    intensity = raw = pixelwise(np.hypot, q, s, variance=spread, is_interim=is_biased)
    if is_biased:
        intensity = raw.computed(
            lambda i: np.sqrt(
                np.maximum(raw.read(i) ** 2 - np.nan_to_num(raw.read_variance(i)), 0)
            ),
            raw.read_variance,
        )
    angle = pixelwise(
        lambda q, s: np.degrees(np.arctan2(s, q)) / 2, q, s, variance=angle_spread, unit=u.deg
    )
    fraction = pixelwise(
        lambda p, i: np.where(i > 0, p / i, np.nan),
        intensity,
        total,
        variance=fraction_spread,
        unit=u.dimensionless_unscaled,
    )
    names = "Polarised intensity", "Polarisation angle", "Polarised fraction"
    header = tuple(card for card in q.header if card[0] != "STOKES")
    maps = (replace(each, header=header) for each in (intensity, angle, fraction))
    return Polarisation._make(map(Array.labelled, maps, names))
