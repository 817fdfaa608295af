"""PLY, PCD, XYZ and NPZ files as named columns.

Open3D is not used here: given a truncated file, it returns uninitialised memory as points.
"""

import io
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, ensure_room, open_npz
from aflakpy_nodes.clouds.text import text_columns

Columns = dict[str, NDArray[Any]]

_HEADER_BYTES = 1 << 16
_COPIES = 7  # the file, and its float32 coordinates several times over as float64
_LZF_RATIO = 100  # more than LZF can compress by
_PLY_TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "float": "f4", "double": "f8",
}  # fmt: skip


def read_columns(path: Path) -> Columns:
    with path.open("rb") as stream:
        start = stream.read(_HEADER_BYTES)
    if start.startswith(b"PK"):
        return _npz(path)
    ensure_room(_COPIES * path.stat().st_size, "It")
    if start.startswith(b"ply") or path.suffix.lower() == ".ply":
        return _ply(path.read_bytes())
    return _pcd(path.read_bytes()) if path.suffix.lower() == ".pcd" else text_columns(path)


def _npz(path: Path) -> Columns:
    with open_npz(path, "xyz") as archive:
        columns: Columns = {"label": archive["label"].ravel()} if "label" in archive else {}
        for key, names in {
            "xyz": "x y z",
            "normals": "nx ny nz",
            "colours": "red green blue",
        }.items():
            if key in archive:
                if (values := archive[key]).shape[-1:] != (3,):
                    raise AflakError(f'"{key}" has shape {values.shape}, which does not end in 3')
                columns |= zip(names.split(), values.reshape(-1, 3).T, strict=True)
    return columns


def _ply(content: bytes) -> Columns:
    header, body = _split(content, rb"^end_header[ \t]*\r?\n")
    order = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
    encoding = next((words[1] for words in header if words[0] == "format"), "")
    elements = [n for n, words in enumerate(header) if words[0] == "element"]
    if encoding not in order or not elements or header[elements[0]][1] != "vertex":
        raise AflakError("its header does not start with a format and the vertices")
    lines = header[elements[0] + 1 : elements[1] if len(elements) > 1 else None]
    fields = [
        (words[-1], order[encoding] + np.dtype(_PLY_TYPES.get(words[1], words[1])).str[1:])
        for words in lines
        if words[0] == "property"
    ]
    return _rows(body, np.dtype(fields), int(header[elements[0]][2]), is_text=encoding == "ascii")


def _pcd(content: bytes) -> Columns:
    lines, body = _split(content, rb"^DATA .*\n")
    header = {words[0]: words[1:] for words in lines}
    if missing := {"FIELDS", "SIZE", "TYPE", "POINTS"} - header.keys():
        raise AflakError(f"its header has no {min(missing)}")
    counts = header.get("COUNT", ["1"] * len(header["FIELDS"]))
    described = zip(header["FIELDS"], header["TYPE"], header["SIZE"], counts, strict=True)
    dtype = np.dtype(
        [
            (f"_{n}" if name == "_" else name, f"<{kind.lower()}{size}", (int(k),) * (k != "1"))
            for n, (name, kind, size, k) in enumerate(described)
        ]
    )
    count, encoding = int(header["POINTS"][0]), header["DATA"][0]
    if encoding == "binary_compressed":
        columns = _unpacked(body, dtype, count)
    else:
        columns = _rows(body, dtype, count, is_text=encoding == "ascii")
    if (packed := columns.get("rgb", columns.get("rgba"))) is not None and packed.itemsize == 4:
        parts = np.ascontiguousarray(packed).view(np.uint8).reshape(-1, 4)
        columns |= {"red": parts[:, 2], "green": parts[:, 1], "blue": parts[:, 0]}
    return {name.replace("normal_", "n"): column for name, column in columns.items()}


def _unpacked(body: memoryview, dtype: np.dtype[Any], count: int) -> Columns:
    """Compressed PCD holds one field after another."""
    from imagecodecs import lzf_decode

    packed, size = struct.unpack_from("<II", body)
    if len(body) - 8 < packed or size != count * dtype.itemsize or size > _LZF_RATIO * packed:
        raise AflakError("it is truncated, or its sizes do not match its header")
    ensure_room(_COPIES * size, "Unpacking it")
    content = lzf_decode(bytes(body[8 : 8 + packed]), out=size)
    return {
        name: np.frombuffer(content, field[0], count, field[1] * count)
        for name, field in (dtype.fields or {}).items()
    }


def _split(content: bytes, last_line: bytes) -> tuple[list[list[str]], memoryview]:
    end = re.search(last_line, content[:_HEADER_BYTES], re.MULTILINE)
    if end is None:
        raise AflakError("its header is missing or has no end")
    lines = content[: end.end()].decode("utf-8-sig", "replace").splitlines()
    return [line.split() for line in lines if line.strip()], memoryview(content)[end.end() :]


def _rows(body: memoryview, dtype: np.dtype[Any], count: int, *, is_text: bool) -> Columns:
    short = AflakError(f"it is truncated: its header promises {count:,} points")
    if not 0 <= count * (2 if is_text else dtype.itemsize) <= len(body):
        raise short
    if is_text and count:
        try:
            records = np.loadtxt(io.BytesIO(body), dtype, max_rows=count, ndmin=1)
        except ValueError as error:
            raise AflakError(f"it is truncated or damaged: {error}".partition(";")[0]) from None
    else:
        records = np.frombuffer(body, dtype, count)
    if len(records) < count:
        raise short
    return {name: records[name] for name in dtype.names or ()}
