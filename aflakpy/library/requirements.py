"""Works out which packs a macro needs, and which of them are lacking here.

Only installed packs are imported, as for any graph. What a file records is text for the user.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from aflakpy.graph.macros import map_graphs, nodes_in, values_in
from aflakpy.graph.model import Graph, Requirement, Transform, Value
from aflakpy.packs.registry import ENTRY_POINT_GROUP, Registry
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.imports import file_of
from aflakpy.types.contents import files_in
from aflakpy.types.inputs import SAMPLE_PREFIX
from aflakpy.types.ports import PortType
from aflakpy.types.registry import is_built_in, kind_of, type_named
from aflakpy.types.value_types import DuckType

_CORE = Requirement("")
_OURS = "aflakpy"


def requirements(macro: Graph, registry: Registry) -> tuple[Requirement, ...]:
    """Return the packs behind the nodes, types and samples of a macro and of those inside it.

    Of what is not here, the origin that the macro has on record is kept.
    """
    on_record = {
        name: replace(requirement, uses=())
        for graph in (*macro.macros.values(), macro)
        for requirement in graph.requires
        if has_origin(requirement)
        for name in requirement.uses
    }
    uses: dict[Requirement, list[str]] = defaultdict(list)
    for name, origin in sorted(_origins(macro, registry).items()):
        if origin != _CORE:
            uses[origin or on_record.get(name) or Requirement(_pack_of(name))].append(name)
    found = (replace(origin, uses=tuple(names)) for origin, names in uses.items())
    return tuple(sorted(found, key=lambda requirement: requirement.pack))


def recorded(macro: Graph, registry: Registry) -> Graph:
    """Return the macro with its requirements, and those inside it with theirs."""
    return map_graphs(macro, lambda each: replace(each, requires=requirements(each, registry)))


def has_origin(requirement: Requirement) -> bool:
    return bool(requirement.distribution or requirement.plugin)


def summary(macro: Graph, registry: Registry) -> str:
    """Say in a sentence which packs a macro needs."""
    by_origin: dict[str, list[str]] = defaultdict(list)
    for requirement in requirements(macro, registry):
        by_origin[origin_of(requirement)].append(requirement.pack)
    groups = [
        ", ".join(packs) + (f" ({origin})" if origin else "") for origin, packs in by_origin.items()
    ]
    count = sum(map(len, by_origin.values()))
    if not count:
        return "It needs no pack."
    return f"It needs the {'pack' if count == 1 else 'packs'} {'; '.join(groups)}."


def origin_of(requirement: Requirement) -> str:
    if requirement.plugin:
        return f"the plug-in {requirement.plugin}"
    if requirement.distribution == _OURS:
        return "built in"
    return f"{requirement.distribution} {requirement.version}".strip()


def shortfalls(macro: Graph, registry: Registry) -> list[str]:
    """Say what keeps a macro from running here, and how to mend it, a line for each pack."""
    lacking = _lacking(macro, registry)
    too_old = {
        node.type
        for node in nodes_in(macro)
        if isinstance(node, Transform)
        and (declared := registry.find(node.type))
        and declared.version < node.version
    }
    lines = []
    for requirement in requirements(macro, registry):
        pack = requirement.pack
        if names := [name for name in requirement.uses if name in lacking]:
            advice = _advice(requirement, registry)
            lines.append(f'Missing here, from the pack "{pack}": {", ".join(names)}. {advice}')
        elif names := [name for name in requirement.uses if name in too_old]:
            lines.append(f'It uses a later {", ".join(names)} than yours. Upgrade "{pack}".')
    return lines


def sharing_warnings(macro: Graph, registry: Registry) -> list[str]:
    """Say what a shared file does not carry, or cannot tell."""
    lacking = _lacking(macro, registry)
    lines = []
    for requirement in requirements(macro, registry):
        if requirement.plugin:
            lines.append(f"The macro does not carry {requirement.plugin}. Share that file too.")
        elif not has_origin(requirement) and lacking.intersection(requirement.uses):
            lines.append(
                f'The macro cannot say where "{requirement.pack}" comes from, since that is not '
                "here. Install it or give its --plugin, and share the macro again."
            )
    return list(dict.fromkeys(lines))


def _advice(requirement: Requirement, registry: Registry) -> str:
    if requirement.plugin:
        return f"Get {requirement.plugin} from the macro's author, and load it with --plugin."
    if requirement.pack in registry.broken:
        return f"The pack failed to load ({registry.broken[requirement.pack]})."
    if requirement.distribution:
        verb = "Upgrade to" if requirement.pack in _entry_points() else "Install"
        return f"{verb} {requirement.distribution} {requirement.version}".strip() + "."
    return "Install the pack, or give its --plugin."


def _lacking(macro: Graph, registry: Registry) -> set[str]:
    return {name for name, origin in _origins(macro, registry).items() if origin is None}


def _origins(macro: Graph, registry: Registry) -> dict[str, Requirement | None]:
    """Return where each thing that a macro names comes from here, or None if it is lacking."""
    nodes = list(nodes_in(macro))
    values = list(values_in(macro))
    ids = {node.type for node in nodes if isinstance(node, Transform)}
    stated = (node.kind for node in nodes if isinstance(node, Value))
    kinds = {kind for each in stated for kind in PortType.named(each).kinds}
    kinds |= set(map(kind_of, values))
    samples = {file.sample for file in files_in(values) if file.sample}
    return (
        {id: _node_origin(id, registry) for id in ids}
        | {kind: _type_origin(kind, registry) for kind in kinds}
        | {SAMPLE_PREFIX + name: _sample_origin(name, registry) for name in samples}
    )


def _node_origin(id: str, registry: Registry) -> Requirement | None:
    if not registry.find(id):
        return None
    pack = _pack_of(id)
    if plugin := next((path for path, ids in registry.plugins.items() if id in ids), None):
        return Requirement(pack, plugin=plugin.name)
    return _installed(pack)


def _type_origin(kind: str, registry: Registry) -> Requirement | None:
    registry.find(kind)  # a pack's types are registered as it loads
    if not (declared := type_named(kind)):
        return None
    if is_built_in(declared):
        return _CORE
    owner = declared.cls if isinstance(declared, DuckType) else type(declared)
    return _module_origin(kind, owner.__module__, registry)


def _sample_origin(name: str, registry: Registry) -> Requirement | None:
    try:
        module = registry.sample(name).generate.__module__
    except AflakError:
        return None
    return _module_origin(SAMPLE_PREFIX + name, module, registry)


def _module_origin(name: str, module: str, registry: Registry) -> Requirement:
    for pack, point in _entry_points().items():
        if f"{module}.".startswith(f"{point.module}."):
            return _installed(pack)
    file = file_of(sys.modules.get(module))
    if file is None or (file not in registry.plugins and _pack_of(name) in _entry_points()):
        return _installed(_pack_of(name))
    # A type's name need not start with a pack's, and a sample's never does.
    ids = [id for id in (name, *registry.plugins.get(file, ())) if "." in id]
    return Requirement(_pack_of(ids[0]) if ids else file.stem, plugin=file.name)


def _installed(pack: str) -> Requirement:
    point = _entry_points().get(pack)
    if point is None or point.dist is None:
        return Requirement(pack)
    return Requirement(pack, distribution=point.dist.name, version=point.dist.version)


def _pack_of(name: str) -> str:
    return name.partition(".")[0]


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}
