"""The node that fits tilted rings."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NamedTuple

import astropy.units as u
import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Axes,
    AxesOf,
    Floats,
    Image,
    Range,
    Region,
    Shape,
    Table,
    Unit,
    node,
    warn,
)
from aflakpy_nodes.astro.spectra.channels import C_KMS

if TYPE_CHECKING:
    from aflakpy_nodes.astro.discs.curves import Measured, Readings, Ring
    from aflakpy_nodes.astro.discs.field import Field
    from aflakpy_nodes.astro.discs.fitting import Fit

Number = Annotated[Array, Axes(0)]

_KMS = u.km / u.s
_USUAL_RINGS, _FEWEST_RINGS, _MOST_RINGS = 25, 4, 500
_EXPLAINED = 0.7  # of the velocities, that must not be outliers
_FEW_BEAMS = 5.0  # across the minor axis
_BEYOND = 1.5  # times the disc's radius: where its model ends
_POOR = 0.35  # the residuals' scatter over the model's


class TiltedRings(NamedTuple):
    curve: Table
    position_angle: Number
    inclination: Number
    systemic: Number
    outer_velocity: Number
    centre: Region
    summary: Table
    model_field: Annotated[Array, AxesOf("velocity")]
    residual: Annotated[Array, AxesOf("velocity")]


@node("astro.tilted_rings", version=1, measures=True)
def tilted_rings(
    velocity: Image,
    *,
    centre: Region | None = None,
    systemic: Annotated[float, Unit("km/s")] | None = None,
    position_angle: Annotated[float, Range(-360, 360), Unit("deg")] | None = None,
    inclination: Annotated[float, Range(1, 87), Unit("deg")] | None = None,
    warp: bool = False,
    width: Annotated[float, Range(min=0), Unit("arcsec")] | None = None,
    resolution: Annotated[float, Range(min=0), Unit("arcsec")] | None = None,
) -> TiltedRings:
    """Fit a rotating disc to a velocity field, for its geometry and its rotation curve.

    It needs no first guess, and leaves outliers out. Beam smearing is not modelled: pixels that
    suffer from it count for less, and the errors have a rough allowance for it. A warning says
    when the velocities do not tell the inclination, as in a solid body or a face-on disc.

    Parameters
    ----------
    velocity
        A map of the velocity of gas or stars. The largest disc in it is fitted, without any
        companion.
    centre
        A point, which also chooses among discs. Leave it empty to have it fitted, like the next
        three.
    systemic
        The velocity of the centre, as the map counts it.
    position_angle
        Of the receding side, east of north. With no coordinates, north is up and east is left.
    inclination
        0 is face-on.
    warp
        Whether the angles that are fitted may change from ring to ring.
    width
        Of a ring. By default the resolution, or more for a large disc. With no coordinates, it
        and the resolution are in pixels.
    resolution
        The full width of the beam or the seeing. By default the map's beam, or else three pixels.

    Returns
    -------
    curve
        A row for each ring: its radius, its velocity in the galaxy's frame, that times the sine of
        the inclination, that of each side alone, and its angles.
    position_angle
        Of the receding side, east of north. For a warp, the mean of the rings.
    inclination
        For a warp, the mean of the rings.
    systemic
        The velocity of the centre, as the map counts it.
    outer_velocity
        The mean of the outer half of the rings, which is the flat velocity if the curve has one.
    centre
        A point.
    summary
        One row with all those numbers and their errors, and what told the inclination.
    model_field
        The velocity field of a smooth curve through the rings. Other galaxies are blank.
    residual
        The data less the model.
    """
    from aflakpy_nodes.astro.discs.companions import without_companions
    from aflakpy_nodes.astro.discs.curves import Measured, Readings
    from aflakpy_nodes.astro.discs.field import Field
    from aflakpy_nodes.astro.discs.fitting import fit_disc
    from aflakpy_nodes.astro.discs.solving import Given

    velocity = _in_kms(velocity)
    point = None if centre is None else _point(centre, velocity)
    field = Field.of(velocity, resolution, point)
    given = Given(
        None if point is None else field.grid.offsets(*point),
        None if position_angle is None else math.radians(position_angle),
        None if inclination is None else math.cos(math.radians(inclination)),
        systemic,
    )
    fit = fit_disc(without_companions(field, given), given, warp=warp)
    readings, width = Readings(fit), _ring_width(fit, width)
    if not (rings := readings.rings(width)):
        raise AflakError('No ring has enough velocities. Set a greater "width".')
    radii = np.array([ring.radius for ring in rings])
    stretch = _stretch(velocity, fit.disc.speeds[0])
    outer = readings.rotation(radii[len(radii) // 2 :], width)[0]
    numbers = {
        "position_angle": (readings.position_angle(radii), u.deg),
        "inclination": (readings.inclination(radii), u.deg),
        "systemic": (readings.systemic(), _KMS),
        "outer_velocity": (Measured(outer.value / stretch, outer.error / stretch), _KMS),
    }
    _warn_of_doubts(fit, numbers["inclination"][0], outer)
    angle, tilt, zero, speed = (_number(velocity, name, *each) for name, each in numbers.items())
    x, y = field.grid.pixel_at(fit.disc.geometry[:2]).tolist()
    model = _model(velocity, fit)
    residual = velocity.derive(velocity.data - model.data, variance=velocity.variance)
    return TiltedRings(
        _curve(rings, field, stretch),
        angle,
        tilt,
        zero,
        speed,
        Region((Shape("point", (round(x, 3), round(y, 3))),)),
        _summary(velocity, fit, readings, numbers),
        model,
        residual.labelled("Residual velocity"),
    )


def _in_kms(velocity: Array) -> Array:
    if velocity.spectral:
        raise AflakError('"velocity" must be a map, and this has a spectral axis.')
    if velocity.unit == u.one:
        warn("The map has no unit, so km/s is assumed.")
        return replace(velocity, unit=_KMS)
    if not velocity.unit.is_equivalent(_KMS):
        raise AflakError(
            f'"velocity" must be a map of velocities, not in "{velocity.unit}". '
            'For wavelengths or frequencies, use "Position to velocity" first.'
        )
    return velocity.to(_KMS)


def _point(centre: Region, velocity: Array) -> tuple[float, ...]:
    shapes = centre.on(velocity, rigid=True).shapes
    if len(shapes) != 1 or shapes[0].kind not in ("point", "circle", "ellipse"):
        raise AflakError(f'"centre" takes one point, not {str(centre)[:80]}.')
    return shapes[0].numbers[:2]


def _ring_width(fit: "Fit", width: float | None) -> float:
    field, extent = fit.scatter.field, fit.disc.extent
    if width is None:
        usual = min(max(field.resolution, extent / _USUAL_RINGS), extent / _FEWEST_RINGS)
        return float(f"{max(usual, 1.5 * field.grid.pixel):.2g}")
    if width * _MOST_RINGS < extent:
        raise AflakError(f'A "width" of {width:g} would make over {_MOST_RINGS} rings.')
    return width


def _stretch(velocity: Array, systemic: float) -> float:
    """Return how many km/s of the map there are to one in the galaxy's own frame."""
    beta, axis = systemic / C_KMS, velocity.measured_on
    return {"VOPT": 1 + beta, "VRAD": 1 - beta, "VELO": 1 - beta**2}.get(
        axis.kind if axis else "", 1
    )


