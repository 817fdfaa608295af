"""Writes a graph as a Python script: a pipeline, with one more for each macro.

Text from the graph appears only in literals, and without logins or tokens.
"""

import builtins
import contextlib
import keyword
import math
import re
import sys
import textwrap
from collections.abc import Iterable

import astropy.units as u

import aflakpy
from aflakpy.engine.engine import output_address
from aflakpy.engine.plan import Address, Plan
from aflakpy.graph.bypassing import linked_around
from aflakpy.graph.interface import inputs_of, is_left_out
from aflakpy.graph.macros import for_others, map_graphs
from aflakpy.graph.model import OUTPUT_PORT, Graph, Instance, Link, Transform, Value, typed_text
from aflakpy.graph.rules import in_order
from aflakpy.packs.declare import NodeType
from aflakpy.packs.mistakes import PREFIX
from aflakpy.packs.ports import MISSING, Port
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError, printable
from aflakpy.types.ports import PortType
from aflakpy.types.registry import kind_of, to_text, type_named

_WIDTH = 100
_INDENT = "    "
_OURS = ("aflakpy", "results", "sys", "u", "bool", "dict", "float", "int", "object", "print", "str")


def script_of(graph: Graph, registry: Registry) -> str:
    if faults := _faults(graph, registry):
        raise AflakError(next(iter(faults.values())))
    graph = map_graphs(for_others(graph), lambda each: linked_around(each, registry))
    return _Script(graph, registry).text()


class _Names:
    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)

    def fresh(self, wish: str) -> str:
        name = stem = _identifier(wish)
        count = 1
        while name.lower() in self.taken or keyword.iskeyword(name):
            name = f"{stem}_{(count := count + 1)}"
        self.taken.add(name.lower())
        return name


class _Script:
    """What the functions share: imports, and each other's names."""

    def __init__(self, graph: Graph, registry: Registry) -> None:
        self.registry, self._root = registry, graph
        graphs = [graph, *graph.macros.values()]
        # A user passes parameters by name, so it is a module or a function that gives way.
        parameters = (node.name.lower() for each in graphs for node in each.parameters.values())
        self._names = _Names([*_OURS, *parameters])
        self._imports: set[str] = set()
        self._aliases: dict[tuple[str, str], str] = {}
        self.globals = set(_OURS)
        self.functions = {each.key: _Function(self, each) for each in graphs}

    def text(self) -> str:
        main = self.functions[self._root.key]
        definitions = ["\n".join(function.lines()) for function in main.with_macros()]
        if main.required:
            run = ["import sys", ""]
            usage = " ".join(f"{name}=..." for name in main.required)
            ending = [
                f'if __name__ == "__main__":  # give it {usage}',
                f'    results = {main.name}.run(**dict(w.split("=", 1) for w in sys.argv[1:]))',
            ]
        else:
            run, ending = [], [f"results = {main.name}.run()", "", 'if __name__ == "__main__":']
        ending += ["    for name, value in results.items():", "        print(name, value)"]
        # Python reads an encoding from the first two lines, so no user's text may be in them.
        heading = [f'"""Written by aflakpy {aflakpy.__version__}."""', "", *run, "import aflakpy"]
        heading += sorted(self._imports, key=lambda line: (line.startswith("from"), line))
        if plugins := [f"aflakpy.load_plugin({str(path)!r})" for path in self.registry.plugins]:
            heading += ["", *plugins]
        return "\n\n\n".join(["\n".join(heading), *definitions, "\n".join(ending)]) + "\n"

    def new_global(self, wish: str, role: str) -> str:
        """A name that is taken gains its `role`, before it gains a number."""
        name = _identifier(wish.lower())
        name = self._names.fresh(f"{name}_{role}" if name in self._names.taken else name)
        self.globals.add(name)
        return name

    def node(self, declared: NodeType) -> str:
        if home := self._home(declared.function):
            return f"{home}.{declared.function.__name__}"
        return f"aflakpy.node_function({_quoted(declared.id)})"

    def annotation(self, kind: str) -> str:
        """Return nothing for a class that cannot be imported. The port then gives the type."""
        declared = [type_named(name) for name in PortType.named(kind).kinds]
        names = [self._class(each.cls) if each else "" for each in declared]
        return " | ".join(names or ["object"]) if all(names) else ""

    def literal(self, value: object, port: Port) -> str:
        """Write a value as the command line takes it, wherever the port reads that back."""
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if isinstance(value, str):
            return _quoted(value)
        if value is None or isinstance(value, int | float):
            return repr(value)
        text = _quoted(to_text(value))
        with contextlib.suppress(AflakError):
            if typed_text(port.coerce(to_text(value))) == typed_text(value):
                return text
        if isinstance(value, u.Quantity):
            number, _, unit = to_text(value).partition(" ")
            return f'float("{number}") * aflakpy.parse_unit({_quoted(unit)})'
        if name := self._class(type(value)):
            return f"{name}.parse({text})"
        raise AflakError(f'A script cannot write the {kind_of(value)} that "{port.name}" is given.')

    def _class(self, cls: type) -> str:
        if cls is u.Quantity:
            self._imports.add("import astropy.units as u")
            return "u.Quantity"
        if getattr(builtins, cls.__name__, None) is cls:
            return str(cls.__name__)
        home = "aflakpy" if getattr(aflakpy, cls.__name__, None) is cls else self._home(cls)
        return home and f"{home}.{cls.__name__}"

    def _home(self, member: type | object) -> str:
        """Import the outermost package that has `member`, and return its name in the script."""
        parts, name = member.__module__.split("."), getattr(member, "__name__", "")
        if parts[0].startswith(PREFIX):
            return ""
        for depth in range(1, len(parts) + 1):
            module = sys.modules.get(".".join(parts[:depth]))
            if getattr(module, name, None) is member and getattr(module, "__spec__", None):
                key = package, last = ".".join(parts[: depth - 1]), parts[depth - 1]
                alias = self._aliases[key] = self._aliases.get(key) or self.new_global(last, "pack")
                line = f"from {package} import {last}" if package else f"import {last}"
                self._imports.add(line if alias == last else f"{line} as {alias}")
                return alias
        return ""


