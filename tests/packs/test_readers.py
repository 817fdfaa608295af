"""A plug-in adds a value type, a reader and a viewer, and the core needs no change."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from PIL import Image

from aflakpy import AflakError, Analysis, load_plugin
from aflakpy.editor.session.opening import document_for
from aflakpy.formats.document import write_graph
from aflakpy.graph.model import Transform
from aflakpy.gui.colours import of_layer
from aflakpy.packs.registry import Registry, installed
from aflakpy.run.export.folder import export
from aflakpy.run.reproduce import reproduce
from tests.support.desktop import started_program
from tests.support.outside import program
from tests.support.toys import Builder, until

PLUGIN = '''
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
import numpy as np
from aflakpy import (
    FileFormat, InputFile, ValueType, node, read_text, reader, register_type, scene, value_type
)

@value_type("seis.Trace")
@dataclass(frozen=True)
class Trace:
    samples: np.ndarray

    def scene(self, view):
        return scene.Scene((scene.Curve(np.arange(len(self.samples)) * 1.0, self.samples),))

class FractionType(ValueType):
    name, cls = "seis.Fraction", Fraction
    file_format = FileFormat(
        ".frac",
        lambda value, stream, record: stream.write(str(value).encode()),
        lambda path: Fraction(path.read_text()),
    )

register_type(FractionType())

@reader(".seis", explore=EXPLORE)
@node("seis.read", version=1)
def read(path: InputFile) -> Trace:
    """Open a trace."""
    return Trace(np.array(read_text(path.path).split(), float))

@node("seis.share", version=1)
def share(trace: Trace) -> Fraction:
    """Count the share of samples above zero."""
    return Fraction(int((trace.samples > 0).sum()), len(trace.samples))
'''


@pytest.fixture(autouse=True)
def trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("quake.SEIS").write_text("1 -2 3 -4 " * 3)


def plugged_in(explore="None"):
    Path("seis.py").write_text(PLUGIN.replace("EXPLORE", explore))
    load_plugin("seis.py", registry := Registry())
    return registry


def test_the_program_opens_a_file_of_the_new_kind_in_its_viewer():
    program("Xvfb"), plugged_in()
    with started_program("--plugin", "seis.py", "quake.SEIS") as screenshot:

        def curve():
            screen = np.asarray(screenshot(), int)
            viewer = screen[len(screen) // 2 :, screen.shape[1] // 3 :]
            return (np.abs(viewer - of_layer(0)).max(axis=2) < 40).sum()

        until(lambda: curve() > 300, 60)


def test_a_reader_s_own_graph_explores_its_files_and_a_type_has_its_own_format():
    registry = plugged_in('"look.aflak"')
    built = Builder(registry=registry).value("file", None, "InputFile")
    built.node("read", "seis.read", path="@file").node("share", "seis.share", trace="@read")
    write_graph(built.output("positive", "share").graph, Path("look.aflak"))
    Path("elsewhere").mkdir(), os.chdir("elsewhere")
    results = Analysis(document_for("../quake.SEIS", registry).root, registry).run()
    export(results, Path("out"), png=False, overwrite=False)
    assert Path("out/positive.frac").read_text() == "1/2"
    assert "seis.read" in json.dumps(json.loads(Path("out/positive.frac.prov.json").read_text()))


def test_a_macro_s_parameter_of_the_new_type_takes_a_file():
    built = Builder(registry=plugged_in()).value("trace", None, "seis.Trace")
    built.node("share", "seis.share", trace="@trace").output("y", "share")
    assert Analysis(built.graph, built.registry).run(trace="quake.SEIS")["y"] == 0.5


@pytest.mark.parametrize(
    ("name", "write", "reader"),
    [
        ("a.bmp", lambda name: Image.new("L", (4, 4)).save(name), "io.read_image"),
        ("a.fits", lambda name: Table({"id": [1, 2]}).write(name), "io.read_table"),
        ("a.dat", lambda name: fits.writeto(name, np.eye(3)), "io.read_fits"),
        ("a.npz", lambda name: np.savez(name, np.eye(3)), "io.read_numpy"),
        ("a.npz", lambda name: np.savez(name, xyz=np.eye(3), label=[1, 2, 3]), "clouds.read"),
        ("a.reg", lambda name: Path(name).write_text("image\ncircle(3,3,2)"), "io.read_regions"),
    ],
)
def test_the_editor_opens_whatever_a_reader_declares(name, write, reader):
    write(name)
    root = document_for(name).root
    assert [node.type for node in root.nodes.values() if isinstance(node, Transform)] == [reader]
    assert Analysis(root, installed()).run()["data"] is not None


def test_a_file_that_no_reader_takes_is_refused_with_the_likeliest_one_s_reason():
    np.savez("two.npz", a=[1], b=[2])
    with pytest.raises(AflakError, match='set "name" to one of its arrays'):
        document_for("two.npz")


FOREIGN = """
import numpy as np
from aflakpy import FileFormat, ValueType, node, register_type, scene

class Thing:  # with no ==
    def __init__(self, x):
        self.x = x

class ThingType(ValueType):
    name, cls = "mine.Thing", Thing
    HOOKS
    def scene(self, value, view):
        return scene.Scene((scene.Curve(value.x, value.x),))

register_type(ThingType())

@node("mine.thing", version=1)
def thing(*, n: int = 3) -> Thing:
    'Make one.'
    return Thing(np.arange(n) / 2)
"""
PACKED = "pack, unpack = lambda _, value: value.x, lambda _, x: Thing(x)"
OWN_FILE = (
    "file_format = FileFormat('.thing', lambda value, stream, _: np.save(stream, value.x), "
    "lambda path: Thing(np.load(path)))"
)


@pytest.mark.parametrize(
    ("hooks", "suffix"), [(PACKED, "msgpack"), (OWN_FILE, "thing")], ids=["pack", "file"]
)
def test_a_foreign_class_is_drawn_and_reproduced(hooks, suffix):
    Path("thing.py").write_text(FOREIGN.replace("HOOKS", hooks))
    load_plugin("thing.py", registry := Registry())
    built = Builder(registry=registry).value("n", 3, "int").node("make", "mine.thing", n="@n")
    results = Analysis(built.output("y", "make").graph, registry).run()
    export(results, Path("out"), png=True, overwrite=False)
    for result in (Path(f"out/y.{suffix}"), Path("out/y.png")):
        assert not reproduce(result, {}, registry).differences
        assert reproduce(result, {"n": "4"}, registry).differences


@pytest.mark.parametrize("members", ['"Band", complex', '"mine.Number", float'])
def test_a_plug_in_cannot_replace_a_built_in_type(members):
    Path("bad.py").write_text(
        "from aflakpy import ValueType, register_type\n"
        f"class Mine(ValueType):\n    name, cls = {members}\nregister_type(Mine())"
    )
    with pytest.raises(AflakError, match="is a built-in type"):
        load_plugin("bad.py", Registry())


def test_an_unknown_suffix_suggests_the_plug_in():
    with pytest.raises(AflakError, match=r'No reader takes "\.SEIS" files.*--plugin'):
        document_for("quake.SEIS")
