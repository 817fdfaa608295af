"""Strokes in JSON: one to a line, or else spread over lines or in a list."""

import gzip
import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path as FilePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Floats, ensure_room, progress, reading, warn
from aflakpy_nodes.sketch.strokes import Path

MAX_CHARACTERS = 256 << 20
_BYTES_PER_CHARACTER = 24  # of memory, once the numbers are parsed
_FARTHEST = 1e100
# Spaces, comments, and the byte order mark at each joint of files that were joined.
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a\x1e]++|(?:#|//).*)*+")

Stroke = tuple[Path, Floats | None, dict[str, Any]]


def read_strokes(path: FilePath) -> list[Stroke]:
    strokes: list[Stroke] = []
    left_out: dict[str, None] = {}
    with reading(path, "strokes"):
        text = _text(path)
        for start, record in _records(text):
            progress(start, len(text))
            try:
                stroke, others = _stroke(record)
            except (ValueError, TypeError, OverflowError) as error:
                line = text.count("\n", 0, start) + 1
                raise AflakError(f"line {line} is not a stroke ({error})") from None
            strokes.append(stroke)
            left_out |= dict.fromkeys(others)
        if not strokes:
            raise AflakError("it holds no strokes")
    if "t" in left_out:
        del left_out["t"]
        warn(f"{path.name} has strokes in which a time is missing. They are read without times.")
    if left_out:
        warn(f"{path.name} also has {', '.join(left_out)}, which a stroke does not keep.")
    return strokes


def _text(path: FilePath) -> str:
    with path.open("rb") as start:
        opener: Any = gzip.open if start.read(2) == b"\x1f\x8b" else open
    parts, size = [], 0
    with opener(path, "rt", encoding="utf-8-sig") as stream:
        try:
            while part := stream.read(1 << 20):
                parts.append(part)
                if (size := size + len(part)) > MAX_CHARACTERS:
                    raise AflakError(f"it is over the limit of {MAX_CHARACTERS >> 20} MiB")
                ensure_room(_BYTES_PER_CHARACTER * size, f"Its first {size:,} characters")
        except UnicodeDecodeError:
            raise AflakError("it is not in UTF-8, as JSON must be. Save it so") from None
    return "".join(parts)


def _records(text: str) -> Iterator[tuple[int, object]]:
    """Yield each record, after where it or its list begins."""
    decoder, end = json.JSONDecoder(), 0
    while (between := _BETWEEN.match(text, end)) and (start := between.end()) < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            is_list = text.startswith("[", start)
            line = text.count("\n", 0, getattr(error, "pos", start) if is_list else start) + 1
            cause = getattr(error, "msg", "it is too deep or too long")
            raise AflakError(f"line {line} is not a stroke ({cause})") from None
        for record in value if isinstance(value, list) else [value]:
            yield start, record


def _stroke(record: object) -> tuple[Stroke, list[str]]:
    """Return a record as a stroke, and the names of the fields that are left out."""
    given = record.items() if isinstance(record, dict) else ()
    fields = {key.strip().lower(): value for key, value in given if value is not None}
    try:
        x, y, t = (np.array(fields.pop(key, []), float) for key in "xyt")
    except (ValueError, TypeError):
        raise ValueError('"x", "y" and any "t" must be lists of numbers') from None
    if x.ndim != 1 or not len(x) or y.shape != x.shape or t.shape not in (x.shape, (0,)):
        raise ValueError('"x", "y" and any "t" must be lists of one length')
    if not (np.abs([x, y]) < _FARTHEST).all():
        raise ValueError("a coordinate is missing or out of range")
    about = {
        # One label is one class, however its accents were typed.
        key: unicodedata.normalize("NFC", value).strip() if isinstance(value, str) else value
        for key, value in fields.items()
        if isinstance(value, str | int | float)
    }
    others = [key for key in fields if key not in about]
    if not np.isfinite(t).all():
        t, others = t[:0], [*others, "t"]
    return (x + 1j * y, t if len(t) else None, about), others


def column_of(values: list[Any]) -> NDArray[Any]:
    """Return a field of every stroke, given None where one lacks it. Integers are often names."""
    kinds = {type(value) for value in values} - {type(None)}
    if float in kinds and kinds <= {float, int}:
        return np.array(values, float)
    return np.array(["" if value is None else str(value) for value in values])
