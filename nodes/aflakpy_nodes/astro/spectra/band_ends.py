"""Finds the spectra whose line is so wide that only the ends of the band show the continuum."""

from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

from aflakpy import AflakError, Array, Floats, SpectralAxis, blocks, median_along
from aflakpy_nodes.astro.spectra import flaws, sides
from aflakpy_nodes.astro.spectra.channels import axis_of, speed_across
from aflakpy_nodes.astro.spectra.scatter import with_errors

_RADIO_BELOW = 1e13  # Hz: 30 micrometres
CLOUD = 50.0  # km/s: a band so narrow that a cloud's faint wings can pass for a continuum
_SURE = 3.0  # standard errors of a mean, which are 2.4 of a median
_FLAT = 0.05  # the ends' scatter over a line's mean height: a Gaussian then keeps 88% of its flux
_DOUBT = 0.25  # of a variance
_OVER_A_WING, _LEAST_FOR_A_SIDE = 5.0, 24  # sigma and channels, for one flat side to be enough
_LEAST_SHARE = 0.25  # of the power in the ends, that must be in spectra where both are alike
_MOST_TERMS = 13  # of a polynomial


class Ends(NamedTuple):
    """Maps of what the two ends of each spectrum show."""

    level: Floats  # the lower of their medians
    noise: Floats  # in one channel
    offset: Floats  # from a fit, if both are surely on one side of it; else 0
    roughness: Floats  # the variance about the straight line between them, beyond the noise's
    doubt: Floats  # the variance of that, as it counts in a sum over the field
    are_level: Floats  # 1 if their medians agree
    is_curved: Floats  # 1 if the rest of the spectrum strays from that fit too
    flat_level: Floats  # of a quarter of the band at either end, if that is flat; else 0
    clear_end: Floats  # if a line runs off one end, -1 where the first is clear and 1 the last

    def are_line_free(self) -> bool:
        """Whether the ends are flat in the spectra that have an offset, taken together."""
        chosen = self.offset != 0
        allowed = np.sum((_FLAT * self.offset) ** 2) + _SURE * np.sqrt(np.sum(self.doubt[chosen]))
        return bool(np.nansum(self.roughness[chosen]) <= allowed)

    def one_sided(self) -> "Ends":
        """Take the offsets from the spectra that have a clear side.

        Those too faint to show one follow the strongest, if their ends will not do.
        """
        strongest = self.clear_end.flat[np.abs(self.offset).argmax()]
        rest = self._replace(offset=self.offset * (self.clear_end == 0))
        if not strongest or rest.are_line_free():
            return rest
        clear_end = np.where(rest.offset != 0, strongest, self.clear_end)
        return self._replace(offset=0 * self.offset, clear_end=clear_end)


def is_radio(axis: SpectralAxis) -> bool:
    """Whether an axis lies beyond 30 micrometres. One of velocity with no rest is taken to."""
    if axis.is_velocity:
        return (axis.rest_frequency or 0) < _RADIO_BELOW
    middle = np.median(axis.centres) * axis.unit
    return bool(
        axis.unit.is_equivalent(u.Hz, u.spectral())
        and middle.value > 0
        and middle.to_value(u.Hz, u.spectral()) < _RADIO_BELOW
    )


def has_continuum(data: Array, sigmas: float) -> bool:
    """Whether some spectra stand this far above zero at both ends, and are flat at either.

    Empty channels do not count, and nor do a few whose gain is off.
    """
    data = flaws.in_common_beam(data)
    data = data[flaws.filled(data)]
    try:
        ends = ends_of(with_errors(data), data, flaws.odd_gains(data) != 1)
    except AflakError:  # there is no noise to hold them against
        return False
    is_raised = (ends.offset > 0) & (ends.level > sigmas * ends.noise)
    # The rim of a line that fills the band is too faint to show its slope, so the middle decides.
    power = np.where(ends.level > sigmas * ends.noise, ends.level**2, 0)
    is_plain = (ends.flat_level > _OVER_A_WING * ends.noise).any()
    is_flat = power[ends.flat_level > sigmas * ends.noise].sum() > power.sum() / 2
    if is_plain and is_flat and data.shape[0] >= _LEAST_FOR_A_SIDE:
        return True
    return bool(
        power[is_raised].sum() > _LEAST_SHARE * power.sum()
        and ends._replace(offset=ends.offset * is_raised).are_line_free()
        and not _are_on_flanks(data, ends, is_raised)
    )


def has_radio_continuum(data: Array) -> bool:
    """Whether a cube that is tuned to a line has a continuum. A few planes tell if it has none."""
    if data.ndim > 1 and not flaws.glance(data).level.any():
        return False
    return has_continuum(data, 5 if 0 < speed_across(axis_of(data)) <= CLOUD else 1)


