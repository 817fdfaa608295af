"""A plug-in imports the modules beside it, and an edit recomputes what it can affect."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import astropy.table
import pytest

from aflakpy import AflakError, AflakWarning, Analysis, load_plugin
from aflakpy.engine.engine import Engine, output_address
from aflakpy.formats.document import write_graph
from aflakpy.packs.registry import Registry
from aflakpy.run import disk_cache
from tests.packs.test_plugins import graph_of
from tests.support.commands import as_user
from tests.support.outside import ROOT, program
from tests.support.toys import Builder

PLUGIN = '''\
from aflakpy import node
{top}

@node("{pack}.answer", version=1)
def answer(unused: float = 0.0) -> int:
    """Give a number."""
    {inside}
    return number()
'''
WAYS_TO_IMPORT = {
    "a module": ("import helper; number = helper.number", ""),
    "a name": ("from helper import number", ""),
    "everything": ("from helper import *", ""),
    "in the node": ("", "from helper import number"),
    "relatively": ("from .helper import number", ""),
    "relatively in the node": ("", "from . import helper; number = helper.number"),
    "through a package": ("import tools.inner; number = tools.inner.number", ""),
    "through a package in the node": ("", "from tools import number"),
    "through a bare folder": ("from lib.inner import number", ""),
    "by name": ("import importlib", "number = importlib.import_module('helper').number"),
    "by a computed name": (
        "from importlib import import_module",
        "number = import_module('hel' + 'per').number",
    ),
    "after adding to the path": (
        "import os, sys; sys.path.insert(0, os.path.dirname(__file__))",
        "from helper import number",
    ),
}


def write(folder, **files):
    for name, text in files.items():
        path = folder / f"{name.replace('_in_', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def project(folder, number, top="from helper import number", inside=""):
    write(
        folder,
        mine=PLUGIN.format(pack=folder.name, top=top, inside=inside),
        helper="import deep\nnumber = lambda: deep.N",
        deep=f"N = {number}",
        tools_in___init__="from .inner import number",
        tools_in_inner="from helper import number",
        lib_in_inner="from helper import number",
    )
    return folder / "mine.py"


def answer(pack, registry):
    return Analysis(graph_of(f"{pack}.answer"), registry).run()["y"]


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(disk_cache, "SLOW_SECONDS", 0)
    monkeypatch.setattr(disk_cache, "_BYTES_PER_SECOND", 1e15)
    yield
    for name in ("helper", "deep"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("way", WAYS_TO_IMPORT)
def test_namesakes_do_not_mix_and_each_edit_is_taken_up(way, tmp_path):
    registry = Registry()
    for pack, number in (("one", 1), ("two", 2)):
        load_plugin(project(tmp_path / pack, number, *WAYS_TO_IMPORT[way]), registry)
    assert (answer("one", registry), answer("two", registry)) == (1, 2)
    for number in (3, 4, 1):
        write(tmp_path / "one", deep=f"N = {number}")
        load_plugin(tmp_path / "one/mine.py", registry)
        assert (answer("one", registry), answer("two", registry)) == (number, 2)
    assert "helper" not in sys.modules


def test_a_script_shares_its_own_modules_with_a_plug_in_beside_it_and_with_no_other(tmp_path):
    one, two = (project(tmp_path / pack, n) for pack, n in (("one", 1), ("two", 2)))
    sys.path.insert(0, str(one.parent))
    os.utime(one.with_name("deep.py"), (0, 0))  # written before the script began
    __import__("deep").N = 7
    load_plugin(one, registry := Registry()), load_plugin(two, registry)
    assert (answer("one", registry), answer("two", registry)) == (7, 2)


def test_two_plug_ins_that_share_a_script_s_module_both_follow_it(tmp_path):
    one = project(tmp_path / "one", 1, "import deep; number = lambda: deep.N")
    write(one.parent, other=PLUGIN.format(pack="two", top="from helper import number", inside=""))
    sys.path.insert(0, str(one.parent))
    registry = Registry()
    for number in (1, 22):
        write(one.parent, deep=f"N = {number}")
        load_plugin(one, registry), load_plugin(one.with_name("other.py"), registry)
        assert (answer("one", registry), answer("two", registry)) == (number, number)


def test_a_sibling_hides_no_library(tmp_path):
    top = "import colorsys, numpy; number = lambda: int(numpy.pi + colorsys.ONE_THIRD)"
    write(tmp_path / "one", numpy="1 / 0", colorsys="1 / 0")
    load_plugin(project(tmp_path / "one", 0, top), registry := Registry())
    assert answer("one", registry) == 3


def test_a_linked_plug_in_finds_the_siblings_of_its_real_file(tmp_path):
    (tmp_path / "link.py").symlink_to(project(tmp_path / "one", 5))
    load_plugin(tmp_path / "link.py", registry := Registry())
    assert answer("one", registry) == 5


def test_a_package_offers_the_nodes_of_its_modules(tmp_path):
    write(project(tmp_path / "one", 5).parent, __init__="from .mine import answer")
    assert load_plugin(tmp_path / "one/__init__.py", Registry()) == ["one.answer"]


def test_a_sibling_that_was_edited_since_the_load_is_not_run_under_the_old_name(tmp_path):
    plugin = project(tmp_path / "one", 1, "", "from helper import number")
    load_plugin(plugin, registry := Registry())
    analysis = Analysis(graph_of("one.answer"), registry)
    write(plugin.parent, deep="N = 2")
    with pytest.raises(AflakError, match=r"deep\.py changed after its plug-in was loaded"):
        analysis.run()
    write(plugin.parent, deep="N = 1")
    assert analysis.run()["y"] == 1


def test_siblings_are_found_by_a_run_by_a_script_and_by_a_batch_s_workers(tmp_path):
    registry, run = Registry(), as_user(tmp_path)
    for pack, number in (("one", 1), ("two", 2)):
        load_plugin(project(tmp_path / pack, number, "", "from helper import number"), registry)
    built = Builder(registry=registry).value("x", 0.0)
    for pack in ("one", "two"):
        built.node(f"n_{pack}", f"{pack}.answer", unused="@x").output(pack, f"n_{pack}")
    write_graph(built.graph, tmp_path / "g.aflak")
    words = "g.aflak", "--plugin=one/mine.py", "--plugin=two/mine.py"
    assert run("run", *words).status == 0
    assert json.loads((tmp_path / "results/values.json").read_text()) == {"one": 1, "two": 2}
    for number in (1, 3):
        write(tmp_path / "one", deep=f"N = {number}")
        assert run("batch", *words, "--sweep=x=1,2", "--jobs=2", "-o", "all").status == 0
        summary = astropy.table.Table.read(tmp_path / "all/summary.ecsv")
        assert (list(summary["one"]), list(summary["two"])) == ([number] * 2, [2, 2])


def test_a_sibling_s_cached_loop_outlives_an_edit_of_the_plug_in_and_a_move(tmp_path):
    loop = "import numpy as np\nfrom aflakpy import compiled\nf = compiled(lambda: np.ones(7))"
    plugin = project(tmp_path / "one", 0, "number = lambda: len(__import__('loop').f())")
    write(plugin.parent, loop=loop)
    script = "import aflakpy, sys; aflakpy.load_plugin(sys.argv[1]);"
    command = [sys.executable, "-c", script + "print(aflakpy.node_function('one.answer')())"]
    assert int(subprocess.check_output([*command, plugin])) == 7
    assert list(plugin.parent.glob("__pycache__/loop*.nbc"))
    plugin.write_text(plugin.read_text() + "OTHER = 1")
    assert (
        int(subprocess.check_output([*command, plugin.parent.rename(tmp_path / "b") / "mine.py"]))
        == 7
    )


PAIR = '''\
from aflakpy import node
SCALE = 1

def start():
    return 10

def finish():
    return 20

@node("mine.first", version=1)
def first() -> int:
    """Be slow."""
    return SCALE * start()

@node("mine.second", version=1)
def second(x: int) -> int:
    """Be quick."""
    return x + finish() + 300
'''


@pytest.mark.parametrize(
    ("old", "new", "executed", "expected"),
    [
        ("SCALE = 1", "# A comment\n\nSCALE  =  1", [], 330),
        ("def finish", "def other(): pass\ndef finish", [], 330),
        ("300", "400", ["second"], 430),
        ("20", "50", ["second"], 360),
        ("10", "40", ["first", "second"], 360),
        ("SCALE = 1", "SCALE = 2", ["first", "second"], 340),
        ("def finish", "def start(): return 0\ndef finish", ["first", "second"], 320),
    ],
)
def test_an_edit_recomputes_the_nodes_that_can_reach_it(tmp_path, old, new, executed, expected):
    assert after_edit(tmp_path, PAIR, old, new) == (executed, expected)


@pytest.mark.parametrize(
    "call",
    [
        "globals()['sta' + 'rt']()",
        "eval('sta' + 'rt()')",
        "getattr(__import__('sys').modules[__name__], 'sta' + 'rt')()",
        "TABLE[0]()",
        "Holder().get()",
        "__import__('back').call()",
        "back.call()",
    ],
)
def test_an_edit_is_seen_however_its_function_is_reached(tmp_path, call):
    write(tmp_path, back="def call():\n    import mine\n    return mine.start()")
    text = PAIR.replace("* start()", f"* {call}")
    if call.startswith("TABLE"):
        text = "TABLE = []\n" + text.replace("def start", "@TABLE.append\ndef start")
    elif call.startswith("Holder"):
        text += "class Holder:\n    def get(self): return start()\n"
    elif call.startswith("back"):
        text += "import back\n"
    assert after_edit(tmp_path, text, "10", "40")[1] == 360


def after_edit(folder, text, old, new):
    write(folder, mine=text)
    load_plugin(folder / "mine.py", registry := Registry())
    built = Builder(registry=registry).node("first", "mine.first")
    graph = built.node("second", "mine.second", x="@first").output("y", "second").graph
    (engine := Engine(registry)).evaluate(graph)
    write(folder, mine=text.replace(old, new))
    load_plugin(folder / "mine.py", registry)
    evaluation = engine.evaluate(graph)
    return [path[0] for path in evaluation.executed], evaluation.results[output_address("y")]


def test_a_node_follows_the_plug_in_whose_node_it_calls(tmp_path):
    one = project(tmp_path / "one", 1)
    top = "from aflakpy import node_function\nnumber = node_function('one.answer')"
    two = project(tmp_path / "two", 0, top)
    write_graph(graph_of("two.answer"), tmp_path / "g.aflak")
    script = f"""if True:
        import aflakpy, pathlib
        analysis = aflakpy.load("g.aflak")
        for number in 1, 22:
            pathlib.Path("one/deep.py").write_text(f"N = {{number}}")
            aflakpy.load_plugin({str(one)!r}), aflakpy.load_plugin({str(two)!r})
            print(analysis.run()["y"])
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"1\n22\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"deep": "\n\nN = ("}, r"Line 3 of deep\.py: SyntaxError"),
        ({"deep": "\nN = 1 / 0"}, r"Line 2 of deep\.py: ZeroDivisionError"),
        ({"deep": "import json\njson.loads('')"}, r"Line 2 of deep\.py: JSONDecodeError"),
        ({"helper": "import absent"}, r"Line 1 of helper\.py: .*No module named 'absent'"),
        ({"helper": "import lib.no"}, r"Line 1 of helper\.py: .*No module named 'lib\.no'"),
        ({"helper": ""}, r"Line 2 of mine\.py: ImportError: .* 'number' from 'helper'"),
        ({"deep": ""}, r"Line 2 of helper\.py: AttributeError: module 'deep' has no"),
    ],
)
def test_a_mistake_names_its_file_and_its_line(tmp_path, files, expected):
    plugin = project(tmp_path / "one", 1)
    write(plugin.parent, **files)
    with pytest.raises(AflakError, match=expected):
        load_plugin(plugin, registry := Registry()), answer("one", registry)


