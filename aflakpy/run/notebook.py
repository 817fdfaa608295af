"""How results show in a notebook."""

import base64
import html
import io
from collections.abc import Mapping

from aflakpy.data.table import Table
from aflakpy.graph.display import Display
from aflakpy.graph.model import Graph
from aflakpy.run.displays import bound_display
from aflakpy.scenes.scene import View

_PLAIN = Display()


def png_of(value: object, title: str = "", display: Display = _PLAIN) -> bytes:
    from aflakpy.scenes.compose import compose
    from aflakpy.scenes.renderer import write_picture  # matplotlib is slow to load

    scene = compose(value, View(display.channel), display, {})
    write_picture(scene, stream := io.BytesIO(), title=title, display=display)
    return stream.getvalue()


def html_of(values: Mapping[str, object], graph: Graph) -> str:
    """Draw each output as the graph's own viewer does."""
    ids, parts = {output.name: id for id, output in graph.outputs.items()}, []
    for name, value in values.items():
        label = html.escape(name)
        if hasattr(value, "_repr_png_"):
            picture = base64.b64encode(png_of(value, name, bound_display(graph, ids[name])))
            parts.append(
                f'<img alt="{label}" width="480" src="data:image/png;base64,{picture.decode()}">'
            )
        else:
            shown = value._repr_html_() if isinstance(value, Table) else html.escape(str(value))
            parts.append(f"<div><b>{label}</b>: {shown}</div>")
    return "\n".join(parts)
