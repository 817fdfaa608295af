"""Finds the stars' velocity roughly, by sliding a template along the spectra."""

import math
from typing import NamedTuple

import numpy as np

from aflakpy import MAD_TO_SIGMA, AflakError, Floats, progress
from aflakpy_nodes.astro.redshift.filtering import speed_of
from aflakpy_nodes.astro.spectra.channels import C_KMS
from aflakpy_nodes.astro.stars.distinct import Rows, smoothed
from aflakpy_nodes.astro.stars.templates import Templates

_PITCH, _WIDTH, _BROAD = 50.0, 130.0, 1500.0  # km/s: between trials, of the lines, of the continuum
_LEAST_OVERLAP = 0.3  # of the data, or of the templates
_REDSHIFTS = -0.01, 3.0
_SURE, _LEAD = 6.0, 1.35  # sigmas; times the best peak elsewhere
_NEAR = 3000.0  # km/s


class Peak(NamedTuple):
    speed: float  # c ln(1 + z)
    significance: float
    is_sure: bool

    @property
    def redshift(self) -> float:
        return math.expm1(self.speed / C_KMS)


def significances(rows: Rows, trials: Floats) -> Floats:
    """Return `[spectrum, trial]`, in sigmas. A trial is lines, as shares of the continuum."""
    depths = (rows.values - rows.continuum) * rows.roots
    levels = rows.continuum.clip(0) * rows.roots
    depths = np.minimum(depths, 2.5 + 0.15 * levels)  # emission says nothing of the stars
    return np.asarray((depths * levels) @ trials.T / np.sqrt(levels**2 @ trials.T**2 + 1e-300))


def lines_of(spectra: Floats) -> Floats:
    continuum = smoothed(spectra)
    return np.asarray(
        np.divide(spectra, continuum, np.ones(spectra.shape), where=continuum > 0) - 1
    )


def stars_near(field: Rows, speeds: Floats, templates: Templates, redshift: float | None) -> Peak:
    """Return the best match within 3000 km/s of a redshift, or else at any."""
    from scipy.ndimage import gaussian_filter1d

    own = speed_of(templates.wavelengths)
    grid = np.arange(own[0], own[-1], _PITCH)
    totals = np.cumsum(templates.spectra.mean(axis=0) * np.gradient(own))
    mean = np.gradient(np.interp(grid, own + np.gradient(own) / 2, totals))
    narrow, broad = (gaussian_filter1d(mean, width / _PITCH) for width in (_WIDTH, _BROAD))
    lines = narrow / np.maximum(broad, 1e-30) - 1
    ends = C_KMS * np.log1p(_REDSHIFTS)
    if redshift is not None:
        ends = C_KMS * math.log1p(redshift) + np.array([-_NEAR, _NEAR])
    shifts = np.arange(ends[0], ends[1], _PITCH)
    overlaps = np.minimum(speeds.max() - shifts, own[-1]) - np.maximum(
        speeds.min() - shifts, own[0]
    )
    if redshift is None:
        shifts = shifts[overlaps > _LEAST_OVERLAP * min(np.ptp(speeds), np.ptp(own))]
    if overlaps.max() <= 0 or not len(shifts):
        raise AflakError(not_covered(speeds, templates, redshift or 0.0))
    found: list[float] = []
    for part in np.array_split(shifts, math.ceil(len(shifts) / 64)):
        progress(len(found), len(shifts))
        found += list(significances(field, np.interp(speeds - part[:, None], grid, lines, 0, 0))[0])
    scores = np.array(found)
    best = int(scores.argmax())
    is_far = np.abs(shifts - shifts[best]) > _NEAR / 3
    # Bright lines that match by chance scatter the scores by more than noise does.
    chance = max(
        1.0, MAD_TO_SIGMA * float(np.median(np.abs(scores[is_far]))) if is_far.any() else 0
    )
    is_sure = scores[best] > max(_SURE, 3 * chance, _LEAD * scores[is_far].max(initial=0))
    return Peak(float(shifts[best]), float(scores[best]), bool(is_sure))


def not_covered(speeds: Floats, templates: Templates, redshift: float) -> str:
    low, high = np.exp(np.array([speeds.min(), speeds.max()]) / C_KMS) / (1 + redshift)
    first, last = templates.wavelengths[[0, -1]]
    return (
        f"At a redshift of {redshift:g} the data are from {low:.0f} to {high:.0f} Angstrom at "
        f"rest, but the templates from {first:.0f} to {last:.0f}. Too few channels have both."
    )
