"""Blocks, their classes, and the dictionary of each class."""

from dataclasses import dataclass

import numpy as np

from aflakpy import Array, LinearAxis, Numbers, progress, scene, scene_with, value_type

SIDE = 8
ATOMS = 255  # besides the DC atom, which is the same in every dictionary and never learned
ONE = 1 << 14  # atoms are whole multiples of its inverse, so that every machine decodes alike
_FLAT = 60.0  # gradient sums below about this leave a block's feature near 0


@value_type("codec.Dictionaries")
@dataclass(frozen=True, eq=False)
class Dictionaries:
    atoms: Numbers  # [class, atom, pixel], of mean 0 and norm ONE
    centres: Numbers  # of the classes' features
    sparsity: int  # the most coefficients in a block, with the DC one

    def classes_of(self, blocks: Numbers) -> Numbers:
        return np.asarray(
            (
                np.square(self.centres).sum(axis=1) - 2 * dense_features(blocks) @ self.centres.T
            ).argmin(axis=1)
        )

    def coded(self, blocks: Numbers, by_error: bool = False) -> tuple[Numbers, Numbers, Numbers]:
        """Return each block's class, its atoms and their weights.

        The class is that of the block's gradients, or by equation 4 that of the least error.
        """
        from aflakpy_nodes.codec.pursuit import pursued

        classes, shape = self.classes_of(blocks), (len(blocks), self.sparsity - 1)
        chosen, weights = np.zeros(shape, np.int64), np.zeros(shape)
        signals, least = without_means(blocks), np.full(len(blocks), np.inf)
        for number, atoms in enumerate(self.atoms / ONE):
            progress(number, len(self.atoms))
            rows = np.flatnonzero(by_error | (classes == number))
            errors = signals[rows]
            taken, amounts = pursued(errors, atoms, shape[1])
            for place in range(shape[1]):
                errors -= amounts[:, place, None] * atoms[taken[:, place]]
            squares = np.einsum("np,np->n", errors, errors)
            wins = squares < least[rows]
            rows = rows[wins]
            classes[rows], least[rows] = number, squares[wins]
            chosen[rows], weights[rows] = taken[wins], amounts[wins]
        return classes, chosen, weights

    def scene(self, view: scene.View) -> scene.Scene:
        tiles = np.pad(
            self.atoms / ONE, ((0, 0), (1, 0), (0, 0)), constant_values=1 / SIDE
        ).reshape(-1, 16, 16, SIDE, SIDE)
        framed = np.pad(tiles[:, ::-1], ((0, 0),) * 3 + ((0, 1),) * 2, constant_values=np.nan)
        sheets = framed.swapaxes(2, 3).reshape(len(tiles), 16 * (SIDE + 1), -1)
        axes = LinearAxis("Dictionary"), LinearAxis(), LinearAxis()
        return scene_with(Array.of(sheets, axes=axes), view)


def cut(plane: Numbers) -> Numbers:
    """Return the blocks in rows. The last pixels are repeated to fill those at the edges."""
    padded = np.pad(plane, [(0, -length % SIDE) for length in plane.shape], "edge")
    return padded.reshape(len(padded) // SIDE, SIDE, -1, SIDE).swapaxes(1, 2).reshape(-1, SIDE**2)


def joined(blocks: Numbers, height: int, width: int) -> Numbers:
    rows = -(-height // SIDE)
    return (
        blocks.reshape(rows, -1, SIDE, SIDE)
        .swapaxes(1, 2)
        .reshape(rows * SIDE, -1)[:height, :width]
    )


def without_means(blocks: Numbers) -> Numbers:
    return np.asarray(blocks - blocks.mean(axis=1, keepdims=True))


def dense_features(blocks: Numbers) -> Numbers:
    """As in SURF: the sums of the gradients and of their magnitudes, in each quarter of a block."""
    tiles = blocks.reshape(-1, SIDE, SIDE).astype(np.float32)
    up, across = np.gradient(tiles, axis=1), np.gradient(tiles, axis=2)
    terms = np.stack([across, np.abs(across), up, np.abs(up)], axis=1).reshape(
        -1, 4, 2, SIDE // 2, 2, SIDE // 2
    )
    sums = terms.sum(axis=(3, 5)).reshape(len(blocks), -1)
    return np.asarray(sums / np.hypot(np.linalg.norm(sums, axis=1, keepdims=True), _FLAT))


def dct_atoms() -> Numbers:
    waves = np.cos(np.outer(np.arange(16), np.arange(SIDE)) * np.pi / 16)
    waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
    atoms = np.kron(waves, waves)[1:]
    return np.asarray(atoms / np.linalg.norm(atoms, axis=1, keepdims=True))


def cosine_basis() -> Numbers:
    """Return the 63 orthonormal cosines besides the DC one, of norm ONE, the slowest first."""
    steps = np.arange(SIDE)
    waves = np.cos(np.outer(steps, steps + 0.5) * np.pi / SIDE)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    order = np.argsort(steps[:, None] + steps, axis=None, kind="stable")[1:]
    return np.asarray(np.rint(np.kron(waves, waves)[order] * ONE), np.int16)


def k_svd(signals: Numbers, count: int, rounds: int, done: int, total: int) -> Numbers:
    """Learn a dictionary.

    Each atom becomes the main direction of what is left without it, by one power iteration.
    """
    from aflakpy_nodes.codec.pursuit import pursued

    atoms = dct_atoms()
    for turn in range(rounds):
        chosen, weights = pursued(signals, atoms, count)
        progress(done + turn / rounds, total)
        left = signals - np.einsum("nk,nkp->np", weights, atoms[chosen])
        order = np.argsort(chosen, axis=None, kind="stable")
        order = order[weights.flat[order] != 0]
        for number, uses in enumerate(
            np.split(order, np.searchsorted(chosen.flat[order], np.arange(1, ATOMS)))
        ):
            if len(uses) > 3:  # an atom with fewer would only copy them
                rows, old = uses // count, weights.flat[uses]
                wanted = left[rows] + np.outer(old, atoms[number])
                atoms[number] = old @ wanted / np.linalg.norm(old @ wanted)
                left[rows] = wanted - np.outer(wanted @ atoms[number], atoms[number])
    return atoms


def features_of(atoms: Numbers) -> dict[str, Numbers]:
    """Return four measures of how smooth each atom is.

    F1 and F2 are the shares of the power at low frequencies, F3 the total variation, and F4 the
    number of strong edges.
    """
    from scipy.fft import dctn

    tiles, steps = atoms.reshape(*atoms.shape[:-1], SIDE, SIDE) / ONE, np.arange(SIDE)
    edges = np.concatenate(
        [np.abs(np.diff(tiles, axis=a)).reshape(*atoms.shape[:-1], -1) for a in (-1, -2)], axis=-1
    )
    folded = np.minimum(steps, SIDE - steps)
    return {
        "F1": (np.abs(np.fft.fft2(tiles, norm="ortho")) ** 2)[
            ..., folded[:, None] + folded <= 2
        ].sum(axis=-1),
        "F2": (dctn(tiles, axes=(-2, -1), norm="ortho") ** 2)[..., steps[:, None] + steps <= 3].sum(
            axis=-1
        ),
        "F3": edges.sum(axis=-1),
        "F4": (edges > 0.1).sum(axis=-1),
    }
