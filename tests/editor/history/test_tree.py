import random
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aflakpy.editor.history import journal, tree
from aflakpy.editor.history.parts import Splitter, assembled
from aflakpy.editor.session.document import Document
from aflakpy.formats.document import dumps, read_graph, write_graph
from aflakpy.graph import edits
from aflakpy.graph.layout import Frame
from aflakpy.library.bundled import built_in_macros, sample_graphs
from aflakpy.runtime.errors import AflakError
from tests.support.editing import number
from tests.support.random_edits import random_edit, starting_graph
from tests.support.toys import REGISTRY, Builder


def opened(path):
    document = Document(read_graph(path), REGISTRY, path)
    document.keep_history()
    return document


def set_x(document, value):
    document.edit("Set x", lambda graph: edits.set_value(graph, "x", value))


def states_of(document):
    """Visit every step, as a user would."""
    found = {}
    for id, step in list(document.history.steps.items()):
        document.jump(step)
        found[id] = dumps(document.root, None)
    return found


def values_in(document):
    history = document.history
    return [history.graph_of(step).nodes["x"].value for step in history.steps.values()]


@pytest.fixture
def path(tmp_path):
    write_graph(number(0), tmp_path / "graph.aflak")
    return tmp_path / "graph.aflak"


ACTIONS = ["edit"] * 6 + ["move", "undo", "undo", "redo", "jump", "save", "restart"]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(ACTIONS), min_size=20, max_size=80), st.integers(0, 10**6))
def test_every_state_can_be_reached_again_also_after_a_restart(tmp_path_factory, actions, seed):
    folder, chance = tmp_path_factory.mktemp("graphs"), random.Random(seed)
    write_graph(starting_graph(str(folder / "number.txt")), path := folder / "graph.aflak")
    document = opened(path)
    seen = {dumps(document.root, None)}
    for action in actions:
        if action == "edit":
            document.edit_root("Edit", lambda root: random_edit(root, chance))
        elif action == "move" and document.root.nodes:
            place = {chance.choice(list(document.root.nodes)): (chance.random(), -0.5)}
            document.edit("Move", lambda graph, place=place: edits.move(graph, place))
        elif action in ("undo", "redo"):
            getattr(document, action)()
        elif action == "jump":
            document.jump(chance.choice(list(document.history.steps.values())))
        elif action == "save":
            document.save(path)
        elif action == "restart":
            document.history.flush()
            document = opened(path)
        seen.add(dumps(document.root, None))
    states = states_of(document)
    assert set(states.values()) == seen
    document.history.flush()
    later = opened(path)  # which has no graph at hand, and must put each together
    assert set(states_of(later).values()) == seen


@pytest.mark.parametrize(
    "file", [*sample_graphs().values(), *built_in_macros().values()], ids=lambda p: p.name
)
def test_a_graph_is_put_together_from_its_parts_as_it_was(file):
    graph = read_graph(file)
    assert dumps(assembled(Splitter().parts_of(graph)), None) == dumps(graph, None)


def test_odd_ids_and_texts_survive_the_disk(path):
    document = opened(path)
    odd = Builder().node("a b\n>c", "shout", text="\udcff 名前").node("", "add").graph
    odd = edits.with_layout(odd, frames=(Frame("a\0b", (0.0, 0.0), (90.0, 40.0)),))
    document.replace_root("Edit", odd)
    document.history.flush()
    assert dumps(odd, None) in states_of(opened(path)).values()


def test_undoing_and_then_editing_loses_nothing_and_redo_follows_the_last_branch(path):
    document = opened(path)
    for value in (1, 2):
        set_x(document, value)
    lost = document.history.current
    document.undo()
    set_x(document, 3)
    document.jump(lost)
    document.undo(), document.undo(), document.redo(), document.redo()
    assert (document.root.nodes["x"].value, values_in(document)) == (2, [0, 1, 2, 3])


def test_the_saved_state_is_known_as_saved_however_it_is_reached(path):
    document = opened(path)
    for value in range(1, 100):
        set_x(document, value)
    assert document.dirty
    document.jump(next(iter(document.history.steps.values())))
    assert not document.dirty
    set_x(document, 5), set_x(document, 0)
    assert not document.dirty


def test_after_a_restart_undo_goes_on_from_the_saved_state_and_names_are_kept(path):
    document = opened(path)
    set_x(document, 1)
    document.history.set_name(document.history.current, "before the fit")
    set_x(document, 2)
    document.save(path)
    set_x(document, 3)
    document.history.flush()
    later = opened(path)
    later.undo()
    assert (later.root.nodes["x"].value, later.history.current.name) == (1, "before the fit")


