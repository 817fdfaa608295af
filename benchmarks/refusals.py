"""How long a hostile file holds us up. Each is as large as is allowed, with its fault last."""

import json
from pathlib import Path

import msgpack

from aflakpy import AflakError
from aflakpy.formats import document
from aflakpy.original import ron
from aflakpy.original.convert import convert_text
from aflakpy.packs.registry import installed
from aflakpy.types import codec
from benchmarks.harness import Figure, seconds


def measure():
    installed().all()
    readers = {
        "Graph": (lambda content: document.loads(content, Path()), graphs()),
        "RON": (lambda text: convert_text(text, Path(), installed()), ron_files()),
        "msgpack": (codec.decode, saved_values()),
    }
    for kind, (read, files) in readers.items():
        times = {name: seconds(refused, read, content) for name, content in files.items()}
        detail = ", ".join(f"{name} {time:.2f}" for name, time in times.items())
        yield Figure(f"{kind}, slowest refusal", max(times.values()), "s", at_most=1, detail=detail)


def refused(read, content):
    try:
        read(content)
    except AflakError:
        return
    raise AssertionError("the file was accepted")


def graphs():
    def text(nodes, macros=()):
        whole = {"format": "aflakpy-graph", "format_version": 1, "graph": {"nodes": nodes}}
        return json.dumps(whole | {"macros": macros}, separators=(",", ":")).encode()

    def chain(count):
        step = {"node": "transform", "type": "a.b", "version": 1}
        return {
            f"n{n}": step | {"links": {"x": [f"n{(n - 1) % count}", "y"]}} for n in range(count)
        }

    def uses(level, copies):
        return {
            f"n{k}": {"node": "macro", "uuid": str(level), "revision": ""} for k in range(copies)
        }

    def macros(levels, copies, last):
        inner = [*(uses(n + 1, copies) for n in range(levels)), last]
        return [{"uuid": str(n), "revision": "", "nodes": nodes} for n, nodes in enumerate(inner)]

    def region(shapes):
        return text({"n": {"node": "value", "kind": "Region", "value": shapes + "x"}})

    room, marks = document.MAX_BYTES - 1000, document.MAX_MARKS - 100
    return {
        "deep": b"[" * marks,
        "empty objects": b"[" + b"{}," * marks,
        "numbers": b"[" + b"1," * (room // 2),
        "pixels": region(f"pixels({'1,2,' * (room // 4)}1,2);"),
        "shapes": region("point(1,2);" * (marks // 4)),
        "long loop": text(chain(marks // 23)),
        "exponential": text(uses(0, 1), macros(30, 10, {})),
        "indirect recursion": text(uses(0, 1), macros(20, 1, uses(0, 1))),
        "too large": b" " * 2 * room,
    }


def ron_files():
    room = ron.MAX_BYTES
    return {
        "deep": "(" * room,
        "tokens": "[" + "1," * (room // 2 - 1),
        "comments": "/*" * (room // 2),
        "too large": " " * (room + 1),
    }


def saved_values():
    def tagged(tag, payload):
        value = [msgpack.ExtType(0, tag), payload]
        return msgpack.packb({"format": codec.FORMAT, "version": 1, "value": value})

    return {
        "deep": b"\x91" * (1 << 20),
        "huge list": b"\xdd\xff\xff\xff\xff",
        "huge array": tagged(b"ndarray", ["<f8", [1 << 40, 1 << 20], b""]),
        "object array": tagged(b"ndarray", ["O", [1], bytes(8)]),
    }
