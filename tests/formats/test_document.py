import contextlib
import json
import math
import os
import shutil
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, Band, InputFile
from aflakpy.disk.atomic import write_files
from aflakpy.engine.faults import find_faults
from aflakpy.formats.document import dumps, loads, read_graph, write_graph
from aflakpy.graph import edits
from aflakpy.graph.model import Graph, Transform
from aflakpy.library.bundled import built_in_macros, sample_graphs
from tests.support.random_edits import random_edit, starting_graph
from tests.support.toys import REGISTRY, Builder, doubler

HERE = Path("/data")


def as_json(graph):
    return json.loads(dumps(graph, HERE))


def from_json(document):
    return loads(json.dumps(document).encode(), HERE)


@given(st.integers(0, 10**9))
def test_any_graph_comes_back_equal_and_is_written_the_same_again(seed):
    random, graph = Random(seed), starting_graph(HERE / "input")
    for _ in range(25):
        graph = random_edit(graph, random)
    written = dumps(graph, HERE)
    assert loads(written, HERE) == graph
    assert dumps(loads(written, HERE), HERE) == written


@given(st.one_of(st.text(), st.floats(allow_nan=False), st.integers(), st.booleans()))
def test_a_setting_keeps_its_value_and_its_type(value):
    graph = Graph({"n": Transform("some.node", 1, {"x": value})})
    back = loads(dumps(graph, HERE), HERE).nodes["n"].settings["x"]
    assert (type(back), repr(back)) == (type(value), repr(value))


def test_nan_and_bands_are_plain_json():
    graph = Graph({"n": Transform("some.node", 1, {"x": math.nan, "band": Band(1, 3)})})
    settings = as_json(graph)["graph"]["nodes"]["n"]["settings"]
    assert settings == {"band": {"Band": "1:3"}, "x": {"float": "nan"}}


def test_paths_follow_a_moved_project(tmp_path):
    (tmp_path / "old" / "graphs").mkdir(parents=True)
    macro = Builder("M").node("read", "read", file=tmp_path / "old" / "données 1.txt").graph
    write_graph(Builder().node("m", macro).graph, tmp_path / "old" / "graphs" / "g.aflak")
    assert str(tmp_path) not in (tmp_path / "old" / "graphs" / "g.aflak").read_text()
    shutil.move(tmp_path / "old", tmp_path / "new")
    moved = read_graph(tmp_path / "new" / "graphs" / "g.aflak").nodes["m"].macro
    assert moved.nodes["read"].settings["file"] == InputFile(
        str(tmp_path / "new" / "données 1.txt")
    )


def test_unknown_nodes_and_types_survive_untouched():
    document = as_json(Builder().node("known", "add").graph)
    document["graph"]["nodes"] |= {
        "alien": {
            "node": "transform", "type": "other.thing", "version": 7,
            "settings": {"n": 1, "stroke": {"other.Stroke": "1 2 3"}},
            "links": {"input": ["known", "result"]},
        },
        "held": {"node": "value", "kind": "other.Stroke", "value": "4 5"},
        "out": {"node": "output", "name": "out", "link": ["alien", "second"]},
    }  # fmt: skip
    assert as_json(from_json(document)) == document


def test_a_file_saved_by_a_windows_editor_opens():
    graph = Builder().node("m", doubler()).graph
    text = dumps(graph, HERE).decode().replace("\n", "\r\n")
    assert loads(text.encode("utf-8-sig"), HERE) == loads(text.encode("utf-16"), HERE) == graph


