"""Figures of connected ellipses. A point is the complex number x + iy.

An ellipse runs from its vertex, through its centre, at `angles`. Each but the first has its vertex
on a fixed spot of its parent, so any angles and sizes at all keep the joints.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from aflakpy import AflakError, Numbers, Table

_ALL = slice(None)

# name, parent, the joint along and across the parent in its semi-axes, degrees, and two semi-axes
_Part = tuple[str, str, float, float, float, float, float]
_TRUNK: list[_Part] = [
    ("torso", "", 0, 0, 90, 1, 0.55),
    ("head", "torso", 0.9, 0, 90, 0.38, 0.28),
    ("left arm", "torso", 0.65, 0.5, 205, 0.55, 0.2),
    ("left forearm", "left arm", 0.8, 0, 225, 0.5, 0.15),
    ("right arm", "torso", 0.65, -0.5, -25, 0.55, 0.2),
    ("right forearm", "right arm", 0.8, 0, -45, 0.5, 0.15),
]
MODELS: dict[str, list[_Part]] = {
    "upper body": _TRUNK,
    "person": [
        *_TRUNK,
        ("left thigh", "torso", -0.65, 0.2, 240, 0.65, 0.26),
        ("left shin", "left thigh", 0.7, 0, 240, 0.6, 0.19),
        ("right thigh", "torso", -0.65, -0.2, -60, 0.65, 0.26),
        ("right shin", "right thigh", 0.7, 0, -60, 0.6, 0.19),
    ],
    "hand": [
        ("palm", "", 0, 0, 90, 1, 0.85),
        ("thumb", "palm", -0.3, -0.6, 40, 0.7, 0.22),
        ("index", "palm", 0.6, -0.55, 80, 0.72, 0.17),
        ("middle", "palm", 0.7, -0.1, 92, 0.75, 0.17),
        ("ring", "palm", 0.65, 0.35, 102, 0.7, 0.16),
        ("little", "palm", 0.4, 0.7, 116, 0.58, 0.15),
    ],
    "fish": [
        ("body", "", 0, 0, 0, 1, 0.33),
        ("stem", "body", 0.6, 0, 0, 0.4, 0.13),
        ("upper lobe", "stem", 0.6, 0, 45, 0.28, 0.08),
        ("lower lobe", "stem", 0.6, 0, -45, 0.28, 0.08),
        ("fin", "body", 0, 0.6, 60, 0.2, 0.1),
    ],
    "chain": [
        (f"link {n}", f"link {n - 1}" if n > 1 else "", 0.8, 0, 0, 1, 0.35) for n in range(1, 6)
    ],
}


@dataclass(frozen=True)
class Figure:
    """`origin`, `angles` and `sizes` may have leading axes, for several poses at once."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    joints: Numbers  # in the parent's semi-axes
    origin: Numbers  # the first ellipse's centre
    angles: Numbers  # [ellipse]
    sizes: Numbers  # [ellipse, 2]: the semi-axis through the vertex, and the other

    @classmethod
    def named(cls, model: str) -> Self:
        names, parents, along, across, degrees, *sizes = zip(*MODELS[model], strict=True)
        numbers = tuple(names.index(parent) if parent else -1 for parent in parents)
        return cls(
            names,
            numbers,
            np.add(along, np.multiply(across, 1j)),
            np.zeros((), complex),
            np.radians(degrees),
            np.transpose(sizes).astype(float),
        )

    @classmethod
    def from_table(cls, table: Table) -> Self:
        names, parents = (
            [str(cell).removesuffix(".0") for cell in table.column(key)]
            for key in ("name", "parent")
        )
        vertex_x, vertex_y, x, y, widths = table.matrix(
            ("vertex_x", "vertex_y", "centre_x", "centre_y", "b")
        ).T
        vertices, centres = vertex_x + 1j * vertex_y, x + 1j * y
        if not names or len(set(names)) < len(names):
            raise AflakError("A model needs a row for each ellipse, each with a name of its own.")
        for row, parent in enumerate(parents[1:], 1):
            if parent not in names[:row]:
                raise AflakError(f'The parent of "{names[row]}" must be named in an earlier row.')
        sizes = np.column_stack([np.abs(centres - vertices), widths])
        angles = np.angle(centres - vertices)
        if (sizes <= 0).any():
            raise AflakError("Each ellipse needs a positive b, and a vertex apart from its centre.")
        numbers = np.array([0, *map(names.index, parents[1:])])
        local = (vertices - centres[numbers]) * np.exp(-1j * angles[numbers])
        joints = local.real / sizes[numbers, 0] + 1j * local.imag / sizes[numbers, 1]
        return cls(
            tuple(names), (-1, *numbers[1:].tolist()), joints, np.asarray(centres[0]), angles, sizes
        )

    def table(self) -> Table:
        centres = self.centres()
        vertices = centres - self.sizes[:, 0] * np.exp(1j * self.angles)
        return Table(
            {
                "name": np.array(self.names),
                "parent": np.array([self.names[p] if p >= 0 else "" for p in self.parents]),
                "vertex_x": vertices.real,
                "vertex_y": vertices.imag,
                "centre_x": centres.real,
                "centre_y": centres.imag,
                "b": self.sizes[:, 1],
            }
        )

    def centres(self) -> Numbers:
        return self.centres_and_slopes()[0]

    def centres_and_slopes(self) -> tuple[Numbers, Numbers]:
        """The slopes are by the origin's x and y, then each ellipse's angle and log sizes."""
        count, headings = len(self.names), np.exp(1j * self.angles)
        centres = np.zeros(self.angles.shape, complex) + self.origin[..., None]
        slopes = np.zeros((*self.angles.shape, 2 + 3 * count), complex)
        slopes[..., 0], slopes[..., 1] = 1, 1j
        for n, parent in list(enumerate(self.parents))[1:]:
            along = headings[..., parent] * self.joints[n].real * self.sizes[..., parent, 0]
            across = 1j * headings[..., parent] * self.joints[n].imag * self.sizes[..., parent, 1]
            own = headings[..., n] * self.sizes[..., n, 0]
            centres[..., n] = centres[..., parent] + along + across + own
            slopes[..., n, :] = slopes[..., parent, :]
            slopes[..., n, 2 + 3 * parent : 5 + 3 * parent] += np.stack(
                [1j * (along + across), along, across], -1
            )
            slopes[..., n, 2 + 3 * n : 4 + 3 * n] += np.stack([1j * own, own], -1)
        return centres, slopes

    def local(self, points: Numbers) -> Numbers:
        """Return the points in each ellipse's own frame, as [ellipse, point]."""
        return np.asarray(
            (points - self.centres()[..., None]) * np.exp(-1j * self.angles)[..., None]
        )

    def radii_squared(self, local: Numbers) -> Numbers:
        return np.asarray(
            (local.real / self.sizes[..., :1]) ** 2 + (local.imag / self.sizes[..., 1:]) ** 2
        )

    def covers(self, points: Numbers, which: Numbers | slice = _ALL) -> Numbers:
        """Tell whether each point is inside any of the ellipses, or of those chosen."""
        turns = np.exp(-1j * self.angles[..., which, None])
        local = (points - self.centres()[..., which, None]) * turns
        a, b = self.sizes[..., which, :1], self.sizes[..., which, 1:]
        return np.asarray(((local.real / a) ** 2 + (local.imag / b) ** 2 <= 1).any(axis=-2))

    def hanging_from(self, joint: int) -> Numbers:
        """Mark an ellipse and its descendants."""
        limb = np.arange(len(self.names)) == joint
        for n in range(joint + 1, len(limb)):
            limb[n] = limb[self.parents[n]]
        return np.asarray(limb)

    def bends(self, usual: "Figure") -> Numbers:
        """Return how far the whole, and then each joint, is turned from another pose."""
        turns = self.angles - usual.angles
        turns[..., 1:] -= turns[..., list(self.parents[1:])]
        return np.asarray((turns + np.pi) % (2 * np.pi) - np.pi)

    def drawn(self, shape: tuple[int, ...]) -> Numbers:
        bands = np.array_split(np.arange(shape[0]), 1 + shape[0] * shape[1] // 8000)
        points = ((np.arange(shape[1]) + 1j * rows[:, None]).ravel() for rows in bands)
        return np.concatenate(list(map(self.covers, points))).reshape(shape)

    def outlines(self) -> Numbers:
        turn = np.linspace(0, 2 * np.pi, 65)
        rims = self.sizes[:, :1] * np.cos(turn) + 1j * self.sizes[:, 1:] * np.sin(turn)
        return np.asarray(self.centres()[:, None] + np.exp(1j * self.angles)[:, None] * rims)

    def mirrored(self) -> Self:
        return replace(
            self, joints=self.joints.conj(), origin=self.origin.conj(), angles=-self.angles
        )

    def placed(self, centroid: complex, area: float, turns: Numbers | float = 0.0) -> Self:
        """Scale and move it to about that area and centroid, and turn it by each of `turns`."""
        areas = np.pi * self.sizes.prod(axis=-1)
        scale, turns = np.sqrt(1.1 * area / areas.sum()), np.asarray(turns)  # a tenth overlaps
        offset = (self.origin - areas @ self.centres() / areas.sum()) * scale * np.exp(1j * turns)
        sizes = np.broadcast_to(self.sizes * scale, (*turns.shape, *self.sizes.shape))
        return replace(
            self,
            origin=np.asarray(centroid + offset),
            angles=self.angles + turns[..., None],
            sizes=sizes,
        )

    def pose(self, number: Any) -> Self:
        return replace(
            self,
            origin=np.asarray(self.origin[number]),
            angles=self.angles[number],
            sizes=self.sizes[number],
        )
