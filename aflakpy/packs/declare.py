"""`@node`: a function's signature and docstring are its whole declaration."""

import inspect
import re
import sys
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from aflakpy.packs.calls import as_node_code, callable_node
from aflakpy.packs.ports import MISSING, RESULT, Port
from aflakpy.types.ports import PortType

F = TypeVar("F", bound=Callable[..., Any])

_ID = re.compile(r"[a-z][a-z0-9_]*\.[a-z][a-z0-9_]*")
_HEADING = re.compile(r"^(\w+)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\w[\w, ]*?)(?: *:.*)?\n((?:[ \t]+.*\n)+)", re.MULTILINE)


class Explorer(NamedTuple):
    """A graph that shows what is in a file. The file is given to its first file parameter."""

    graph: str | Path  # the name of a sample, or a graph's file
    parameters: Mapping[str, object] = {}


class Reader(NamedTuple):
    suffixes: tuple[str, ...]
    explore: Callable[[Any], Explorer | None] | None
    is_default: bool
    signature: bytes


class Backdrop(NamedTuple):
    kind: str
    settings: Mapping[str, object]


@dataclass(frozen=True, eq=False)
class NodeType:
    id: str
    version: int
    title: str
    author: str
    help: str
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    function: Callable[..., Any]
    returns_tuple: bool
    source: str = ""  # a hash of its pack's source and what it imports, as it was loaded
    reader: Reader | None = None
    backdrop: Backdrop | None = None
    measures: bool = False

    @property
    def pack(self) -> str:
        return self.id.partition(".")[0]

    @property
    def subject(self) -> str:
        """Where the palette lists it: the nearest `__subject__` of its modules, or its pack."""
        name = self.function.__module__
        while name:
            if isinstance(subject := getattr(sys.modules.get(name), "__subject__", None), str):
                return subject
            name = name.rpartition(".")[0]
        return self.pack

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0]

    @property
    def file_port(self) -> str:
        """The input that takes a file, if there is one."""
        return next((id for id, port in self.inputs.items() if "InputFile" in port.type.kinds), "")

    @property
    def first_output(self) -> Port:
        return next(iter(self.outputs.values()))

    def call(self, arguments: Mapping[str, object]) -> dict[str, object]:
        """Check the arguments, run the function, and return its outputs by port."""
        checked = {name: self.inputs[name].coerce(value) for name, value in arguments.items()}
        returned = getattr(self.function, "__running__", self.function)(**checked)
        return dict(zip(self.outputs, returned if self.returns_tuple else [returned], strict=True))


@dataclass(frozen=True, eq=False)
class Sample:
    """A seeded synthetic input, which a graph names as `sample:NAME`."""

    name: str
    generate: Callable[[], object]


@dataclass(frozen=True, eq=False)
class Migration:
    """How a saved node of one version becomes one of the next."""

    id: str
    version: int
    ports: Mapping[str, str]
    settings: Callable[[dict[str, object]], dict[str, object]]


@dataclass(frozen=True, eq=False)
class WarmUp:
    """A call that has numba compile a pack's loops."""

    run: Callable[[], object]


@dataclass(frozen=True, eq=False)
class NextStep:
    """Something that is often done next with a value, which the editor offers as one click."""

    title: str
    help: str
    suits: Callable[[Any], bool]
    build: Callable[..., Any]

    @property
    def place(self) -> tuple[str, int]:
        """Where it is declared, which orders the buttons."""
        return self.build.__module__, self.build.__code__.co_firstlineno


def node(
    id: str, *, version: int, title: str = "", author: str = "", measures: bool = False
) -> Callable[[F], F]:
    """Declare a pure, typed function as a node. It can still be called as a function.

    Parameters
    ----------
    id
        Permanent, and starting with the pack's name: `mine.clip`.
    version
        Raise it whenever the results change.
    title
        By default, made from the function's name.
    author
        By default, the pack's `__author__`.
    measures
        Whether its result is another thing than its input, as a mask or a flux is. When it is
        bypassed, the input then does not stand in for the result.
    """
    if not _ID.fullmatch(id):
        raise ValueError(f'A node\'s id is "pack.name" in lower case, not "{id}".')

    def declare(function: F) -> F:
        description, entries = parse_docstring(inspect.getdoc(function) or "")
        inputs, outputs, returns_tuple = _ports(id, function, entries)
        heading = title or function.__name__.replace("_", " ").capitalize()
        called = callable_node(function, heading, inputs)
        called.__aflakpy__ = NodeType(  # type: ignore[attr-defined]
            id,
            version,
            heading,
            author,
            description,
            inputs,
            outputs,
            called,
            returns_tuple,
            measures=measures,
        )
        return typing.cast(F, called)

    return declare


def reader(
    *suffixes: str,
    explore: str | Path | Callable[[Any], Explorer | None] | None = None,
    default: bool = False,
    signature: bytes = b"",
) -> Callable[[F], F]:
    """Declare that the node below reads files with these suffixes into its first output.

    Parameters
    ----------
    explore
        The graph that `aflakpy FILE` opens: a sample's name, a graph's file, or a function that is
        given the value read and returns an `Explorer` or None. By default it shows just the value.
    default
        Whether it also takes any other file that is given for a parameter of its type.
    signature
        The bytes that its files begin with. It then goes first for such a file of any name.
    """

    if not all(suffix.startswith(".") for suffix in suffixes):
        raise TypeError('A suffix begins with a dot, as ".dat" does.')
    choose = (lambda _: Explorer(explore)) if isinstance(explore, str | Path) else explore

    def declare(function: F) -> F:
        declared = _node_below(function, "reader")
        if not declared.file_port:
            raise TypeError(f"{declared.id}: a reader needs an InputFile parameter.")
        details = Reader(tuple(suffix.lower() for suffix in suffixes), choose, default, signature)
        function.__aflakpy__ = replace(declared, reader=details)  # type: ignore[attr-defined]
        return function

    return declare


