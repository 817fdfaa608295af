"""Writes a small file of each stored kind, for the tests that later releases still open them.

Run it once for a release: `python -m scripts.release_files tests/released/VERSION`.
"""

import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import astropy.units as u
import numpy as np

import aflakpy
from aflakpy import Array, Band, Beam, Drawing, InputFile, Pictures, Region, Table, node_function
from aflakpy.cli import main
from aflakpy.editor.session.document import Document
from aflakpy.editor.session.recovery import Recovery, recovery_folder
from aflakpy.formats.document import write_graph
from aflakpy.formats.fits import write_fits
from aflakpy.graph import edits
from aflakpy.graph.display import Display
from aflakpy.graph.layout import Frame, Handle
from aflakpy.packs.registry import installed
from aflakpy.types.codec import encode
from aflakpy.types.registry import kind_of, type_named
from tests.support.clusters import clusters
from tests.support.toys import Builder


def call(id, /, *arguments, **options):
    return node_function(id)(*arguments, **options)


def class_named(kind):
    return type_named(kind).cls


def small_cube():
    cube = aflakpy.load_sample("galaxy", Array)[105:140, 44:50, 44:52]
    return replace(cube, beam=Beam(3e-4, 2e-4, 20))


def nested_macro():
    inner = Builder("Line map", installed()).value("cube", None, "Array")
    inner.value("band", "8:26", "Band").node("mean", "astro.band_mean", cube="@cube", band="@band")
    inner.output("image", "mean.image").output("width", "mean.width")
    outer = Builder("Smoothed line map", installed()).value("cube", None, "Array")
    outer.value("band", "8:26", "Band").node("line", inner.graph, cube="@cube", band="@band")
    outer.node("smooth", "array.smooth", array="@line.image")
    return outer.output("map", "smooth").output("width", "line.width").graph


def graph_with_views():
    built = Builder(registry=installed()).value("cube", "cube.fits", "InputFile")
    built.value("band", "10:24", "Band").value("region", "circle(4, 3, 2)", "Region")
    built.node("read", "io.read_fits", file="@cube")
    built.node("line", nested_macro(), cube="@read", band="@band")
    built.node("sum", "astro.region_spectrum", cube="@read", region="@region")
    built.node("model", "patterns.balloon_model", name="fish")
    built.output("map", "line.map").output("width", "line.width")
    built.output("spectrum", "sum").output("table", "model")
    return edits.with_layout(
        built.graph,
        frames=(Frame("A line map, at 6563 Å", (-20.0, -60.0), (520.0, 200.0)),),
        displays={"map": Display("magma", True, "asinh", "manual", 0.5, 9.0)},
        windows={"map": (0.5, 6.5, 0.5, 4.5)},
        handles=(Handle("spectrum", "band"), Handle("map", "region")),
    )


def astronomy_values():
    cube = small_cube()
    image, region = cube[17], Region.parse("circle(4, 3, 2); box(1, 2, 3, 4, 30)")
    yield from (cube, cube.sky, cube.axes[-1], cube.spectral, cube.beam, aflakpy.COLOUR_AXIS)
    yield from (Band.parse("6755:6775 Angstrom"), region, region.shapes[0], 2.5 * u.km / u.s)
    yield from (InputFile("sample:galaxy"), Drawing.parse("1,2,0 3,4,10; 5,6,20 7,9,30"))
    yield from (1.5, 7, True, "Hα", call("array.scatter", image, cube[2]))  # noqa: RUF001
    yield Table({"name": np.array(["a", "é"]), "flux": np.array([1.5, np.nan])}, {"flux": u.Jy})
    maps = {"nii": cube[30], "h_alpha": image, "oiii": cube[3], "h_beta": cube[2]}
    yield from (v for v in call("astro.bpt", **maps) if kind_of(v) == "astro.BptDiagram")
    yield class_named("colour.ToneCurve").parse("0:0, 0.3:0.5, 1:1")


