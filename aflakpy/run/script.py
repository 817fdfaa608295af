"""Writes a graph as a Python script that calls the nodes' functions.

Text from the graph appears only in literals, and as comments of printable characters.
"""

import keyword
import math
import re
import sys

import astropy.units as u

import aflakpy
from aflakpy.data.units import unambiguous_text
from aflakpy.engine.engine import output_address
from aflakpy.engine.plan import Address, Constant, Feed, Plan, Step
from aflakpy.graph.model import Graph
from aflakpy.packs.declare import NodeType
from aflakpy.packs.ports import Port
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError, printable
from aflakpy.types.registry import kind_of

_WIDTH = 100
_OURS = ("aflakpy", "results", "float", "print", "name", "value")


def script_of(graph: Graph, registry: Registry) -> str:
    plan = Plan(graph, registry)
    feeds = {node.name: plan.resolve(output_address(id)) for id, node in graph.outputs.items()}
    outputs = {name: feed for name, feed in feeds.items() if feed is not None}
    steps = _needed(plan, list(outputs.values()))
    for step in steps:
        if step.fault:
            raise AflakError(f"{step.place}: {step.fault}")
    return _Script(graph, plan, steps).text(outputs, registry)


class _Script:
    def __init__(self, graph: Graph, plan: Plan, steps: list[Step]) -> None:
        self._graph, self._plan, self._steps = graph, plan, steps
        self._values = {node.name: node.value for node in graph.parameters.values()}
        self._taken = set(_OURS)
        self._imports: dict[str, None] = {}
        self._aliases: dict[tuple[str, str], str] = {}
        self._functions = {step.type: self._function(step.type) for step in steps if step.type}
        self._parameters = {name: self._fresh(name) for name in self._values}
        self._variables = {step.place.path: self._fresh(step.place.path[-1]) for step in steps}

    def text(self, outputs: dict[str, Feed], registry: Registry) -> str:
        parameters = [
            f"{self._parameters[node.name]} = {self._literal(node.value)}"
            + _comment(node.help, "  ")
            for node in self._graph.parameters.values()
        ]
        results = [f"    {name!r}: {self._argument(feed)}," for name, feed in outputs.items()]
        # Python reads an encoding from the first two lines, so no user's text may be in them.
        parts = [
            [f'"""Written by aflakpy {aflakpy.__version__}."""'],
            ["import aflakpy", *sorted(self._imports)],
            [f"aflakpy.load_plugin({str(path)!r})" for path in registry.plugins],
            [*filter(None, [_comment(self._graph.about.summary)]), *parameters],
            self._calls(),
            ["results = {", *results, "}"],
            [
                'if __name__ == "__main__":',
                "    for name, value in results.items():",
                "        print(name, value)",
            ],
        ]
        return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"

    def _calls(self) -> list[str]:
        lines: list[str] = []
        macros: tuple[str, ...] = ()
        for step in self._steps:
            assert step.type is not None
            if macros != (macros := step.place.titles[:-1]):
                if lines:
                    lines.append("")
                if macros:
                    lines.append(_comment(" > ".join(macros)))
            ports = step.type.inputs
            arguments = [
                f"{name}={self._argument(feed, ports[name])}"
                for name, feed in step.feeds.items()
                if not _is_default(feed, ports[name])
            ]
            start = f"{self._variables[step.place.path]} = {self._functions[step.type]}("
            line = f"{start}{', '.join(arguments)})"
            lines += (
                [line] if len(line) <= _WIDTH else [start, *(f"    {a}," for a in arguments), ")"]
            )
        return lines

    def _argument(self, feed: Feed, port: Port | None = None) -> str:
        if isinstance(feed, Address):
            source = self._plan.steps[feed.path].type
            assert source is not None
            variable = self._variables[feed.path]
            text = f"{variable}.{feed.port}" if source.returns_tuple else variable
            given = source.outputs[feed.port].kind
        elif feed.parameter:
            text, value = self._parameters[feed.parameter], self._values[feed.parameter]
            given = "" if value is None else kind_of(value)
        else:
            return self._literal(feed.value)
        return (
            f"float({text})" if port and given == "int" and port.type.kinds == ("float",) else text
        )

    def _literal(self, value: object) -> str:
        if isinstance(value, float) and not math.isfinite(value):
            return f"float({str(value)!r})"
        if value is None or isinstance(value, int | float | str):
            return repr(value)
        if isinstance(value, u.Quantity):
            unit = unambiguous_text(value.unit)
            return f"{self._literal(float(value.value))} * aflakpy.parse_unit({unit!r})"
        cls = type(value)
        is_public = getattr(aflakpy, cls.__name__, None) is cls
        return f"{'aflakpy' if is_public else self._home(cls)}.{cls.__name__}.parse({str(value)!r})"

    def _function(self, declared: NodeType) -> str:
        if home := self._home(declared.function):
            return f"{home}.{declared.function.__name__}"
        return f"aflakpy.node_function({declared.id!r})"

    def _home(self, member: type | object) -> str:
        """Import the outermost package that has `member`, and return its name in the script."""
        parts, name = member.__module__.split("."), getattr(member, "__name__", "")
        for depth in range(1, len(parts) + 1):
            module = sys.modules.get(".".join(parts[:depth]))
            if getattr(module, name, None) is member and getattr(module, "__spec__", None):
                key = package, last = ".".join(parts[: depth - 1]), parts[depth - 1]
                alias = self._aliases[key] = self._aliases.get(key) or self._fresh(last)
                line = f"from {package} import {last}" if package else f"import {last}"
                self._imports[line if alias == last else f"{line} as {alias}"] = None
                return alias
        return ""

    def _fresh(self, wish: str) -> str:
        name = stem = re.sub(r"[^a-z0-9]+", "_", wish.lower()).strip("_0123456789") or "step"
        count = 1
        while name in self._taken or keyword.iskeyword(name):
            name = f"{stem}_{(count := count + 1)}"
        self._taken.add(name)
        return name


def _needed(plan: Plan, feeds: list[Feed]) -> list[Step]:
    found = set(plan.behind(feed.path for feed in feeds if isinstance(feed, Address)))
    return [step for path, step in plan.steps.items() if path in found]


def _is_default(feed: Feed, port: Port) -> bool:
    is_setting = isinstance(feed, Constant) and not feed.parameter
    return is_setting and (type(feed[0]), str(feed[0])) == (type(port.default), str(port.default))


def _comment(text: str, gap: str = "") -> str:
    return f"{gap}# {printable(text)}" if text else ""