def _warn_of_doubts(fit: "Fit", inclination: "Measured", outer: "Measured") -> None:
    disc, scatter = fit.disc, fit.scatter
    found = f"{inclination.value:.0f} +/- {inclination.error:.0f} degrees"
    untold = "The velocities do not tell the inclination, as in a solid, face-on or warped disc"
    if fit.told_by == "outline":
        warn(f"{untold}. With the outline of the emission, it is {found}.")
    elif fit.told_by == "nothing":
        warn(f'{untold}: {found} is all that can be said. Set "inclination" if you know it.')
    residuals = fit.problem.residuals(disc)[scatter.field.is_core]
    model = fit.problem.points.values[scatter.field.is_core] - residuals
    if np.median(np.abs(residuals)) > _POOR * np.median(np.abs(model - np.median(model))):
        warn("A rotating disc explains little of this map. Look at the residual.")
    if not (is_own := scatter.field.is_own).all():
        share = np.average(~is_own, weights=scatter.field.sizes)
        warn(f"{share:.0%} of the emission is taken for a companion or a tail, and is left out.")
    if outer.value < 0 and fit.problem.given.angle is not None:
        warn('The velocities are negative: "position_angle" is that of the approaching side.')
    elif outer.value < 0 or scatter.trusted[scatter.field.is_core].mean() < _EXPLAINED:
        warn("One disc does not fit all of this map. If it has a companion, mask that out.")
    # The beam has widened the emission by about its own width on each side.
    if 2 * disc.extent * disc.cosines.min() < (_FEW_BEAMS + 2) * scatter.field.resolution:
        warn(
            f"The disc is under {_FEW_BEAMS:g} beams across its minor axis. Beam smearing is not "
            "modelled, and lowers the inclination and the inner rotation."
        )


