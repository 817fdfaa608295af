"""The rules of the tree that import-linter cannot state."""

import re
import subprocess
import sys
from collections import Counter

import grimp

import aflakpy
from aflakpy.packs.registry import installed
from tests.support.outside import ROOT

CORE = [path for path in (ROOT / "aflakpy").rglob("*.py") if "original" not in path.parts]


def test_the_core_names_no_pack_or_node():
    names = {node.id for node in installed().all()}
    quoted = (re.findall(r"""["'`]([\w.]+)["'`]""", path.read_text("utf-8")) for path in CORE)
    words = {word for words in quoted for word in words}
    assert {word for word in words if word in names or word.startswith("aflakpy_nodes.")} == set()


def test_the_graph_and_the_engine_load_neither_astropy_nor_networkx():
    modules = [
        f"aflakpy.{path.parent.name}.{path.stem}"
        for path in CORE
        if path.parent.name in ("graph", "engine")
    ]
    script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"astropy", "networkx", "aflakpy.engine.live"} & set(loaded) == {"aflakpy.engine.live"}


def test_a_run_on_a_fits_cube_loads_no_other_reader_and_no_slow_library(manga_cube, tmp_path):
    bands = {"cube": manga_cube, "blue": "3098:3118", "line": "3133:3153", "red": "3173:3193"}
    script = "import sys, aflakpy.cli; assert not aflakpy.cli.main(); print(*sys.modules)"
    words = ["run", "equivalent_width", *(f"--set={name}={to}" for name, to in bands.items())]
    command = [sys.executable, "-c", script, *words, "-o", tmp_path]
    loaded = set(subprocess.check_output(command, text=True).split())
    readers = ("casa.reader", "delimited", "regions.reader", "tables.headings")
    libraries = ("numba", "scipy", "psutil", "PIL", "astropy.wcs", "astropy.table")
    assert loaded & {*libraries, *(f"aflakpy.formats.{name}" for name in readers)} == set()


def test_no_two_files_import_each_other():
    graph = grimp.build_graph("aflakpy", "aflakpy_nodes", cache_dir=None)
    imports = {(a, b) for a in graph.modules for b in graph.find_modules_directly_imported_by(a)}
    assert [(a, b) for a, b in imports if (b, a) in imports] == []


def test_no_folder_has_more_than_about_fifteen_modules():
    sources = [*(ROOT / "aflakpy").rglob("[!_]*.py"), *(ROOT / "nodes").rglob("[!_]*.py")]
    assert max(Counter(path.parent for path in sources).values()) <= 16


def test_the_manual_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)[`(]", (ROOT / "docs/python.md").read_text("utf-8")))
    assert set(aflakpy.__all__) - listed == set()
    named = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/python.md").read_text("utf-8"))
    assert set(re.findall(r"`(\w+)[`(]", " ".join(named))) - set(aflakpy.__all__) == set()
    members = {name: getattr(aflakpy, name) for name in aflakpy.__all__}
    assert [name for name, member in members.items() if not member.__doc__] == []
