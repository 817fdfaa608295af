"""The type of a figure, which is seen as it will be printed."""

import io
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from aflakpy.scenes.figures.model import Figure, Panel
from aflakpy.scenes.scene import Raster, Scene, View, Window
from aflakpy.types.registry import type_of
from aflakpy.types.value_types import ValueType


class FigureType(ValueType[Figure]):
    name, cls = "Figure", Figure

    def text(self, value: Figure) -> str:
        return f"A figure of {len(value.panels)} panel{'s' * (len(value.panels) != 1)}"

    def state(self, value: Figure) -> object:
        return [type_of(part).state(part) for part in self.parts(value)]

    def parts(self, value: Figure) -> Iterable[object]:
        for panel in value.panels:
            yield from (panel.data, *panel.overlays.values(), *panel.tiles.values())

    def pack(self, value: Figure) -> object:
        panels = [vars(panel) | {"zoom": list(panel.zoom)} for panel in value.panels]
        return vars(value) | {"panels": panels}

    def unpack(self, payload: Any) -> Figure:
        panels = (Panel(**each | {"zoom": tuple(each["zoom"])}) for each in payload["panels"])
        return Figure(**payload | {"panels": tuple(panels)})

    def formats(self, value: Figure) -> Mapping[str, Callable[[], bytes]]:
        return {f".{format}": partial(printed, value, format) for format in ("pdf", "svg")}

    def scene(self, value: Figure, view: View) -> Scene:
        from PIL import Image

        page = _page(value)
        window = view.window or Window(0, page.width, 0, page.height)
        across, up = (2 * pixels for pixels in view.resolution)  # to be blended down from
        factor = max(1.0, window.width / across, window.height / up)
        size = max(1, round(page.width / factor)), max(1, round(page.height / factor))
        tones = np.moveaxis(np.asarray(page.resize(size, Image.Resampling.HAMMING))[::-1], -1, 0)
        bounds = Window(0, page.width, 0, page.height)
        limits = np.array([0.0, 255.0])
        raster = Raster(tones.astype(np.float32), bounds, limits, white=255.0, is_smooth=True)
        return Scene((raster,), bounds=bounds, square=True, has_ticks=False)


def printed(figure: Figure, format: str, record: str = "") -> bytes:
    from aflakpy.scenes.figures.page import write_figure  # matplotlib is slow to load

    write_figure(figure, stream := io.BytesIO(), format, record)
    return stream.getvalue()


@lru_cache(maxsize=4)
def _page(figure: Figure) -> Any:
    from PIL import Image

    return Image.open(io.BytesIO(printed(figure, "png"))).convert("RGB")
