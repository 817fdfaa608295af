"""Fits a line model to every spectrum of an array."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import MAD_TO_SIGMA, Array, Floats, Indices, LinearAxis, blocks, median_along, warm_up
from aflakpy_nodes.astro.fitting.line_model import (
    GAUSSIAN,
    REJECTED,
    Component,
    LineModel,
    line_model,
    profile,
)
from aflakpy_nodes.astro.spectra.channels import along_first, axis_of, is_jansky_by_wavelength

if TYPE_CHECKING:
    from aflakpy_nodes.astro.fitting.gaussians import Fits

_NUMBERED = LinearAxis("Line")
_PIXEL_COST = 64  # of fitting, against that of summing, so that all threads have work

# A fit is rejected if what it leaves is large beside its lines, its noise and the ripples of stars.
_MOST_MISFIT = 0.2  # of the lines' chi-square
_MOST_CHI_SQUARE = 4.0
_RIPPLE = 0.08  # of the continuum


class Prior(NamedTuple):
    """What a flux is expected to be, as a multiple of the continuum over some channels."""

    channels: slice
    mean: float
    spread: float

    def given(self, y: Floats) -> tuple[Floats, Floats]:
        level = np.maximum(np.nan_to_num(median_along(y[:, self.channels].T)), 0)
        return self.mean * level, self.spread * level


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
        self,
        values: Floats,
        unit: u.UnitBase,
        name: str,
        variance: Floats | None = None,
        planes: LinearAxis = _NUMBERED,
    ) -> Array:
        """Return the values as a map. A leading axis that the maps lack makes a stack of them."""
        outer = (planes,) * (values.ndim - self.flags.ndim)
        is_position = (name, unit) == (axis_of(self.data).name, axis_of(self.data).unit)
        pixels = values.astype(np.float64 if is_position else self.data.dtype)
        axes = (*outer, *self.data.axes[1:])
        return self.data.derive(pixels, axes=axes, unit=unit, variance=variance).labelled(name)

    def as_fluxes(
        self, areas: Floats, variances: Floats, centres: Floats, planes: LinearAxis = _NUMBERED
    ) -> Array:
        """Return lines' areas as a stack. Jy on a wavelength axis are integrated over frequency."""
        axis, unit = axis_of(self.data), self.data.unit
        if not is_jansky_by_wavelength(self.data):
            return self.as_map(areas, unit * axis.unit, "Line flux", variances, planes)
        slopes = axis.convert(centres, axis.unit, u.Hz) / centres
        return self.as_map(areas * slopes, unit * u.Hz, "Line flux", variances * slopes**2, planes)

    def quality(self, flags: NDArray[np.int64]) -> tuple[Array, Array]:
        chi_square = self.as_map(
            self.reduced_chi_square, u.dimensionless_unscaled, "Reduced chi-square"
        )
        return chi_square, self.as_map(flags.astype(np.float64), u.dimensionless_unscaled, "Flags")

    def best_fit(self, only: NDArray[np.bool_] | None = None) -> Array:
        """Return the model, or `only` some components, with NaN where nothing was fitted."""
        model, terms = self.model, self.model.basis.shape[1]
        x, basis = np.full(self.data.shape[0], np.nan), np.zeros((self.data.shape[0], terms))
        x[self.channels], basis[self.channels] = model.x, model.basis if only is None else 0
        components = list(zip(*(model if only is None else model.without(~only))[2:9], strict=True))

        def values(index: blocks.Slices) -> Floats:
            p = self.parameters[(slice(None), *index[1:])]
            result = np.tensordot(basis[index[0]], p[:terms], 1)
            positions = along_first(x[index[0]], p.ndim)
            fitted = np.isfinite(x[index[0]])
            for origin, pace, ratio, flux, group, form, blur in components:
                position, own = p[self.first_moving + 2 * group :][:2]
                width = abs(pace) * np.hypot(own * (form == GAUSSIAN), blur)
                offsets = (positions[fitted] - origin - pace * position) / width
                result[fitted] += ratio * p[terms + flux] / width * profile(offsets, form)
            result[~fitted] = np.nan
            return result

        held = Array.of(
            self.parameters.reshape(-1).astype(self.data.dtype)
        )  # for the cache to count
        return self.data.computed(values, inputs=[self.data, held])


def solve(
    data: Array, runs: list[range], model: LineModel, priors: Sequence[Prior] = ()
) -> Solution:
    """Fit the model to each spectrum.

    `runs` are the channels to fit, in the model's order: each may run backwards.
    """
    return solution_of(data, runs, model, each_tile(data, runs, partial(fit_rows, model, priors)))


def each_tile(
    data: Array, runs: list[range], fit: Callable[[Floats, Floats, Floats | None], Floats]
) -> Floats:
    """Return as maps the rows that `fit` makes of the bands, and of what `read_rows` gives."""
    bands = bands_among(data, runs)

    def work(block: blocks.Block) -> Floats:
        shape = [part.stop - part.start for part in block.index[1:]]
        return fit(bands, *read_rows(data, runs, block)).reshape(-1, *shape)

    parts = blocks.tiles((sum(map(len, runs)), *data.shape[1:]), cost=_PIXEL_COST)
    found = np.empty(0)
    for block, part in zip(parts, blocks.each_block(work, parts), strict=True):
        found = found if len(found) else np.empty((len(part), *data.shape[1:]))
        found[(slice(None), *block.index[1:])] = part
    return found


