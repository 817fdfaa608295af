"""Pulling a sheet until it parts."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import (
    Numbers,
    Range,
    Table,
    Unit,
    node,
    progress,
    scene,
    value_type,
    warn,
)
from aflakpy_nodes.tearing.sheet import Sheet, middles

_STEPS_PER_READING = 50
_MOST_FRAMES, _MOST_SHOWN = 48, 200_000
_SLACK = 0.5  # of the peak force, under which the tear is through and the grips speed up
_FASTEST = 8  # times the speed
_STEADY = 0.3  # mm, past which the speed grows with the displacement
_EDGE_STRIP = 0.1  # mm


@value_type("tearing.History")
@dataclass(frozen=True, eq=False)
class History:
    is_wide = True

    size: tuple[float, float]
    frames: Numbers  # [frame, fragment, 4]
    sides: Numbers  # -1 or 1 for a fragment's piece, and 0 if it is loose or the sheet held
    displacements: Numbers
    forces: Numbers

    def scene(self, view: scene.View) -> scene.Scene:
        return scene.Scene(
            (scene.Curve(self.displacements, self.forces),),
            scene.SceneAxis("Displacement", "mm"),
            scene.SceneAxis("Force"),
        )


class Torn(NamedTuple):
    history: History
    curve: Table
    strength: float
    parted_at: float
    roughness: float
    position: float


@node("tearing.tear", version=1, title="Tear the sheet")
def tear(
    sheet: Sheet,
    *,
    speed: Annotated[float, Range(1e-6, 1e-3), Unit("mm/step")] = 1e-4,
    steps: Annotated[int, Range(1, 10**8)] = 60_000,
) -> Torn:
    """Pull the ends of a sheet apart until no chain of springs joins them.

    The forces are those of Shinozaki, Nakayama and Fujishiro.

    Parameters
    ----------
    sheet
        From Paper sheet. Half a mm of each end is gripped.
    speed
        In mm a step. Slower is closer to a static test. It rises past 0.3 mm, and once the force
        has fallen away.
    steps
        After which to give up.

    Returns
    -------
    history
        For Film the tear. It shows as the force against the displacement.
    curve
        That curve, with the number of broken springs.
    strength
        The peak force, in the units of the paper's constants times mm.
    parted_at
        The displacement at which the sheet was in two, or NaN.
    roughness
        The standard deviation of the two torn edges, in mm of the unstretched sheet.
    position
        Where along its length the sheet tore, in mm.
    """
    from aflakpy_nodes.tearing.motion import Motion

    motion, shown = Motion(sheet), slice(None, None, 1 + len(sheet.ends) // _MOST_SHOWN)
    rows, frames, spacing, pace, sides = [(0.0, 0.0, 0)], [sheet.ends[shown]], 1, speed, None
    while sides is None and (len(rows) - 1) * _STEPS_PER_READING < steps:
        total = 0.0
        for _ in range(_STEPS_PER_READING):
            motion.step(pace / 2)
            total += motion.tension()
            progress(rows[-1][0], rows[-1][0] + 0.1 * sheet.size[1])
        rows.append(
            (
                rows[-1][0] + pace * _STEPS_PER_READING,
                total / _STEPS_PER_READING,
                int((motion.springs[:, 3] == 0).sum()),
            )
        )
        motion.share_out(rows[-1][0] / 2)
        if rows[-1][2] > rows[-2][2]:
            sides = motion.pieces()
        if rows[-1][1] < _SLACK * max(force for _, force, _ in rows):
            pace = min(1.1 * pace, _FASTEST * speed)
        pace = max(pace, rows[-1][0] * speed / _STEADY)
        if (len(rows) - 1) % spacing == 0:
            frames.append(motion.ends[shown].copy())
        if len(frames) > _MOST_FRAMES:
            frames, spacing = frames[::2], 2 * spacing
    displacements, forces, broken = map(np.array, zip(*rows, strict=True))
    if sides is None:
        warn(f"The sheet had not parted after {steps:,} steps.")
    pieces = np.zeros(len(sheet.ends), int) if sides is None else sides
    return Torn(
        History(
            sheet.size,
            np.array([*frames, motion.ends[shown]]),
            pieces[shown],
            displacements,
            forces,
        ),
        Table({"displacement": displacements, "force": forces, "broken": broken}),
        float(forces.max()),
        *((np.nan,) * 3 if sides is None else (float(displacements[-1]), *_edges(sheet, sides))),
    )


def _edges(sheet: Sheet, sides: Numbers) -> tuple[float, float]:
    """Follow how far each piece reaches towards the other, strip by strip across the sheet."""
    x, y = middles(sheet.ends).T
    reaches = np.full((2, int(sheet.size[0] / _EDGE_STRIP) + 1), np.nan)
    for reach, side, farthest in zip(reaches, (-1, 1), (np.fmax, np.fmin), strict=True):
        farthest.at(reach, (x[sides == side] / _EDGE_STRIP).astype(int), y[sides == side])
    return float(np.nanstd(reaches, axis=1).mean()), float(np.nanmean(reaches))