def ready_to_fit(data: Array, channels: range) -> tuple[Array, range]:
    """Return radio data whose continuum is smooth, and those of the channels that are not blank."""
    if not is_radio(axis_of(data)):
        return data, channels
    if (common := flaws.in_common_beam(data)) is not data:
        flaws.warn_of_common_beam(data := common)
    is_zero = flaws.empty_channels(data)[1] if data.ndim > 1 else np.zeros(1, np.bool_)
    if 0 < is_zero.mean() < 0.5 and has_radio_continuum(data):  # or they may be a masked cube's
        data = flaws.without_channels(data, is_zero)
    inside = channels[flaws.filled(data[channels.start : channels.stop], zeros_count=True)]
    return data, inside if len(inside) > _MOST_TERMS else channels


def _excess(values: Floats, variance: Floats) -> Any:
    """Return the variance of the valid values along the first axis, beyond the noise's."""
    is_valid = np.isfinite(values + variance)
    count = np.maximum(is_valid.sum(axis=0), 1)
    mean, noise = (np.sum(each, axis=0, where=is_valid) / count for each in (values, variance))
    squares = np.sum((values - mean) ** 2, axis=0, where=is_valid)
    return squares / np.maximum(count - 1, 1) - (1 + _DOUBT) * noise


def _sides_of(values: Floats, noise: Floats) -> Any:
    """Return `Ends.flat_level` and `Ends.clear_end`."""
    if len(values) < sides.FEWEST_PARTS:
        return np.zeros((2, *noise.shape))
    means, counts = sides.parts_of(values)
    is_clear = sides.clear_side(means, errors := noise / np.sqrt(counts))
    return sides.flat_level(means, errors), 1.0 * is_clear[-1] - is_clear[0]


def _are_on_flanks(data: Array, ends: Ends, chosen: flaws.Flags) -> bool:
    """Whether the band cuts a line at both ends in these spectra, taken together."""
    if data.shape[0] < sides.FEWEST_PARTS:
        return False
    box = flaws.box_around(chosen)
    part, inside = data[(slice(None), *box)], chosen[box]

    def work(block: blocks.Block) -> Any:
        means = sides.parts_of(part.read(block.index))[0]
        return np.nansum(means[:, inside[block.index[1:]]], axis=1)

    total = np.sum(list(blocks.each_block(work, blocks.tiles(part.shape))), axis=0)
    variance = np.sum(ends.doubt[chosen] / ends.noise[chosen] ** 2)
    return bool(sides.steepness(total) > _SURE * np.sqrt(variance))


def ends_of(data: Array, residual: Array, is_odd: flaws.Flags | None = None) -> Ends:
    """Measure the ends of data that have errors, and hold them against a fit's residual."""
    count = max(1, int(flaws.is_end(data.shape[0]).sum()) // 2)
    ends = slice(0, count), slice(data.shape[0] - count, data.shape[0])
    area = max(1.0, data.noise.correlation.kernel(range(data.ndim)).sum())
    ramp = (np.arange(count) - (count - 1) / 2) / max(1, data.shape[0] - count)
    depth = max(1.0, data.noise.correlation.kernel((0,)).sum())

    def work(block: blocks.Block) -> Floats:
        values, gaps = data.read(block.index), residual.read(block.index)
        if is_odd is not None:
            values = np.where(is_odd, np.nan, values.T).T
        variances = [data.read_variance((side, *block.index[1:])) for side in ends]
        noise = np.sqrt(np.fmax(*map(median_along, variances)))
        first, last = (median_along(values[side]) for side in ends)
        before, after = (median_along(gaps[side]) for side in ends)
        offset = np.sign(before) * np.minimum(abs(before), abs(after)) * (before * after > 0)
        # Emission at one end also lifts both ends over a fit, but leaves them far from level.
        is_sure = (abs(offset) > _SURE * noise / count**0.5) & ~(
            abs(last - first) * (offset > 0) > abs(offset)
        )
        slope = np.multiply.outer(ramp, last - first)
        roughness = sum(
            _excess(values[side] - slope, each) / 2
            for side, each in zip(ends, variances, strict=True)
        )
        are_level = abs(last - first) < _SURE * noise * (2 / count) ** 0.5
        is_curved = median_along(abs(gaps)) > noise + 0.1 * abs(offset)
        return np.array(
            [
                np.minimum(first, last),
                noise,
                np.where(is_sure, offset, 0),
                roughness,
                noise**4 * area / count,
                are_level,
                is_curved,
                *_sides_of(values, noise * depth**0.5),
            ]
        )

    maps, parts = np.empty((len(Ends._fields), *data.shape[1:])), blocks.tiles(data.shape)
    for block, part in zip(parts, blocks.each_block(work, parts), strict=True):
        maps[(slice(None), *block.index[1:])] = part
    return Ends(*(np.asarray(each) for each in maps))
