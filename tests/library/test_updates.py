import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from aflakpy.formats.document import read_graph, write_graph
from aflakpy.graph.layout import Layout
from aflakpy.library import macro_library
from aflakpy.packs.registry import installed
from tests.support.commands import aflakpy
from tests.support.outside import ROOT, program
from tests.support.toys import Builder


def gain(factor, version, name="Gain", **files):
    built = Builder(name, installed()).value("factor", float(factor)).output("y", "factor")
    for id, file in files.items():
        built.value(id, file, "InputFile")
    return replace(built.graph, about=replace(built.graph.about, version=version))


class User:
    """Runs `aflakpy macro` with a library and settings of their own."""

    def __init__(self, home, monkeypatch):
        self.home, self._monkeypatch = home, monkeypatch
        home.mkdir()

    def __call__(self, *words):
        self._monkeypatch.chdir(self.home)
        for variable in ("CONFIG", "DATA"):
            self._monkeypatch.setenv(f"XDG_{variable}_HOME", str(self.home / variable))
        return aflakpy("macro", *words)

    def publish(self, macro, *words):
        write_graph(macro, self.home / "draft.aflakmacro")
        return self("publish", "draft.aflakmacro", *words)

    def listed(self, name="Gain"):
        [line] = [line for line in self("list").out.splitlines() if line.startswith(f"{name}  ")]
        return line

    def files(self, pattern="*"):
        return sorted((self.home / "DATA/aflakpy/macros").glob(f"{pattern}.aflakmacro"))

    def factors(self, pattern="*"):
        return sorted(read_graph(path).nodes["factor"].value for path in self.files(pattern))


@pytest.fixture
def ann(tmp_path, monkeypatch):
    return User(tmp_path / "ann", monkeypatch)


@pytest.fixture
def bob(tmp_path, monkeypatch):
    return User(tmp_path / "bob", monkeypatch)


@pytest.fixture
def group(request, tmp_path, ann, bob):
    """A collection in which Ann has published Gain 1.9, which Bob has installed."""
    (group := tmp_path / "group").mkdir()
    if getattr(request, "param", "") == "git":
        subprocess.run([program("git"), "init", "-q", "--bare", group], check=True)
    assert ann.publish(gain(1, "1.9"), group).status == 0
    assert bob("subscribe", group).status == bob("install", "gain").status == 0
    return group


@pytest.mark.parametrize("group", ["folder", "git"], indirect=True)
def test_a_newer_version_is_marked_compared_and_taken(ann, bob, group):
    assert "newer" not in bob("list").out
    assert ann.publish(gain(2, "1.10"), group).status == 0
    assert f"[newer: 1.10 in {group}]" in bob.listed()
    assert "newer" not in bob("list", "--offline").out
    assert bob("diff", "Gain").out.splitlines()[1:] == [
        "~ version: 1.9 -> 1.10",
        "~ factor: value: 1.0 -> 2.0",
    ]
    assert bob("update").status == 0
    assert (bob.factors(), bob.factors("replaced/*")) == ([2], [1])
    assert "[" not in bob.listed()
    assert "No differences" in bob("diff", "Gain").out
    assert bob("update").out == "No collection has anything newer.\n"


@pytest.mark.parametrize("version", ["1.9", "1.9.0", "1.8", ""])
@pytest.mark.parametrize("flags", [(), ("--update",)])
def test_changed_content_needs_a_later_version(ann, group, version, flags):
    before = {path: path.read_bytes() for path in group.iterdir()}
    refused = ann.publish(gain(2, version), group, *flags)
    assert refused.status == 1
    assert "~ factor: value: 1.0 -> 2.0" in refused.err
    assert "--version 1.10" in refused.err
    assert {path: path.read_bytes() for path in group.iterdir()} == before


def test_a_change_inside_a_nested_macro_needs_a_later_version_and_a_new_layout_does_not(ann, group):
    def outer(factor):
        return Builder("Outer", installed()).node("inner", gain(factor, "1")).graph

    assert ann.publish(outer(1), group).status == 0
    moved = replace(outer(1), layout=Layout(positions={"inner": (50.0, 50.0)}))
    assert "already" in ann.publish(moved, group).out
    assert ann.publish(outer(2), group, "--update").status == 1


def test_a_graph_with_no_uuid_is_one_macro_through_its_versions(ann, bob, group):
    def plain(factor):
        graph = gain(factor, "1", "Plain")
        return replace(graph, about=replace(graph.about, uuid=""))

    assert ann.publish(plain(1), group).status == bob("install", "plain").status == 0
    assert ann.publish(plain(2), group).status == 1
    assert ann.publish(plain(2), group, "--version", "2").status == 0
    assert "already" in ann.publish(plain(2), group).out
    assert (bob("update", "plain").status, bob.factors("plain*")) == (0, [2])


def test_another_macro_cannot_take_a_name(bob, group):
    other = gain(5, "3")
    refused = bob.publish(replace(other, about=replace(other.about, uuid="another")), group)
    assert (refused.status, "Rename yours" in refused.err) == (1, True)


def test_a_version_that_you_have_not_had_is_not_replaced_unasked(ann, bob, group):
    ann.publish(gain(2, "2"), group)
    refused = bob.publish(gain(3, "3"), group)
    assert (refused.status, "2.0 -> 3.0" in refused.err) == (1, True)
    assert bob.publish(gain(3, "3"), group, "--update").status == 0


