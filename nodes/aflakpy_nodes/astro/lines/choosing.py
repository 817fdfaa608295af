"""Chooses which lines of a cube to measure, where the user has not."""

from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Band,
    Floats,
    Range,
    Spectra,
    median_along,
    node,
    warn,
)
from aflakpy_nodes.astro.lines.named_lines import NamedLine, multiplets
from aflakpy_nodes.astro.lines.summing import with_any_errors
from aflakpy_nodes.astro.redshift.brightest import brightest_line, line_free
from aflakpy_nodes.astro.redshift.field import cell_means, vacuum_angstrom
from aflakpy_nodes.astro.redshift.nodes import Known, find_redshift
from aflakpy_nodes.astro.spectra.band_ends import has_continuum, has_radio_continuum
from aflakpy_nodes.astro.spectra.channels import ALL_CHANNELS, C_KMS, axis_of
from aflakpy_nodes.astro.spectra.flaws import without_roll_off

_STRONG = (
    "Ly-alpha, C IV 1549, He II 1640, C III] 1909, Mg II 2799, [O II], [Ne III] 3869, H-delta, "
    "H-gamma, H-beta, [O III], [O I] 6300, H-alpha, [N II], [S II] 6716, [S II] 6731, "
    "[S III] 9069, [S III] 9531, He I 1.083, Pa-gamma, [Fe II] 1.26, Pa-beta, [Fe II] 1.64, "
    "Pa-alpha, Br-delta, H2 1-0 S(3), He I 2.06, H2 1-0 S(1), Br-gamma, Br-beta, Br-alpha, "
    "H2 0-0 S(5), [Ar II] 6.99, [Ar III] 8.99, H2 0-0 S(3), [S IV] 10.5, H2 0-0 S(2), "
    "[Ne II] 12.8, [Ne V] 14.3, [Ne III] 15.6, H2 0-0 S(1), [S III] 18.7, [O IV] 25.9"
)
_INSIDE = 200.0  # km/s, that the data must reach past a line
_CONTINUUM, _ONE_LINE = 3000.0, 1500.0  # km/s: beside a line, and the band that one may fill
_WIDEST_LINE = 6000.0  # km/s: a wider band is meant to hold the continuum
_LEAST_REACH = 400.0  # km/s: faint outskirts turn faster than the light that places a band
_FEWEST_CHANNELS = 8


class InRange(NamedTuple):
    data: Annotated[Array, AxesOf("data")]
    lines: str
    redshift: float
    band: Band


class Chosen(NamedTuple):
    around: Annotated[Array, AxesOf("data")]
    band: Band
    degree: int


@node("astro.lines_in_range", version=1, title="Strong lines in range")
def lines_in_range(data: Spectra, redshift: Known = None) -> InRange:
    """Name the strong emission lines that the data cover, whether or not they show.

    They run from Ly-alpha to the mid-infrared. In radio data, and where no redshift is found, no
    line is named, and a band is put on the brightest instead.

    Parameters
    ----------
    data
        A spectrum or a cube.
    redshift
        Of the source. Leave it empty to have it found, as by Find redshift.

    Returns
    -------
    data
        The same values. If no line is named, errors are measured for data that have none, since a
        sum needs them. A fit can take its own from its residuals.
    lines
        Their names, parted by commas.
    redshift
        As given or found, or else 0.
    band
        That of the brightest line if none is named, and otherwise all channels.
    """
    if (angstrom := vacuum_angstrom(data)) is not None:
        try:
            redshift = find_redshift(data, redshift).redshift
        except AflakError:
            if not _outshines_the_continuum(data):  # or it may be a gap between stars' lines
                raise
            warn('No redshift was found, so only the brightest line is taken. Set "redshift".')
        else:
            names = _STRONG.split(", ")
            lines = zip(names, multiplets(_STRONG, in_air=False), strict=True)
            if found := [name for name, line in lines if is_covered(line, redshift, angstrom)]:
                return InRange(data, ", ".join(found), redshift, ALL_CHANNELS)
            warn(f"At redshift {redshift:g} no strong line is in range, so the brightest is taken.")
    return InRange(with_any_errors(data), "", redshift or 0.0, brightest_line(data).band)


