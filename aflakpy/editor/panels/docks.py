"""Where each panel is: at first by its shape, and then wherever the user drags it."""

import copy
from typing import NamedTuple

from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.controls.mouse import Drag, Pointer
from aflakpy.editor.panels import tiling
from aflakpy.editor.panels.placing import Need, halves_across, laid_out
from aflakpy.editor.panels.tiling import Seam, Side, Split, Tabs, Tree
from aflakpy.editor.session.preferences import Preferences
from aflakpy.graph.layout import Point

TAB_HEIGHT = 24.0
MAP, WIDE = "map:", "wide:"  # how the name of a viewer's panel starts
PINNED = "pinned:"  # and that of the half which shows its pinned result

_SIDEBAR = 272.0
_SIDE_TABS = ("parameters", "inspector", "nodes", "history")
_PASSING = {"history", "values", "preview", "spaxel"}  # these do not make it another arrangement
_SMALLEST = 90.0
_REMEMBERED = 20


class Contents(NamedTuple):
    """What the panels hold, as far as it decides their room."""

    titles: dict[str, str]  # by name
    needs: dict[str, Need]  # of those that are results
    graph: Point | None = None
    card: float = 0.0  # its height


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
        self.halved: set[str] = set()  # those that show a pinned result beside the live one
        self._tree: Tree = Tabs([])
        self._held: tuple[Contents, Point] = Contents({}, {}), self.size
        self._results: tuple[object, Tree | None] = None, None
        self._custom: Tree | None = None
        self._in_front: list[str] = []  # the one that was last brought there is last

    @property
    def panels(self) -> dict[str, Rect]:
        """The panels in sight."""
        found = {}
        for tabs, whole in self._groups():
            name, rect = _current(tabs), whole._replace(top=whole.top + TAB_HEIGHT)
            found[name] = rect
            if name in self.halved:
                x, y = map(round, rect.centre)
                if halves_across(rect.width, rect.height, name.startswith(WIDE)):
                    found[name], found[PINNED + name] = (
                        rect._replace(right=x - 1),
                        rect._replace(left=x + 1),
                    )
                else:
                    found[name], found[PINNED + name] = (
                        rect._replace(bottom=y - 1),
                        rect._replace(top=y + 1),
                    )
        return found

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

    def hold(self, contents: Contents, *, afresh: bool) -> bool:
        """Have just these panels, and return whether anything changed.

        They stay where the user put them, unless this is `afresh`.
        """
        if (contents, self.size) == self._held and not afresh:
            return False
        titles, known = contents.titles, set(map(_without_shape, self.titles))
        added = [name for name in titles if _without_shape(name) not in known]
        if afresh or titles.keys() - _PASSING != self.titles.keys() - _PASSING:
            self.maximised = ""
        self.titles, self._held = titles, (contents, self.size)
        # A result's name changes with its shape, which is only guessed until it is computed.
        renamed = {_without_shape(name): name for name in titles}
        before = (renamed.get(_without_shape(name), name) for name in self._in_front)
        self._in_front = [] if afresh else [*(n for n in before if n not in added), *added[::-1]]
        if afresh or self._custom is None:
            self._custom = self._preferences.panels.get(self._key)
        self._tree = self._customised() or self._automatic()
        for name in filter(titles.__contains__, self._in_front):
            self._group_of(name).current = name
        self.maximised = self.maximised if self.maximised in titles else ""
        return True

    def show(self, name: str) -> None:
        """Bring a panel to the front of its tabs."""
        self._in_front = [*(other for other in self._in_front if other != name), name]
        if name in self.titles:
            self._group_of(name).current = name

    def reset(self) -> None:
        self._preferences.panels.pop(self._key, None)
        self.hold(self._held[0], afresh=True)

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
            self.show(name)
            if not pointer.double:
                return self._move_tab(name, pointer)
            self.maximised = "" if self.maximised else name
        return None

    @property
    def _key(self) -> str:
        return "\n".join(sorted(self.titles.keys() - _PASSING | {"preview"}))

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

    def _automatic(self) -> Tree:
        contents, (width, height) = self._held
        sidebar = min(0.35, max(_SIDEBAR / width, 0.17))
        room = width * (1 - sidebar), height
        if (key := (room, contents.graph, contents.needs)) != self._results[0]:
            self._results = key, laid_out(*key)
        side = self._sidebar(width * sidebar, height)
        results = copy.deepcopy(self._results[1])
        return Split(True, [side, results], [sidebar, 1 - sidebar]) if results else side

    def _sidebar(self, width: float, height: float) -> Tree:
        contents = self._held[0]
        below: list[str] = [
            n for n in ("preview", "spaxel") if n in self.titles and n not in contents.needs
        ]
        parts: list[Tree] = [Tabs(["values"])] if "values" in self.titles else []
        heights = (
            [min(contents.card + TAB_HEIGHT, height * (0.33 if below else 0.62))] if parts else []
        )
        if below:
            parts.append(Tabs(below))
            heights.append(min(width + 60, height * (0.34 if heights else 0.42)))
        top = Tabs([name for name in _SIDE_TABS if name in self.titles])
        return Split(False, [top, *parts], [height - sum(heights), *heights]) if parts else top

    def _customised(self) -> Tree | None:
        """Return the user's arrangement, with each panel that it lacks put by its like."""
        tree = self._custom and tiling.only(copy.deepcopy(self._custom), set(self.titles))
        if tree is None:
            return None
        for name in self.titles:
            groups = tiling.groups(tree)
            if any(name in tabs.names for tabs in groups):
                continue
            side = next((tabs for tabs in groups if set(tabs.names) & set(_SIDE_TABS)), groups[0])
            kin = [t for t in groups if any(_shape_of(n) == _shape_of(name) for n in t.names)]
            if name in _SIDE_TABS or kin:
                (min(kin, key=lambda tabs: len(tabs.names)) if kin else side).names.append(name)
            elif name in self._held[0].needs:
                graph = next((tabs for tabs in groups if "graph" in tabs.names), groups[-1])
                tree = tiling.docked(tree, name, graph, "bottom", 0.45)
            else:
                tree = tiling.docked(tree, name, side, "bottom", 0.38)
        return tree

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
                tabs.names = [*tabs.names, name]
                self.show(name)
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
        self._custom = copy.deepcopy(self._tree)
        others = [item for item in self._preferences.panels.items() if item[0] != self._key]
        self._preferences.panels = dict([*others, (self._key, self._custom)][-_REMEMBERED:])


def _shape_of(name: str) -> str:
    return name.partition(":")[0]


def _without_shape(name: str) -> str:
    return name.replace(WIDE, MAP, 1)


def _current(tabs: Tabs) -> str:
    return tabs.current if tabs.current in tabs.names else tabs.names[0]
