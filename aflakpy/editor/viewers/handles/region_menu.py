"""What a viewer's menu does to a whole region: fix it to the sky, clear it, open and save it."""

from functools import partial
from pathlib import Path

from aflakpy.data.region import Region
from aflakpy.disk.atomic import write_files
from aflakpy.editor.controls.file_picker import FilePicker
from aflakpy.editor.controls.rows import Item
from aflakpy.editor.viewers.handles.drawing import is_on_sky
from aflakpy.editor.viewers.handles.regions import new_region
from aflakpy.editor.viewers.picture import Picture
from aflakpy.editor.viewers.state import ViewerState
from aflakpy.formats.regions.ds9 import ds9_text
from aflakpy.formats.regions.reader import open_regions
from aflakpy.runtime.context import Context
from aflakpy.runtime.errors import AflakError


def region_items(viewer: ViewerState, picture: Picture) -> list[Item]:
    id, session = next(iter(viewer.regions()), ""), viewer.session
    value = viewer.value_node(id).value if id else None
    region = value if isinstance(value, Region) else Region()

    def ask(title: str, then: partial[None], save_as: str = "") -> None:
        session.show(FilePicker(session, title, then, save_as=save_as))

    return [
        Item(
            "Fixed to the sky",
            partial(_switch, viewer, id, region),
            checked=is_on_sky(viewer, region),
            enabled=picture.scene.sky is not None,
        ),
        Item("Clear the region", partial(viewer.set_value, id, Region()), enabled=bool(id)),
        Item("Open regions…", partial(ask, "Open regions", partial(_open, viewer, id))),
        Item(
            "Save for DS9…",
            partial(ask, "Save for DS9", partial(_save, viewer, region), f"{id}.reg"),
            enabled=bool(region.shapes),
        ),
    ]


def _switch(viewer: ViewerState, id: str, region: Region) -> None:
    wanted = not is_on_sky(viewer, region)
    if region.shapes:
        if (outline := viewer.outline(id)) is None:
            raise AflakError("This map does not overlap the data that the region applies to.")
        viewer.set_value(id, outline.switched(), "Fix to the sky" if wanted else "Fix to pixels")
    viewer.draws_on_sky = wanted


def _open(viewer: ViewerState, id: str, path: Path) -> None:
    with (context := Context()).active():
        region = open_regions(path)
    viewer.set_value(id or new_region(viewer), region, "Open regions")
    viewer.session.notify(" ".join([f"Opened {path.name}.", *context.warnings]))


def _save(viewer: ViewerState, region: Region, path: Path) -> None:
    write_files({path: lambda stream: stream.write(ds9_text(region).encode())})
    viewer.session.notify(f"Saved {path}")
