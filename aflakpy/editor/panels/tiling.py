"""Panels side by side and in tabs, as a tree that is changed in place."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from aflakpy.editor.controls.geometry import Rect

GAP = 4.0

Side = Literal["left", "right", "top", "bottom"]


class Tabs(Struct, tag="tabs", eq=False):
    names: list[str]
    current: str = ""


class Split(Struct, tag="split", eq=False):
    across: bool
    parts: list["Tabs | Split"]
    shares: list[Annotated[float, Meta(gt=0)]]

    def __post_init__(self) -> None:
        if len(self.parts) != len(self.shares):
            raise ValueError("each part needs a share")


Tree = Tabs | Split


class Seam(NamedTuple):
    """The gap between two parts of a split."""

    split: Split
    after: int
    rect: Rect
    length: float  # of the whole split


def groups(tree: Tree) -> list[Tabs]:
    return [tree] if isinstance(tree, Tabs) else [g for part in tree.parts for g in groups(part)]


def parent_of(tree: Tree, child: Tree) -> Split | None:
    if isinstance(tree, Tabs):
        return None
    below = (parent_of(part, child) for part in tree.parts)
    return tree if child in tree.parts else next(filter(None, below), None)


def docked(tree: Tree, name: str, beside: Tree, side: Side, share: float) -> Tree:
    """Give a new panel `share` of the room that `beside` has."""
    parts, shares = [beside, Tabs([name])], [1 - share, share]
    step = -1 if side in ("left", "top") else 1
    split, parent = (
        Split(side in ("left", "right"), parts[::step], shares[::step]),
        parent_of(tree, beside),
    )
    if parent is None:
        return split
    parent.parts[parent.parts.index(beside)] = split
    return tree


def only(tree: Tree, names: set[str]) -> Tree | None:
    """Drop every other panel. What is left empty gives its room to its neighbours."""
    if isinstance(tree, Tabs):
        tree.names = [name for name in tree.names if name in names]
        return tree if tree.names else None
    pairs = zip(tree.parts, tree.shares, strict=True)
    kept = [(left, share) for part, share in pairs if (left := only(part, names))]
    tree.parts, tree.shares = [part for part, _ in kept], [share for _, share in kept]
    return tree if len(kept) > 1 else next(iter(tree.parts), None)


def tiled(tree: Tree, rect: Rect) -> Iterator[tuple[Tabs, Rect] | Seam]:
    if isinstance(tree, Tabs):
        yield tree, rect
        return
    start, end = (rect.left, rect.right) if tree.across else (rect.top, rect.bottom)

    def strip(low: float, high: float) -> Rect:
        return (
            rect._replace(left=low, right=high)
            if tree.across
            else rect._replace(top=low, bottom=high)
        )

    low = start
    for index, part in enumerate(tree.parts):
        high = round(start + (end - start + GAP) * sum(tree.shares[: index + 1]) / sum(tree.shares))
        yield from tiled(part, strip(low, max(low, high - GAP)))
        if index + 1 < len(tree.parts):
            yield Seam(tree, index, strip(high - GAP, high), end - start)
        low = high
