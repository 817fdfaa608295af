import inspect
from itertools import combinations
from typing import NamedTuple

import astropy.units as u
import networkx as nx
import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, AflakWarning, Array, Band, InputFile, node, pipeline
from aflakpy.editor.canvas.boxes import box_of
from aflakpy.formats.document import read_graph
from aflakpy.graph.differences import differences
from aflakpy.packs.registry import installed
from aflakpy.run.script import script_of
from aflakpy.types.codec import encode
from aflakpy_nodes import array, astro, io
from tests.support import commands
from tests.support.toys import add, doubt, scale, shout, split


@pipeline
def line_map(cube: InputFile = "sample:galaxy", band: Band = "113:131"):
    """Map a line.

    Parameters
    ----------
    band
        Where the line is.
    """
    return {"flux": astro.moments(io.read_fits(cube), band).moment0}


@pipeline
def ratio(cube: InputFile = "sample:galaxy"):
    first, second = (line_map(cube, band)["flux"] for band in ("113:131", "140:150"))
    return array.arithmetic(first, second, operation="divide")


def flux_in(band):
    return astro.moments(io.read_fits(InputFile("sample:galaxy")), Band.parse(band)).moment0


def test_a_pipeline_gives_what_its_calls_would():
    assert (line_map.parameters["band"], line_map.outputs) == (Band(113, 131), ["flux"])
    assert encode(line_map.run()["flux"]) == encode(flux_in("113:131"))
    assert encode(line_map(band="110:120")["flux"]) == encode(flux_in("110:120"))
    np.testing.assert_allclose(ratio().data, flux_in("113:131").data / flux_in("140:150").data)
    assert list(inspect.signature(line_map).parameters) == ["cube", "band"]


def test_a_saved_pipeline_runs_from_the_command_line(tmp_path):
    line_map.save(tmp_path / "map.aflak")
    assert commands.aflakpy("run", tmp_path / "map.aflak", "-o", tmp_path).status == 0
    written = aflakpy.open_fits(tmp_path / "flux.fits")
    np.testing.assert_array_equal(written.data, flux_in("113:131").data)
    graph = read_graph(tmp_path / "map.aflak")
    assert (graph.about.name, graph.about.description) == ("Line map", "Map a line.")
    assert graph.parameters["band"].help == "Where the line is."


def test_a_saved_graph_and_its_macros_are_laid_out_left_to_right_without_overlap(tmp_path):
    ratio.save(tmp_path / "ratio.aflak")
    root = read_graph(tmp_path / "ratio.aflak")
    assert (len(root.instances), len(root.macros)) == (2, 1)
    for graph in root, *root.macros.values():
        rects = {id: box_of(graph, id, installed()).rect for id in graph.layout.positions}
        assert rects.keys() == graph.nodes.keys()
        for a, b in combinations(rects.values(), 2):
            assert a.right <= b.left or b.right <= a.left or a.bottom <= b.top or b.bottom <= a.top
        for id, each in graph.nodes.items():
            assert all(rects[link.node].right < rects[id].left for link in each.links.values())


def test_saving_replaces_other_content_only_when_told_and_a_macro_keeps_its_uuid(tmp_path):
    path, band = tmp_path / "mine.aflakmacro", "1:5"

    @pipeline
    def mine(cube):
        return astro.band_mean(cube, band).image

    mine.save(path)
    mine.save(path)
    first, band = read_graph(path), "2:6"
    with pytest.raises(AflakError, match="overwrite=True"):
        mine.save(path)
    assert read_graph(path) == first
    mine.save(path, overwrite=True)
    second = read_graph(path)
    assert first.about.uuid == second.about.uuid != ""
    assert first.revision != second.revision


