"""A graph with a result of every kind that has a viewer."""

from dataclasses import dataclass, replace

import astropy.units as u
import numpy as np

from aflakpy import COLOUR_AXIS, Array, Beam, Cube, Image, Spectrum, Table, node, scene
from aflakpy.editor.canvas.arrange import arranged
from aflakpy.packs.registry import Registry, installed
from tests.support.toys import TOYS, Builder


@dataclass(frozen=True, eq=False)
class Cloud:
    xyz: np.ndarray

    def scene(self, view):
        return scene.Scene((scene.Points3D(self.xyz),))


@node("show.cloud", version=1)
def cloud() -> Cloud:
    """A ripple."""
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 60_000))
    return Cloud(np.column_stack([x, y, 0.2 * np.cos(8 * np.hypot(x, y))]))


@node("show.table", version=1)
def table() -> Table:
    """A catalogue."""
    numbers = np.arange(5000)
    columns = {"name": np.char.add("source ", numbers.astype(str)), "flux": np.sqrt(numbers)}
    return Table(columns, {"flux": u.Jy})


@node("show.binned", version=1)
def binned(image: Image) -> Image:
    """Every other pixel of a corner, with a beam."""
    return replace(image[10::2, 20::2], beam=Beam(3 / 3600, 2 / 3600, 30))


@node("show.tile", version=1)
def tile() -> Image:
    """A small map of noise."""
    return Array.of(np.random.default_rng(0).normal(size=(32, 32)))


@node("show.model", version=1)
def model(spectrum: Spectrum) -> Spectrum:
    """A flat fit."""
    return spectrum.derive(np.full(spectrum.shape, np.median(spectrum.data)))


@node("show.colour", version=1)
def colour(cube: Cube) -> Array:
    """Three channels as one picture."""
    return cube.derive(cube.data[[126, 121, 60]], axes=(COLOUR_AXIS, *cube.axes[1:]))


REGISTRY = Registry()
REGISTRY.add(
    [*TOYS, cloud, table, binned, tile, model, colour, *(n.function for n in installed().all())]
)
REGISTRY.add(step.build for step in installed().next_steps())


def exhibition(*outputs):
    """Return a graph with the outputs named, or all of them."""
    built = Builder(registry=REGISTRY).node("read", "io.read_fits", file="sample:galaxy")
    built.value("region", "circle(48, 48, 6)", "Region").value("band", "115:130", "Band")
    built.node("mean", "astro.band_mean", cube="@read", band="@band")
    built.node("pick", "array.plane", array="@read", index=10)
    built.node("sum", "astro.region_spectrum", cube="@read", region="@region")
    built.node("pairs", "array.scatter", x="@pick", y="@mean.image")
    built.node("bin", "show.binned", image="@pick").node("fit", "show.model", spectrum="@sum")
    built.node("rgb", "show.colour", cube="@read").node("xyz", "show.cloud").node(
        "rows", "show.table"
    )
    sources = {
        "map": "mean.image", "cube": "read", "binned": "bin", "spectrum": "sum", "model": "fit",
        "scatter": "pairs", "colour": "rgb", "cloud": "xyz", "table": "rows", "width": "mean.width",
    }  # fmt: skip
    for name in outputs or sources:
        built.output(name, sources[name])
    return arranged(built.graph, REGISTRY)
