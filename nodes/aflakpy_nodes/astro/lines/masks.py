"""Finds where a cube has signal."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from astropy.units import dimensionless_unscaled
from numpy.typing import NDArray

from aflakpy import Array, AxesOf, Range, Spectra, Unit, blocks, node, warn
from aflakpy_nodes.astro.lines.growing import grown
from aflakpy_nodes.astro.lines.significance import Search
from aflakpy_nodes.astro.spectra.scatter import with_errors


@node("astro.signal_mask", version=1, measures=True)
def signal_mask(
    data: Spectra,
    *,
    min_snr: Annotated[float, Range(min=0)] = 3.0,
    smoothing: Annotated[float, Range(0, 8), Unit("pixels")] = 1.5,
) -> Annotated[Array, AxesOf("data")]:
    """Find the emission in a spectrum or a cube. Subtract any continuum first.

    The data are searched for significant cores as they are, and smoothed to several widths on the
    sky and along the spectrum. Each core then grows, ring by ring, until its flux stops rising.

    Parameters
    ----------
    data
        A spectrum or a cube. If it has no errors, they are measured.
    min_snr
        What a core must reach at some width. It is raised to what noise would not reach by chance
        in data of this size: about 4.6 for a spectrum, and 5.2 to 6 for a cube.
    smoothing
        About the least standard deviation by which to smooth the sky. Twice this is tried too, and
        both are widened to suit a large beam. With 0, a mask grows along the spectrum alone.

    Returns
    -------
    result
        1 where there is signal, 0 where there is none, and NaN where the data are blank.
    """
    inside = signal_in(data, min_snr, smoothing)

    def work(block: blocks.Block) -> NDArray[Any]:
        is_blank = np.isnan(data.read(block.index))
        return np.where(is_blank, data.dtype.type(np.nan), inside(block.index))

    mask = blocks.assemble(work, blocks.slabs(data.shape), data.shape, data.dtype)
    return data.derive(mask, unit=dimensionless_unscaled).labelled("Mask")


def signal_in(
    data: Array, min_snr: float, smoothing: float = 1.5
) -> Callable[[blocks.Slices], Any]:
    """Return a reader of the mask, and say so if that is empty."""
    if (found := find_signal(data, min_snr, smoothing)) is None:
        warn("Nothing stands out from the noise.")
    return lambda index: 0 if found is None else found[index]


def find_signal(data: Array, min_snr: float = 3.0, smoothing: float = 1.5) -> Any:
    """Return the mask as bytes that slices index, blanks and all; None if there is no source."""
    search = Search(with_errors(data), min_snr, smoothing)
    return grown(data, search.cores(), search.stride)


def line_masks(data: Array) -> list[Any]:
    """Return masks of the emission and the absorption, if any: 2 in a core and 1 around it."""
    search = Search(with_errors(data), 3.0, 1.5, signs=(1, -1))
    cores, parts = search.cores(), blocks.slabs(data.shape)
    present = np.bitwise_or.reduce([np.bitwise_or.reduce(cores[b.index], None) for b in parts])

    def mask(bit: int) -> Any:
        own = blocks.assemble(lambda b: cores[b.index] & bit > 0, parts, data.shape, np.uint8)
        whole = grown(data, own, search.stride)
        return blocks.assemble(lambda b: whole[b.index] + own[b.index], parts, data.shape, np.uint8)

    return [mask(bit) for bit in (1, 2) if present & bit]
