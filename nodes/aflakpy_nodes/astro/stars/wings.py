"""Emission that is too broad to be masked, such as an outflow's or a nucleus's.

The polynomial would take it for continuum. So where it shows, it is fitted along with the stars.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from aflakpy import MAD_TO_SIGMA, Floats
from aflakpy_nodes.astro.lines.named_lines import multiplets
from aflakpy_nodes.astro.redshift.filtering import speed_of

_OUTFLOW, _NUCLEUS = (550.0, 1100.0), (550.0, 1100.0, 2000.0, 3300.0)  # dispersions, in km/s
_FORBIDDEN = multiplets("[O II], [O III], [N II], [S II]", in_air=False)
_PERMITTED = multiplets("H-delta, H-gamma, H-beta, H-alpha", in_air=False)
_SURE, _HIGH = 6.0, 0.08  # in sigmas; of the stars' light, which mismatched templates never reach
_SEEN = 0.02  # of a profile's power, that must lie outside the masks


@dataclass(frozen=True, eq=False)
class Wings:
    profiles: Floats  # [channel, profile], each with a peak of 1
    terms: Floats  # those, and slopes that let them shift

    @classmethod
    def at(cls, rest: Floats, is_used: Floats) -> Self:
        """`rest` has the channels' speeds in the galaxy's frame."""
        profiles, slopes = [np.zeros(len(rest))], []
        for lines, widths in (_FORBIDDEN, _OUTFLOW), (_PERMITTED, _NUCLEUS):
            for line in (
                each for each in lines if rest.min() < speed_of(each.wavelength) < rest.max()
            ):
                for width in widths:
                    offsets = (rest[:, None] - speed_of(np.array(list(line.members)))) / width
                    shapes = np.exp(-0.5 * offsets**2) * list(line.members.values())
                    if (profile := shapes.sum(axis=1)) ** 2 @ is_used > _SEEN * profile @ profile:
                        profiles.append(profile)
                        slopes += [(shapes * offsets).sum(axis=1)] * (width == _OUTFLOW[1])
        return cls(np.transpose(profiles), np.ascontiguousarray(np.transpose(profiles + slopes)))

    def show_in(self, residuals: Floats, roots: Floats, light: Floats) -> bool:
        weighted, shapes = residuals * roots, self.profiles * roots[:, None]
        noise = MAD_TO_SIGMA * np.median(np.abs(weighted[roots > 0]))
        sums, powers = weighted @ shapes, np.sum(shapes**2, axis=0)
        is_high = sums > _HIGH * np.abs(light) @ shapes**2
        return bool(np.any((sums > _SURE * noise * np.sqrt(powers)) & is_high))