def learnt_values():
    ears = call("learn.random_ears", count=12, side=32)
    yield ears.take([0])
    pasted = call("learn.paste_accessories", ears)
    network = call("learn.train_segmenter", pasted.pictures, pasted.masks, epochs=1)
    yield network
    few = {name: weights.ravel()[:4] for name, weights in list(network.weights.items())[:2]}
    yield class_named("learn.Ensemble")((replace(network, weights=few),))
    features = np.random.default_rng(0).random((2, 12, 5), np.float32)
    yield (embedding := class_named("learn.Embedding")(features, np.repeat(list("abc"), 4)))
    yield call("learn.episodes", embedding, ways=2, count=10).curve
    table = clusters(80, 0.05, seed=0)
    classifier = call("ml.choose_classifier", table, folds=2).classifier
    yield from (classifier, classifier.examples, call("ml.reduce", table, components=2).projection)
    yield call("patterns.laesa_index", table, pivots=3)
    words = call("signs.read", InputFile("sample:signed_words"))
    words = replace(words, items=words.items[:2], about=Table({}))
    yield from (words, words.items[0], call("signs.train", words))


def coded_values():
    picture = np.random.default_rng(0).random((64, 64)).cumsum(0).cumsum(1)
    pictures = Pictures((np.float32(picture / picture.max()),), np.array(["ramp"]))
    dictionaries = call("codec.overcomplete_dct", sparsity=2)
    codebook = call("codec.code_tables", dictionaries, pictures, blocks=100)
    image = Array.of(np.round(picture[:16, :16]))
    coded = call("codec.encode", image, codebook)
    Path("picture.afs").write_bytes(coded.stream.content)
    np.save("picture.npy", coded.reconstruction.data)
    yield from (dictionaries, codebook, coded.stream)
    yield class_named("codec.Curves")({"adaptive": np.array([[0.5, 1], [30, 35]])})


def other_values():
    strokes = call("sketch.random_strokes", count=2)
    sketch = call("sketch.corners", strokes).sketch
    yield from (strokes, sketch, sketch.pieces[0])
    yield class_named("sketch.Similarity")(np.eye(3))
    yield class_named("clouds.Cloud")(np.eye(3), np.eye(3), np.eye(3, dtype=np.uint8), np.arange(3))
    yield call("oximetry.filter", call("oximetry.simulate", seconds=10, rate=20), rate=20)
    shape = np.zeros((40, 40))
    shape[14:26, 4:36] = 1
    yield call(
        "patterns.balloon_fit", Array.of(shape), call("patterns.balloon_model", name="fish")
    ).picture
    colours = Array.of(np.broadcast_to(shape + 1, (3, 40, 40)))
    yield call("tissue.grow_patches", colours, Region.parse("point(20, 20)"), radius=4)
    sheet = call("tearing.sheet", width=1, length=3, density=5)
    history = call("tearing.tear", sheet, steps=200).history
    yield from (sheet, replace(history, frames=history.frames[:2]))
    yield class_named("tearing.Film")(np.arange(48, dtype=np.uint8).reshape(2, 4, 6))


def write_all():
    installed().all()
    with Path("cube.fits").open("wb") as stream:
        write_fits(small_cube(), stream)
    write_graph(graph_with_views(), Path("views.aflak"))
    write_graph(nested_macro(), Path("nested.aflakmacro"))
    assert main(["run", "views.aflak", "-o", "run"]) == 0
    assert main(["batch", "views.aflak", "--sweep", "band=10:24,12:20", "-o", "batch"]) == 0
    Path("batch/.lock").unlink(missing_ok=True)
    Path("values").mkdir()
    for values in (astronomy_values, learnt_values, coded_values, other_values):
        for value in values():
            Path("values", f"{kind_of(value)}.msgpack").write_bytes(encode(value))
    document = Document(edits.set_value(graph_with_views(), "cube", "sample:galaxy"), installed())
    document.saved = None
    Recovery().close(document)
    shutil.copytree(recovery_folder(), "recovery", ignore=shutil.ignore_patterns("*.lock"))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    with tempfile.TemporaryDirectory() as home:
        for name in ("CONFIG", "DATA", "STATE", "CACHE"):
            os.environ[f"XDG_{name}_HOME"] = f"{home}/{name}"
        write_all()
