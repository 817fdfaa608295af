"""10,000 steps on a graph of 200 nodes: what they take, and whether they slow an edit."""

import os
import random
import statistics
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

from aflakpy import Array
from aflakpy.editor.canvas.thumbnails import for_history
from aflakpy.editor.history.journal import history_folder
from aflakpy.editor.session.document import Document
from aflakpy.formats.document import read_graph, write_graph
from aflakpy.graph import edits
from aflakpy.graph.display import Display
from aflakpy.scenes.thumbnails import thumbnail_of
from benchmarks.harness import Figure, seconds
from tests.support.toys import REGISTRY, Builder

STEPS = 10_000


def measure():
    with tempfile.TemporaryDirectory() as home:
        os.environ["XDG_STATE_HOME"] = home
        built = Builder().node("n0", "add")
        for n in range(1, 200):
            built.node(f"n{n}", "add", a=f"@n{n - 1}")
        write_graph(built.graph, path := Path(home, "graph.aflak"))
        write_graph(built.graph, other := Path(home, "other.aflak"))
        y, x = np.mgrid[-2:2:60j, -2:2:60j]
        galaxy = np.exp(-np.hypot(x, 2 * y)) + np.random.default_rng(0).normal(0, 0.03, x.shape)
        picture = for_history(thumbnail_of(Array.of(galaxy), (96, 69), Display()).image)

        tracemalloc.start()
        document, chance = opened(path), random.Random(0)
        while len(document.history.steps) < STEPS:
            work(document, chance)
            document.history.set_thumbnail(document.history.current, bytes(bytearray(picture)))
        document.history.flush()
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        stored = sum(file.stat().st_size for file in history_folder().glob("*/*"))
        detail = f"{STEPS:,} steps, each with a thumbnail of {len(picture)} bytes"
        yield Figure("History in memory", held / 1e6, "MB", at_most=20, detail=detail)
        yield Figure("History on the disk", stored / 1e6, "MB", at_most=20)

        fresh = opened(other)
        pairs = [[seconds(edit, each, chance) for each in (document, fresh)] for _ in range(300)]
        late, early = map(statistics.median, zip(*pairs, strict=True))
        detail = f"{late * 1e3:.2f} ms against {early * 1e3:.2f} ms"
        yield Figure("An edit after those", late / early, "first ones", at_most=1.2, detail=detail)
        steps = chance.sample(list(document.history.steps.values()), 50)
        jump = statistics.median(seconds(document.jump, step) for step in steps)
        yield Figure("A jump to any step", jump * 1e3, "ms")
        document.history.flush()
        yield Figure("Opening with that history", seconds(opened, path) * 1e3, "ms")


def opened(path):
    document = Document(read_graph(path), REGISTRY, path)
    document.keep_history()
    return document


def work(document, chance):
    """Mostly edits, with a few undos, so that the tree has branches."""
    if chance.random() < 0.01:
        document.undo()
    edit(document, chance)


def edit(document, chance):
    id, number = f"n{chance.randrange(200)}", chance.random()
    if number < 0.3:
        document.edit("Move", partial(edits.move, positions={id: (number * 1e4, 0)}))
    else:
        document.edit("Set b", lambda graph: edits.set_input(graph, id, "b", number, REGISTRY))
