"""One step of a sheet, in vectorised NumPy. Points are complex numbers."""

import numpy as np

from aflakpy_nodes.tearing.kernels import FIBRE_STIFFNESS
from aflakpy_nodes.tearing.motion import KEEP


def numpy_step(motion):
    """Return the forces on the vertices and their new places, with the grips at rest."""
    vertices, pairs, springs = motion.ends.view(np.complex64), motion.pairs, motion.springs
    middles, spans = vertices.mean(axis=1), vertices[:, 1] - vertices[:, 0]
    gaps = np.diff(middles[pairs] + springs[:, :2] / 2 * spans[pairs])[:, 0]
    stretch = np.abs(gaps) - springs[:, 2]
    pulls = gaps * ((stretch <= springs[:, 4]) * springs[:, 3] * stretch / (np.abs(gaps) + 1e-10))

    def gathered(values):
        real, imag = (
            np.bincount(pairs.ravel(), v.ravel(), len(spans)) for v in (values.real, values.imag)
        )
        return real + 1j * imag

    signed = pulls[:, None] * np.float32([1, -1])
    push, turn = gathered(signed), (gathered(signed * springs[:, :2]) / spans).imag
    inner = spans * (FIBRE_STIFFNESS * (1 - motion.bodies[:, 0] / np.abs(spans)) - 1j * turn)
    forces = np.column_stack([push + inner, push - inner])
    return forces, vertices + KEEP * motion.speeds.view(np.complex64) + motion.bodies[
        :, 1:2
    ] * forces
