"""Writes docs/nodes.md from the nodes' own help. Run it as `python -m scripts.reference`."""

import itertools
from importlib import import_module
from pathlib import Path

from aflakpy.formats.document import read_graph
from aflakpy.library.bundled import built_in_macros, sample_graphs
from aflakpy.packs.ports import MISSING
from aflakpy.packs.registry import installed
from aflakpy.types.registry import to_text

PAGE = Path(__file__).resolve().parents[1] / "docs" / "nodes.md"


def reference():
    parts = [
        "# Nodes, macros and samples",
        "Made from their own help by `python -m scripts.reference`. In Python, a pack "
        "is imported as in `from aflakpy_nodes import astro`.",
    ]
    for heading, files in (("Samples", sample_graphs()), ("Macros", built_in_macros())):
        rows = (graph_row(name, read_graph(path)) for name, path in files.items())
        parts += [f"## {heading}", table(("Name", "Does", "Parameters", "Outputs"), rows)]
    for pack, nodes in itertools.groupby(installed().all(), key=lambda node: node.pack):
        parts.append(f"## The pack `{pack}`")
        for node in nodes:
            inputs = (port_row(port.name, port) for port in node.inputs.values())
            outputs = (port_row(f"→ {port.name}", port) for port in node.outputs.values())
            ports = table(("Port", "Type", "Default", "Meaning"), [*inputs, *outputs])
            parts += [f"### {node.title} (`{node.id}`)", f"In Python: `{python_name(node)}`"]
            parts += [escaped(node.help), ports]
            if node.reader and node.reader.suffixes:
                parts.append(f"Opens `{'`, `'.join(node.reader.suffixes)}`.")
    return "\n\n".join(parts) + "\n"


def python_name(node):
    pack = import_module(f"aflakpy_nodes.{node.pack}")
    assert getattr(pack, node.function.__name__) is node.function
    return f"{node.pack}.{node.function.__name__}"


def graph_row(name, graph):
    names = (
        ", ".join(f"`{n.name}`" for n in some.values())
        for some in (graph.parameters, graph.outputs)
    )
    return f"`{name}`", graph.about.summary, *names


def port_row(name, port):
    own = port.type
    details = own.kind, *own.constraints, own.derivation, own.unit and f"in {own.unit}"
    kind = ", ".join(map(str, own.choices or filter(None, details)))
    default = (
        ""
        if port.default in (MISSING, "")
        else "none"
        if port.default is None
        else f"`{to_text(port.default)}`"
    )
    return name, kind, default, escaped(port.help)


def table(headings, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def escaped(text):
    return text.replace("*", r"\*").replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
