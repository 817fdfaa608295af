"""Lays a graph out in columns, left to right, keeping wires short and level."""

import statistics
from collections import defaultdict

from aflakpy.editor.canvas.boxes import Box, box_of, frame_rect
from aflakpy.editor.controls.geometry import Rect
from aflakpy.graph import edits
from aflakpy.graph.layout import Frame, Point
from aflakpy.graph.model import Graph
from aflakpy.graph.queries import layers
from aflakpy.graph.rules import in_order
from aflakpy.packs.registry import Registry

_COLUMN_GAP, _ROW_GAP = 44.0, 18.0
_SWEEPS = 4
_FRAME_MARGIN, _FRAME_HEADING = 12.0, 22.0

# For each node, its neighbours, and how far below each it would sit for their wire to be level.
Pulls = dict[str, list[tuple[str, float]]]


def arranged(graph: Graph, registry: Registry) -> Graph:
    boxes = {id: box_of(graph, id, registry) for id in graph.nodes}
    columns = layers(graph)
    upstream, downstream = _pulls(graph, boxes)
    tops = dict.fromkeys(graph.nodes, 0.0)
    for _ in range(_SWEEPS):
        for order, pulls in ((columns, upstream), (columns[::-1], downstream)):
            for column in order:
                _stack(column, pulls, tops, boxes)
    positions: dict[str, Point] = {}
    x = 0.0
    for column in columns:
        positions |= {id: (x, float(round(tops[id]))) for id in column}
        x += max(boxes[id].rect.width for id in column) + _COLUMN_GAP
    moved = edits.move(graph, positions)
    return edits.with_layout(moved, frames=_refitted(moved, boxes, registry))


def completed(graph: Graph, registry: Registry) -> Graph:
    """Give a place to each node that a script or a conversion left without one."""
    placed = dict(graph.layout.positions)
    if 2 * len(placed) <= len(graph.nodes):
        return arranged(graph, registry) if graph.nodes else graph
    for id in reversed(in_order(graph)):
        x, y = placed.setdefault(id, (0.0, 0.0))
        for row, link in enumerate(graph.nodes[id].links.values()):
            placed.setdefault(link.node, (x - 190, y + 90 * row))
    return graph if len(placed) == len(graph.layout.positions) else edits.move(graph, placed)


def frame_around(text: str, content: Rect) -> Frame:
    left, top, right, bottom = content.grown(_FRAME_MARGIN)
    return Frame(text, (left, top - _FRAME_HEADING), (right - left, bottom - top + _FRAME_HEADING))


def _pulls(graph: Graph, boxes: dict[str, Box]) -> tuple[Pulls, Pulls]:
    upstream: Pulls = defaultdict(list)
    downstream: Pulls = defaultdict(list)
    for id, node in graph.nodes.items():
        for port, link in node.links.items():
            source, target = boxes[link.node], boxes[id]
            if link.port in source.outputs and port in target.inputs:
                leaves = source.outputs[link.port].at[1] - source.rect.top
                arrives = target.inputs[port].at[1] - target.rect.top
                upstream[id].append((link.node, leaves - arrives))
                downstream[link.node].append((id, arrives - leaves))
    return upstream, downstream


def _stack(column: list[str], pulls: Pulls, tops: dict[str, float], boxes: dict[str, Box]) -> None:
    """Move a column's nodes as near to where they are pulled as they can be without overlap."""
    wanted = {
        id: statistics.fmean([tops[other] + drop for other, drop in pulls[id]] or [tops[id]])
        for id in column
    }
    column.sort(key=lambda id: wanted[id] + boxes[id].rect.height / 2)
    above, height = {}, 0.0
    runs: list[tuple[float, int]] = []  # of nodes that touch: their mean shift, and their count
    for id in column:
        above[id] = height
        shift, count = wanted[id] - height, 1
        while runs and runs[-1][0] > shift:
            other, more = runs.pop()
            shift, count = (shift * count + other * more) / (count + more), count + more
        runs.append((shift, count))
        height += boxes[id].rect.height + _ROW_GAP
    shifts = (shift for shift, count in runs for _ in range(count))
    tops |= {id: above[id] + shift for id, shift in zip(column, shifts, strict=True)}


def _refitted(moved: Graph, before: dict[str, Box], registry: Registry) -> tuple[Frame, ...]:
    """Keep each frame around its nodes. One that held none goes below the graph."""
    now = {id: box_of(moved, id, registry).rect for id in moved.nodes}
    floor = max((rect.bottom for rect in now.values()), default=0.0) + 2 * _ROW_GAP
    frames = []
    for frame in moved.layout.frames:
        held = [now[id] for id, box in before.items() if frame_rect(frame).encloses(box.rect)]
        if held:
            frames.append(frame_around(frame.text, Rect.around(held)))
        else:
            frames.append(Frame(frame.text, (0.0, floor), frame.size))
            floor += frame.size[1] + _ROW_GAP
    return tuple(frames)
