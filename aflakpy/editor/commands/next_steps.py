"""Offers what is often done next with a result, and adds it to the graph in one click."""

import inspect
from functools import partial

from aflakpy.editor.canvas.arrange import arranged
from aflakpy.editor.canvas.board import Board
from aflakpy.editor.controls.rows import Action, Item
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers.handles.bindings import stored_value, toggled
from aflakpy.engine.plan import Address
from aflakpy.graph import edits, fragments
from aflakpy.graph.interface import interface_of
from aflakpy.graph.layout import Handle
from aflakpy.graph.model import Graph, Link, Transform
from aflakpy.packs.declare import NextStep
from aflakpy.packs.ports import RESULT
from aflakpy.run.displays import stand_ins
from aflakpy.runtime.errors import AflakError


class NextSteps:
    """Only the UI thread may call its methods."""

    def __init__(self, session: Session, then: Action) -> None:
        """`then` is called once a step has been added."""
        self._session, self._then = session, then
        self._declared: tuple[int, list[NextStep]] = -1, []

    def for_the_file(self) -> list[Item]:
        """Return those that suit the data, if a file of data was all that was opened."""
        document, registry = self._session.document, self._session.registry
        for id, node in document.root.nodes.items() if document.is_exploring else ():
            if isinstance(node, Transform) and getattr(registry.find(node.type), "reader", None):
                return self.for_node(id)
        return []

    def for_node(self, id: str) -> list[Item]:
        session, document = self._session, self._session.document
        if document.trail:
            return []
        for port in list(interface_of(document.root, id, session.registry).outputs)[:1]:
            if (value := stored_value(session.live, Address((id,), port))) is not None:
                return [
                    Item(
                        step.title, partial(self._take, step, Link(id, port), value), help=step.help
                    )
                    for step in self._steps()
                    if step.suits(value)
                ]
        return []

    def _steps(self) -> list[NextStep]:
        """Every pack is imported to find them, which waits until the results are shown."""
        session, revision = self._session, self._session.registry.revision
        if self._declared[0] != revision and session.live.idle:
            self._declared = revision, self._declared[1]
            session.in_background(
                session.registry.next_steps,
                lambda steps: setattr(self, "_declared", (revision, steps)),
            )
        return self._declared[1]

    def _take(self, step: NextStep, source: Link, value: object) -> None:
        session, document = self._session, self._session.document
        names = list(inspect.signature(step.build).parameters)[1:]
        shared = {
            node.name: id for id, node in document.root.parameters.items() if node.name in names
        }
        found = session.found()
        values = {
            name: found.get(id, document.root.parameters[id].value) for name, id in shared.items()
        }
        arguments = {name: each for name, each in values.items() if each is not None}

        def build() -> Graph:
            with session.live.engine.new_context().active():
                pipeline = step.build(value, **arguments)
            return arranged(pipeline.graph, session.registry)

        def add(steps: Graph) -> None:
            if session.document is document:
                self._add(step.title, steps, source, shared)

        session.notify(f"{step.title}…")
        session.in_background(build, lambda steps: session.interrupt(partial(add, steps)))

    def _add(self, title: str, steps: Graph, source: Link, shared: dict[str, str]) -> None:
        document, registry = self._session.document, self._session.registry
        root = document.root
        if not {source.node, *shared.values()} <= root.nodes.keys():
            raise AflakError("The node that it was to follow is gone.")
        found = {id: Link(at.path[0], at.port) for id, at in stand_ins(root, registry).items()}
        (first, _), *others = steps.parameters.items()
        feeds = {first: source} | {
            id: found.get(shared[node.name], Link(shared[node.name], RESULT))
            for id, node in others
            if node.name in shared
        }
        bounds = Board(root, registry).bounds
        assert bounds is not None
        corner = root.layout.positions[source.node][0], bounds.bottom + 30
        graph, ids = fragments.insert(root, edits.remove(steps, feeds), corner)
        for id, feed in feeds.items():
            for consumer, port in steps.consumers.get(id, ()):
                graph = edits.connect(graph, feed, ids[consumer], port, registry)
        graph = _with_handles(graph, root, list(ids.values()))
        if arranged(root, registry).layout.positions == root.layout.positions:
            graph = arranged(graph, registry)  # the user has placed nothing, so all may move
        document.edit_root(title, lambda _: graph)
        document.go_to(())
        self._session.notices = tuple(n for n in self._session.notices if n.text != f"{title}…")
        self._then()


def _with_handles(graph: Graph, before: Graph, new: list[str]) -> Graph:
    """Show each new region wherever the older ones are drawn."""
    regions = {id for id, node in graph.parameters.items() if node.kind == "Region"}
    maps = dict.fromkeys(h.output for h in before.layout.handles if h.value in regions)
    for id in (id for id in new if id in regions):
        for output in maps:
            graph = toggled(graph, Handle(output, id))
    return graph