class _Function:
    """One graph or macro, as a pipeline."""

    def __init__(self, script: _Script, graph: Graph) -> None:
        self._script, self._graph, registry = script, graph, script.registry
        self.name = script.new_global(graph.about.name or "graph", "macro")
        # Only an output that nothing uses can be faulty by now.
        faulty = _faults(graph, registry)
        self._outputs = {id: node for id, node in graph.outputs.items() if id not in faulty}
        nodes = ((id, graph.nodes[id]) for id in in_order(graph, self._outputs))
        self._calls = {id: node for id, node in nodes if isinstance(node, Transform | Instance)}
        self._callees = {
            id: script.node(declared)
            for id, node in self._calls.items()
            if isinstance(node, Transform) and (declared := registry.find(node.type))
        }
        names = _Names(("aflakpy", "float"))  # all that a body needs of ours
        self.parameters = {id: names.fresh(node.name) for id, node in graph.parameters.items()}
        self.required = [
            name
            for id, name in self.parameters.items()
            if graph.parameters[id].value is None and not is_left_out(graph, id, registry)
        ]

    def with_macros(self) -> list["_Function"]:
        """Return the functions that this one needs, and then itself."""
        used = (node.macro.key for node in self._calls.values() if isinstance(node, Instance))
        inner = (self._script.functions[key].with_macros() for key in dict.fromkeys(used))
        return list(dict.fromkeys([*(each for some in inner for each in some), self]))

    def lines(self) -> list[str]:
        signature, title = self._signature(), self._graph.about.name
        names = _Names([*self._script.globals, *map(str.lower, self.parameters.values())])
        variables = self.parameters | {id: names.fresh(id.lower()) for id in self._calls}
        body = self._docstring()
        for id, node in self._calls.items():
            body += self._call(id, node, variables)
        results = [
            f"{_quoted(o.name)}: {self._source(o.links[OUTPUT_PORT], Port(id, o.name), variables)}"
            for id, o in self._outputs.items()
        ]
        body += _wrapped("return {", results, "}", len(_INDENT))
        is_named = title and title != self.name.replace("_", " ").capitalize()
        about = self._graph.about
        version = "" if about.version == "1.0" else about.version
        said = {"name": title if is_named else "", "version": version, "author": about.author}
        options = [f"{key}={_quoted(text)}" for key, text in said.items() if text]
        return [
            *(_wrapped("@aflakpy.pipeline(", options, ")") if options else ["@aflakpy.pipeline"]),
            *_wrapped(f"def {self.name}(", signature, "):"),
            *(line and _INDENT + line for line in body),
        ]

    def _signature(self) -> list[str]:
        parts = []
        for id, node in self._graph.parameters.items():
            name, annotation = self.parameters[id], self._script.annotation(node.kind)
            if annotation and node.value is None and name not in self.required:
                annotation += " | None"
            part = f"{name}: {annotation}" if annotation else name
            if name not in self.required:
                default = self._script.literal(
                    node.value, Port(id, name, PortType.named(node.kind))
                )
                part += f" = {default}" if annotation else f"={default}"
            parts.append(part)
        is_in_order = list(self.parameters.values())[: len(self.required)] == self.required
        return parts if is_in_order else ["*", *parts]

    def _docstring(self) -> list[str]:
        graph = self._graph
        lines = [line for part in graph.about.description.split("\n") for line in _prose(part)]
        for heading, entries in (
            ("Parameters", {self.parameters[id]: n.help for id, n in graph.parameters.items()}),
            ("Returns", {node.name: node.help for node in self._outputs.values()}),
        ):
            if explained := {name: help for name, help in entries.items() if help.strip()}:
                lines += ["", heading, "-" * len(heading)]
            for name, help in explained.items():
                lines += [*_prose(name), *(_INDENT + line for line in _prose(help))]
        if not any(lines):
            return []
        first, *rest = lines
        return [f'"""{first}', *rest, '"""'] if rest else [f'"""{first}"""']

    def _call(self, id: str, node: Transform | Instance, variables: dict[str, str]) -> list[str]:
        inner = self._script.functions[node.macro.key] if isinstance(node, Instance) else None
        arguments = []
        for port in inputs_of(node, self._script.registry).values():
            if link := node.links.get(port.id):
                text = self._source(link, port, variables)
            elif _is_default(value := node.settings.get(port.id, MISSING), port):
                continue
            else:
                text = self._script.literal(port.coerce(value), port)
            if isinstance(node, Instance) and port.id in node.each:
                text = f"aflakpy.each({text})"
            arguments.append(f"{inner.parameters[port.id] if inner else port.id}={text}")
        start = f"{variables[id]} = {inner.name if inner else self._callees[id]}("
        return _wrapped(start, arguments, ")", len(_INDENT))

    def _source(self, link: Link, port: Port, variables: dict[str, str]) -> str:
        node = self._graph.nodes[link.node]
        if isinstance(node, Value) and not node.name:
            return self._script.literal(port.coerce(node.value), port)
        variable = variables[link.node]
        if isinstance(node, Instance):
            return f"{variable}[{_quoted(node.macro.outputs[link.port].name)}]"
        declared = isinstance(node, Transform) and self._script.registry.find(node.type)
        return f"{variable}.{link.port}" if declared and declared.returns_tuple else variable


