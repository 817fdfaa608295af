"""Turns the notes of nodes that were called as functions into a graph and a run of it."""

from graphlib import TopologicalSorter
from typing import cast

from aflakpy.engine.evaluation import Snapshot
from aflakpy.engine.outcome import Trace
from aflakpy.engine.plan import Address, Constant, Feed, Place, Plan, Step
from aflakpy.graph import edits
from aflakpy.graph.model import OUTPUT_PORT, Graph, Link, Node, Output, Transform, Value
from aflakpy.packs.declare import NodeType, declaration_of
from aflakpy.packs.notes import Call, Given, Returned
from aflakpy.packs.ports import RESULT
from aflakpy.packs.registry import installed
from aflakpy.provenance.in_memory import Noted
from aflakpy.provenance.record import Run
from aflakpy.types.inputs import HeldInput


def run_behind(returned: Returned) -> tuple[Run, Address]:
    """Return the calls that led to a value as one run, and the value's place in it."""
    calls = _in_order(returned.call)
    nodes: dict[str, Node] = {}
    ids: dict[Call, str] = {}
    traces: dict[Call, Trace] = {}
    plan = Plan(Graph(), installed())  # its steps have run already, on data that may be gone
    for call in calls:
        declared = _declared(call)
        feeds: dict[str, Feed] = {}
        settings: dict[str, object] = {}
        links: dict[str, Link] = {}
        for name, port in declared.inputs.items():
            feed = call.feeds.get(name, port.default)
            if isinstance(feed, Returned):
                links[name] = Link(ids[feed.call], feed.port)
                feeds[name] = Address((ids[feed.call],), feed.port)
            elif isinstance(feed, Given):
                id = edits.unused(name, nodes)
                nodes[id] = Value(port.kind, name=id)
                links[name], feeds[name] = Link(id, RESULT), Constant(_noted(feed), id)
            else:
                feeds[name] = Constant(feed)
                settings |= {name: feed} if name in call.feeds and feed is not None else {}
        node = Transform(declared.id, declared.version, settings, links)
        nodes[id := edits.fresh_id(node, nodes)] = node
        ids[call] = id
        plan.steps[(id,)] = Step(Place((id,), (declared.title,)), declared, feeds)
        times, sources = (
            (call.started, call.seconds),
            tuple(map(traces.__getitem__, _sources(call))),
        )
        traces[call] = Trace(id, call.id, *times, call.warnings, call.scalars, call.facts, sources)
    link = Link(ids[returned.call], returned.port)
    nodes[edits.unused(returned.port, nodes)] = Output(returned.port, {OUTPUT_PORT: link})
    files = {file: identity for call in calls for file, identity in call.files.items()}
    snapshot = Snapshot(plan, {(id,): id for id in ids.values()}, files)
    address = Address((link.node,), link.port)
    return Run(Graph(nodes), installed(), snapshot, {address: traces[returned.call]}), address


def _sources(call: Call) -> list[Call]:
    return [feed.call for feed in call.feeds.values() if isinstance(feed, Returned)]


def _in_order(last: Call) -> list[Call]:
    sources, pending = {}, [last]
    while pending:
        if (call := pending.pop()) not in sources:
            sources[call] = _sources(call)
            pending += sources[call]
    return list(TopologicalSorter(sources).static_order())


def _declared(call: Call) -> NodeType:
    """The registry knows the hash of the code, if it has this very function."""
    own = cast(NodeType, declaration_of(call.function))
    known = installed().find(own.id)
    return known if known and known.function is call.function else own


def _noted(given: Given) -> Noted:
    name, earlier = HeldInput.name_for(given.what, given.fingerprint), given.origin
    return Noted(
        name, given.what, given.fingerprint, None, given.facts, getattr(earlier, "record", None)
    )
