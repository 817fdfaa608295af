"""Nodes that a program or a notebook declares for itself, and calls in a pipeline."""

import inspect
import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from aflakpy.packs.declare import NodeType, declaration_of
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError


class OwnNodes:
    """Answers as a registry does, and also knows the nodes that a pipeline has called."""

    def __init__(self, base: Registry) -> None:
        self._base = base
        self._own: dict[str, NodeType] = {}

    @property
    def registry(self) -> Registry:
        return cast(Registry, self)

    @property
    def plugins(self) -> dict[Path, list[str]]:
        """Like those of a plug-in, these nodes may not be safe beside others."""
        return self._base.plugins | ({Path(): list(self._own)} if self._own else {})

    def find(self, id: str) -> NodeType | None:
        return self._base.find(id) or self._own.get(id)

    def forget(self) -> None:
        self._own.clear()

    def declaration(self, function: Callable[..., Any]) -> NodeType:
        """Return the type of a node that has been called, which `find` then knows."""
        declared = cast(NodeType, declaration_of(function))
        if known := self._base.find(declared.id):
            if known.function is not function and _file_of(known) != _file_of(declared):
                raise AflakError(f'There is already a node "{declared.id}". Give yours another id.')
            return known
        if (known := self._own.get(declared.id)) is None:
            # No hash covers this code or its globals, so its results hold for one recording.
            known = self._own[declared.id] = replace(declared, source=f"?{secrets.token_hex(16)}")
        elif known.function is not function:
            raise AflakError(f'Two functions are the node "{declared.id}". Give each its own id.')
        return known

    def __getattr__(self, name: str) -> object:
        return getattr(self._base, name)


def _file_of(declared: NodeType) -> Path:
    return Path(inspect.getfile(inspect.unwrap(declared.function))).resolve()
