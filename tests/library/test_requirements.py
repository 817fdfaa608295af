"""Each user is a process, since a plug-in stays loaded."""

import json
import os
from dataclasses import replace

import pytest

from aflakpy.formats.document import dumps, loads, read_graph
from aflakpy.graph.model import About, Graph, Instance, Requirement, Transform, Value
from aflakpy.library import requirements
from aflakpy.library.bundled import built_in_macros
from aflakpy.packs.registry import installed
from aflakpy.types.inputs import InputFile
from aflakpy.types.registry import Unparsed
from tests.support.commands import as_user

NODES = '''
from aflakpy import node
open(__file__ + ".loaded", "w").close()

@node("{pack}.twice", version=1)
def twice(x: float = 1.0) -> float:
    """Double a number."""
    return 2 * x
'''
TYPE = """
from dataclasses import dataclass
from aflakpy import value_type

@value_type("Filter")
@dataclass(frozen=True)
class Filter:
    name: str
    parse = classmethod(lambda cls, text: cls(text))
    def __str__(self):
        return self.name
"""


def test_packs_plugins_and_types_are_recorded_told_and_never_loaded(tmp_path, monkeypatch):
    bob, group, site = as_user(tmp_path / "bob"), tmp_path / "group", tmp_path / "site"
    (metadata := site / "labpack-2.1.dist-info").mkdir(parents=True), group.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: labpack\nVersion: 2.1\n")
    (metadata / "entry_points.txt").write_text("[aflakpy.nodes]\ndust = labpack\n")
    (site / "labpack.py").write_text(NODES.format(pack="dust"))
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    ann = as_user(tmp_path / "ann")
    for home in ("ann", "bob"):
        (tmp_path / home / "mine.py").write_text(NODES.format(pack="lab"))
        (tmp_path / home / "filters.py").write_text(TYPE)
    inner = {"a": Transform("lab.twice", 1), "f": Value("Filter", Unparsed("Filter", "r"))}
    nodes = {
        "in": Instance(Graph(inner, About("Inner", uuid="i"))),
        "d": Transform("dust.twice", 1),
    }
    outer = Graph(nodes, About("Outer", uuid="o"))
    (tmp_path / "ann/m.aflakmacro").write_bytes(dumps(outer, None))
    plugins = "--plugin", tmp_path / "ann/mine.py", "--plugin", "filters.py"
    needs = "dust (labpack 2.1); filters (the plug-in filters.py); lab (the plug-in mine.py)."

    assert 'cannot say where "lab"' in ann("macro", "publish", "m.aflakmacro", group).err
    published = ann("macro", "publish", "m.aflakmacro", group, *plugins)
    assert needs in published.out
    assert "does not carry mine.py" in published.err
    [text] = [path.read_text() for path in group.iterdir()]
    assert tmp_path.name not in text
    assert json.loads(text)["graph"]["requires"] == [
        {"pack": "dust", "distribution": "labpack", "version": "2.1", "uses": ["dust.twice"]},
        {"pack": "filters", "plugin": "filters.py", "uses": ["Filter"]},
        {"pack": "lab", "plugin": "mine.py", "uses": ["lab.twice"]},
    ]

    installing = bob("macro", "install", "outer", "--from", group)
    assert (installing.status, needs in installing.out) == (0, True)
    for advice in ("Install labpack 2.1", "Get mine.py", "Get filters.py"):
        assert advice in installing.err
    assert needs in bob("macro", "export", "outer").out
    assert read_graph(tmp_path / "bob/outer.aflakmacro").key == outer.key
    assert not (tmp_path / "bob/mine.py.loaded").exists()
    assert "mine.py" not in bob("macro", "show", "outer", "--plugin", "mine.py").err


def test_a_pack_is_needed_for_its_type_or_its_sample_alone():
    cube = Value("InputFile", InputFile("sample:galaxy"))
    macro = Graph({"cube": cube, "cloud": Value("clouds.Cloud"), "band": Value("Band")})
    found = requirements.requirements(macro, installed())
    assert [(each.pack, each.distribution, each.uses) for each in found] == [
        ("astro", "aflakpy", ("sample:galaxy",)),
        ("clouds", "aflakpy", ("clouds.Cloud",)),
    ]


def test_the_record_survives_inside_another_macro_and_goes_with_the_last_node(tmp_path):
    needed = Requirement("lab", ("lab.twice",), plugin="mine.py")
    inner = Graph({"a": Transform("lab.twice", 1)}, About(uuid="i"), requires=(needed,))
    outer = loads(dumps(Graph({"in": Instance(inner)}), None), tmp_path)
    assert requirements.requirements(outer, installed()) == (needed,)
    assert requirements.requirements(replace(inner, nodes={}), installed()) == ()


@pytest.mark.parametrize(
    ("node", "advice"),
    [
        (Transform("array.smooth", 99), 'a later array.smooth than yours. Upgrade "array"'),
        (Transform("array.future", 1), "array.future. Upgrade to aflakpy 9"),
    ],
)
def test_a_pack_that_is_too_old_is_told_from_one_that_is_missing(node, advice):
    macro = Graph({"n": node}, requires=(Requirement("array", (node.type,), "aflakpy", "9"),))
    [line] = requirements.shortfalls(macro, installed())
    assert advice in line


def test_the_built_in_macros_lack_nothing():
    for macro in map(read_graph, built_in_macros().values()):
        assert requirements.summary(macro, installed()).endswith(" (built in).")
        assert not requirements.shortfalls(macro, installed())