def changed(change):
    built = Builder().node("a", "add").node("m", doubler(), x="@a").output("out", "m.y")
    document = as_json(built.graph)
    change(document, document["graph"]["nodes"])
    return document


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d, n: d.update(format_version=99), "newer aflakpy"),
        (lambda d, n: d.pop("format"), "not an aflakpy graph"),
        (lambda d, n: d.pop("macros"), "does not carry its macro"),
        (lambda d, n: n.pop("a"), '"a", which is missing'),
        (lambda d, n: n["a"].update(links={"a": ["m", "y"]}), "loop"),
        (lambda d, n: n["a"].update(setings={}), "setings"),
        (lambda d, n: n["a"].update(settings={"a": {"Band": "x"}}), 'node "a".*not a band'),
        (lambda d, n: n["out"].update(name="../x"), "not a valid output name"),
        (lambda d, n: n["out"].update(link=["m", "z"]), 'no output "z"'),
        (lambda d, n: d["macros"][0]["nodes"].update(me=n["m"]), "contains itself"),
    ],
)
def test_a_damaged_graph_is_refused_with_its_cause(change, cause):
    with pytest.raises(AflakError, match=cause):
        from_json(changed(change))


@pytest.mark.parametrize(
    "content", [b"", b"[" * 100_000, b"\xff\xfe\x00", b'{"format": 1, "format": 2}', b"NaN"]
)
def test_what_is_not_a_graph_is_refused(content):
    with pytest.raises(AflakError, match="damaged"):
        loads(content, HERE)


@pytest.mark.parametrize(
    ("copies", "levels", "cause"), [(10, 30, "nodes at most"), (1, 2000, "deep")]
)
def test_macros_that_expand_without_bound_are_refused(copies, levels, cause):
    def uses(level):
        instance = {"node": "macro", "uuid": str(level), "revision": "r"}
        return {f"n{k}": instance for k in range(copies if level < levels else 0)}

    document = as_json(Graph()) | {
        "graph": {"nodes": uses(0)},
        "macros": [{"uuid": str(n), "revision": "r", "nodes": uses(n + 1)} for n in range(levels)],
    }
    with pytest.raises(AflakError, match=cause):
        from_json(document)


def test_a_graph_too_large_to_open_is_not_saved_over_the_old_one(tmp_path):
    def nodes(count):
        return Graph({f"n{n}": Transform("toy.add", 1) for n in range(count)})

    write_graph(nodes(10_000), tmp_path / "g.aflak")
    with pytest.raises(AflakError, match="not saved"):
        write_graph(nodes(40_000), tmp_path / "g.aflak")
    with pytest.raises(AflakError, match="over the limit"):
        loads(dumps(nodes(40_000), HERE), HERE)
    assert len(read_graph(tmp_path / "g.aflak").nodes) == 10_000


@given(st.data())
def test_a_corrupted_file_opens_or_gives_a_clear_error(data):
    content = bytearray(dumps(starting_graph(HERE / "input"), HERE))
    for _ in range(data.draw(st.integers(1, 3))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(
            st.sampled_from(b'a1"{:, ')
        )
    with contextlib.suppress(AflakError):
        graph = loads(bytes(content), HERE)
        find_faults(graph, REGISTRY)
        assert loads(dumps(graph, HERE), HERE) == graph


def test_bundled_files_are_in_canonical_form_and_carry_the_current_macros():
    current = {read_graph(path).key for path in built_in_macros().values()}
    for path in (*sample_graphs().values(), *built_in_macros().values()):
        graph = read_graph(path)
        assert dumps(graph, path.parent) == path.read_bytes()
        assert {key for key in graph.macros if key[0] in dict(current)} <= current


def test_a_failed_write_leaves_every_file_as_it_was(tmp_path):
    def full_disk(stream):
        stream.write(b"half")
        raise OSError(28, os.strerror(28))

    (tmp_path / "first").write_text("old")
    with pytest.raises(AflakError, match="No space left"):
        write_files({tmp_path / "first": lambda s: s.write(b"new"), tmp_path / "second": full_disk})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"first": "old"}


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    write_graph(Graph(), tmp_path / "real.aflak")
    (tmp_path / "real.aflak").chmod(0o600)
    (tmp_path / "link.aflak").symlink_to("real.aflak")
    write_graph(edits.add(Graph(), "n", Transform("toy.add", 1)), tmp_path / "link.aflak")
    assert list(read_graph(tmp_path / "real.aflak").nodes) == ["n"]
    assert (tmp_path / "real.aflak").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(AflakError, match="a device or a pipe"):
        write_graph(Graph(), pipe)
    assert pipe.is_fifo()
