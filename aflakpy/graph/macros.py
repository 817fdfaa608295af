"""Edits that reach into macros: changing one changes every instance of that revision."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from aflakpy.graph import edits
from aflakpy.graph.inference import Inference
from aflakpy.graph.interface import interface_of
from aflakpy.graph.model import Graph, Instance, Link, Node, Output, Transform, Value
from aflakpy.graph.rules import EditError, WrongTypeError, check_macros
from aflakpy.network.addresses import without_secrets
from aflakpy.packs.ports import MISSING, RESULT
from aflakpy.packs.registry import Registry
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import Files, Sweep
from aflakpy.types.registry import Unparsed, kind_of

SECRETS_LEFT_OUT = (
    "It leaves out the login or the token of an address. Whoever runs it gives their own, "
    "in a parameter or in ~/.netrc."
)


def graph_at(root: Graph, path: Sequence[str]) -> Graph:
    """Return the macro reached by entering each instance of `path` in turn."""
    for id in path:
        root = root.instances[id].macro
    return root


def edit_at(
    root: Graph, path: Sequence[str], edit: Callable[[Graph], Graph], registry: Registry
) -> Graph:
    """Apply `edit` to the graph at `path`, which is the root itself if `path` is empty."""
    old = graph_at(root, path)
    new = edit(old)
    if new is old:
        return root
    return replace_macro(root, old.key, new, registry) if path else new


def replace_macro(root: Graph, key: tuple[str, str], new: Graph, registry: Registry) -> Graph:
    """Make every instance of the macro `key`, at any depth, an instance of `new`.

    Links to ports that are gone are dropped. A link that no longer fits refuses the change.
    """
    replaced = {key: new}
    for outer_key, outer in root.macros.items():
        if key in outer.macros:
            replaced[outer_key] = _with_macros(outer, replaced, registry)
    return _with_macros(root, replaced, registry)


def count_instances(root: Graph, key: tuple[str, str]) -> int:
    """Return how many times a macro is used, once every macro around it is expanded."""
    counts: dict[tuple[str, str], int] = {key: 1}

    def within(graph: Graph) -> int:
        return sum(counts[instance.macro.key] for instance in graph.instances.values())

    for other, macro in root.macros.items():
        counts.setdefault(other, within(macro))
    return within(root)


def expose(graph: Graph, id: str, port: str, registry: Registry) -> Graph:
    """Feed an input from a new parameter that starts with the input's present value."""
    node, wanted = graph.nodes[id], interface_of(graph, id, registry).inputs[port]
    if not isinstance(node, Transform | Instance) or not wanted.type.kinds:
        raise EditError(f'"{wanted.name}" takes any kind of value, so it cannot be a parameter.')
    present = node.settings.get(port, None if wanted.default is MISSING else wanted.default)
    kind = wanted.type.kinds[0] if present is None else kind_of(wanted.coerce(present))
    name = edits.fresh_name(wanted.name, graph.parameters)
    parameter = Value(
        kind, present if present is None else wanted.coerce(present), name, wanted.help
    )
    new_id = edits.fresh_id(parameter, graph.nodes)
    x, y = graph.layout.positions.get(id, (0.0, 0.0))
    row = list(interface_of(graph, id, registry).inputs).index(port)
    graph = edits.add(graph, new_id, parameter, (x - 240, y + 64 * row))
    return edits.connect(graph, Link(new_id, RESULT), id, port, registry)


def expose_missing(graph: Graph, registry: Registry) -> Graph:
    """Give every input that has no link, setting or default a parameter of its own."""
    for id, node in graph.nodes.items():
        if isinstance(node, Transform | Instance) and not node.bypassed:
            for port in interface_of(graph, id, registry).inputs.values():
                is_given = port.id in node.links or port.id in node.settings
                if port.type.kinds and port.default is MISSING and not is_given:
                    graph = expose(graph, id, port.id, registry)
    return graph


def map_files(
    root: Graph, change: Callable[[InputFile], InputFile], *, addresses: bool = False
) -> Graph:
    """Return `root` with `change` applied to every path that it or its macros name."""

    def changed(file: InputFile) -> InputFile:
        return change(file) if file.is_path or (addresses and file.is_address) else file

    def setting(value: object) -> object:
        if isinstance(value, Files):
            return value.changed(changed)
        if type(value) is list:
            return list(map(setting, value))
        return changed(value) if isinstance(value, InputFile) else value

    return map_values(root, setting)


def map_values(root: Graph, setting: Callable[[object], object]) -> Graph:
    """Return `root` with a function applied to every value and setting, in its macros too."""

    def mapped(node: Node) -> Node:
        if isinstance(node, Value):
            return replace(node, value=setting(node.value))
        if isinstance(node, Transform | Instance):
            return replace(node, settings={p: setting(v) for p, v in node.settings.items()})
        return node

    return map_graphs(
        root, lambda g: replace(g, nodes={id: mapped(n) for id, n in g.nodes.items()})
    )