def backdrop(kind: str, **settings: object) -> Callable[[F], F]:
    """Declare that the node below turns data into a picture on which a `kind` can be dragged.

    The editor previews a selected value on it, if its first input takes the value's data.
    """

    def declare(function: F) -> F:
        declared = replace(_node_below(function, "backdrop"), backdrop=Backdrop(kind, settings))
        function.__aflakpy__ = declared  # type: ignore[attr-defined]
        return function

    return declare


def sample(name: str) -> Callable[[F], F]:
    """Declare a function without arguments as the generator of `sample:NAME`."""

    def declare(function: F) -> F:
        function.__aflakpy__ = Sample(name, as_node_code(function))  # type: ignore[attr-defined]
        return function

    return declare


def migration(id: str, *, from_version: int, ports: Mapping[str, str] = {}) -> Callable[[F], F]:
    """Declare a function that takes a saved node's settings and returns the next version's.

    `ports` gives the new name of each input or output that was renamed. The function is given the
    settings under their new names.
    """

    def declare(function: F) -> F:
        function.__aflakpy__ = Migration(id, from_version, ports, function)  # type: ignore[attr-defined]
        return function

    return declare


def warm_up(function: F) -> F:
    """Declare a function without arguments that calls a pack's `compiled` loops on a tiny input.

    The editor runs it in another process as it starts, so that the loops are in numba's cache when
    a node first needs them. The arguments must be of the types that the nodes pass.
    """
    function.__aflakpy__ = WarmUp(function)  # type: ignore[attr-defined]
    return function


def next_step(title: str, *, suits: Callable[[Any], bool]) -> Callable[[F], F]:
    """Declare a function that is given a value, and returns a pipeline to add to the graph.

    The value feeds the pipeline's first parameter. If the function has more parameters, they are
    given the graph's of the same names, which then also feed the pipeline's.

    Parameters
    ----------
    title
        Of the button. The function's docstring is its help.
    suits
        Says, quickly, whether to offer it for a value of any type.
    """

    def declare(function: F) -> F:
        help = parse_docstring(inspect.getdoc(function) or "")[0].partition("\n")[0]
        function.__aflakpy__ = NextStep(title, help, suits, function)  # type: ignore[attr-defined]
        return function

    return declare


def declaration_of(candidate: object) -> NodeType | Sample | Migration | WarmUp | NextStep | None:
    return getattr(candidate, "__aflakpy__", None) if inspect.isfunction(candidate) else None


def _node_below(function: object, decorator: str) -> NodeType:
    if not isinstance(declared := declaration_of(function), NodeType):
        raise TypeError(f"@{decorator} goes above @node.")
    return declared


def _ports(
    id: str, function: Callable[..., Any], entries: Mapping[str, Mapping[str, str]]
) -> tuple[dict[str, Port], dict[str, Port], bool]:
    hints = typing.get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters
    for name in (*parameters, "return"):
        if name not in hints:
            raise TypeError(f'{id}: "{name}" needs a type annotation.')
    inputs = {}
    for name, parameter in parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f'{id}: "{name}" must be a single argument that can be passed by name.')
        default = MISSING if parameter.default is parameter.empty else parameter.default
        help = entries.get("Parameters", {}).get(name, "")
        inputs[name] = Port(name, name, PortType.from_annotation(hints[name]), default, help)
    returned = hints["return"]
    returns_tuple = hasattr(returned, "_fields")
    fields = (
        typing.get_type_hints(returned, include_extras=True)
        if returns_tuple
        else {RESULT: returned}
    )
    explained = entries.get("Returns", {})
    outputs = {
        name: Port(name, name, PortType.from_annotation(hint), help=explained.get(name, ""))
        for name, hint in fields.items()
    }
    if any("InputFile" in port.type.kinds for port in outputs.values()):
        raise TypeError(f"{id}: a node cannot give an InputFile, as no change to it would be seen.")
    for port in outputs.values():
        if unknown := set(getattr(port.type.derivation, "inputs", ())) - inputs.keys():
            raise TypeError(f'{id}: "{port.id}" follows "{unknown.pop()}", which is not an input.')
    for port in inputs.values():
        if unknown := set(getattr(port.type.suggestions, "inputs", ())) - inputs.keys():
            raise TypeError(f'{id}: "{port.id}" suggests by "{unknown.pop()}", which is no input.')
    return inputs, outputs, returns_tuple


def parse_docstring(text: str) -> tuple[str, dict[str, dict[str, str]]]:
    """Split a NumPy-style docstring into its description and each section's entries."""
    description, *sections = _HEADING.split(text + "\n")
    entries = {
        heading: {
            name.strip(): " ".join(explanation.split())
            for names, explanation in _ENTRY.findall(body)
            for name in names.split(",")
        }
        for heading, body in zip(sections[::2], sections[1::2], strict=True)
    }
    paragraphs = (" ".join(paragraph.split()) for paragraph in description.strip().split("\n\n"))
    return "\n\n".join(paragraphs), entries