def solution_of(data: Array, runs: list[range], model: LineModel, found: Floats) -> Solution:
    """Name the maps of the rows that `fit_rows` gives."""
    parameters, variances = np.split(found[:-2], 2)
    chi_square, flags = np.asarray(found[-2]), np.asarray(found[-1], np.int64)
    return Solution(data, model, np.concatenate(runs), parameters, variances, chi_square, flags)


def bands_among(data: Array, runs: list[range]) -> Floats:
    return data.noise.correlation.banded(0, data.shape[0]).among(np.concatenate(runs))


def read_rows(data: Array, runs: list[range], block: blocks.Block) -> tuple[Floats, Floats | None]:
    """Return the values of a tile and any variances, as `[spectrum, channel]`."""

    def rows(read: Callable[[blocks.Slices], Floats]) -> Floats:
        pieces = [read((slice(min(r), max(r) + 1), *block.index[1:]))[:: r.step] for r in runs]
        whole = np.concatenate(pieces, dtype=np.float64)
        return np.ascontiguousarray(whole.reshape(len(whole), -1).T)

    return rows(data.read), rows(data.read_variance) if data.has_variance else None


class Rows(NamedTuple):
    """Spectra that are ready to fit. The value of each prior follows their channels."""

    y: Floats
    w: Floats
    noise: Floats  # how much weighted values scatter, whatever the stated errors
    level: Floats  # of the continuum
    ripples: Floats  # the weighted variance that stars may add
    bands: Floats
    has_errors: bool

    @classmethod
    def of(
        cls, priors: Sequence[Prior], bands: Floats, y: Floats, variances: Floats | None
    ) -> "Rows":
        weights = 1.0 if variances is None else 1 / np.where(variances > 0, variances, np.inf)
        w = np.where(y == y, weights, 0.0)
        y = np.where(w > 0, y, np.nan)
        noise, level = _roughness(y, w, bands), np.nan_to_num(median_along(y.T))
        if variances is not None:
            noise = np.maximum(noise, 1)
        else:  # a 0 far below the continuum is padding
            is_padding = (y == 0) & (level**2 > 25 * noise)[:, None] & (noise > 0)[:, None]
            y[is_padding], w[is_padding] = np.nan, 0
        valid = np.maximum(np.count_nonzero(w, axis=1), 1)
        ripples = (_RIPPLE * level) ** 2 * w.sum(axis=1) / valid
        if priors:
            means, spreads = np.array([each.given(y) for each in priors]).transpose(1, 2, 0)
            floor = 1e-7 * np.fmax.reduce(np.abs(y), axis=1, initial=1e-100, keepdims=True)
            scale = np.maximum(noise[:, None], floor**2) if variances is None else 1.0
            y, w = np.c_[y, means], np.c_[w, scale / np.maximum(spreads, floor) ** 2]
            bands = np.pad(bands, [(0, 0), (0, len(priors))])
        return cls(np.nan_to_num(y), w, noise, level, ripples, bands, variances is not None)

    def take(self, chosen: Indices) -> "Rows":
        y, w, noise, level, ripples = (each[chosen] for each in self[:5])
        return self._replace(y=y, w=w, noise=noise, level=level, ripples=ripples)

    def fitted(self, model: LineModel, start: Floats | None = None) -> "Fits":
        """Return fits whose errors and flags allow for what they leave."""
        from aflakpy_nodes.astro.fitting.gaussians import fit_spectra

        fits = fit_spectra(with_priors(model), self.y, self.w, self.bands, start)
        scale = reduced = fits.chi_square
        if self.has_errors:  # a fit that is worse than chance allows has larger errors than stated
            shared = 2 * np.mean(self.bands**2, axis=1).sum() - 1
            scale = np.maximum(1, reduced / (1 + 4 * np.sqrt(2 * shared / self.y.shape[1])))
        is_poor = reduced > _MOST_CHI_SQUARE * self.noise + self.ripples
        flags = fits.flags + REJECTED * (is_poor & (fits.misfit > _MOST_MISFIT))
        return fits._replace(variances=fits.variances * scale[:, None], flags=flags)


def with_priors(model: LineModel) -> LineModel:
    """Return the model with a channel for each prior, which no line or background reaches."""
    x = np.r_[model.x, np.full(model.priors, np.inf)]
    return model._replace(x=x, basis=np.pad(model.basis, [(0, model.priors), (0, 0)]))


def as_rows(fits: "Fits") -> Floats:
    """Return the parameters, their variances, reduced chi-square and flags, as rows."""
    return np.vstack([fits.parameters.T, fits.variances.T, fits.chi_square, fits.flags])


def fit_rows(
    model: LineModel, priors: Sequence[Prior], bands: Floats, y: Floats, variances: Floats | None
) -> Floats:
    return as_rows(Rows.of(priors, bands, y, variances).fitted(model))


@warm_up
def compile_fitting() -> None:
    x = np.arange(9.0)
    model = line_model(x, np.ones((len(x), 1)), [Component(4, 1, 1, 0)], (-4, 4), (0.3, 4))
    fit_rows(model, (), np.ones((1, len(x))), np.exp(-((x[None] - 4) ** 2)), None)


def _roughness(y: Floats, w: Floats, bands: Floats) -> Floats:
    """Return the variance of the weighted values, from the curvature between channels."""
    one, two = np.r_[np.median(bands[1:3], axis=1), 0, 0][:2]
    curvature = (y[:, 1:-1] - (y[:, :-2] + y[:, 2:]) / 2) * np.sqrt(w[:, 1:-1])
    deviation = MAD_TO_SIGMA * np.nan_to_num(median_along(np.abs(curvature).T))
    return np.asarray(deviation**2 / max(1e-3, 1.5 - 2 * one + two / 2))
