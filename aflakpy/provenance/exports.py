"""The parts of a record that say who wrote a file, from which graph, and with what software."""

import os
import platform
import sys
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib import metadata

from aflakpy import __version__
from aflakpy.graph.model import About
from aflakpy.packs.declare import NodeType
from aflakpy.packs.identity import software_digest
from aflakpy.provenance.document import Json, ProvDocument, name_for

_CORE_LIBRARIES = ("numpy", "scipy", "astropy", "numba")
_SOMETIMES_USED = ("rawpy", "shapely", "tifffile", "imagecodecs", "torch", "open3d")
_MOST_INPUTS = 50_000  # so that the record of a summary stays within the limit for reading it


def library_versions() -> dict[str, str]:
    names = (*_CORE_LIBRARIES, *filter(sys.modules.__contains__, _SOMETIMES_USED))
    return {"python": platform.python_version()} | {name: _version_of(name) for name in names}


def summary_record(
    file_name: str,
    graph_text: str,
    about: About,
    *,
    author: str,
    runs: int,
    nodes: Iterable[NodeType],
    inputs: Iterable[tuple[str, str]],
) -> Json:
    """Describe a batch's summary. `inputs` are names with their SHA-256."""
    document = ProvDocument()
    export = add_export(document, graph_text, about, aflakpy_runs=runs)
    add_result(document, export, file_name, "summary", author)
    for declared in nodes:
        document.relate("wasInfluencedBy", export, add_node(document, declared))
    for name, sha256 in list(inputs)[:_MOST_INPUTS]:
        facts = {"voprov_name": name, "aflakpy_input": True, "aflakpy_sha256": sha256}
        file = document.add(
            "entity", name_for("file", name, sha256), "voprov:DatasetEntity", **facts
        )
        document.relate("used", export, file, prov_role="input")
    return document.json


def add_export(document: ProvDocument, graph_text: str, about: About, **attributes: object) -> str:
    now = timestamp(time.time())
    export = document.add(
        "activity",
        f"aflakpy:export-{os.urandom(8).hex()}",
        "voprov:Activity",
        voprov_name="export",
        prov_startTime=now,
        prov_endTime=now,
        aflakpy_softwareSha256=software_digest(),
        **attributes,
    )
    associate(document, export)
    for name, version in library_versions().items():
        library = document.agent(name, "SoftwareAgent", aflakpy_version=version)
        document.relate("wasAssociatedWith", export, library, prov_role="library")
    graph = document.add(
        "entity",
        name_for("graph", graph_text),
        "voprov:ConfigFile",
        voprov_name=about.name or "graph",
        prov_location="aflakpy:content",
        aflakpy_content=graph_text,
    )
    document.configure(export, graph, "ConfigFile")
    document.credit(graph, about.author)
    return export


def add_result(
    document: ProvDocument,
    export: str,
    file_name: str,
    output: str,
    author: str,
    **attributes: object,
) -> None:
    result = document.add(
        "entity",
        name_for("result", export, output),
        "voprov:DatasetEntity",
        voprov_name=file_name,
        aflakpy_output=output,
        **attributes,
    )
    document.relate("wasGeneratedBy", result, export)
    document.credit(result, author, "creator")


def add_node(document: ProvDocument, declared: NodeType) -> str:
    description = document.add(
        "entity",
        name_for("node", declared.id, declared.version, declared.source),
        "voprov:ActivityDescription",
        voprov_name=declared.id,
        voprov_version=str(declared.version),
        voprov_description=declared.summary,
        aflakpy_sourceSha256=declared.source,
    )
    document.credit(description, declared.author)
    return description


def associate(document: ProvDocument, activity: str) -> None:
    software = document.agent("aflakpy", "SoftwareAgent", aflakpy_version=__version__)
    document.relate("wasAssociatedWith", activity, software, prov_role="software")


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


@cache
def _version_of(name: str) -> str:
    return str(getattr(sys.modules.get(name), "__version__", "") or metadata.version(name))
