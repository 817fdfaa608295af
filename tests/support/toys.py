"""A pack of arithmetic, and a terse way to build graphs from it."""

import threading
import time
from typing import Annotated, Literal, NamedTuple

import numpy as np

from aflakpy import AflakError, InputFile, Range, node, progress, warn
from aflakpy.graph import edits
from aflakpy.graph.model import About, Graph, Instance, Link, Output, Value
from aflakpy.packs.registry import Registry

gate = threading.Event()


class Parts(NamedTuple):
    whole: float
    rest: float


@node("toy.add", version=1)
def add(a: float = 0.0, b: float = 0.0) -> float:
    """Add two numbers."""
    return a + b


@node("toy.scale", version=1)
def scale(x: float, factor: Annotated[float, Range(-100, 100)] = 2.0) -> float:
    """Multiply a number."""
    return x * factor


@node("toy.split", version=1)
def split(x: float = 0.0) -> Parts:
    """Divide by three."""
    return Parts(*divmod(x, 3))


@node("toy.invert", version=1)
def invert(x: float = 0.0) -> float:
    """Fail at zero."""
    if x == 0:
        raise AflakError("Zero has no inverse.")
    return 1 / x


@node("toy.shout", version=1)
def shout(text: str = "", how: Literal["upper", "title"] = "upper") -> str:
    """Change case."""
    return getattr(text, how)()


@node("toy.read", version=1)
def read(file: InputFile) -> float:
    """Read a number."""
    return float(file.path.read_text())


@node("toy.doubt", version=1)
def doubt(x: float = 0.0) -> float:
    """Warn."""
    warn("A unit was assumed.")
    return x


@node("toy.zeros", version=1)
def zeros(count: float, tag: float = 0.0) -> np.ndarray:
    """Take up memory."""
    return np.zeros(int(count), np.uint8)


@node("toy.wait", version=1)
def wait(x: float = 0.0, seconds: float = 60.0, heeds_cancel: bool = True) -> float:
    """Run until the time is up or the gate opens."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not gate.wait(0.002):
        if heeds_cancel:
            progress(1, 2)
    return x


TOYS = [add, scale, split, invert, shout, read, doubt, zeros, wait]
REGISTRY = Registry()
REGISTRY.add(TOYS)


def link(text):
    source, _, port = text.partition(".")
    return Link(source, port or "result")


class Builder:
    """Builds a graph through the checked edits. A setting that starts with @ is a link."""

    def __init__(self, name="", registry=REGISTRY):
        self.graph = Graph(about=About(name=name, uuid=name and f"uuid-of-{name}"))
        self.registry = registry

    def node(self, id, what, /, **inputs):
        is_macro = isinstance(what, Graph)
        type_id = None if is_macro else what if "." in what else f"toy.{what}"
        new = Instance(what) if is_macro else edits.new_transform(type_id, self.registry)
        return self._add(id, new).set(id, **inputs)

    def value(self, id, value, kind="float"):
        self._add(id, Value(kind, name=id))
        self.graph = edits.set_value(self.graph, id, value)
        return self

    def output(self, id, source):
        return self._add(id, Output(id)).set(id, value=f"@{source}")

    def set(self, id, /, **inputs):
        for port, value in inputs.items():
            if isinstance(value, str) and value.startswith("@"):
                self.graph = edits.connect(self.graph, link(value[1:]), id, port, self.registry)
            else:
                self.graph = edits.set_input(self.graph, id, port, value, self.registry)
        return self

    def _add(self, id, new):
        count = len(self.graph.nodes)
        self.graph = edits.add(self.graph, id, new, (count % 4 * 260, count // 4 * 180))
        return self


def doubler():
    """A macro that gives 2 x + 1."""
    macro = Builder("Doubler").value("x", None).node("twice", "scale", x="@x")
    return macro.node("plus", "add", a="@twice", b=1).output("y", "plus").graph


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.002)
    return result