def test_publishing_your_edit_under_a_new_version_leaves_your_library_up_to_date(bob, group):
    write_graph(gain(7, "1.9"), bob.files()[0])
    assert "[differs from 1.9" in bob.listed()
    assert bob("publish", "gain", group, "--version", "2").status == 0
    assert "[" not in bob.listed()


@pytest.mark.parametrize(
    ("choice", "kept", "replaced"), [("keep", [7], []), ("update", [2], [7]), ("both", [2, 7], [])]
)
def test_an_edited_macro_waits_for_a_choice_while_others_are_updated(
    ann, bob, group, choice, kept, replaced
):
    write_graph(gain(7, "1.9"), bob.files()[0])
    ann.publish(gain(10, "1", "Other"), group), bob("install", "other")
    ann.publish(gain(2, "2"), group), ann.publish(gain(20, "2", "Other"), group)
    assert "yours may be edited" in bob.listed()
    for words in (["update"], ["install", "gain"]):
        refused = bob(*words)
        assert (refused.status, bob.factors()) == (1, [7, 20])
        assert "has edits of your own" in refused.err
    assert bob("update", "--on-conflict", choice).status == 0
    assert (bob.factors("gain*"), bob.factors("replaced/*gain*")) == (kept, replaced)


@pytest.mark.parametrize("version", ["1.9", "3"])
def test_an_edit_is_left_alone_when_nothing_is_newer(bob, group, version):
    write_graph(gain(7, version), bob.files()[0])
    assert "Left alone" in bob("update", "--on-conflict", "update").out
    assert bob.factors() == [7]


def test_every_replaced_version_is_kept_however_quickly_they_come(ann, bob, group, monkeypatch):
    monkeypatch.setattr(macro_library.time, "strftime", lambda _: "now")
    for factor in (2, 3, 4):
        ann.publish(gain(factor, str(factor)), group), bob("update")
    assert bob.factors("replaced/*") == [1, 2, 3]


def test_a_file_changed_by_hand_in_the_collection_is_newer(bob, group):
    write_graph(gain(2, "1.9"), next(group.iterdir()))
    assert "[newer" in bob.listed()
    assert (bob("update").status, bob.factors()) == (0, [2])


def test_the_latest_of_several_collections_counts_and_a_lost_one_hides_nothing(
    ann, bob, group, tmp_path
):
    for name in ("lost", "second"):
        (tmp_path / name).mkdir()
        bob("subscribe", tmp_path / name)
    (tmp_path / "lost").rmdir()
    ann.publish(gain(2, "2"), tmp_path / "second")
    listed = bob("list")
    assert (listed.status, "newer: 2" in listed.out, "lost" in listed.err) == (0, True, True)
    assert (bob("update").status, bob.factors()) == (1, [2])
    assert "already" in bob("install", "gain").out


def test_a_named_macro_is_sought_where_it_came_from_even_if_renamed(ann, bob, group):
    bob("subscribe", group, "--remove")
    renamed = gain(2, "2")
    ann.publish(replace(renamed, about=replace(renamed.about, name="Boost")), group)
    assert "newer" not in bob("list").out
    assert "name: Gain -> Boost" in bob("diff", "gain").out
    assert (bob("update", "gain").status, bob.factors()) == (0, [2])


def test_input_files_stay_apart_and_keep_your_folders(ann, bob, group, tmp_path):
    def reading(factor, top):
        files = {id: str(top / id / "cube.fits") for id in ("a", "b")}
        return gain(factor, str(factor), **files)

    ann.publish(reading(2, ann.home), group), bob("update")
    assert "[" not in bob.listed()
    write_graph(reading(2, tmp_path / "data"), bob.files()[0])
    ann.publish(reading(3, ann.home), group)
    assert bob("update").status == 0
    assert read_graph(bob.files()[0]).nodes == reading(3, tmp_path / "data").nodes
    assert reading(2, tmp_path / "data").nodes in [
        read_graph(path).nodes for path in bob.files("replaced/*")
    ]


@pytest.mark.parametrize("is_checked", [True, False])
def test_a_released_library_and_collection_go_on_with_the_same_keys(ann, bob, tmp_path, is_checked):
    released = ROOT / "tests/released/0.1.0/nested.aflakmacro"
    for folder in (group := tmp_path / "group", bob.home / "DATA/aflakpy/macros"):
        folder.mkdir(parents=True)
        shutil.copy(released, folder)
    bob("subscribe", group)
    assert "[" not in bob.listed("Smoothed line map")
    if is_checked:
        assert bob("update").status == 0
    assert "already" in ann("publish", released, group).out
    assert ann("export", released, "-o", "again.aflakmacro").status == 0
    again, stored = Path("again.aflakmacro"), json.loads(released.read_bytes())
    assert read_graph(again).key == read_graph(released).key
    assert list(read_graph(again).macros) == [(m["uuid"], m["revision"]) for m in stored["macros"]]
    assert ann("publish", released, group, "--version", "2").status == 0
    taken = bob("update")
    assert (taken.status == 0, "may have edits" not in taken.err) == (is_checked, is_checked)
