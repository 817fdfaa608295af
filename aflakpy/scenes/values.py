"""The scene of any value."""

from dataclasses import replace

from aflakpy.scenes.scene import Layer, Scene, Text, View
from aflakpy.types.registry import to_text, type_of

_LONGEST_TEXT = 4000


def scene_of(value: object, view: View) -> Scene:
    """Return the scene that the value's type gives, or else the value as text."""
    scene: Scene | None = type_of(value).scene(value, view)
    if scene is not None:
        return scene
    text = str(float(f"{value:.8g}")) if isinstance(value, float) else to_text(value)
    return Scene((Text(text[:_LONGEST_TEXT]),))


def scene_with(value: object, view: View, *layers: Layer) -> Scene:
    """Return the scene of an image or a curve with more drawn on top, for a type's own `scene`."""
    under = scene_of(value, view)
    return replace(under, layers=(*under.layers, *layers))
