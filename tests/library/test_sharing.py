import getpass
import hashlib
import json
import shutil
import socket
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits

from aflakpy.formats.document import read_graph, write_graph
from aflakpy.graph import edits
from aflakpy.graph.macros import edit_at
from aflakpy.graph.model import About
from aflakpy.library import macro_library
from aflakpy.library.bundled import built_in_macros
from aflakpy.packs.registry import installed
from tests.support import commands
from tests.support.commands import aflakpy, as_user
from tests.support.outside import program
from tests.support.toys import Builder

BANDS = {"blue": "3098:3118", "line": "3133:3153", "red": "3173:3193"}


def nested(cube=None):
    built = (
        Builder(registry=installed())
        .value("cube", cube, "InputFile")
        .node("read", "io.read_fits", file="@cube")
    )
    built.node("measure", read_graph(built_in_macros()["equivalent_width"]), cube="@read", **BANDS)
    built.node("soften", "array.smooth", array="@measure.equivalent_width").output(
        "width", "soften"
    )
    return replace(
        built.graph,
        about=About(
            "Soft width",
            "A smoothed map.",
            "The first user",
            "1.2",
            "11111111-2222-4333-8444-555555555555",
        ),
    )


def wider(macro):
    return edits.set_input(macro, "soften", "width", 3, installed())


def test_a_macro_travels_by_git_and_its_result_is_reproduced(tmp_path, manga_cube):
    first, second = (as_user(tmp_path / name) for name in ("first-home", "second-home"))
    collection, cube = tmp_path / "collection.git", tmp_path / "first-home" / "cube.fits"
    subprocess.run([program("git"), "init", "--quiet", "--bare", collection], check=True)
    shutil.copy(manga_cube, cube)
    work = Builder(registry=installed()).node("m", nested(str(cube))).output("width", "m.width")
    write_graph(work.graph, tmp_path / "first-home" / "work.aflak")
    for words in (
        ("run", "work.aflak", "-o", "maps"),
        ("macro", "export", "Soft width", "--in", "work.aflak"),
        ("macro", "publish", "soft_width.aflakmacro", collection),
    ):
        assert first(*words).status == 0
    exported = (tmp_path / "first-home" / "soft_width.aflakmacro").read_text()
    assert json.loads(exported)["sha256"] == {
        "cube.fits": hashlib.sha256(cube.read_bytes()).hexdigest()
    }
    log = subprocess.run(
        ["git", "-C", collection, "log", "-p"], capture_output=True, text=True
    ).stdout
    assert "first-home" not in log
    assert f"{getpass.getuser()}@{socket.gethostname()}" not in log

    assert second("macro", "subscribe", collection).status == 0
    assert "Soft width" in second("macro", "search", "smoothed", "first").out
    assert second("macro", "install", "soft width").status == 0
    shutil.copy(manga_cube, theirs := tmp_path / "second-home" / "cube.fits")
    assert second("run", "soft_width", "-o", "maps").status == 0
    results = [tmp_path / home / "maps" / "width.fits" for home in ("first-home", "second-home")]
    assert fits.getdata(results[0]).tobytes() == fits.getdata(results[1]).tobytes()
    assert np.isfinite(fits.getdata(results[0])).sum() > 50

    assert second("reproduce", results[0]).status == 0
    with fits.open(theirs, "update") as hdus:
        hdus["FLUX"].data[3140, 8, 8] += 1
    failed = second("reproduce", results[0])
    assert failed.status == 1
    assert "The input cube.fits differs" in failed.err
    assert "The values differ at" in failed.err


@pytest.fixture
def two_versions(tmp_path):
    for name, macro in (("old", nested()), ("new", wider(nested()))):
        write_graph(macro, tmp_path / f"{name}.aflakmacro")
    assert aflakpy("macro", "import", tmp_path / "old.aflakmacro").status == 0
    return tmp_path / "old.aflakmacro", tmp_path / "new.aflakmacro"


def own_widths():
    own = (entry.macro for entry in macro_library.entries() if entry.source == macro_library.OWN)
    return sorted(macro.nodes["soften"].settings.get("width", 1) for macro in own)


def test_the_same_macro_again_is_nothing_and_another_never_replaces_it_unasked(two_versions):
    old, new = two_versions
    assert "already" in aflakpy("macro", "import", old).out
    refused = aflakpy("macro", "import", new)
    assert (refused.status, own_widths()) == (1, [1])
    assert "~ soften: width: nothing -> 3.0" in refused.err
    assert aflakpy("macro", "diff", new).out == "~ soften: width: nothing -> 3.0\n"


@pytest.mark.parametrize(("choice", "widths"), [("keep", [1]), ("update", [3]), ("both", [1, 3])])
def test_each_choice_on_a_conflict(two_versions, choice, widths):
    for _ in range(2):
        assert aflakpy("macro", "import", two_versions[1], "--on-conflict", choice).status == 0
    assert own_widths() == widths
    assert len(list(macro_library.own_folder().glob("replaced/*"))) == (choice == "update")


def test_a_change_deep_inside_is_in_the_diff(tmp_path, two_versions):
    changed = edit_at(
        nested(), ["measure"], lambda graph: edits.remove(graph, ["continuum"]), installed()
    )
    write_graph(changed, tmp_path / "deep.aflakmacro")
    lines = aflakpy("macro", "diff", tmp_path / "deep.aflakmacro").out.splitlines()
    assert lines[0] == 'In the macro "Equivalent width":'
    assert lines[1].startswith("  - continuum: output continuum")


def test_a_folder_collection_is_updated_only_on_request_and_survives_a_damaged_file(
    tmp_path, two_versions
):
    (shared := tmp_path / "shared").mkdir()
    (shared / "broken.aflakmacro").write_text("{")
    assert aflakpy("macro", "publish", "Soft width", shared).status == 0
    assert aflakpy("macro", "publish", two_versions[1], shared).status == 1
    assert aflakpy("macro", "publish", two_versions[1], shared, "--version", "2").status == 0
    installing = aflakpy("macro", "install", "11111111", "--from", shared)
    assert f"Cannot open {shared / 'broken.aflakmacro'}" in installing.err
    assert own_widths() == [3]
    assert "The first user" in aflakpy("macro", "list").out
    assert "Equivalent width" in aflakpy("macro", "show", "Soft width").out


@pytest.mark.parametrize("branches", [["main"], ["trunk"], ["one", "two"]])
def test_a_repository_whose_head_names_no_branch_is_not_taken_for_empty(tmp_path, branches):
    def git(*words):
        return subprocess.check_output([program("git"), *words], cwd=tmp_path, text=True)

    git("init", "-q", "--bare", "-b", "unborn", "shared.git"), git("init", "-q", "mine")
    commands.aflakpy("macro", "publish", "Masked moments", tmp_path / "mine")
    for branch in branches:
        git("-C", "mine", "push", "-q", "../shared.git", f"HEAD:refs/heads/{branch}")
    found = commands.aflakpy("macro", "search", "moments", "--from", tmp_path / "shared.git")
    if len(branches) > 1:
        assert "Set it to one of: one, two" in found.err
        return
    assert "Masked moments" in found.out
    commands.aflakpy("macro", "publish", "Line map", tmp_path / "shared.git")
    assert git("-C", "shared.git", "ls-tree", branches[0]).count(".aflakmacro") == 2