def _faults(graph: Graph, registry: Registry) -> dict[str, str]:
    """Return why each output that cannot be computed cannot, other than for an empty parameter."""
    plan, faults = Plan(graph, registry), {}
    for id in graph.outputs:
        feed = plan.resolve(output_address(id))
        for path in plan.behind([feed.path] if isinstance(feed, Address) else []):
            if (step := plan.steps[path]).fault and path[0] not in graph.parameters:
                faults[id] = f"{step.place}: {step.fault}"
    return faults


def _is_default(value: object, port: Port) -> bool:
    return value is MISSING or typed_text(port.coerce(value)) == typed_text(port.default)


def _identifier(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text).lstrip("_0123456789").rstrip("_") or "unnamed"


def _wrapped(start: str, parts: list[str], end: str, margin: int = 0) -> list[str]:
    line = f"{start}{', '.join(parts)}{end}"
    if margin + len(line) <= _WIDTH:
        return [line]
    return [start, *(f"{_INDENT}{part}," for part in parts), end]


def _quoted(text: str) -> str:
    literal = repr(text)
    return literal if "'" in text or '"' in text else f'"{literal[1:-1]}"'


def _prose(text: str) -> list[str]:
    """Return lines that are safe inside a docstring."""
    lines = textwrap.wrap(printable(text), _WIDTH - 12, break_on_hyphens=False) or [""]
    return [line.replace("\\", "\\\\").replace('"', '\\"') for line in lines]
