"""The Point Cloud Library's files: text, binary and compressed, of versions 0.5 to 0.7."""

import re
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, ensure_room
from aflakpy_nodes.clouds.formats import rows
from aflakpy_nodes.clouds.formats.rows import Body, Parsed

_COPIES = 7  # what is unpacked, and its coordinates several times over as float64
_LZF_RATIO = 100  # more than LZF can compress by
_PADDING = "_"
_OPAQUE = 0xFF000000
_AT_ORIGIN = re.compile(r"(-?0(\.0*)? ){3}-?1(\.0*)?( -?0(\.0*)?){3}")

Values = tuple[list[NDArray[Any]], tuple[str, ...]]  # each field as [point, number]; and notes


class _Field(NamedTuple):
    name: str
    type: np.dtype[Any]
    length: int

    @property
    def size(self) -> int:
        return self.type.itemsize * self.length


def parse_pcd(content: bytes) -> Parsed:
    lines, body = rows.split(content, rb"DATA[ \t]+\w+")
    header = {words[0].upper(): words[1:] for words in lines}
    fields, count = _fields(header), _count(header)
    readers = {"ascii": _text, "binary": _binary, "binary_compressed": _compressed}
    if (encoding := " ".join(header.get("DATA", ())).lower()) not in readers:
        raise AflakError(f'its DATA are "{encoding}", and none of {", ".join(readers)}')
    values, notes = readers[encoding](body, fields, count)
    if (pose := " ".join(header.get("VIEWPOINT", ()))) and not _AT_ORIGIN.fullmatch(pose):
        notes += (f"has a VIEWPOINT ({pose}), which is neither kept nor applied to the points.",)
    found = [(f, v) for f, v in zip(fields, values, strict=True) if f.name != _PADDING]
    scalars = [(field.name, value[:, 0]) for field, value in found if field.length == 1]
    columns = rows.named((name for name, _ in scalars), (column for _, column in scalars))
    return Parsed(columns, tuple(field.name for field, _ in found if field.length != 1), notes)


def _fields(header: dict[str, list[str]]) -> list[_Field]:
    """The oldest files have only names, of 4-byte floats."""
    if not (names := header.get("FIELDS", header.get("COLUMNS"))):
        raise AflakError("its header has no FIELDS")
    described = []
    for key, usual in (("TYPE", "F"), ("SIZE", "4"), ("COUNT", "1")):
        described.append(words := header.get(key, [usual] * len(names)))
        if len(words) != len(names):
            raise AflakError(f"its header has {len(names)} FIELDS, but {len(words)} of {key}")
    fields = []
    for name, kind, size, count in zip(names, *described, strict=True):
        if not re.fullmatch(r"[iu][1248]|f[248]", code := f"{kind.lower()}{size}"):
            raise AflakError(f'"{name}" has TYPE {kind} and SIZE {size}, which is no number')
        fields.append(_Field(name, np.dtype(f"<{code}"), rows.count_in([count], "a COUNT")))
    return fields


def _count(header: dict[str, list[str]]) -> int:
    keys = (key for key in ("POINTS", "WIDTH", "HEIGHT") if key in header)
    counts = {key: rows.count_in(header[key], key) for key in keys}
    if not counts.keys() & {"POINTS", "WIDTH"}:
        raise AflakError("its header has no POINTS")
    return counts.get("POINTS", counts.get("WIDTH", 0) * counts.get("HEIGHT", 1))


def _text(body: Body, fields: list[_Field], count: int) -> Values:
    if len(lines := body.lines()) < count:
        raise rows.truncated(count)
    widths = [field.length for field in fields]
    unpadded = [0 if field.name == _PADDING else field.length for field in fields]
    if lines and len(lines[0].split()) == sum(unpadded):  # PCL prints no padding
        widths = unpadded
    table = rows.numbers(lines[:count], sum(widths), body)
    values = [
        _packed(part, field)
        if field.name in ("rgb", "rgba")
        else rows.as_declared(part, field.type)
        for part, field in zip(np.split(table, np.cumsum(widths)[:-1], axis=1), fields, strict=True)
    ]
    if len(lines) > count:
        return values, (f"has {len(lines):,} rows, but only the {count:,} in its header are read.",)
    return values, ()


def _packed(values: NDArray[np.float64], field: _Field) -> NDArray[Any]:
    """Return the four bytes of each colour. Some declare a float, and print an integer."""
    are_opaque = (values >= _OPAQUE) & (values < 1 << 32) & (values % 1 == 0)
    if field.type.kind == "f" and not are_opaque.all():
        return values.astype(np.float32)
    return values.astype(np.int64).astype(np.uint32)


def _binary(body: Body, fields: list[_Field], count: int) -> Values:
    width = sum(field.size for field in fields)
    if count * width > len(body.content):
        raise rows.truncated(count)
    table = np.frombuffer(body.content, np.uint8, count * width).reshape(count, width)
    values = []
    start = 0
    for field in fields:
        values.append(table[:, start : (start := start + field.size)].view(field.type))
    return values, rows.notes_on_rest(body.content[count * width :])


def _compressed(body: Body, fields: list[_Field], count: int) -> Values:
    """It holds one field after another."""
    from imagecodecs import lzf_decode

    if len(body.content) < 8:
        raise rows.truncated(count)
    packed, size = struct.unpack_from("<II", body.content)
    if len(body.content) - 8 < packed:
        raise rows.truncated(count)
    if size != count * sum(field.size for field in fields) or size > _LZF_RATIO * packed:
        raise AflakError("it is damaged: its sizes do not match its header")
    ensure_room(_COPIES * size, "Unpacking it")
    try:
        content = lzf_decode(bytes(body.content[8 : 8 + packed]), out=size) if size else b""
    except RuntimeError:
        content = b""
    if len(content) != size:
        raise AflakError("it is damaged: its points cannot be unpacked")
    values, start = [], 0
    for field in fields:
        flat = np.frombuffer(content, field.type, count * field.length, start)
        values.append(flat.reshape(count, field.length))
        start += count * field.size
    return values, ()