def _number(velocity: Array, name: str, measured: "Measured", unit: u.UnitBase) -> Array:
    value = np.asarray(measured.value, velocity.dtype)
    number = velocity.derive(value, axes=(), unit=unit, variance=measured.error**2)
    return number.labelled(name.replace("_", " ").capitalize())


def _curve(rings: "list[Ring]", field: "Field", stretch: float) -> Table:
    def each(name: str) -> Floats:
        return np.array([getattr(ring, name) for ring in rings])

    columns, units = {"radius": each("radius")}, {"radius": u.Unit(field.grid.unit)}
    for name in "velocity", "projected", "approaching", "receding", "position_angle", "inclination":
        unit = u.deg if name in ("position_angle", "inclination") else _KMS
        values = np.atleast_2d(each(name).T) / (stretch if unit == _KMS else 1)
        for key, column in zip((name, f"{name}_error"), values, strict=False):
            columns[key], units[key] = column, unit
    return Table({**columns, "pixels": each("pixels")}, units)


def _summary(
    velocity: Array,
    fit: "Fit",
    readings: "Readings",
    numbers: "dict[str, tuple[Measured, u.UnitBase]]",
) -> Table:
    grid = fit.scatter.field.grid
    x, y = grid.pixel_at(fit.disc.geometry[:2])
    row: dict[str, tuple[float, u.UnitBase]] = {}
    for name, value, weights in zip("xy", (x, y), np.linalg.inv(grid.matrix), strict=True):
        row |= {name: (value, u.pix), f"{name}_error": (readings.linear(weights).error, u.pix)}
    if velocity.sky and velocity.sky.frame is not None:
        place = velocity.sky.place(x, y).icrs
        row |= {"ra": (place.ra.deg, u.deg), "dec": (place.dec.deg, u.deg)}
    for name, (measured, unit) in numbers.items():
        row |= {name: (measured.value, unit), f"{name}_error": (measured.error, unit)}
    columns = {name: np.array([value]) for name, (value, _) in row.items()}
    units = {name: unit for name, (_, unit) in row.items()}
    return Table(columns | {"inclination_from": np.array([fit.told_by])}, units)


def _model(velocity: Array, fit: "Fit") -> Array:
    field, (y, x) = fit.scatter.field, np.nonzero(np.isfinite(velocity.data))
    model = np.full(velocity.shape, np.nan, velocity.dtype)
    offsets, extent = field.grid.offsets(x, y), fit.disc.extent
    is_near = fit.disc.polar(offsets)[0] < _BEYOND * extent
    model[y, x] = fit.disc.velocities(offsets, extent)
    if (step := field.box[0].step) == 1:  # a bin has the mean of its pixels
        part = model[field.box]
        part[field.valid] = (field.points.pool @ part[field.valid])[field.bins]
    model[y[~is_near], x[~is_near]] = np.nan
    part = model[tuple(slice(side.start, side.stop) for side in field.box)]
    is_other = field.marked(~field.is_own).repeat(step, axis=0).repeat(step, axis=1)
    part[is_other[: part.shape[0], : part.shape[1]]] = np.nan
    return velocity.derive(model)