def nodes_in(root: Graph) -> Iterator[Node]:
    """Yield every node, those of its macros first."""
    return (node for graph in (*root.macros.values(), root) for node in graph.nodes.values())


def values_in(root: Graph) -> Iterator[object]:
    """Yield every value and setting, in its macros too."""
    for node in nodes_in(root):
        if isinstance(node, Value) and node.value is not None:
            yield node.value
        elif isinstance(node, Transform | Instance):
            yield from node.settings.values()


def map_graphs(root: Graph, change: Callable[[Graph], Graph]) -> Graph:
    """Apply `change` to every macro, inner ones first, and then to `root`."""
    changed: dict[tuple[str, str], Graph] = {}

    def rebuilt(graph: Graph) -> Graph:
        instances = {
            id: replace(i, macro=changed[i.macro.key]) for id, i in graph.instances.items()
        }
        return change(replace(graph, nodes={**graph.nodes, **instances}))

    for key, macro in root.macros.items():
        changed[key] = rebuilt(macro)
    return rebuilt(root)


def without_folders(root: Graph) -> tuple[Graph, dict[InputFile, str]]:
    """Keep only the name of each file, which is also returned. Namesakes get a number.

    Of an address, all is kept but its secrets.
    """
    names: dict[InputFile, str] = {}
    counts = Counter[str]()

    def named(file: InputFile) -> InputFile:
        if file not in names:
            name = without_secrets(file.location) if file.is_address else file.path.name
            counts[name] += 1
            numbered = f"{name}#{counts[name]}" if file.is_address else f"{counts[name]}/{name}"
            names[file] = numbered if counts[name] > 1 else name
        return InputFile(
            names[file] if InputFile(names[file]).sample is None else f"./{names[file]}"
        )

    return for_others(map_files(root, named, addresses=True)), names


def for_others(root: Graph) -> Graph:
    """Take the logins and tokens out of every address, in values and in what is said of them."""

    def value(old: object) -> object:
        if type(old) is str:
            return _public(old)
        if type(old) is list:
            return list(map(value, old))
        if isinstance(old, Sweep):
            return Sweep(re.sub(r"[^,]+", lambda part: _public(part[0]), old.text))
        return replace(old, text=_public(old.text)) if isinstance(old, Unparsed) else old

    def described(graph: Graph) -> Graph:
        nodes = {
            id: replace(node, help=_public(node.help)) if isinstance(node, Value | Output) else node
            for id, node in graph.nodes.items()
        }
        frames = tuple(replace(each, text=_public(each.text)) for each in graph.layout.frames)
        name, description = _public(graph.about.name), _public(graph.about.description)
        about = replace(graph.about, name=name, description=description)
        return replace(graph, nodes=nodes, about=about, layout=replace(graph.layout, frames=frames))

    root = map_files(
        root, lambda f: InputFile(_public(f.location)) if f.is_address else f, addresses=True
    )
    return map_graphs(map_values(root, value), described)


def has_secrets(root: Graph) -> bool:
    """Return whether the graph would run on other addresses once it is made `for_others`."""
    return for_others(root).revision != root.revision


def _public(text: str) -> str:
    """A text that holds no secret stays whole, with the anchors of its links."""
    anchorless = text.replace("#", "&")
    return text if without_secrets(anchorless) == anchorless else without_secrets(text)


def _with_macros(graph: Graph, replaced: dict[tuple[str, str], Graph], registry: Registry) -> Graph:
    macros = {
        id: replaced[instance.macro.key]
        for id, instance in graph.instances.items()
        if instance.macro.key in replaced
    }
    nodes = {}
    for id, node in graph.nodes.items():
        if id in macros:
            assert isinstance(node, Instance)
            ports = macros[id].parameters
            settings = {port: value for port, value in node.settings.items() if port in ports}
            links = {port: link for port, link in node.links.items() if port in ports}
            each = tuple(port for port in node.each if port in ports)
            node = Instance(macros[id], settings, links, each, bypassed=node.bypassed)
        kept = {
            port: link
            for port, link in node.links.items()
            if link.node not in macros or link.port in macros[link.node].outputs
        }
        nodes[id] = edits.with_links(node, kept)
    edited = replace(graph, nodes=nodes)
    check_macros(edited)
    before = {fault[:2] for fault in Inference(graph, registry).faults()}
    for path, port, reason in Inference(edited, registry).faults():
        # A fault that the new macro has by itself was let in by an edit inside it.
        if (path, port) not in before and not _is_own_fault(macros, path, port, registry):
            raise WrongTypeError(f"This would break a link outside the macro: {reason}")
    return edited


def _is_own_fault(
    macros: dict[str, Graph], path: tuple[str, ...], port: str, registry: Registry
) -> bool:
    own = Inference(macros[path[0]], registry).faults() if path[0] in macros else []
    return (path[1:], port) in (fault[:2] for fault in own)
