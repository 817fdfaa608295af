"""Loads nodes from a Python file or a C library. Only the user's own word leads here."""

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from aflakpy.graph.declare import NodeType, declaration_of
from aflakpy.graph.registry import Registry, installed
from aflakpy.values.errors import AflakError, describe


def load_plugin(path: str | os.PathLike[str], registry: Registry | None = None) -> list[str]:
    """Run a .py file or load a shared library, add its nodes, and return their ids."""
    path, registry = Path(path).absolute(), registry or installed()
    try:
        content = path.read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        if path.suffix == ".py":
            module = _executed(path, content, digest)
            members = [
                m for m in vars(module).values() if getattr(m, "__module__", "") == module.__name__
            ]
            author = getattr(module, "__author__", "")
        else:
            from aflakpy.project.c_plugins import c_nodes

            members, author = list(c_nodes(path)), ""
    except (Exception, SystemExit) as error:
        raise AflakError(f"The plug-in {path} failed to load: {describe(error)}") from error
    ids = [each.id for each in map(declaration_of, members) if isinstance(each, NodeType)]
    if not ids:
        raise AflakError(f"The plug-in {path} declares no node.")
    for id in ids if path not in registry.plugins else ():
        if registry.find(id):
            raise AflakError(f'The plug-in {path} is not used: there is already a node "{id}".')
    registry.add(members, author=author, digest=digest)
    registry.plugins += [path] * (path not in registry.plugins)
    return ids


def node_function(id: str) -> Callable[..., Any]:
    """Return a node's function. A script cannot import that of a plug-in."""
    if not (declared := installed().find(id)):
        raise AflakError(installed().why_missing(id))
    return declared.function


def _executed(path: Path, content: bytes, digest: str) -> ModuleType:
    """Run the very bytes that were hashed, and not a cached compilation of others."""
    module = ModuleType(f"aflakpy_plugin_{digest[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(content, path, "exec"), vars(module))
    return module
