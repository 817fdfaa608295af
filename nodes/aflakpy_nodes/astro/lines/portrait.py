"""What a figure shows of one line: its map, its spectrum and its channels."""

from typing import Annotated, NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Array, Axes, AxesOf, Band, Cube, node, warn
from aflakpy_nodes.astro.lines.line_maps import line_flux, moments
from aflakpy_nodes.astro.lines.masks import find_signal
from aflakpy_nodes.astro.lines.named_lines import NEBULAR, NamedLine, multiplets
from aflakpy_nodes.astro.redshift.brightest import brightest_line
from aflakpy_nodes.astro.redshift.field import field_of, vacuum_angstrom
from aflakpy_nodes.astro.redshift.nodes import find_redshift
from aflakpy_nodes.astro.spatial.apertures import region_spectrum
from aflakpy_nodes.astro.spectra.band_ends import has_continuum, is_radio
from aflakpy_nodes.astro.spectra.channels import C_KMS, axis_of, in_ergs
from aflakpy_nodes.astro.spectra.continuum import fit_continuum
from aflakpy_nodes.astro.spectra.spectral_axes import convert_axis, crop_band

FEWEST_CHANNELS = 8
_BESIDE = 300.0  # km/s outside the band, within which a line still counts as in it
_AROUND = 4  # widths of the band, on each side of it


class Portrait(NamedTuple):
    map: Annotated[Array, Axes(2)]
    spectrum: Annotated[Array, Axes(1, spectral=True)]
    channels: Annotated[Array, AxesOf("cube")]
    marked: Band


@node("astro.line_portrait", version=1, title="Portrait of a line", measures=True)
def line_portrait(cube: Cube, band: Band | None = None) -> Portrait:
    """Give the map, the spectrum and the channels of one line, for a figure.

    A straight continuum is fitted on the channels within four widths of the band, and taken off.
    Radio data that show no continuum are left as they are.

    Parameters
    ----------
    cube
        The data.
    band
        The line's channels. By default, those of the brightest line.

    Returns
    -------
    map
        The line's integral, under its name if that is known. A radio line is summed only within
        Signal mask, since noise would swamp it over its whole width.
    spectrum
        Around the band and with the continuum, summed over the spaxels where the line shows.
    channels
        Those of the band, less the continuum.
    marked
        The band, in the channels of the spectrum.
    """
    band, axis = brightest_line(cube, band, 0).band, axis_of(cube)
    inside, wider = band.channels(axis), widened(cube, band, _AROUND).channels(axis)
    marked = Band(first := inside.start - wider.start, first + len(inside))
    around = cube[wider.start : wider.stop]
    if radio := is_radio(axis):
        around = convert_axis(around) if axis.unit != axis.usual_unit == u.km / u.s else around
    is_bare = radio and not has_continuum(around, 5)
    has_sides = len(wider) - len(inside) >= FEWEST_CHANNELS
    line = around
    if not is_bare:
        line = fit_continuum(around, exclude=marked if has_sides else None).residual
    channels, signal = crop_band(line, marked), find_signal(line)
    is_lit = np.zeros(channels.shape, np.bool_)
    if signal is not None:
        is_lit = np.asarray(signal[first : first + len(inside), :, :]) > 0
    if not is_lit.any():
        warn("No line stands out in the band, so the whole field is summed.")
        is_lit[:] = True
    if radio:
        image = moments(channels, mask=channels.derive(is_lit.astype(np.float32))).moment0
    else:
        name = " + ".join(lines_under(cube, band, strictly=True)) or "Line flux"
        image = in_ergs(line_flux(line, marked), line).labelled(name)
    return Portrait(image, _summed(around, np.asarray(is_lit.any(axis=0))), channels, marked)


def lines_under(
    cube: Array, band: Band, redshift: float | None = None, *, strictly: bool = False
) -> list[str]:
    """Return the names of the known lines there, the nearest to its middle first.

    Unless `strictly`, the fainter of a doublet counts too, and so does a line just beside it.
    """
    if (angstrom := vacuum_angstrom(cube)) is None:
        return []
    try:
        redshift = find_redshift(cube, redshift).redshift
    except AflakError:
        return []
    channels = band.channels(axis_of(cube))
    low, high = np.sort(angstrom[[channels[0], channels[-1]]]) / (1 + redshift)
    reach = (high - low) / 2 + (0 if strictly else high * _BESIDE / C_KMS)

    def gap(line: NamedLine) -> float:
        places = [line.wavelength] if strictly else line.members
        return float(min(abs(place - (low + high) / 2) for place in places))

    match, known = field_of(cube).match, {line.name: line for line in NEBULAR}
    members = {member for line in NEBULAR for member in line.members}
    for line in multiplets(", ".join(match.lines), in_air=False) if match else ():
        if members.isdisjoint(line.members):
            known[line.name] = line
    return [line.name for line in sorted(known.values(), key=gap) if gap(line) < reach][:10]


def widened(cube: Array, band: Band, times: float, within: range | None = None) -> Band:
    """Return a band that reaches further on each side, by so many of its widths."""
    axis = axis_of(cube)
    channels = band.channels(axis)
    more = max(FEWEST_CHANNELS, round(times * len(channels)))
    within = within or range(cube.shape[0])
    wider = range(max(within.start, channels.start - more), min(within.stop, channels.stop + more))
    return band.moved_to(wider, axis)


def _summed(cube: Array, is_wanted: NDArray[np.bool_]) -> Array:
    return region_spectrum(
        cube.computed(
            lambda index: np.where(is_wanted[index[1:]], cube.read(index), np.nan),
            cube.read_variance if cube.has_variance else None,
        )
    )