def test_a_node_that_returns_what_it_does_not_declare_is_told_so(tmp_path):
    def run(annotation, returned):
        text = PLUGIN.format(pack="one", top="from aflakpy import Table", inside=returned)
        write(tmp_path, mine=text.replace("-> int", f"-> {annotation}"))
        load_plugin(tmp_path / "mine.py", registry := Registry())
        return answer("one", registry)

    assert run("Table | None", "return") is None
    with pytest.raises(AflakError, match=r"Line 4 of mine\.py: This node returned nothing"):
        run("Table", "return")
    with pytest.warns(AflakWarning, match="declares Table, but returned int"):
        assert run("Table", "return 1") == 1


def test_a_half_written_library_is_refused_and_kills_nothing(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    library = tmp_path / "ridge.so"
    build = [program("gcc"), "-shared", "-fPIC", tmp_path / "ridge.c", "-o", library, "-lm"]
    subprocess.run(build, check=True)
    load_plugin(library, registry := Registry())
    start = library.read_bytes()[:3000]
    library.unlink(), Path(library).write_bytes(start)
    with pytest.raises(AflakError, match="failed to load"):
        load_plugin(library, registry)
    assert registry.find("ridge.longest_run")


@pytest.mark.parametrize(
    "helper",
    [
        "\ufeffdef number():\r\n    return 7  # Å\r\n".encode(),
        "# coding: latin-1\nnumber = lambda: len('ångströ')".encode("latin-1"),
        b"from __future__ import annotations\nimport dataclasses, typing\n"
        b"@dataclasses.dataclass\nclass A:\n    n: int = 7\n    k: typing.ClassVar[int] = 0\n"
        b"number = lambda: A().n",
        b"import pickle\nclass A: n = 7\nnumber = lambda: pickle.loads(pickle.dumps(A())).n",
        b"import importlib.util, importlib.metadata\nfrom importlib import resources\n"
        b"number = lambda: 7 * bool(importlib.util.find_spec('numpy'))",
        b"try:\n    import absent\nexcept ImportError:\n    number = lambda: 7",
        b"import concurrent.futures as c\ndef inner():\n    import deep\n    return deep.N\n"
        b"def number():\n    with c.ThreadPoolExecutor() as p: return p.submit(inner).result()",
    ],
    ids=range(7),
)
def test_a_sibling_is_an_ordinary_module(tmp_path, helper):
    plugin = project(tmp_path / "one", 7)
    plugin.with_name("helper.py").write_bytes(helper)
    load_plugin(plugin, registry := Registry())
    assert answer("one", registry) == 7


def test_a_formula_of_very_many_terms_loads(tmp_path):
    top = "number = lambda x=1: " + " + ".join(["x"] * 700)
    load_plugin(project(tmp_path / "one", 0, top), registry := Registry())
    assert answer("one", registry) == 700
