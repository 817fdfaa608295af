"""A plug-in for 0.1.0, with each name that its manual gave to those who write nodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import aflakpy
from aflakpy import Array, Cube, blocks, node, scene, value_type


@value_type("old.Levels")
@dataclass(frozen=True)
class Levels:
    values: np.ndarray
    is_wide = True

    @classmethod
    def parse(cls, text):
        return cls(np.array(text.split(), float))

    def __str__(self):
        return " ".join(map(str, self.values))

    def scene(self, view):
        curve = scene.Curve(np.arange(len(self.values)), self.values)
        return scene.Scene((curve,), caption="Levels")

    def formats(self):
        return {".txt": lambda: str(self).encode()}


class Parts(NamedTuple):
    doubled: Array
    negated: Array
    squared: Array
    mean: Array
    ramp: Array
    levels: Levels


@node("old.parts", version=1)
def parts(cube: Cube) -> Parts:
    """Work through a cube in each of the ways."""
    aflakpy.require("scipy", extra="all")
    aflakpy.progress(0, 1)
    squares = blocks.assemble(
        lambda block: cube.read(block.index) ** 2, blocks.tiles(cube.shape), cube.shape, cube.dtype
    )
    peaks = blocks.each_block(
        lambda block: cube.read(block.index).max(axis=(1, 2)), blocks.slabs(cube.shape)
    )
    mean = aflakpy.collapse(cube, (0,), mean=True)
    sums, _ = aflakpy.weighted_sums(cube.read, cube.shape, np.arange(float(cube.shape[0]))[None])
    return Parts(
        aflakpy.pixelwise(lambda a: 2 * a, cube, variance=lambda _, variances: 4 * variances[0]),
        cube.computed(lambda index: -cube.read(index), cube.read_variance, inputs=[cube]),
        cube.derive(squares, variance=lambda: 4 * squares * cube.variance),
        mean,
        mean.derive(sums[0]),
        Levels(aflakpy.remembered(cube.shape, lambda: np.concatenate(list(peaks)))),
    )
