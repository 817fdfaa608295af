"""Reads RON, the notation in which the original aflak saves."""

import re
from typing import Any, NamedTuple

from aflakpy.runtime.errors import AflakError

MAX_BYTES = 512 << 10
MAX_DEPTH = 64

_TOKEN = re.compile(
    r"""(?:\s+|//[^\n]*|/\*.*?\*/|\#!\[[^\]]*\])*+
    (?: (?P<number>[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf\b|NaN\b))
      | (?P<word>[A-Za-z_]\w*)
      | "(?P<text>(?:[^"\\]|\\.)*+)"
      | (?P<mark>.|\Z) )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}
_WORDS = {"true": True, "false": False, "None": None}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Tagged(NamedTuple):
    """`Name`, or `Name(...)`. `Some(x)` is read as `x`."""

    tag: str
    items: Any = ()


def parse(text: str) -> Any:
    """Read RON. Records and maps become dicts, tuples tuples, and lists lists."""
    if len(text) > MAX_BYTES:
        raise AflakError(f"It is over the limit of {MAX_BYTES >> 10} KiB for RON.")
    parser = _Parser(text)
    value = parser.value(0)
    parser.expect("")
    return value


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, _TOKEN.finditer(text)
        self._next = next(self._tokens)

    def value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise self._error(f"it nests more than {MAX_DEPTH} deep")
        if self._next["mark"] in _CLOSERS:
            return self._collection(depth)
        if self._next["mark"] is not None:
            raise self._error("a value is missing")
        token = self._take()
        if number := token["number"]:
            return (
                int(number) if number.lstrip("+-").isdigit() and len(number) < 20 else float(number)
            )
        if token["text"] is not None:
            return _ESCAPE.sub(_unescaped, token["text"])
        if self._next["mark"] != "(":
            return _WORDS.get(token["word"], Tagged(token["word"]))
        items = self._collection(depth)
        is_some = token["word"] == "Some" and isinstance(items, tuple) and len(items) == 1
        return items[0] if is_some else Tagged(token["word"], items)

    def expect(self, mark: str) -> None:
        if self._next["mark"] != mark:
            raise self._error(f'"{mark}" is missing' if mark else "there is more after its end")
        self._take()

    def _collection(self, depth: int) -> Any:
        opener, fields = self._take()["mark"], {}
        items: list[Any] = []
        while self._next["mark"] != _CLOSERS[opener]:
            item = self.value(depth + 1)
            if self._next["mark"] == ":" and opener != "[" and not items:
                self._take()
                fields[item.tag if isinstance(item, Tagged) else str(item)] = self.value(depth + 1)
            elif fields:
                raise self._error("a field has no name")
            else:
                items.append(item)
            if self._next["mark"] != ",":
                break
            self._take()
        self.expect(_CLOSERS[opener])
        return fields if fields or opener == "{" else items if opener == "[" else tuple(items)

    def _take(self) -> re.Match[str]:
        token, self._next = self._next, next(self._tokens, self._next)
        return token

    def _error(self, why: str) -> AflakError:
        line = self._text.count("\n", 0, self._next.end()) + 1
        return AflakError(f"It is damaged, or it is not RON: at line {line}, {why}.")


def _unescaped(match: re.Match[str]) -> str:
    return chr(min(int(match[1], 16), 0x10FFFF)) if match[1] else _ESCAPED.get(match[2], match[2])
