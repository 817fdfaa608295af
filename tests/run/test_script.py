import io
import subprocess
import sys
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from PIL import Image

import aflakpy
from aflakpy.engine.engine import output_address
from aflakpy.engine.plan import Address
from aflakpy.formats.fits import open_fits
from aflakpy.graph import edits
from aflakpy.graph.interface import parameter_ports
from aflakpy.graph.model import About
from aflakpy.library.bundled import built_in_macros, sample_graphs
from aflakpy.packs.registry import Registry
from aflakpy.run.script import script_of
from aflakpy.types.codec import encode
from tests.support import commands
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, write_cube
from tests.support.outside import ROOT
from tests.support.toys import REGISTRY, Builder, doubler


def results_of(script):
    exec(compile(script.encode(), "script", "exec"), namespace := {})
    return dict(namespace["results"])


def pipeline_in(script):
    """The script's last pipeline, which is not run."""
    exec(script.rpartition("\n\n\n")[0], namespace := {})
    return [each for each in namespace.values() if isinstance(each, aflakpy.Pipeline)][-1]


def fingerprints(analysis):
    """What each output is, to the engine: its nodes, their code, and all that they are given."""
    graph = analysis.graph
    snapshot = analysis.engine.snapshot(graph)
    feeds = {o.name: snapshot.plan.resolve(output_address(id)) for id, o in graph.outputs.items()}
    return {
        name: (snapshot.fingerprints[feed.path], feed.port)
        if isinstance(feed, Address)
        else encode(feed.value)
        for name, feed in feeds.items()
    }


@pytest.mark.parametrize("sample", sample_graphs())
def test_every_sample_is_recorded_again_from_its_script_and_saved(sample, tmp_path):
    original, recorded = aflakpy.load(sample), pipeline_in(commands.aflakpy("script", sample).out)
    recorded.save(tmp_path / "again.aflak")
    expected = fingerprints(original)
    assert len(expected) == len(original.outputs) > 0
    assert fingerprints(recorded) == expected
    assert fingerprints(aflakpy.load(tmp_path / "again.aflak")) == expected
    assert encode(recorded.parameters) == encode(original.parameters)
    assert len(recorded.graph.macros) == len(original.graph.macros)


@pytest.mark.parametrize("macro", built_in_macros())
def test_every_macro_is_recorded_again_from_its_script(macro):
    def described(analysis):
        graph = analysis.graph
        ports = parameter_ports(graph, analysis.registry).values()
        steps = analysis.engine.snapshot(graph).plan.steps.values()
        return (
            [(port.name, str(port.type), str(port.default), port.help) for port in ports],
            [(output.name, output.help) for output in graph.outputs.values()],
            sorted(step.type.id for step in steps if step.type),
            (graph.about.name, graph.about.description.split()),
        )

    recorded = pipeline_in(commands.aflakpy("script", built_in_macros()[macro]).out)
    assert described(recorded) == described(aflakpy.load(built_in_macros()[macro]))


def test_a_macro_s_script_takes_its_inputs_as_the_command_line_does():
    script = script_of(doubler(), REGISTRY)
    done = subprocess.run([sys.executable, "-c", script, "x=20"], capture_output=True, cwd=ROOT)
    assert done.stdout == b"y 41.0\n"


@pytest.mark.parametrize(
    "sample",
    ["equivalent_width", "bpt_diagram", "velocity_field", "position_velocity", "fits_cleaning"],
)
def test_a_script_gives_the_same_bits_as_its_graph(sample):
    script = commands.aflakpy("script", sample).out
    assert encode(results_of(script)) == encode(dict(aflakpy.load(sample).run()))


def test_a_graph_s_text_cannot_become_code():
    evil = "'\"\\\r1/0 # coding: utf-7\n1/0\u2028"
    built = Builder().value("import", evil, "str").node("a = 1/0", "shout", text="@import")
    built.value("float", 2, "int").node("results", "add", a="@float", b=np.inf).node(
        "unused", "invert"
    )
    graph = built.output("text", "a = 1/0").output("sum", "results").graph
    graph = edits.with_node(graph, "import", replace(graph.nodes["import"], help=evil))
    script = script_of(replace(graph, about=About(evil, evil)), REGISTRY)
    assert results_of(script) == {"text": evil.upper(), "sum": np.inf}


def test_a_script_loads_the_plug_in_that_the_user_named(tmp_path):
    (tmp_path / "mine.py").write_text(
        'from aflakpy import node\n@node("mine.one", version=1)\ndef one() -> int:\n  return 1'
    )
    aflakpy.load_plugin(tmp_path / "mine.py", registry := Registry())
    graph = Builder(registry=registry).node("n", "mine.one").output("out", "n").graph
    done = subprocess.run([sys.executable, "-c", script_of(graph, registry)], capture_output=True)
    assert done.stdout == b"out 1\n"


def test_an_array_converts_for_astropy(tmp_path):
    pixels = np.arange(24.0).reshape(2, 3, 4)
    pixels[0, 0, 0] = np.nan
    path = write_cube(tmp_path / "cube.fits", pixels, STAT=np.full(pixels.shape, 4.0))
    cube = open_fits(path)
    data = cube[:, 1:, 2:].to_nddata()
    assert_agree(
        data.wcs.pixel_to_world_values(0, 0, 1),
        WCS(fits.getheader(path)).pixel_to_world_values(2, 1, 1),
        rtol=1e-7,
    )
    assert (data.unit, data.uncertainty.array[0, 0, 0], data.data[1, 0, 0]) == (u.Jy, 4, 18)
    assert (cube.to_nddata().mask.sum(), cube.to_quantity()[1, 2, 3]) == (1, 23 * u.Jy)
    uneven = cube_of([1.0, 2, 3, 4], [5000.0, 5001, 5005, 5020])[:, 0, 0].to_nddata()
    assert uneven.wcs.pixel_to_world(2).to_value(u.Angstrom) == pytest.approx(5005)


def test_results_show_as_pictures_in_a_notebook():
    results = aflakpy.load("bpt_diagram").run()
    for value in results.values():
        with Image.open(io.BytesIO(value._repr_png_())) as picture:
            assert np.asarray(picture).std() > 0
    assert results._repr_html_().count("data:image/png") == 2
