"""The search box that adds a node, and links it if a wire was dropped."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from aflakpy.data.astro.band import Band
from aflakpy.data.region import Region
from aflakpy.editor.canvas.search import Searchable, score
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


_OWN, _MACROS, _VALUE = "Your own", "Macros", "Values and outputs"
_LINES = 13
_FOR_A_SUFFIX = 6  # less than a word of a name scores
_FIRST = (_VALUE, "Files", "Astronomy", "Arrays", "Tables", "Lists", _MACROS)
_OPERATIONS = ("operation", "statistic", "method")  # settings that decide what a node does


@dataclass(frozen=True)
class Offer:
    title: str
    subject: str
    help: str
    add: Action
    keywords: str = ""
    suffixes: tuple[str, ...] = ()  # of the files that it reads
    variants: tuple["Offer", ...] = ()  # the same node, with each choice of its operation


class Palette(Dialog):
    """With nothing typed it lists the subjects, to be opened. Typing searches them all."""

    width = 460

    def __init__(self, session: Session, at: Point, wire: End | None = None) -> None:
        self._session, self._at, self._wire = session, at, wire
        self.offers = list(self._offers())
        self.subject = ""
        self.search("")

    def search(self, query: str) -> None:
        self.query, self.index = query, 0
        if not query.strip():
            self.matches = self._browsed()
            return
        scored = [_best_of(entry, query) for entry in self.offers]
        ranked = sorted(((s, e) for s, e in scored if s is not None), key=lambda pair: -pair[0])
        self.matches = [entry for _, entry in ranked]

    def rows(self) -> list[Row]:
        items = tuple(Item(entry.title, entry.add, entry.subject) for entry in self.matches)
        help = self.matches[self.index].help if self.matches else "No node matches."
        hint = "A node's name, or what it does"
        return [
            Field(f"search {self.subject}", "", self.query, self.search, "search", hint=hint),
            Listing(items, self.index if items else -1, lines=_LINES),
            Note(help.partition("\n")[0], "dim"),
        ]

    def step(self, by: int) -> None:
        self.index = (self.index + by) % max(1, len(self.matches))

    def accept(self) -> None:
        if self.matches:
            self.matches[self.index].add()

    def _browsed(self) -> list[Offer]:
        if len(self.offers) <= _LINES:
            return self.offers
        subjects = defaultdict(list)
        for entry in self.offers:
            subjects[entry.subject].append(entry)
        if self.subject:
            inside = sorted(subjects[self.subject], key=lambda entry: entry.title.casefold())
            back = Offer("◂ All subjects", self.subject, "", partial(self._open, ""))
            return [back, *(replace(entry, subject="") for entry in inside)]
        # What a dropped wire most often wants is offered at once.
        first = subjects.pop(_VALUE, []) if self._wire else []
        folders = [
            Offer(
                f"{subject} ▸",
                str(len(held)),
                ", ".join(e.title for e in held)[:150],
                partial(self._open, subject),
            )
            for subject, held in sorted(subjects.items(), key=lambda pair: _place_of(pair[0]))
        ]
        return [*first, *folders]

    def _open(self, subject: str) -> None:
        self.subject = subject
        self.search("")
        self.index = int(bool(subject))
        self._session.show(self)

    def _offers(self) -> Iterator[Offer]:
        session, wire = self._session, self._wire
        port = wire and port_at(session.document.graph, wire, session.registry)
        if wire and port and wire.is_input and port.type.kinds:
            help = "A named value, which can be set from outside the graph."
            yield Offer("Parameter", _VALUE, help, partial(expose_input, session, wire, self._at))
        fitter = Fitter(session.document.graph, wire, session.registry) if wire else None
        for title, subject, node, help in self._nodes():
            if fitter is None or fitter.takes(node):
                yield self._offer(title, subject, node, help)
        help = "Write a Python file with a node of your own, and edit it live."
        yield Offer("New node…", _OWN, help, self._write_node, "python plugin code")
        if wire is None:
            help = "Search the collections that you subscribe to, and install one."
            yield Offer("Shared macros…", _OWN, help, partial(browse, session, self._at), "library")
            help = "Add one from a file, to this graph and to your library."
            add = partial(choose_import, session, self._at)
            yield Offer("Import a macro…", _OWN, help, add, "library")

    def _offer(self, title: str, subject: str, node: Node, help: str) -> Offer:
        interface = known_interface(node, self._session.registry)
        assert interface is not None
        ports = [*interface.inputs.values(), *interface.outputs.values()]
        help = "\n".join([help or interface.help, *(f"{port.name} {port.help}" for port in ports)])
        keywords = (
            f"{node.type if isinstance(node, Transform) else ''} {subject.rpartition(':')[2]}"
        )
        offer = Offer(title, subject, help, partial(self._add, node), keywords)
        if not isinstance(node, Transform):
            return offer
        if (declared := self._session.registry.find(node.type)) and declared.reader:
            offer = replace(offer, suffixes=declared.reader.suffixes)
        variants = (
            replace(
                offer,
                title=f"{title}: {choice}",
                add=partial(self._add, replace(node, settings={port.id: choice})),
                keywords=choice,
            )
            for port in interface.inputs.values()
            if port.id in _OPERATIONS
            for choice in port.type.choices
            if isinstance(choice, str)
        )
        return replace(offer, variants=tuple(variants))

    def _write_node(self) -> None:
        self._session.show(NewNode(self._session, self._at, self._wire))

    def _add(self, node: Node) -> None:
        if isinstance(node, Instance) and node.macro.key not in self._session.document.root.macros:
            node = Instance(ready(self._session, node.macro))
        add_node(self._session, node, self._at, self._wire)

    def _nodes(self) -> Iterator[tuple[str, str, Node, str]]:
        document = self._session.document
        yield "Output", _VALUE, Output("result"), "A result, with a viewer of its own."
        for declared in self._session.registry.all():
            yield declared.title, declared.subject, Transform(declared.id, declared.version), ""
        macros = {
            entry.macro.key: entry.macro for entry in macro_library.entries()
        } | document.root.macros
        for macro in macros.values():
            if macro.about.uuid != document.graph.about.uuid:
                yield macro.about.name, _MACROS, Instance(macro), ""
        if self._wire is None:
            for title, value, help in _VALUES:
                yield title, _VALUE, value, help


def _best_of(offer: Offer, query: str) -> tuple[float | None, Offer]:
    """Return the node itself, unless one of its operations is what was asked for."""
    own = score(query, Searchable(offer.title, offer.keywords, offer.help))
    found = [] if own is None else [(own, offer)]
    if f".{query.strip().lstrip('.').casefold()}" in offer.suffixes:
        found.append(((own or 0) + _FOR_A_SUFFIX, offer))
    for variant in offer.variants:
        if (
            points := score(query, Searchable(offer.title, variant.keywords, offer.help))
        ) is not None:
            found.append((points - 0.5, variant))
    return max(found, key=lambda pair: pair[0], default=(None, offer))


def _place_of(subject: str) -> tuple[int, str]:
    field = subject.partition(":")[0]
    return (_FIRST.index(field) if field in _FIRST else len(_FIRST) + (subject == _OWN)), subject
