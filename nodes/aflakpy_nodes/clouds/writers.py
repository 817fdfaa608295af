"""Clouds as PLY, PCD, XYZ and NPZ. Coordinates keep their double precision."""

import io
from typing import Any, Protocol

import numpy as np

from aflakpy import Floats, Numbers

_PLY_TYPES = {"<f8": "double", "<f4": "float", "|u1": "uchar", "<i4": "int"}


class Points(Protocol):
    """What is written of a cloud."""

    @property
    def xyz(self) -> Floats: ...
    @property
    def normals(self) -> Floats | None: ...
    @property
    def colours(self) -> Numbers | None: ...
    @property
    def labels(self) -> Numbers | None: ...


def _ply(cloud: Points) -> bytes:
    colours = (
        {}
        if cloud.colours is None
        else dict(zip(("red", "green", "blue"), cloud.colours.T, strict=True))
    )
    records = _records(cloud, "n", colours)
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud.xyz)}"]
    lines += [f"property {_PLY_TYPES[type]} {name}" for name, type in records.dtype.descr]
    return "\n".join([*lines, "end_header\n"]).encode() + bytes(records)


def _pcd(cloud: Points) -> bytes:
    packed = (
        {}
        if cloud.colours is None
        else {"rgb": (cloud.colours @ (1 << 16, 1 << 8, 1)).astype("<u4")}
    )
    records = _records(cloud, "normal_", packed)
    names, types = zip(*records.dtype.descr, strict=True)
    header = {
        "VERSION": ["0.7"],
        "FIELDS": names,
        "SIZE": [type[2] for type in types],
        "TYPE": [type[1].upper() for type in types],
        "COUNT": ["1"] * len(names),
        "WIDTH": [str(len(cloud.xyz))],
        "HEIGHT": ["1"],
        "VIEWPOINT": ["0 0 0 1 0 0 0"],
        "POINTS": [str(len(cloud.xyz))],
        "DATA": ["binary"],
    }
    return "".join(f"{key} {' '.join(words)}\n" for key, words in header.items()).encode() + bytes(
        records
    )


def _xyz(cloud: Points) -> bytes:
    return "".join(f"{x!r} {y!r} {z!r}\n" for x, y, z in cloud.xyz.tolist()).encode()


def _npz(cloud: Points) -> bytes:
    known: dict[str, Any] = {
        "xyz": cloud.xyz,
        "normals": cloud.normals,
        "colours": cloud.colours,
        "label": cloud.labels,
    }
    np.savez(stream := io.BytesIO(), **{key: v for key, v in known.items() if v is not None})
    return stream.getvalue()


def _records(cloud: Points, normal_prefix: str, colours: dict[str, Any]) -> Any:
    columns = dict(zip("xyz", cloud.xyz.astype("<f8").T, strict=True))
    if cloud.normals is not None:
        columns |= {
            normal_prefix + n: v for n, v in zip("xyz", cloud.normals.astype("<f4").T, strict=True)
        }
    columns |= colours | ({} if cloud.labels is None else {"label": cloud.labels.astype("<i4")})
    return np.rec.fromarrays(list(columns.values()), names=list(columns))  # type: ignore[call-overload]


WRITERS = {"ply": _ply, "pcd": _pcd, "xyz": _xyz, "npz": _npz}
