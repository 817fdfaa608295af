"""Brings saved nodes up to the installed versions. This is the one place where that happens."""

from dataclasses import replace

from aflakpy.graph import edits
from aflakpy.graph.macros import map_graphs
from aflakpy.graph.model import Graph, Link, Transform
from aflakpy.packs.registry import Registry


def upgraded(root: Graph, registry: Registry) -> tuple[Graph, list[str]]:
    """Migrate each node to its installed version, with a note for each kind that differs."""
    notes: dict[str, None] = {}

    def upgrade(graph: Graph) -> Graph:
        nodes, renamed = dict(graph.nodes), {}
        for id, node in graph.nodes.items():
            declared = isinstance(node, Transform) and registry.find(node.type)
            if declared and isinstance(node, Transform) and declared.version != node.version:
                is_older = node.version < declared.version
                advice = "Its results may differ." if is_older else "Upgrade its pack."
                versions = f"was saved at version {node.version}, and is at {declared.version} here"
                notes[f'"{node.type}" {versions}. {advice}'] = None
                if is_older:
                    nodes[id], renamed[id] = _migrated(node, declared.version, registry)
        for id, node in nodes.items() if renamed else ():
            links = {
                port: Link(link.node, renamed.get(link.node, {}).get(link.port, link.port))
                for port, link in node.links.items()
            }
            nodes[id] = edits.with_links(node, links)
        return replace(graph, nodes=nodes)

    result = map_graphs(root, upgrade)
    return result if notes else root, list(notes)


def _migrated(
    node: Transform, version: int, registry: Registry
) -> tuple[Transform, dict[str, str]]:
    """Return the node at its installed version, and the new names of its renamed ports."""
    names: dict[str, str] = {}
    steps = sorted(
        v for id, v in registry.migrations if id == node.type and node.version <= v < version
    )
    for step in (registry.migrations[node.type, v] for v in steps):
        settings = step.settings(
            {step.ports.get(p, p): value for p, value in node.settings.items()}
        )
        links = {step.ports.get(port, port): link for port, link in node.links.items()}
        node = replace(node, settings=settings, links=links)
        names = {**step.ports, **{old: step.ports.get(now, now) for old, now in names.items()}}
    return replace(node, version=version), names
