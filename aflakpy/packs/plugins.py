"""Loads nodes from a Python file or a C library. Only the user's own word leads here."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from aflakpy.packs.registry import Registry, installed
from aflakpy.runtime.errors import AflakError


def load_plugin(path: str | os.PathLike[str], registry: Registry | None = None) -> list[str]:
    """Run a .py file or load a shared library, add its nodes, and return their ids.

    Loading it again takes up any edit, to it or to a module of your own that it imports.
    """
    from aflakpy.packs.loading import read_plugin  # most runs have no plug-in

    registry = registry or installed()
    return registry.adopt(read_plugin(plugin_path(path), registry))


def plugin_path(path: str | os.PathLike[str]) -> Path:
    """Return the name by which a registry knows a plug-in, however its folder was spelled."""
    path = Path(path).absolute()
    return path.parent.resolve() / path.name


def node_function(id: str) -> Callable[..., Any]:
    """Return a node's function, which follows reloads. A script cannot import a plug-in's."""

    def present() -> Callable[..., Any]:
        if not (declared := installed().find(id)):
            raise AflakError(installed().why_missing(id))
        return declared.function

    return functools.wraps(present())(lambda *args, **kwargs: present()(*args, **kwargs))
