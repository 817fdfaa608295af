"""The search box that adds a node, and links it if a wire was dropped."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from aflakpy.data.astro.band import Band
from aflakpy.data.region import Region
from aflakpy.editor.canvas.fuzzy import score
from aflakpy.editor.canvas.wiring import End, Fitter, add_node, expose_input, port_at
from aflakpy.editor.commands.macro_collections import browse
from aflakpy.editor.commands.macro_sharing import choose_import, ready
from aflakpy.editor.commands.new_node import NewNode
from aflakpy.editor.controls.dialogs import Dialog
from aflakpy.editor.controls.rows import Action, Field, Item, Listing, Note, Row
from aflakpy.editor.session.session import Session
from aflakpy.graph.interface import known_interface
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Instance, Node, Output, Transform, Value
from aflakpy.library import macro_library

_VALUES = (
    ("Number", Value("float", 0.0, "number"), "A decimal number."),
    ("Whole number", Value("int", 0, "index"), "An integer, such as a channel or a count."),
    ("Quantity", Value("Quantity", None, "quantity"), "A number with a unit."),
    ("Band", Value("Band", Band(), "band"), "A run of channels, to drag on a spectrum."),
    ("Region", Value("Region", Region(), "region"), "A part of an image, to draw on a map."),
    ("File", Value("InputFile", None, "file"), "A file to read."),
    ("Text", Value("str", "", "text"), "A line of text."),
    ("Switch", Value("bool", False, "switch"), "True or false."),
)


@dataclass(frozen=True)
class Offer:
    title: str
    group: str
    help: str
    add: Action
    keywords: str = ""


class Palette(Dialog):
    width = 380

    def __init__(self, session: Session, at: Point, wire: End | None = None) -> None:
        self._session, self._at, self._wire = session, at, wire
        self._entries = list(self._offers())
        self.search("")

    def search(self, query: str) -> None:
        scored = [(score(query, e.title, f"{e.keywords} {e.help}"), e) for e in self._entries]
        ranked = sorted(((s, e) for s, e in scored if s is not None), key=lambda pair: -pair[0])
        self.query, self.matches, self.index = query, [entry for _, entry in ranked], 0

    def rows(self) -> list[Row]:
        items = tuple(Item(entry.title, entry.add, entry.group) for entry in self.matches)
        help = self.matches[self.index].help if self.matches else "No node matches."
        return [
            Field("search", "", self.query, self.search, "search", hint="Add a node"),
            Listing(items, self.index if items else -1, lines=11),
            Note(help.partition("\n")[0], "dim"),
        ]

    def step(self, by: int) -> None:
        self.index = (self.index + by) % max(1, len(self.matches))

    def accept(self) -> None:
        if self.matches:
            self.matches[self.index].add()

    def _offers(self) -> Iterator[Offer]:
        session, wire = self._session, self._wire
        port = wire and port_at(session.document.graph, wire, session.registry)
        if wire and port and wire.is_input and port.type.kinds:
            help = "A named value, which can be set from outside the graph."
            yield Offer("Parameter", "value", help, partial(expose_input, session, wire, self._at))
        fitter = Fitter(session.document.graph, wire, session.registry) if wire else None
        for title, group, node, help in self._nodes():
            interface = known_interface(node, session.registry)
            assert interface is not None
            if fitter is None or fitter.takes(node):
                add = partial(self._add, node)
                keywords = node.type if isinstance(node, Transform) else group
                yield Offer(title, group, help or interface.help, add, keywords)
        help = "Write a Python file with a node of your own, and edit it live."
        yield Offer("New node…", "plug-in", help, self._write_node, "python plugin code")
        if wire is None:
            help = "Search the collections that you subscribe to, and install one."
            yield Offer("Shared macros…", "library", help, partial(browse, session, self._at))
            help = "Add one from a file, to this graph and to your library."
            yield Offer(
                "Import a macro…", "library", help, partial(choose_import, session, self._at)
            )

    def _write_node(self) -> None:
        self._session.show(NewNode(self._session, self._at, self._wire))

    def _add(self, node: Node) -> None:
        if isinstance(node, Instance) and node.macro.key not in self._session.document.root.macros:
            node = Instance(ready(self._session, node.macro))
        add_node(self._session, node, self._at, self._wire)

    def _nodes(self) -> Iterator[tuple[str, str, Node, str]]:
        document = self._session.document
        yield "Output", "result", Output("result"), "A result, with a viewer of its own."
        for declared in self._session.registry.all():
            yield declared.title, declared.pack, Transform(declared.id, declared.version), ""
        macros = {
            entry.macro.key: entry.macro for entry in macro_library.entries()
        } | document.root.macros
        for macro in macros.values():
            if macro.about.uuid != document.graph.about.uuid:
                yield macro.about.name, "macro", Instance(macro), ""
        if self._wire is None:
            for title, value, help in _VALUES:
                yield title, "value", value, help
