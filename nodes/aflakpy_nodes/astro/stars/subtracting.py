"""Takes the stars' light away, to leave that of the gas."""

from dataclasses import replace
from typing import Annotated, NamedTuple

import astropy.units as u
import numpy as np
from astropy.units import Quantity

from aflakpy import (
    LINES,
    AflakError,
    Array,
    Axes,
    AxesOf,
    Floats,
    Indices,
    Spectra,
    aligned,
    blocks,
    node,
    warn,
)
from aflakpy_nodes.astro.lines.named_lines import multiplets
from aflakpy_nodes.astro.redshift.filtering import speed_of
from aflakpy_nodes.astro.spectra.channels import C_KMS
from aflakpy_nodes.astro.spectra.resolution import set_resolution
from aflakpy_nodes.astro.stars.distinct import Distinct, Rows
from aflakpy_nodes.astro.stars.setting import (
    Degree,
    Setting,
    Width,
    covered,
    instrument_blur,
    speeds_of,
)
from aflakpy_nodes.astro.stars.solving import State
from aflakpy_nodes.astro.stars.templates import Templates
from aflakpy_nodes.astro.stars.wings import Wings

Maps = Annotated[Array, Axes(0, most=2)]

_KMS = u.km / u.s
_STRONG = multiplets("[O II], H-beta, [O III], H-alpha, [S II]", in_air=False)
_BALMER = speed_of(np.array([LINES[f"H-{n}"] for n in ("delta", "gamma", "beta", "alpha")]))
_USUAL_WIDTH, _UNDER = 100.0, 400.0  # km/s: a line's dispersion, and how far its channels reach


class Starlight(NamedTuple):
    gas: Annotated[Array, AxesOf("data")]
    model: Annotated[Array, AxesOf("data")]


