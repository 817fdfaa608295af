"""The real window under Xvfb, worked through the X server."""

import os
import statistics
import subprocess
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
from astropy.io import fits

from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.session.document import Document
from aflakpy.editor.session.opening import document_for
from aflakpy.editor.workspace import Workspace
from aflakpy.graph import edits
from aflakpy.graph.model import Graph
from aflakpy.gui.app import App
from benchmarks.harness import BANDS, SCRATCH, Figure, big_cube, seconds
from tests.support.desktop import User, x_server
from tests.support.exhibits import REGISTRY
from tests.support.toys import Builder

_SMALL_BUDGET = 64 << 20  # a quarter of it is the cache


def measure():
    with x_server() as display, tempfile.TemporaryDirectory() as home:
        os.environ.update(DISPLAY=display, XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
        app = App(Workspace(None, REGISTRY, _SMALL_BUDGET))
        try:
            user = User(app)
            yield from frame_times(user)
            user.open(on_the_big_cube())
            yield band_drag(user)
            yield memory_growth(user)
            yield idle_load(user)
        finally:
            app.close()


def on_the_big_cube():
    graph = document_for("equivalent_width").root
    for id, value in {"cube": big_cube(), **BANDS}.items():
        graph = edits.set_value(graph, id, value)
    return Document(graph, REGISTRY)


def band_drag(user):
    """Count from the frame that first sees the mouse move to the one that draws the new map."""
    x, y = user.in_viewer("spectrum", user.viewer("spectrum").value.spectral.centres[3143])
    user.move((x, y))
    user.xdotool("mousedown", 1)
    counts, times, pad = [], [], user.panel("equivalent_width").pad
    for step in range(1, 101):
        before, drawn = user.viewer("equivalent_width").picture, []
        subprocess.run(["xdotool", "mousemove", f"{x - 2 * step:.0f}", f"{y:.0f}"], check=True)
        started = time.perf_counter()
        for _ in range(8):
            user.app.step()
            drawn.append((pad.drawn[0][2], time.perf_counter() - started))
        user.settle()
        final = user.viewer("equivalent_width").picture
        assert final.main.values is not before.main.values
        frame = next(n for n, (picture, _) in enumerate(drawn) if picture is final)
        counts.append(frame + 1)
        times.append(drawn[frame][1])
    user.xdotool("mouseup", 1)
    detail = f"worst {max(counts)}; median {statistics.median(times) * 1e3:.0f} ms"
    return Figure(
        "Band drag, 95th percentile", np.percentile(counts, 95), "frames", at_most=2, detail=detail
    )


def frame_times(user):
    """Every node has a thumbnail. The baseline is the editor panning an empty graph."""
    built = Builder(registry=REGISTRY).node("n0", "show.tile")
    for n in range(1, 200):
        built.node(f"n{n}", "array.arithmetic", a=f"@n{n - 1}", b=f"@n{max(0, n - 20)}")
    grid = {f"n{n}": (n % 20 * 200, n // 20 * 130) for n in range(200)}
    crowd = edits.move(built.graph, grid)
    image = SCRATCH / "image.fits"
    fits.writeto(
        image, np.random.default_rng(0).standard_normal((4096, 4096), np.float32), overwrite=True
    )

    def on_canvas(graph, zoom=None, gesture=panning):
        user.open(Document(graph, REGISTRY))
        for selection in (list(graph.nodes)[-1:], ()):  # which has them all computed
            user.workspace.document.select(selection)
            user.settle()
        canvas = user.workspace.canvas
        canvas.frame_all()
        factor = zoom / canvas.camera.zoom if zoom else 1
        canvas.camera = canvas.camera.zoomed(factor, canvas.rect.centre)
        user.settle()
        assert len(user.workspace.thumbnails.shown) > 50 or not zoom
        return gesture(user, canvas)

    def on_image(gesture):
        user.open(document_for(image, REGISTRY))
        user.workspace.docks.maximised = "map:data"
        user.workspace.session.changed.set()
        user.settle()
        return gesture(user, user.viewer("data"))

    # At a zoom of 0.51, the most nodes are in sight with all their detail.
    cases = [
        ("an empty graph", None, lambda: on_canvas(Graph())),
        ("200 nodes, all in sight, panning", 3, lambda: on_canvas(crowd)),
        ("200 nodes, as thumbnails, panning", 3, lambda: on_canvas(crowd, 0.37)),
        ("200 nodes, in detail, panning", 3, lambda: on_canvas(crowd, 0.51)),
        ("200 nodes, in detail, dragging one", 3, lambda: on_canvas(crowd, 0.51, dragging_a_node)),
        ("200 nodes, in detail, zooming", None, lambda: on_canvas(crowd, 0.51, zooming)),
        ("a 4096 x 4096 image, reading it out", 3, lambda: on_image(pointing)),
        ("a 4096 x 4096 image, panning", None, lambda: on_image(panning)),
    ]
    empty, *others = np.median([[case() for _, _, case in cases] for _ in range(3)], axis=0)
    for (name, target, _), taken in zip(cases[1:], others, strict=True):
        detail = f"{taken * 1e3:.1f} ms against {empty * 1e3:.1f} ms"
        yield Figure(f"Frame of {name}", taken / empty, "empty ones", at_most=target, detail=detail)


def pointing(user, viewer):
    x, y = user.in_viewer("data", 2000, 2000)
    taken = []
    for n in range(40):
        user.xdotool("mousemove", round(x + n), round(y), frames=1)
        taken.append(seconds(user.app.step))
    return statistics.median(taken)


def panning(user, surface, start=(290.0, 200.0), button="middle"):
    mouse = user.workspace.mouse
    mouse.press(surface, Pointer(start, button))
    taken = frame_time(user, lambda n: mouse.move(Pointer((start[0] + 10 + n, start[1]), button)))
    mouse.cancel()
    return taken


def dragging_a_node(user, canvas):
    return panning(
        user, canvas, canvas.camera.to_screen(canvas.board.boxes["n109"].rect.centre), "left"
    )


def zooming(user, canvas):
    """A notch of the wheel in every frame, in and out by turns."""
    turn = partial(canvas.scroll, Pointer(canvas.rect.centre))
    return frame_time(user, lambda n: user.workspace.session.attempt(lambda: turn((-1) ** n)))


def frame_time(user, act):
    return statistics.median(seconds(lambda n: (act(n), user.app.step()), n) for n in range(40))


def memory_growth(user):
    viewer, store = user.viewer("spectrum"), user.workspace.session.live.engine.store

    def update(channels):
        for channel in channels:
            viewer.set_value("line", f"{channel}:{channel + 20}")
            user.step(1)
            while user.workspace.busy:
                time.sleep(0.001)
        return resident()

    user.workspace.document.begin_gesture()
    before = update(range(500, 1000))
    assert store.used > 0.95 * store.budget
    after = update(range(1000, 2000))
    user.workspace.document.end_gesture()
    return Figure(
        "Growth over 1,000 updates",
        after - before,
        "MiB",
        at_most=10,
        detail=f"from {before:.0f} MiB",
    )


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def idle_load(user):
    marks = []

    def watch():
        for wait in (3, 10):
            time.sleep(wait)
            marks.append((time.process_time(), time.monotonic()))
        user.workspace.files.has_quit = True

    threading.Thread(target=watch).start()
    user.app.run()
    used, elapsed = np.subtract(marks[1], marks[0])
    return Figure("Idle", 100 * used / elapsed, "% of one core", at_most=10)
