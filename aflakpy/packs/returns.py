"""Calls a node, and tells a plug-in's author if it returns what it does not declare."""

import typing
from collections.abc import Mapping

from aflakpy.packs.declare import NodeType
from aflakpy.packs.mistakes import MistakeError, mistake_at, mistake_of
from aflakpy.runtime.context import warn
from aflakpy.types.registry import has_text_form, kind_of, type_named


def checked_call(declared: NodeType, arguments: Mapping[str, object]) -> dict[str, object]:
    """Left alone, such a mistake would show on some later node."""
    if not mistake_at(declared.function, "").file:
        return declared.call(arguments)
    try:
        outputs = declared.call(arguments)
    except (TypeError, ValueError) as error:
        if mistake_of(error).file or not declared.returns_tuple:
            raise
        cause = f"This node returned something other than its {len(declared.outputs)} outputs."
        raise MistakeError(mistake_at(declared.function, cause)) from error
    for name, port in declared.outputs.items():
        value, kinds = outputs[name], port.type.kinds
        if value is None:
            if kinds and not declared.returns_tuple and not _may_give_nothing(declared):
                cause = f"This node returned nothing, in the place of {port.kind}."
                raise MistakeError(mistake_at(declared.function, cause))
        elif kinds and all(map(_is_structured, kinds)) and kind_of(value) not in kinds:
            warn(f'"{declared.title}" declares {port.kind}, but returned {kind_of(value)}.')
    return outputs


def _is_structured(kind: str) -> bool:
    """A number or a text is converted where it arrives."""
    return bool(type_named(kind)) and not has_text_form(kind)


def _may_give_nothing(declared: NodeType) -> bool:
    return type(None) in typing.get_args(typing.get_type_hints(declared.function)["return"])