@node("astro.choose_line", version=1, title="Choose a line")
def choose_line(
    data: Spectra,
    band: Band = ALL_CHANNELS,
    *,
    degree: Annotated[int, Range(-1, 12)] | None = None,
) -> Chosen:
    """Choose the channels of a line, and the continuum that is to come off it.

    Optical or infrared data are narrowed to their brightest line, or to a band that is given.
    Radio data, which are tuned to one line, stay whole.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels to use.
    degree
        Of the continuum; -1 for none. If empty, it is straight under an optical line, and in radio
        data that show one at both ends. A band of 0:, or an optical one over 6000 km/s, has none.

    Returns
    -------
    around
        The channels within 3000 km/s of an optical line, or else all the data.
    band
        The line's channels in them.
    degree
        As given or chosen.
    """
    axis, is_given = axis_of(data), band != ALL_CHANNELS
    whole = Chosen(data, band, -1 if degree is None else degree)
    line = band.channels(axis)
    if is_given and (degree is not None or len(line) == data.shape[0]):
        return whole
    if data.shape[0] < _FEWEST_CHANNELS:
        return whole
    if (angstrom := vacuum_angstrom(data)) is None:
        is_raised = degree is None and has_radio_continuum(data)
        return Chosen(without_roll_off(data), band, 1) if is_raised else whole
    speeds = C_KMS * np.log(angstrom)
    if np.ptp(speeds) < _ONE_LINE:
        return whole._replace(degree=1) if degree is None and has_continuum(data, 1) else whole
    line = line if is_given else _brightest(data, speeds)
    low, high = np.sort(speeds[[line[0], line[-1]]])
    if is_given and (high - low > _WIDEST_LINE or data.shape[0] - len(line) < _FEWEST_CHANNELS):
        return whole
    reach = max(_CONTINUUM, 2 * (high - low))
    near = np.flatnonzero(np.abs(speeds - (low + high) / 2) <= reach)
    first, last = min(near[0], max(0, line[0] - 4)), max(near[-1], line[-1] + 4)
    inside = Band(int(line.start - first), int(line.stop - first))
    straight = 1 if degree is None else degree
    return Chosen(data[first : last + 1], inside, straight)


def _brightest(data: Array, speeds: Floats) -> range:
    """Return the channels of the brightest line, with room for its faint parts."""
    band = brightest_line(data).band
    line = band.channels(axis_of(data))
    near = np.flatnonzero(np.abs(speeds - speeds[line].mean()) <= _LEAST_REACH)
    if len(near) <= len(line):
        return line
    free = line_free(data, band)  # of which half is the neighbours'
    first = max(near[0], (free.start + line.start) // 2)
    stop = min(near[-1] + 1, (free.stop + line.stop + 1) // 2)
    return range(min(first, line.start), max(stop, line.stop))


def _outshines_the_continuum(data: Array) -> bool:
    """Whether the brightest line is, in some part of the field, twice as high as what is around."""
    line, cells = brightest_line(data).band.channels(axis_of(data)), cell_means(data)
    around = cells[max(0, line.start - 5 * len(line)) : line.stop + 5 * len(line)]
    level, peak = median_along(around), np.fmax.reduce(cells[line.start : line.stop])
    return bool((peak - level > level)[np.nanargmax(np.nan_to_num(peak - level))])


def is_covered(line: NamedLine, redshift: float, angstrom: Floats) -> bool:
    """Return whether there are channels on a line and on both sides of it, and not just a gap."""
    speeds = np.sort(C_KMS * (angstrom / (line.wavelength * (1 + redshift)) - 1))
    step = np.median(np.diff(speeds[np.maximum(0, np.searchsorted(speeds, 0) - 20) :][:40]))
    reach = max(_INSIDE, 2 * step)
    gaps = np.abs(speeds[:, None] - (-reach, 0, reach)).min(axis=0)
    return bool(gaps.max() < 3 * step and speeds[0] < -reach and speeds[-1] > reach)
