"""Where each panel is: at first by its shape, and then wherever the user drags it."""

import copy
from typing import NamedTuple

from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.controls.mouse import Drag, Pointer
from aflakpy.editor.panels import tiling
from aflakpy.editor.panels.tiling import Seam, Side, Split, Tabs, Tree
from aflakpy.editor.session.preferences import Preferences
from aflakpy.graph.layout import Point

TAB_HEIGHT = 24.0
MAP, WIDE = "map:", "wide:"  # how the name of a viewer's panel starts

_SIDEBAR = 272.0
_SMALLEST = 90.0
_MAP_SIZE = 330.0  # less room than this for each, and further maps become tabs
_REMEMBERED = 20


class Tab(NamedTuple):
    name: str
    rect: Rect
    is_current: bool


class Docks:
    def __init__(self, preferences: Preferences) -> None:
        self.size: Point = (1280.0, 777.0)
        self.titles: dict[str, str] = {}
        self.maximised = ""
        self.drop: Rect | None = None  # where the tab in hand would land
        self.seam: Rect | None = None  # the one under the pointer
        self._preferences = preferences
        self._tree: Tree = Tabs([])
        self._is_custom = False

    @property
    def panels(self) -> dict[str, Rect]:
        """The panels in sight."""
        return {
            _current(tabs): rect._replace(top=rect.top + TAB_HEIGHT)
            for tabs, rect in self._groups()
        }

    @property
    def tabs(self) -> list[Tab]:
        found = []
        for tabs, rect in self._groups():
            widths = [8.0 * len(self.titles[name]) + 22 for name in tabs.names]
            left, squeeze = rect.left, min(1.0, rect.width / sum(widths))
            for name, width in zip(tabs.names, widths, strict=True):
                found.append(
                    Tab(
                        name,
                        Rect.at((left, rect.top), (width * squeeze, TAB_HEIGHT)),
                        name == _current(tabs),
                    )
                )
                left += width * squeeze
        return found

    def hold(self, titles: dict[str, str], *, afresh: bool) -> None:
        """Have just these panels, by name. Unless `afresh`, they stay where the user put them."""
        known = set(map(_without_shape, titles if afresh else self.titles))
        added = [name for name in titles if _without_shape(name) not in known]
        is_same, self.titles = titles.keys() == self.titles.keys(), titles
        if is_same and not afresh:
            return
        in_front = [] if afresh else [tabs.current for tabs in tiling.groups(self._tree)]
        start: Tree | None = self._tree
        if afresh or not self._is_custom:
            start = copy.deepcopy(self._preferences.panels.get(self._key))
            self._is_custom = start is not None
        self._tree = (start and tiling.only(start, set(titles))) or self._bare()
        self.maximised = ""
        for name in titles:
            if not any(name in tabs.names for tabs in tiling.groups(self._tree)):
                self._place(name)
        for name in filter(titles.__contains__, [*in_front, *added]):
            self._group_of(name).current = name

    def reset(self) -> None:
        self._preferences.panels.pop(self._key, None)
        self.hold(self.titles, afresh=True)

    def resize(self, size: Point | None) -> None:
        self.size = size or self.size

    def hover(self, pointer: Pointer | None) -> None:
        seam = pointer and self._seam_at(pointer.at)
        self.seam = seam.rect if seam else None

    def scroll(self, pointer: Pointer, notches: float) -> None:
        pass

    def press(self, pointer: Pointer) -> Drag | None:
        if seam := self._seam_at(pointer.at):
            return self._move_seam(seam, pointer)
        for name in (tab.name for tab in self.tabs if tab.rect.contains(pointer.at)):
            self._group_of(name).current = name
            if not pointer.double:
                return self._move_tab(name, pointer)
            self.maximised = "" if self.maximised else name
        return None

    @property
    def _key(self) -> str:
        return "\n".join(sorted(self.titles))

    def _tiles(self) -> list[tuple[Tabs, Rect] | Seam]:
        tree = self._group_of(self.maximised) if self.maximised else self._tree
        return list(tiling.tiled(tree, Rect(0, 0, *self.size))) if self.titles else []

    def _groups(self) -> list[tuple[Tabs, Rect]]:
        return [tile for tile in self._tiles() if not isinstance(tile, Seam)]

    def _group_of(self, name: str) -> Tabs:
        return next(tabs for tabs in tiling.groups(self._tree) if name in tabs.names)

    def _seam_at(self, point: Point) -> Seam | None:
        seams = (tile for tile in self._tiles() if isinstance(tile, Seam))
        return next((seam for seam in seams if seam.rect.grown(2).contains(point)), None)

    def _bare(self) -> Tree:
        if "graph" not in self.titles:
            return Tabs([name for name in self.titles if name == "parameters"])
        side = Split(False, [Tabs(["inspector", "nodes"]), Tabs(["preview"])], [0.56, 0.44])
        return Split(True, [side, Tabs(["graph"])], [self._sidebar, 1 - self._sidebar])

    @property
    def _sidebar(self) -> float:
        return min(0.35, max(_SIDEBAR / self.size[0], 0.18))

    def _place(self, name: str) -> None:
        """Maps stand in a column beside the graph if a spectrum lies under it, else in a row."""
        tree, shape = self._tree, MAP if name.startswith(MAP) else WIDE
        kin = [t for t in tiling.groups(tree) if any(n.startswith(shape) for n in t.names)]
        in_column = "graph" in self.titles and any(n.startswith(WIDE) for n in self.titles)
        room = self.size[1] if in_column else self.size[0] - _SIDEBAR
        most = max(1, int(room // _MAP_SIZE)) if shape == MAP else 1 if in_column else 2
        if len(kin) >= most:
            min(kin, key=lambda tabs: len(tabs.names)).names.append(name)
        elif not kin:
            self._tree = tiling.docked(tree, name, *self._first_place(shape, in_column))
        elif (parent := tiling.parent_of(tree, kin[-1])) and parent.parts == kin:
            parent.parts.append(Tabs([name]))
            parent.shares = [1.0] * len(parent.parts)
        else:
            self._tree = tiling.docked(tree, name, kin[-1], "bottom" if in_column else "right", 0.5)

    def _first_place(self, shape: str, in_column: bool) -> tuple[Tree, Side, float]:
        if isinstance(self._tree, Tabs):
            return self._tree, "right", 1 - self._sidebar
        rest = self._tree.parts[-1]
        if "graph" not in self.titles:
            return (rest, "top", 0.6) if shape == MAP else (rest, "bottom", 0.4)
        if shape == MAP and in_column:
            return rest, "right", 0.415
        return self._group_of("graph"), "bottom", 0.56 if shape == MAP else 0.415

    def _move_seam(self, seam: Seam, start: Pointer) -> Drag:
        shares, index, axis = seam.split.shares, seam.after, int(not seam.split.across)
        first, both = shares[index], shares[index] + shares[index + 1]
        per_pixel = sum(shares) / seam.length
        least = min(both / 2, _SMALLEST * per_pixel)
        while (pointer := (yield)).button:
            wanted = first + (pointer.at[axis] - start.at[axis]) * per_pixel
            shares[index] = max(least, min(wanted, both - least))
            shares[index + 1] = both - shares[index]
        self._remember()

    def _move_tab(self, name: str, start: Pointer) -> Drag:
        target = None
        try:
            while (pointer := (yield)).button:
                target = self._target(name, pointer.at) if pointer.left(start) else None
                self.drop = target and target[2]
        finally:
            self.drop = None
        if target and (tree := tiling.only(self._tree, self.titles.keys() - {name})):
            tabs, side, _ = target
            self._tree, self.maximised = (
                tiling.docked(tree, name, tabs, side, 0.5) if side else tree,
                "",
            )
            if side is None:
                tabs.names, tabs.current = [*tabs.names, name], name
            self._remember()

    def _target(self, name: str, at: Point) -> tuple[Tabs, Side | None, Rect] | None:
        """Near an edge of a panel, a tab splits it. Anywhere else in it, the tab joins it."""
        for tabs, rect in self._groups():
            if rect.contains(at) and tabs.names != [name] and min(rect.width, rect.height) > 0:
                x, y = (at[0] - rect.left) / rect.width, (at[1] - rect.top) / rect.height
                gaps: dict[Side, float] = {"left": x, "right": 1 - x, "top": y, "bottom": 1 - y}
                side = min(gaps, key=gaps.__getitem__)
                if gaps[side] > 0.25 or at[1] < rect.top + TAB_HEIGHT:
                    return None if name in tabs.names else (tabs, None, rect)
                opposite = {"left": "right", "right": "left", "top": "bottom", "bottom": "top"}[
                    side
                ]
                return (
                    tabs,
                    side,
                    rect._replace(**{opposite: rect.centre[side in ("top", "bottom")]}),
                )
        return None

    def _remember(self) -> None:
        self._is_custom = True
        others = [item for item in self._preferences.panels.items() if item[0] != self._key]
        self._preferences.panels = dict(
            [*others, (self._key, copy.deepcopy(self._tree))][-_REMEMBERED:]
        )


def _without_shape(name: str) -> str:
    return name.replace(WIDE, MAP, 1)


def _current(tabs: Tabs) -> str:
    return tabs.current if tabs.current in tabs.names else tabs.names[0]