def test_a_loaded_macro_can_be_called_in_a_pipeline(tmp_path):
    line_map.save(tmp_path / "map.aflakmacro")
    loaded = aflakpy.load(tmp_path / "map.aflakmacro")
    outer = pipeline(lambda band="110:120": loaded(band=band)["flux"])
    assert [macro.about.uuid for macro in outer.graph.macros.values()] == [loaded.graph.about.uuid]
    assert encode(outer()) == encode(loaded(band="110:120")["flux"]) == encode(flux_in("110:120"))


def test_networkx_gets_every_link_and_setting(tmp_path):
    network = pipeline(lambda x=1.0: scale(add(x, x), 3)).to_networkx()
    assert list(nx.topological_sort(network)) == ["x", "add", "scale", "result"]
    assert list(network["x"]["add"]) == ["a", "b"]
    assert network.nodes["scale"]["setting:factor"] == "3.0"
    nx.write_graphml(ratio.to_networkx(), tmp_path / "ratio.graphml")


def test_a_call_gives_results_in_the_shape_that_the_function_returns():
    class Pair(NamedTuple):
        low: float
        high: float

    named = pipeline(lambda x: Pair(add(x, -1), add(x, 1)))
    plain = pipeline(lambda x: (named(x).high, split(x).rest, 7))
    assert (named(5).low, named.outputs) == (4, ["low", "high"])
    assert plain(5) == (6, 2, 7)


def test_a_parameter_without_an_annotation_takes_the_type_of_what_it_feeds():
    @pipeline
    def untyped(cube="sample:galaxy", band="1:5", by="2 s", spare=3):
        return array.arithmetic(astro.band_mean(io.read_fits(cube), band).image, by)

    kinds = [each.kind for each in untyped.graph.parameters.values()]
    assert kinds == ["InputFile", "Band", "Quantity", "int"]


def test_a_pipeline_sees_its_globals_as_they_are():
    factor = 2

    @node("mine.counted", version=1)
    def counted(x: float) -> float:
        return add(x, 1)

    scaled = pipeline(lambda x=1.0: scale(counted(x), factor))
    assert scaled() == 4
    factor = 3
    assert scaled() == 6

    @node("mine.counted", version=1)
    def counted(x: float) -> float:  # noqa: F811
        return -x

    assert scaled() == -3
    assert installed().find("mine.counted") is None


def test_saving_says_which_nodes_only_this_program_has(tmp_path):
    with pytest.warns(AflakWarning, match='"toy.add".*plug-in'):
        pipeline(lambda: add(1, 2)).save(tmp_path / "sum.aflak")


def test_a_node_of_one_s_own_cannot_take_an_installed_id():
    @node("astro.moments", version=1)
    def impostor() -> float:
        return 1.0

    with pytest.raises(AflakError, match="already a node"):
        pipeline(lambda: impostor()).run()


def test_a_warning_points_at_the_caller():
    with pytest.warns(AflakWarning, match="assumed") as caught:
        pipeline(lambda: doubt(1))()
    assert caught[0].filename == __file__