def test_a_file_changed_elsewhere_is_a_step_that_can_be_undone(path):
    document = opened(path)
    set_x(document, 1)
    document.save(path)
    document.history.flush()
    write_graph(number(7), path)
    later = opened(path)
    later.undo()
    assert later.root.nodes["x"].value == 1


def test_saving_under_another_name_takes_the_history_along(path):
    document = opened(path)
    set_x(document, 1), set_x(document, 2)
    document.save(copy := path.with_name("copy.aflak"))
    document.history.flush()
    assert values_in(opened(copy)) == [0, 1, 2]


def test_two_windows_on_one_file_keep_each_other_s_steps(path):
    first = opened(path)
    set_x(first, 1)
    first.history.flush()
    second = opened(path)
    for document, value in (second, 2), (first, 3), (second, 4), (first, 5):
        set_x(document, value)
        document.history.flush()
    assert sorted(values_in(opened(path))) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_history_never_keeps_a_graph_from_opening(path, seed):
    document = opened(path)
    for value in range(1, 9):
        set_x(document, value)
    document.history.flush()
    [file] = journal.history_folder().glob("*/*")
    content, chance = bytearray(file.read_bytes()), random.Random(seed)
    content[chance.randrange(len(content))] ^= 0x55
    file.write_bytes(content[: chance.randrange(len(content) // 2, len(content))])
    later = opened(path)
    assert later.root.nodes["x"].value == 0
    for step in list(later.history.steps.values()):
        try:
            later.jump(step)
        except AflakError as error:
            assert "history" in str(error)  # noqa: PT017 (most steps are whole)


def test_looking_leaves_nothing_on_the_disk_and_forgetting_removes_it_all(path):
    document = opened(path)
    document.history.flush()
    assert not list(journal.history_folder().glob("*/*"))
    set_x(document, 1)
    document.history.forget()
    document.history.flush()
    assert (list(journal.history_folder().glob("*/*")), values_in(document)) == ([], [1])


def test_past_the_limit_the_oldest_steps_go_but_not_a_named_one(path, monkeypatch):
    monkeypatch.setattr(tree, "MOST_BYTES", 100_000)
    document = opened(path)
    for value in range(1, 500):
        set_x(document, value)
        if value == 3:
            document.history.set_name(document.history.current, "good")
    document.history.flush()
    *kept, saved = values_in(opened(path))
    assert saved == 0
    assert document.history.size <= 100_000
    assert kept == [3, *range(int(kept[1]), 500)]
    assert 50 < len(kept) < 120


def test_the_histories_of_all_graphs_together_have_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MOST_BYTES", 3000)
    for count in range(12):
        write_graph(number(0), path := tmp_path / f"{count}.aflak")
        set_x(document := opened(path), 1)
        document.history.flush()
    assert sum(file.stat().st_size for file in journal.history_folder().glob("*/*")) <= 3000
    assert values_in(opened(path)) == [0, 1]


def test_a_step_holds_only_what_it_changed_even_inside_a_large_macro(path):
    macro = Builder("Large").value("x", 1.0)
    for n in range(200):
        macro.node(f"n{n}", "add", a="@x")
    document = Document(Builder().node("m", macro.output("y", "n0").graph).graph, REGISTRY)
    document.go_to(("m",))
    for value in range(2, 50):  # until the graphs that are kept at hand are all there
        set_x(document, value)
    tracemalloc.start()
    for value in range(50, 150):
        set_x(document, value)
    before = tracemalloc.get_traced_memory()[0]
    for value in range(150, 250):
        set_x(document, value)
    grown = tracemalloc.get_traced_memory()[0] - before
    tracemalloc.stop()
    assert grown / 100 < 20e6 / 10_000


@pytest.mark.parametrize("is_taken", [False, True])
def test_saving_under_another_name_before_any_edit_keeps_every_state_true(path, is_taken):
    first, copy = opened(path), path.with_name("copy.aflak")
    set_x(first, 2)
    first.save(path)
    if is_taken:
        set_x(first, 3)
        first.save(copy)
    first.history.flush()
    second = opened(path)
    second.save(copy)
    second.history.flush()
    assert {0, 2} <= set(values_in(opened(copy)))
    set_x(second, 4)
    second.undo()
    assert second.root.nodes["x"].value == 2


def test_a_new_graph_knows_nothing_of_earlier_ones(path):
    for value in 7, 8:
        document = Document(read_graph(path), REGISTRY)
        document.keep_history()
        assert len(document.history.steps) == 1
        set_x(document, value)
        document.history.flush()


def test_the_state_that_is_compared_with_outlasts_the_limit(path, monkeypatch):
    monkeypatch.setattr(tree, "MOST_BYTES", 20_000)
    document = opened(path)
    set_x(document, 2)
    document.compare_with(step := document.history.current)
    for value in range(3, 300):
        set_x(document, value)
    assert len(document.history.steps) < 200
    assert step.id in document.history.steps
