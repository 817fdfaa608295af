"""What the residuals of a fit say of the noise, whatever errors are stated."""

from typing import TYPE_CHECKING

import numpy as np

from aflakpy import MAD_TO_SIGMA, Floats, median_along
from aflakpy_nodes.astro.fitting.line_model import LineModel
from aflakpy_nodes.astro.fitting.solving import (
    Rows,
)

if TYPE_CHECKING:
    from aflakpy_nodes.astro.fitting.gaussians import Fits

_LAGS = 6  # channels, over which correlation is looked for
_TAKEN_UP = 1.3  # a fit takes up some of the noise that channels share, and so hides it
_LEAST_BINS = 16  # in which the residuals' scatter is measured


def white_scale(rows: Rows, reduced: Floats) -> Floats:
    """Return the chi-square that noise gives a smooth feature, by its known correlation."""
    return np.asarray(reduced * max(1, 2 * np.median(rows.bands, axis=1).sum() - 1))


def noise_scale(model: LineModel, rows: Rows, two: "Fits", change: Floats) -> Floats:
    """Return the chi-square that noise gives a feature like the second component.

    Stated errors may be wrong, a bright line is noisier than its continuum, and stars and unknown
    correlation leave ripples. So this is the most that the residuals show: over all channels,
    where the two fits differ, and in bins as wide as the component.
    """
    count = len(model.x)
    left, change = (
        np.sqrt(rows.w[:, :count]) * each[:, :count] for each in (two.residuals, change)
    )
    local = np.sum((change * left) ** 2, axis=1) / np.sum(change**2, axis=1)
    channel = np.median(np.diff(model.x)) / np.abs(model.pace).mean()
    widths = 2 * np.nan_to_num(two.parameters[:, len(model.lower) - 1, None]) / channel
    widths = widths.clip(1, max(1, count // _LEAST_BINS)).astype(np.intp)
    ends = np.minimum(np.arange(count) + widths, count)

    def in_bins(values: Floats) -> Floats:
        running = np.pad(np.cumsum(values, axis=1), [(0, 0), (1, 0)])
        return np.asarray(np.take_along_axis(running, ends, 1) - running[:, :-1])

    sums, valid = in_bins(left), in_bins(np.sign(rows.w[:, :count]))
    squares = np.where(valid > 0, sums**2 / valid, np.nan)
    # One sky line should not hide a component elsewhere, so squares are capped at about 3 sigma.
    squares = np.minimum(squares, 20 * median_along(squares.T)[:, None])
    binned = np.nansum(squares, axis=1) / np.count_nonzero(valid, axis=1)
    known = white_scale(rows, two.chi_square)
    return np.asarray(np.fmax.reduce([known, two.chi_square * sharing(left), local, binned]))


def sharing(left: Floats) -> Floats:
    """Return the sum of each row's correlation over the lags at which it is significant."""
    limit = 3 * MAD_TO_SIGMA * median_along(np.abs(np.where(left == 0, np.nan, left)).T)[:, None]
    left = left.clip(-limit, limit)
    lags = np.array([np.sum(left[:, n:] * left[:, :-n], axis=1) for n in range(1, _LAGS + 1)])
    lags /= np.sum(left**2, axis=1)
    is_shared = np.logical_and.accumulate(lags > 2 / np.sqrt(np.count_nonzero(left, axis=1)))
    return np.asarray(1 + 2 * _TAKEN_UP * np.sum(lags * is_shared, axis=0))
