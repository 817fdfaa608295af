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
from aflakpy_nodes.patterns.figures import MODELS, Figure
from aflakpy_nodes.patterns.posing import best_start

_FINAL_PIXELS, _FINAL_PRIOR = 200_000, 0.02
_STARTS, _INFLATION = 12, 2.0
_LEAST_MERIT = 0.6  # people, hands and fish have 0.69 or more
_SPECK = 0.01  # of the largest part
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


class ChosenModel(NamedTuple):
    model: Table
    name: str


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


@node("patterns.choose_model", version=1, title="Choose balloon model")
def choose_model(
    silhouette: Image,
    *,
    name: Literal["automatic", "upper body", "person", "hand", "fish", "chain"] = "automatic",
) -> ChosenModel:
    """Find the built-in figure that covers a shape best, with the least stretching and bending.

    Parameters
    ----------
    silhouette
        Above 0 on the shape.
    name
        The figure to take without a trial, or "automatic".

    Returns
    -------
    model
        For Balloon fit.
    name
        Which it is. It is the best cover for the shape, and no proof of what that is.
    """
    chosen: str = name
    if name == "automatic":
        shape = _without_specks(silhouette.data > 0)
        pixels = _shuffled_pixels(shape, max(map(len, MODELS.values())))
        merits = {
            each: best_start(Figure.named(each), shape, pixels, _STARTS, _INFLATION, True).merit
            for each in MODELS
        }
        chosen = max(merits, key=merits.__getitem__)
        if merits[chosen] < _LEAST_MERIT:
            raise AflakError(
                f'No built-in figure fits this shape. To force one, name it: "{chosen}" is nearest.'
            )
    return ChosenModel(Figure.named(chosen).table(), chosen)


@node("patterns.balloon_fit", version=2, measures=True)
def balloon_fit(
    silhouette: Image,
    model: Table,
    *,
    inflation: Annotated[float, Range(1, 20)] = _INFLATION,
    rounds: Annotated[int, Range(1, 10_000)] = 30,
    starts: Annotated[int, Range(0, 72)] = _STARTS,
    polish: Annotated[int, Range(0, 1000)] = 15,
    swing: bool = True,
) -> Fit:
    """Fit connected ellipses to all the pixels of a shape, learning their places and their sizes.

    The method is after Kemp and Xu (2015).

    Parameters
    ----------
    silhouette
        Above 0 on the shape. Specks under 1% of it are ignored. Of a very large one, 200,000 pixels
        are used.
    model
        The figure, as from Balloon model. It is scaled and moved onto the shape.
    inflation
        How much wider the variances start. They narrow each round. With 1, this is plain EM.
    rounds
        Of EM on all the pixels, after the best start has been found on a sample of them.
    starts
        How many orientations to try, each also mirrored. The model's own is favoured a little,
        and with 0 it is the only one.
    polish
        Rounds of moving the rims onto the edge at the end, which is not in the paper.
    swing
        Also try each limb at all angles, which is not in the paper either.

    Returns
    -------
    ellipses
        The fitted figure, in pixels.
    overlap
        Its intersection with the shape, over their union.
    picture
        The ellipses on the shape.
    """
    shape, figure = _without_specks(silhouette.data > 0), Figure.from_table(model)
    pixels = _shuffled_pixels(shape, len(model))
    start = best_start(figure, shape, pixels, starts, inflation, swing).pose
    usual_sizes = figure.placed(0, len(pixels)).sizes
    figure = em.fitted(
        start, pixels[:_FINAL_PIXELS], np.full(rounds, _FINAL_SPREAD), usual_sizes, _FINAL_PRIOR
    ).pose(0)
    figure = em.polished(figure, shape, polish)
    drawn = figure.drawn(shape.shape)
    overlap = float((drawn & shape).sum() / (drawn | shape).sum())
    return Fit(figure.table(), overlap, FittedFigure(silhouette, figure.outlines()))


def _shuffled_pixels(shape: Numbers, ellipses: int) -> Numbers:
    y, x = np.nonzero(shape)
    if len(x) < 5 * ellipses:
        raise AflakError(f"A shape of {len(x)} pixels is too small for {ellipses} ellipses.")
    return np.asarray(np.random.default_rng(0).permutation(x + 1j * y))


def _without_specks(shape: Numbers) -> Numbers:
    """Drop the parts that are relatively tiny, which would pull an ellipse off the shape."""
    from scipy import ndimage

    parts, _ = ndimage.label(shape, np.ones((3, 3)))
    areas = np.bincount(parts[shape], minlength=1)
    return np.asarray(shape & (areas >= _SPECK * areas.max())[parts])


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