def test_a_graph_that_runs_while_another_is_recorded_is_not_recorded():
    outer = pipeline(lambda: scale(float(line_map.run()["flux"].shape[0]), 1))
    assert (outer(), len(outer.graph.nodes)) == (96, 2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x: add(x) if x else add(), 'cannot branch on "x".*no value until the graph runs'),
        (lambda x: add(x) if add(x) > 0 else add(), 'branch on or compare the result of "Add"'),
        (lambda x: add(x) if x == 1 else add(), "branch on or compare"),
        (lambda x=None: add() if x is None else add(x), 'branch on "x"'),
        (lambda x=None: shout(str(x is not None)), 'branch on "x"'),
        (lambda x: {1: add(x)}[x], "branch on"),
        (lambda x: [add(each) for each in x], "loop over"),
        (lambda x: [add(n) for n in range(x)], "make a number"),
        (lambda x: shout(f"{x}:5"), "make text"),
        (lambda x: 2 * split(x).rest, 'arithmetic on "rest" of "Split"'),
        (lambda x: np.sqrt(x), "give NumPy"),
        (lambda x: x * u.m, "arithmetic"),
        (lambda x: add(x).data, 'take ".data"'),
        (lambda x: add(split(x)), 'Add: "a" takes one value.*whole, rest'),
        (lambda x: add([x, x]), "inside a list"),
        (lambda x: shout(add(x)), '"text" of "Shout" takes str, but "Add" gives float'),
        (lambda x: scale(x, 500), 'Scale: "factor" must be -100 to 100'),
        (lambda x: scale(None), "expected a number"),
        (lambda x: astro.moments(astro.moments(x, ":").moment0, ":"), "takes Array .* but"),
        (lambda x: astro.moments(x, "blue"), '"blue" is not a band'),
        (lambda x: line_map(x).get("flow"), "must return"),
        (lambda x: {"a/b": add(x)}, "not a valid output name"),
        (lambda x: pipeline(lambda: add(x))(), "belongs to another pipeline"),
        (lambda *x: add(), r'cannot take "\*x"'),
    ],
)
def test_what_cannot_be_recorded_is_a_clear_error(body, message):
    with pytest.raises(AflakError, match=message):
        pipeline(body).run()
    assert add(1, 2) == 3


def test_a_pipeline_cannot_call_itself():
    endless = pipeline(lambda x: endless(x))
    with pytest.raises(AflakError, match="cannot call itself"):
        endless.run()


def test_a_node_called_as_a_function_takes_the_command_line_s_text(tmp_path):
    disc = io.read_fits("sample:radio_disc")
    by_text = astro.moments(disc, band="1500:1800 km/s")
    assert encode(by_text.moment1) == encode(astro.moments(disc, Band(1500, 1800, "km/s")).moment1)
    assert array.arithmetic(by_text.moment1, "2 s", operation="multiply").unit == u.km
    np.save(tmp_path / "ones.npy", np.ones((2, 3)))
    assert array.arithmetic(tmp_path / "ones.npy", "2", operation="add").data.sum() == 18
    with pytest.raises(AflakError, match='Shout: "how" must be one of upper, title'):
        shout("a", "lower")
    with pytest.raises(TypeError, match=r"scale\(\) missing a required argument: 'x'"):
        scale()


def test_a_file_s_name_in_the_place_of_an_array_is_recorded_as_its_reader():
    named = pipeline(lambda: astro.moments("sample:galaxy", "113:131").moment0)
    assert isinstance(named(), Array)
    assert named.graph.nodes["read_array"].settings == {"file": InputFile("sample:galaxy")}


def test_a_change_inside_a_nested_pipeline_is_told():
    def graph(width):
        @aflakpy.pipeline
        def blurred(image: aflakpy.Array):
            return array.smooth(image, width=width)

        @aflakpy.pipeline
        def outer(image: aflakpy.Array):
            return blurred(image)

        return outer.graph

    assert any("width: 1" in line and "-> 2" in line for line in differences(graph(1), graph(2)))


def test_a_script_keeps_a_macro_s_interface():
    @aflakpy.pipeline(version="1.10", author="The survey")
    def stokes(u: aflakpy.Array, results: float = 2.0):
        return {"smooth": array.smooth(u, width=results)}

    names = {"__name__": "script"}
    exec(script_of(stokes.graph, stokes.registry), names)
    again = names["stokes"]
    assert list(again.parameters) == ["u", "results"]
    assert (again.about.version, again.about.author) == ("1.10", "The survey")


class Stokes(NamedTuple):
    Q: float
    U: float


@node("toy.swap", version=1)
def swap(Q: float, U: float) -> Stokes:  # noqa: N803
    return Stokes(U, Q)


def test_a_node_is_looped_though_its_inputs_and_outputs_share_names_in_capitals():
    assert swap(aflakpy.each([1.0, 2.0]), 3.0) == ([3, 3], [1, 2])
