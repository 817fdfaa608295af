"""Lays a graph out in columns, left to right, keeping wires short and level."""

import math
import statistics
from collections import defaultdict

import numpy as np

from aflakpy.editor.canvas.boxes import Box, box_of, frame_rect
from aflakpy.editor.controls.geometry import Rect
from aflakpy.graph import edits
from aflakpy.graph.layout import Frame, Point
from aflakpy.graph.model import Graph
from aflakpy.graph.queries import layers
from aflakpy.graph.rules import in_order
from aflakpy.packs.registry import Registry

_COLUMN_GAP, _ROW_GAP = 40.0, 22.0
_CLEARANCE = 12.0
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


def clear_of_others(before: Graph, after: Graph, registry: Registry) -> Graph:
    """Slide the nodes that an edit added to the nearest place where they hide none."""
    if after.nodes is before.nodes or not (
        new := [id for id in after.nodes if id not in before.nodes]
    ):
        return after
    rects = {id: box_of(after, id, registry).rect for id in after.nodes}
    others = [rect for id, rect in rects.items() if id in before.nodes]
    dx, dy = _way_out([rects[id] for id in new], others)
    positions = {}
    for id in new:  # they move as one, and then any that lies on another of them moves on
        rect = rects[id].moved(dx, dy)
        others.append(rect := rect.moved(*_way_out([rect], others)))
        if rect != rects[id]:
            positions[id] = rect[:2]
    return edits.move(after, positions) if positions else after


def _way_out(moving: list[Rect], fixed: list[Rect]) -> Point:
    """Return the shortest move, up, down or sideways, after which none lies on a fixed one."""
    if not fixed:
        return 0.0, 0.0
    ours, theirs = np.array(moving)[:, None], np.array(fixed)
    # A pair overlaps while the move is between these, along both axes.
    low, high = theirs[:, :2] - ours[..., 2:], theirs[:, 2:] - ours[..., :2]
    if not ((low <= 0) & (high >= 0)).all(axis=-1).any():
        return 0.0, 0.0
    low, high, moves = low - _CLEARANCE, high + _CLEARANCE, []
    for axis, sign in (1, 1), (0, 1), (1, -1), (0, -1):
        in_line = (low[..., 1 - axis] < 0) & (high[..., 1 - axis] > 0)
        spans = np.sort(sign * np.column_stack([low[in_line, axis], high[in_line, axis]]))
        distance = 0.0
        for start, stop in sorted(spans.tolist()):
            if start < distance:
                distance = max(distance, stop)
        moves.append((0.0, sign * distance) if axis else (sign * distance, 0.0))
    return min(moves, key=lambda move: math.hypot(*move))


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
