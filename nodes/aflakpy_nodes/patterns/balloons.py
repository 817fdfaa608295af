"""Fitting a figure of connected ellipses to a silhouette."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple

import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Image,
    Map,
    Numbers,
    Range,
    Seed,
    Table,
    Unit,
    node,
    scene,
    scene_with,
    value_type,
)
from aflakpy_nodes.patterns import inflation as em
from aflakpy_nodes.patterns.figures import Figure

_TRIAL_PIXELS, _TRIAL_ROUNDS = 700, 40  # for choosing among the starts
_FINAL_PIXELS = 200_000
_TRIAL_PRIOR, _FINAL_PRIOR = 0.06, 0.004
_FINAL_SPREAD = 1.1  # at 1, ellipses that overlap stick out of the shape


@value_type("patterns.FittedFigure")
@dataclass(frozen=True, eq=False)
class FittedFigure:
    silhouette: Array
    outlines: Numbers

    def scene(self, view: scene.View) -> scene.Scene:
        paths = tuple(np.column_stack([rim.real, rim.imag]) for rim in self.outlines)
        grey = self.silhouette.as_picture(2.5)  # so that white lines show on it
        return scene_with(grey, view, scene.Shapes(paths))


class Fit(NamedTuple):
    ellipses: Table
    overlap: float
    picture: FittedFigure


@node("patterns.balloon_model", version=1)
def balloon_model(
    *, name: Literal["upper body", "person", "hand", "fish", "chain"] = "hand"
) -> Table:
    """Give a built-in figure, in the form that a table of your own should have.

    Parameters
    ----------
    name
        Which.

    Returns
    -------
    result
        name, parent, vertex_x, vertex_y, centre_x, centre_y, and b, the other semi-axis. A vertex
        is joined to that spot of its parent, which comes in an earlier row.
    """
    return Figure.named(name).table()


@node("patterns.balloon_fit", version=1, measures=True)
def balloon_fit(
    silhouette: Image,
    model: Table,
    *,
    inflation: Annotated[float, Range(1, 20)] = 2.0,
    rounds: Annotated[int, Range(1, 10_000)] = 30,
    starts: Annotated[int, Range(0, 72)] = 12,
    polish: Annotated[int, Range(0, 1000)] = 15,
) -> Fit:
    """Fit connected ellipses to all the pixels of a shape, learning their places and their sizes.

    Parameters
    ----------
    silhouette
        Above 0 on the shape. Of a very large one, 200,000 pixels are used.
    model
        The figure, as from Balloon model. It is scaled and moved onto the shape.
    inflation
        How much wider the variances start. They narrow each round. With 1, this is plain EM.
    rounds
        Of EM on all the pixels, after the best start has been found on a sample of them.
    starts
        How many orientations to try, each also mirrored. With 0, the model is taken as it is
        turned.
    polish
        Rounds of moving the rims onto the edge at the end, which is not in the paper.

    Returns
    -------
    ellipses
        The fitted figure, in pixels.
    overlap
        Its intersection with the shape, over their union.
    picture
        The ellipses on the shape.
    """
    shape, figure = silhouette.data > 0, Figure.from_table(model)
    y, x = np.nonzero(shape)
    if len(x) < 5 * len(model):
        raise AflakError(f"A shape of {len(x)} pixels is too small for {len(model)} ellipses.")
    pixels = np.random.default_rng(0).permutation(x + 1j * y)
    turns = np.arange(max(1, starts)) * (2 * np.pi / max(1, starts))
    trials = []
    for side in (figure, figure.mirrored())[: 1 + bool(starts)]:
        start = side.placed(pixels.mean(), len(pixels), turns)
        poses = em.fitted(
            start,
            pixels[:_TRIAL_PIXELS],
            em.schedule(inflation, _TRIAL_ROUNDS),
            start.sizes[0],
            _TRIAL_PRIOR,
        )
        trials += [
            (_merit(poses.pose(n), shape, start.sizes[0]), poses.pose([n]))
            for n in range(len(turns))
        ]
    _, best = max(trials, key=lambda trial: trial[0])
    figure = em.fitted(
        best, pixels[:_FINAL_PIXELS], np.full(rounds, _FINAL_SPREAD), start.sizes[0], _FINAL_PRIOR
    ).pose(0)
    figure = em.polished(figure, shape, polish)
    drawn = figure.drawn(shape.shape)
    overlap = float((drawn & shape).sum() / (drawn | shape).sum())
    return Fit(figure.table(), overlap, FittedFigure(silhouette, figure.outlines()))


def _merit(figure: Figure, shape: Numbers, usual_sizes: Numbers) -> float:
    """The overlap on a coarse grid, less a little for each size that is unlike the model's."""
    step = max(1, round(np.sqrt(shape.sum() / 1000)))
    y, x = np.mgrid[: shape.shape[0] : step, : shape.shape[1] : step].reshape(2, -1)
    drawn, truth = figure.covers(x + 1j * y), shape[y, x]
    distortion = np.square(np.log(figure.sizes / usual_sizes)).mean()
    return float((drawn & truth).sum() / max(1, (drawn | truth).sum()) - 0.2 * distortion)


@node("patterns.random_figure", version=1)
def random_figure(
    model: Table,
    *,
    bend: Annotated[float, Range(0, 180), Unit("deg")] = 40.0,
    noise: Annotated[float, Range(0, 10), Unit("pixels")] = 1.0,
    seed: Seed = 0,
) -> Map:
    """Draw a figure in a random pose, with a ragged edge.

    Parameters
    ----------
    model
        The figure. Each semi-axis varies by up to 20%.
    bend
        The most by which the whole, and each joint, is turned, in degrees.
    noise
        How far the edge strays, in pixels.
    seed
        For all of that.

    Returns
    -------
    result
        200 x 200 pixels, with 1 on the shape.
    """
    from scipy import ndimage

    random, figure = np.random.default_rng(seed), Figure.from_table(model)
    bends = np.radians(random.uniform(-bend, bend, len(model)))
    for n, parent in list(enumerate(figure.parents))[1:]:
        bends[n] += bends[parent]
    sizes = figure.sizes * random.uniform(0.8, 1.2, figure.sizes.shape)
    figure = replace(figure, angles=figure.angles + bends, sizes=sizes).placed(0, 1)
    shape = figure.placed(100 + 100j, (90 / np.abs(figure.outlines()).max()) ** 2).drawn((200, 200))
    depth = ndimage.distance_transform_edt(shape) - ndimage.distance_transform_edt(~shape)
    ragged = ndimage.gaussian_filter(random.normal(size=shape.shape), 1.5)
    return Array.of(depth - np.sign(depth) / 2 + noise * ragged / ragged.std() > 0)
