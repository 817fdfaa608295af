"""The JSON schema that graphs (.aflak) and macros (.aflakmacro) share."""

from typing import Annotated

from msgspec import Meta, Struct, field

from aflakpy.graph.layout import Layout

FORMAT = "aflakpy-graph"
VERSION = 3  # a file says the oldest that has all it uses: 2 for `requires` or `each`, 3 to bypass

# JSON's own scalars stand for themselves. Any other value is {"Kind": "its text"}.
Setting = bool | int | float | str | Annotated[dict[str, str], Meta(min_length=1, max_length=1)]
Links = dict[str, tuple[str, str]]


class Record(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    pass


class TransformRecord(Record, tag_field="node", tag="transform"):
    type: str
    version: int
    bypassed: bool = False
    settings: dict[str, Setting] = {}
    links: Links = {}


class InstanceRecord(Record, tag_field="node", tag="macro"):
    uuid: str
    revision: str
    each: tuple[str, ...] = ()
    shown: Annotated[int, Meta(ge=0)] = 0  # in the record of a result from inside a loop
    bypassed: bool = False
    settings: dict[str, Setting] = {}
    links: Links = {}


class ValueRecord(Record, tag_field="node", tag="value"):
    kind: str
    name: str = ""
    value: Setting | None = None
    help: str = ""


class OutputRecord(Record, tag_field="node", tag="output"):
    name: str
    link: tuple[str, str] | None = None
    help: str = ""


NodeRecord = TransformRecord | InstanceRecord | ValueRecord | OutputRecord


class RequirementRecord(Record):
    pack: str
    distribution: str = ""
    version: str = ""
    plugin: str = ""
    uses: tuple[str, ...] = ()


class GraphRecord(Record, kw_only=True):
    uuid: str = ""
    revision: str = ""  # of a carried macro: the label by which instances refer to it
    name: str = ""
    version: str = ""
    author: str = ""
    description: str = ""
    requires: list[RequirementRecord] = []
    nodes: dict[str, NodeRecord]
    layout: Layout = field(default_factory=Layout)


class Preamble(Struct):
    """The part of a document that every version has."""

    format: str
    format_version: int


class GraphFile(Record, kw_only=True):
    format: str
    format_version: int
    graph: GraphRecord
    macros: list[GraphRecord] = []
    sha256: dict[str, str] = {}  # of the input files of an exported macro, by name
