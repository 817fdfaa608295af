"""An output's display, with the settings that are bound to value nodes filled in."""

from dataclasses import replace

from aflakpy.graph.display import Display
from aflakpy.graph.model import Graph, Value


def bound_display(graph: Graph, output: str) -> Display:
    display = graph.layout.displays.get(output, Display())
    for handle in graph.layout.handles:
        node = graph.nodes[handle.value]
        if handle.output != output or not isinstance(node, Value):
            continue
        match handle.role, node.value:
            case "low", int() | float() as number:
                display = replace(display, interval="manual", low=number)
            case "high", int() | float() as number:
                display = replace(display, interval="manual", high=number)
            case "channel", int() as number:
                display = replace(display, channel=number)
    return display
