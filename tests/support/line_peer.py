"""H-alpha and [N II] on a straight continuum, as an astronomer would fit them with SciPy."""

import numpy as np
from scipy.optimize import curve_fit

C = 299_792.458
NITROGEN = np.array([6585.27, 6549.86]) / 6564.61


def fit_with_scipy(x, y, variance, at_rest):
    """Return the flux of H-alpha, the velocity, and chi-square."""

    def model(x, level, slope, hydrogen, nitrogen, speed, dispersion):
        total = level + slope * (x - at_rest)
        for rest, flux in zip(
            at_rest * np.r_[1, NITROGEN], (hydrogen, nitrogen, nitrogen / 3), strict=True
        ):
            sigma = rest * dispersion / C
            offset = (x - rest * (1 + speed / C)) / sigma
            total = total + flux / (sigma * np.sqrt(2 * np.pi)) * np.exp(-0.5 * offset**2)
        return total

    level, near = np.median(y), np.abs(x / at_rest - 1) < 400 / C
    area, speed = 4 * (y[near].max() - level), C * (x[near][y[near].argmax()] / at_rest - 1)
    best, _ = curve_fit(model, x, y, (level, 0, area, area / 3, speed, 70), np.sqrt(variance))
    return best[2], best[4], np.sum((y - model(x, *best)) ** 2 / variance)


def bump(x, area, centre, sigma):
    return area / (sigma * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((x - centre) / sigma) ** 2)
