"""Fits a line model to every spectrum of an array."""

from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import Array, Floats, LinearAxis, blocks
from aflakpy_nodes.astro.fitting.line_model import (
    LineModel,
)
from aflakpy_nodes.astro.spectra.channels import along_first, axis_of

_PIXEL_COST = 64  # of fitting, against that of summing, so that all threads have work


@dataclass(frozen=True, eq=False)
class Solution:
    """Everything here has the data's shape, less its first axis, after any axis of parameters."""

    data: Array
    model: LineModel
    channels: NDArray[np.intp]  # of the data, in the model's order
    parameters: Floats
    variances: Floats
    reduced_chi_square: Floats
    flags: NDArray[np.int64]

    @property
    def first_moving(self) -> int:
        return int(self.model.basis.shape[1]) + self.model.fluxes

    def as_map(
        self, values: Floats, unit: u.UnitBase, name: str, variance: Floats | None = None
    ) -> Array:
        """Return the values as a map. A leading axis that the maps lack makes a stack of them."""
        outer = (LinearAxis("Line"),) * (values.ndim - self.flags.ndim)
        is_position = name == axis_of(self.data).name
        pixels = values.astype(np.float64 if is_position else self.data.dtype)
        axes = (*outer, *self.data.axes[1:])
        return self.data.derive(pixels, axes=axes, unit=unit, variance=variance).labelled(name)

    def quality(self, flags: NDArray[np.int64]) -> tuple[Array, Array]:
        chi_square = self.as_map(
            self.reduced_chi_square, u.dimensionless_unscaled, "Reduced chi-square"
        )
        return chi_square, self.as_map(flags.astype(np.float64), u.dimensionless_unscaled, "Flags")

    def best_fit(self) -> Array:
        """Return the model on the data's channels, with NaN on those that were not fitted."""
        model, terms = self.model, self.model.basis.shape[1]
        x, basis = np.full(self.data.shape[0], np.nan), np.zeros((self.data.shape[0], terms))
        x[self.channels], basis[self.channels] = model.x, model.basis

        def values(index: blocks.Slices) -> Floats:
            p = self.parameters[(slice(None), *index[1:])]
            result = np.tensordot(basis[index[0]], p[:terms], 1)
            positions = along_first(x[index[0]], p.ndim)
            fitted = np.isfinite(x[index[0]])
            for origin, pace, ratio, flux, group in zip(*model[2:7], strict=True):
                position, width = p[self.first_moving + 2 * group :][:2]
                offset = (positions[fitted] - origin - pace * position) / (pace * width)
                area = ratio * p[terms + flux] / (abs(pace) * width * np.sqrt(2 * np.pi))
                result[fitted] += area * np.exp(-0.5 * offset**2)
            result[~fitted] = np.nan
            return result

        held = Array.of(
            self.parameters.reshape(-1).astype(self.data.dtype)
        )  # for the cache to count
        return self.data.computed(values, inputs=[self.data, held])


def solve(data: Array, runs: list[range], model: LineModel) -> Solution:
    """Fit the model to each spectrum.

    `runs` are the channels to fit, in the model's order: each may run backwards.
    """
    from aflakpy_nodes.astro.fitting.gaussians import fit_spectra

    channels = np.concatenate(runs)
    bands = data.noise.correlation.banded(0, data.shape[0]).among(channels)
    pieces = [data[min(run) : max(run) + 1][:: run.step] for run in runs]

    def work(block: blocks.Block) -> Floats:
        index = (slice(None), *block.index[1:])
        values = np.concatenate([piece.read(index) for piece in pieces], dtype=np.float64)
        weights: Any = 1.0
        if data.has_variance:
            variance = np.concatenate([piece.read_variance(index) for piece in pieces])
            weights = 1 / np.where(variance > 0, variance, np.inf)
        weights = np.where(values == values, weights, 0.0)
        y, w = (
            np.ascontiguousarray(a.reshape(len(a), -1).T) for a in (np.nan_to_num(values), weights)
        )
        parameters, variances, reduced, flags = fit_spectra(model, y, w, bands)
        if not data.has_variance:
            variances *= reduced[:, None]
        return np.vstack([parameters.T, variances.T, reduced, flags]).reshape(-1, *values.shape[1:])

    size, parts = len(model.lower), blocks.tiles((len(channels), *data.shape[1:]), cost=_PIXEL_COST)
    found = np.empty((2 * size + 2, *data.shape[1:]))
    for block, part in zip(parts, blocks.each_block(work, parts), strict=True):
        found[(slice(None), *block.index[1:])] = part
    flags = np.asarray(found[-1], np.int64)
    return Solution(
        data, model, channels, found[:size], found[size:-2], np.asarray(found[-2]), flags
    )