@node("astro.subtract_stars", version=1)
def subtract_stars(
    data: Spectra,
    templates: Templates,
    velocity: Maps,
    dispersion: Maps,
    resolution: Quantity | None = None,
    *,
    degree: Degree = None,
    gas_width: Width = 700.0,
) -> Starlight:
    """Fit the stars' light with their motions held, and take it away to leave the gas.

    The templates are multiplied by a polynomial and none is added, so that the absorption under
    the Balmer lines keeps its depth. Broad emission is fitted along where it shows, and is left in
    the gas. The motions may be those of larger bins, or of another arm.

    Parameters
    ----------
    data
        A spectrum or a cube.
    templates
        From Read templates.
    velocity, dispersion
        From Fit stars. A blank takes the nearest value.
    resolution
        The FWHM of the instrument, as it was given to Fit stars. The gas keeps it.
    degree
        Of the polynomial in each arm; -1 for none. By default it suits the range.
    gas_width
        The channels within this many km/s of the gas's lines are left out.

    Returns
    -------
    gas
        The data less the stars. Its errors are the data's, and at the Balmer lines the model's too.
        Fit lines puts no absorption under these.
    model
        The stars' light. Both are blank where the templates do not reach.
    """
    speeds, zero = speeds_of(data, templates), velocity.card("Z_ZERO")
    if not isinstance(zero, int | float):
        raise AflakError('"velocity" does not say from which redshift it counts. Use Fit stars.')
    shifts = C_KMS * np.log((1 + zero) * (1 + _filled(velocity, data, 0.0) / C_KMS))
    widths, centre = _filled(dispersion, data, 50.0), float(np.median(shifts))
    blur = instrument_blur(data := set_resolution(data, resolution), speeds)
    is_included = blur is None or dispersion.quantity == "Observed dispersion"
    part, shifts = covered(speeds, templates, centre), shifts - centre
    _mention_lost_lines(speeds - centre, part)
    distinct = Distinct.of(data[part], shifts, widths)
    setting = Setting.of(
        distinct.mean(),
        speeds[part],
        centre,
        templates,
        (0 * speeds if blur is None or is_included else blur)[part],
        degrees=(-1, degree),
        limits=(max(300.0, np.abs(shifts).max()), max(200.0, widths.max())),
        gas_width=gas_width,
    )
    solver, start = replace(setting.solver, limits=None), setting.start
    wings = Wings.at(speeds[part] - centre, setting.masked(np.ones(len(speeds[part])), 0.0))
    beside_wings = replace(solver, added=wings.terms)
    size = len(_BALMER) + 1 + len(start.mix) + 2 * len(start.gain)
    motions = np.column_stack([shifts.ravel(), widths.ravel() ** 2])[distinct.places]

    def fitted(rows: Rows, chosen: Indices) -> Floats:
        found = np.full((len(chosen), size), np.nan)
        for n, (shift, variance) in enumerate(motions[chosen]):
            if setting.has_enough(roots := setting.masked(rows.roots[n], shift)):
                first = start._replace(shift=shift, variance=variance)
                used, fit = solver, solver.fit(rows.values[n], roots, first)
                residuals = rows.values[n] - (light := solver.model(fit.state))
                if wings.show_in(residuals, roots, light):
                    used, fit = beside_wings, beside_wings.fit(rows.values[n], roots, first)
                    left = 0 * first.gain
                else:  # weights cannot follow a continuum below 0, such as too much sky leaves
                    left = solver.smooth_part(residuals, roots)
                doubts = used.model_variances(fit, roots, _probes(speeds[part] - centre - shift))
                scale = rows.scales[n]
                found[n] = np.r_[doubts * scale**2, scale, fit.state.mix, fit.state.gain, left]
        return found

    doubts, found = np.split(distinct.each(fitted, size), [len(_BALMER)], axis=1)

    def modelled(block: blocks.Block) -> Floats:
        numbers = distinct.numbers[block.index[1:]]
        present, which = np.unique(numbers, return_inverse=True)
        spectra = np.full((len(present), data.shape[0]), np.nan, data.dtype)
        for row, number in zip(spectra, present, strict=True):
            cuts = np.cumsum([1, len(start.mix), len(start.gain)])
            [scale], mix, gain, left = np.split(found[number], cuts)
            if np.isfinite(scale):
                shift, variance = motions[number]
                light = solver.model(State(shift, variance, mix, gain))
                row[part] = scale * (light + solver.multiplied @ left)
        return np.reshape(spectra.T[:, which.ravel()], (-1, *np.shape(numbers)))

    model = blocks.assemble(modelled, blocks.tiles(data.shape, cost=8), data.shape, data.dtype)
    stars = data.derive(model)

    def variance(index: blocks.Slices) -> Floats:
        total, numbers = np.array(data.read_variance(index)), distinct.numbers[index[1:]]
        for line, doubt in zip(_BALMER, doubts.T, strict=True):
            gaps = speeds[index[0]] - centre - line
            near = np.abs(gaps) < _UNDER + np.abs(shifts).max()
            is_under = np.abs(np.subtract.outer(gaps[near], shifts[index[1:]])) < _UNDER
            total[near] += is_under * np.nan_to_num(doubt[numbers])
        return total

    gas = data.computed(
        lambda index: data.read(index) - stars.read(index),
        variance if data.has_variance else None,
        inputs=[data, stars],
    )
    return Starlight(gas.with_card("STARSOUT", True, "the stars' light has been taken away"), stars)


def _probes(rest: Floats) -> Floats:
    """Return the weights by which a fit of free width takes each Balmer line's flux.

    The model's error is shared by a line's channels. These have a norm of 1, so the variance of
    their sum is that which does a flux the same harm if each channel has it by itself.
    """
    squares = (np.subtract.outer(rest, _BALMER) / _USUAL_WIDTH) ** 2
    weights = (3 - squares) * np.exp(-np.minimum(squares, 50) / 2) * (squares < 50)
    return np.asarray(weights / (np.linalg.norm(weights, axis=0) + 1e-30))


def _filled(values: Array, data: Array, otherwise: float) -> Floats:
    """Return a map in km/s, with each blank given the nearest value."""
    from scipy.ndimage import distance_transform_edt

    if values.shape != data.shape[1:]:
        raise AflakError(f"A map of shape {values.shape} does not fit data of shape {data.shape}.")
    if values.ndim == 2:
        aligned(values, data)
    found = np.atleast_1d(values.to(_KMS).data).astype(np.float64)
    if not (is_known := np.abs(found) < C_KMS / 3).any():
        return np.full(values.shape, otherwise)
    nearest = distance_transform_edt(~is_known, return_distances=False, return_indices=True)
    return np.reshape(found[tuple(nearest)], values.shape)


def _mention_lost_lines(rest: Floats, part: slice) -> None:
    lost = [
        line.name
        for line in _STRONG
        if rest.min() < (at := speed_of(line.wavelength)) < rest.max()
        and not rest[part].min() < at < rest[part].max()
    ]
    if lost:
        warn(f"The templates do not reach {', '.join(lost)}, so the gas is blank there.")
