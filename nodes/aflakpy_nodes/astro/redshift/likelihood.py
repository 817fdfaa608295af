"""Weighs each way of naming a spectrum's peaks.

A redshift's odds are the likelihood of the heights at all its lines, present or absent, over that
of noise with stray peaks. One peak alone is as well explained by a stray, however strong it is.
"""

import numpy as np
from numpy.typing import NDArray

from aflakpy import Floats
from aflakpy_nodes.astro.lines.named_lines import rest_wavelength
from aflakpy_nodes.astro.redshift.filtering import Filtered, speed_of

# Lines that rise and fall together: their usual heights over H-alpha's, and the spread in the log.
_FAMILIES: list[tuple[dict[str, float], float]] = [
    ({"H-alpha": 1}, 0.2),
    ({"H-beta": 0.2, "H-gamma": 0.08}, 0.7),
    ({"[N II] 6583": 0.35, "[N II] 6548": 0.117}, 1.0),
    ({"[S II] 6716": 0.17, "[S II] 6731": 0.14}, 0.8),
    ({"[O III] 5007": 0.25, "[O III] 4959": 0.084}, 1.4),
    ({"[O II]": 0.5}, 0.9),
    ({"[O I] 6300": 0.04, "[O I] 6364": 0.013}, 1.1),
    ({"[Ne III] 3869": 0.02}, 1.2),
    ({"[S III] 9531": 0.15, "[S III] 9069": 0.06}, 1.0),
    ({"Ly-alpha": 2.0}, 1.4),
    ({"C IV 1549": 0.3}, 1.6),
    ({"C III] 1909": 0.15}, 1.3),
    ({"Mg II 2799": 0.03}, 1.6),
    ({"He I 1.083": 0.08}, 1.0),
    ({"Pa-alpha": 0.2, "Pa-beta": 0.09, "Pa-gamma": 0.04}, 0.7),
    ({"Br-alpha": 0.06, "Br-beta": 0.03, "Br-gamma": 0.018, "Br-delta": 0.011}, 0.7),
    ({"He I 2.06": 0.007}, 1.0),
    ({"[Fe II] 1.64": 0.02, "[Fe II] 1.26": 0.022}, 1.3),
    ({"H2 1-0 S(1)": 0.012, "H2 1-0 S(3)": 0.01, "H2 1-0 S(2)": 0.004, "H2 1-0 S(0)": 0.003}, 1.6),
    ({"[Ne II] 12.8": 0.5, "[Ar II] 6.99": 0.15}, 1.2),
    ({"[Ne III] 15.6": 0.15}, 1.5),
    ({"[S III] 18.7": 0.25}, 1.2),
    ({"H2 0-0 S(1)": 0.06, "H2 0-0 S(3)": 0.06, "H2 0-0 S(2)": 0.03}, 1.5),
]
NAMES = np.array([name for members, _ in _FAMILIES for name in members])
_RATIOS = np.array([ratio for members, _ in _FAMILIES for ratio in members.values()])
_FAMILY = np.array([n for n, (members, _) in enumerate(_FAMILIES) for _ in members])
SPEEDS = speed_of([rest_wavelength(name) for name in NAMES])

MOST_PEAKS = 8  # that a galaxy usually shows
_TOLERANCE = 0.25  # of a height, within its family
_SPOILED = 0.03  # the chance that a line is lost to the sky or to absorption
# The chance that a family is missing, and the prior of that chance: dust can hide nearly all.
_ABSENCES = (0.0, 0.95), (0.6, 0.05)
_EXTREME = 0.15  # the odds of a ratio far from the usual, as in a galaxy with few metals
_FEWEST_STRAYS = 0.005
_STRAY = 4.0  # standard deviations


def log_likelihoods(filtered: Filtered, shifts: Floats) -> Floats:
    """Return, for each shift, the log of its likelihood over that of strays alone."""
    heights, errors = filtered.at(SPEEDS + shifts[:, None])
    is_judged = np.isfinite(errors) & are_apart(filtered.width)
    strays = _share_of_strays(filtered)
    levels = np.arange(-7.0, 7.0, 0.3)  # the log of H-alpha's height, over the highest peak's
    scale = filtered.heights[filtered.peaks].max()
    absent, priors = np.transpose(_ABSENCES)[..., None, None]
    total = np.zeros((len(absent), len(shifts), len(levels))) + np.log(priors)
    for family, (_, spread) in enumerate(_FAMILIES):
        rows = np.flatnonzero(is_judged[:, family == _FAMILY].any(axis=1))
        ratio = np.ones((len(rows), len(levels)))
        for line in np.flatnonzero(family == _FAMILY):
            judged = is_judged[rows, line]
            height, error = (each[rows[judged], line, None] / scale for each in (heights, errors))
            expected = _RATIOS[line] * np.exp(levels)
            as_line = _normal(height - expected, np.hypot(error, _TOLERANCE * expected))
            as_stray = 0.1 / (np.abs(height) + 3 * error)
            as_nothing = (1 - strays) * _normal(height, error) + strays * as_stray
            ratio[judged] *= _SPOILED + (1 - _SPOILED) * as_line / as_nothing
        gaps = levels[:, None] - levels
        chances = _normal(gaps, spread) + _EXTREME * _normal(gaps, 2.5 * spread)
        hidden = absent * (family > 0)  # the others are measured against H-alpha
        total[:, rows] += np.log(hidden + (1 - hidden) * (ratio @ (chances / chances.sum(axis=0))))
    return np.asarray(np.logaddexp.reduce(total, axis=(0, 2)) - np.log(len(levels)))


def _share_of_strays(filtered: Filtered) -> float:
    """Count the troughs, as many peaks again, and any more peaks than a galaxy has."""
    scores = filtered.scores[np.isfinite(filtered.errors)]
    extra = max(0, np.sum(filtered.scores[filtered.peaks] > _STRAY) - MOST_PEAKS)
    covered = 4 * filtered.width / (filtered.speeds[1] - filtered.speeds[0])
    share = (4 * np.sum(scores < -_STRAY) + extra * covered) / len(scores)
    return float(min(0.5, _FEWEST_STRAYS + share))


def are_apart(width: float) -> NDArray[np.bool_]:
    """Return which lines are not blended with a stronger one, at this width."""
    is_near = np.abs(SPEEDS[:, None] - SPEEDS) < 3 * width
    return np.asarray(~(is_near & (_RATIOS[:, None] < _RATIOS)).any(axis=1))


def _normal(offsets: Floats, sigma: Floats | float) -> Floats:
    return np.asarray(np.exp(-0.5 * (offsets / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi)))
