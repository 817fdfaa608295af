"""What is made to be passed on holds no login or token."""

from dataclasses import replace

import pytest

import aflakpy
from aflakpy import InputFile, without_secrets
from aflakpy.formats.document import read_graph, write_graph
from aflakpy.graph.layout import Frame
from aflakpy.library.macro_library import exported
from aflakpy.packs.registry import installed
from aflakpy_nodes import io
from tests.support import commands
from tests.support.toys import Builder

PUBLIC = "https://a.example/get?file=a.fits"
PRIVATE = "https://me:SECRET@a.example/get?file=a.fits&token=SECRET"
MANUAL = "https://a.example/manual#part"


@pytest.fixture
def graph():
    built = Builder("Mine", installed()).value("file", PRIVATE, "InputFile")
    built.value("files", f"{PRIVATE} | {PRIVATE}2", "Files").value("text", PRIVATE, "str")
    built.value("sweep", f"{PRIVATE}, {PRIVATE}", "Sweep")
    graph = built.node("read", "io.read_fits", file="@file").output("data", "read").graph
    return replace(
        graph,
        nodes={**graph.nodes, "file": replace(graph.nodes["file"], help=f"Such as {PRIVATE}")},
        about=replace(graph.about, description=f"Reads {PRIVATE}"),
        layout=replace(graph.layout, frames=(Frame(PRIVATE, (0, 0), (9, 9)),)),
    )


def test_an_exported_macro_has_none(graph):
    assert b"SECRET" not in exported(graph, installed())


def test_a_saved_macro_has_none_but_ones_own_graph_does(graph, tmp_path):
    write_graph(graph, macro := tmp_path / "a.aflakmacro")
    write_graph(graph, own := tmp_path / "a.aflak")
    assert "SECRET" not in macro.read_text()
    assert read_graph(macro).nodes["sweep"].value.for_each() == [PUBLIC, PUBLIC]
    assert read_graph(own).revision == graph.revision


def test_a_script_has_none_and_says_so(graph, tmp_path):
    write_graph(graph, path := tmp_path / "a.aflak")
    done = commands.aflakpy("script", path)
    assert PUBLIC in done.out
    assert "SECRET" not in done.out + done.err
    assert "leaves out the login" in done.err


def test_a_pipeline_saved_as_a_macro_says_so_and_can_be_saved_again(tmp_path):
    @aflakpy.pipeline
    def mine(file: InputFile = PRIVATE):
        return {"data": io.read_fits(file)}

    for _ in range(2):
        with pytest.warns(aflakpy.AflakWarning, match="leaves out the login"):
            mine.save(path := tmp_path / "a.aflakmacro")
    assert "SECRET" not in path.read_text()


def test_a_link_with_no_secret_keeps_its_anchor(graph):
    graph = replace(graph, about=replace(graph.about, description=f"See {MANUAL}"))
    assert MANUAL.encode() in exported(graph, installed())


def test_other_schemes_and_short_names_lose_their_secrets_too():
    text = "From ftp://me:word@a.example/x and https://b.example/y?pat=1&tok=2&path=3"
    assert without_secrets(text) == "From ftp://a.example/x and https://b.example/y?path=3"
