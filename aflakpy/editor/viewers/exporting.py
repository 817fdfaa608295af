"""Saves what a viewer shows: its data, or the picture that `aflakpy run --png` would draw."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from aflakpy.disk.atomic import write_files
from aflakpy.editor.controls.file_picker import FilePicker
from aflakpy.editor.controls.rows import Item
from aflakpy.editor.viewers.state import ViewerState
from aflakpy.engine.outcome import Failure
from aflakpy.graph import edits
from aflakpy.graph.model import Output
from aflakpy.provenance.record import Product, Run
from aflakpy.run.export.folder import protect_inputs
from aflakpy.run.export.records import Records
from aflakpy.run.export.writers import (
    all_formats_of,
    data_files,
    foreign_files,
    formats_of,
    picture_files,
    suffix_of,
    written_suffix,
)
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Window

_PICTURES = ".png", ".pdf", ".svg"


def export_items(viewer: ViewerState) -> list[Item]:
    """The usual format of the value's own field comes first."""
    value = viewer.value
    suffixes = (*formats_of(value), suffix_of(value), *all_formats_of(value), ".png", ".pdf")
    return [
        Item(
            f"{'Picture' if suffix in _PICTURES else 'Data'} ({suffix})…",
            partial(_choose, viewer, suffix),
        )
        for suffix in dict.fromkeys(suffixes)
    ]


def export(viewer: ViewerState, path: Path) -> None:
    session, live, name = viewer.session, viewer.session.live, viewer.name
    check_current(viewer)
    value = viewer.value
    if isinstance(value, Failure):
        raise AflakError(f'"{name}" has no value to export. {value.cause}')
    assert viewer.address is not None and live.evaluation is not None
    evaluation, product = live.evaluation, Product(viewer.address, value)
    graph = replace(live.graph, layout=session.document.whole.layout)
    run = Run(graph, session.registry, evaluation.snapshot, evaluation.traces)
    protect_inputs([path], run.snapshot.identities)
    records = Records(run)
    files = partial(data_files, path, records, {name: product})
    if written_suffix(path) in all_formats_of(value):
        files = partial(foreign_files, path, records, name, product)
    elif path.suffix.lower() in (".png", ".pdf"):
        overlays = {label: live.results.get(address) for label, address in viewer.overlays.items()}
        files = partial(
            picture_files,
            path,
            records,
            name,
            product,
            viewer.display,
            overlays,
            zoomed_part(viewer),
        )

    def write() -> None:
        with live.engine.new_context().active():
            write_files(files())

    # The record needs the inputs hashed, which must not hold up the window.
    session.in_background(write, lambda _: session.notify(f"Exported {path}"))


def check_current(viewer: ViewerState) -> None:
    live, addresses = viewer.session.live, [viewer.address, *viewer.overlays.values()]
    if live.evaluation and all(address and live.is_current(address) for address in addresses):
        return
    if live.paused:
        raise AflakError(f'"{viewer.name}" is out of date. Resume with Ctrl+P, and then export it.')
    raise AflakError(f'"{viewer.name}" is still being computed. Export it when it is done.')


def _choose(viewer: ViewerState, suffix: str) -> None:
    if viewer.session.live.paused:
        check_current(viewer)
    name = edits.fresh_id(Output(viewer.name), ()) + suffix
    viewer.session.show(FilePicker(viewer.session, "Export", partial(export, viewer), save_as=name))


def zoomed_part(viewer: ViewerState) -> Window | None:
    """Return the part that is zoomed into, less any empty margin around an image."""
    picture = viewer.picture
    if viewer.window is None or picture is None or viewer.header:
        return None
    if picture.plot.turn:
        return picture.plot.window
    seen, bounds = picture.plot.window, picture.scene.bounds or picture.plot.window
    left, bottom = max(seen.left, bounds.left), max(seen.bottom, bounds.bottom)
    window = Window(left, min(seen.right, bounds.right), bottom, min(seen.top, bounds.top))
    return window if window.width > 0 and window.height > 0 else None
