import itertools

import numpy as np
import pytest

from aflakpy.editor.panels.docks import Contents
from aflakpy.editor.panels.placing import Need
from tests.support.exhibits import REGISTRY, exhibition


def tab(hands, name):
    return next(tab.rect.centre for tab in hands.workspace.docks.tabs if tab.name == name)


def test_panels_tile_the_window_and_every_output_has_a_tab_or_is_on_the_card(edit):
    hands = edit(exhibition(), REGISTRY).settle()
    docks = hands.workspace.docks
    for _ in range(2):
        pairs = itertools.combinations(docks.panels.values(), 2)
        assert not any(one.touches(other) for one, other in pairs)
        results = [rect for name, rect in docks.panels.items() if ":" in name]
        assert min(min(rect.width, rect.height) for rect in results) > 170
        tabbed = {tab.name.partition(":")[2] for tab in docks.tabs}
        assert (hands.graph.outputs.keys() - tabbed, "values" in docks.panels) == ({"width"}, True)
        hands.key("Ctrl+T")


def test_a_tab_dragged_to_an_edge_docks_there_and_is_remembered(edit):
    hands = edit("equivalent_width").settle()
    docks = hands.workspace.docks
    usual, graph = docks.panels, docks.panels["graph"]
    hands.drag(docks, tab(hands, "map:continuum"), (graph.left + 9, graph.centre[1]))
    assert docks.panels["map:continuum"][:2] == graph[:2]
    assert docks.panels["map:equivalent_width"].bottom == docks.size[1]
    hands.session.preferences.save()
    later = edit("equivalent_width").settle()
    assert later.workspace.docks.panels == docks.panels
    later.choose("View", "Reset the panels")
    assert later.workspace.docks.panels == usual


def test_a_seam_is_dragged_and_a_double_click_fills_the_window(edit):
    hands = edit("equivalent_width").settle()
    docks = hands.workspace.docks
    graph = docks.panels["graph"]
    seam = np.array([graph.centre[0], graph.bottom + 2])
    hands.drag(docks, seam, seam + 100)
    assert docks.panels["graph"].bottom == graph.bottom + 100
    hands.drag(docks, tab(hands, "wide:spectrum"), double=True)
    assert [(name, rect[2:]) for name, rect in docks.panels.items()] == [
        ("wide:spectrum", docks.size)
    ]


def test_the_preview_takes_room_only_while_it_shows_something(edit):
    hands = edit("equivalent_width").settle()
    docks = hands.workspace.docks
    before = docks.panels
    assert ("preview" in before, before["inspector"].bottom) == (False, docks.size[1])
    hands.select("read")
    assert "preview" in docks.panels
    assert all(docks.panels[name] == rect for name, rect in before.items() if name != "inspector")


@pytest.mark.parametrize("size", [(1280, 777), (1920, 1057)])
@pytest.mark.parametrize("shape", [(500, 500), (300, 900), (900, 400)])
def test_an_opened_image_gets_most_of_the_room(edit, tmp_path, size, shape):
    np.save(tmp_path / "image.npy", np.random.default_rng(0).random(shape))
    hands = edit(tmp_path / "image.npy")
    hands.workspace.docks.resize(size)
    panels = hands.settle().workspace.docks.panels
    room = size[0] - panels["inspector"].width, size[1]
    panel = panels["map:data"]
    zoom, most = (
        min(across / shape[1], down / shape[0])
        for across, down in ((panel.width, panel.height), room)
    )
    assert zoom > 0.66 * most


def test_a_new_result_stays_in_front_when_its_shape_turns_out_otherwise(edit):
    docks = edit("sample:small_galaxy").workspace.docks
    docks.resize((700, 300))
    for new in [], ["map:table"], ["wide:table"]:
        needs = {name: Need(name.startswith("wide")) for name in ["wide:a", "wide:b", *new]}
        titles = {name: name for name in ["inspector", *needs]}
        docks.hold(Contents(titles, needs), afresh=not new)
    assert "wide:table" in docks.panels
    assert len(docks.panels) < len(titles)
