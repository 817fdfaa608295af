import time

import pytest

from aflakpy import node
from aflakpy.engine.engine import Engine, output_address
from aflakpy.engine.live import LiveEngine
from aflakpy.engine.status import statuses
from aflakpy.packs.registry import Registry
from tests.support import toys
from tests.support.toys import REGISTRY, Builder, doubler, until

OUT = output_address("out")


@pytest.fixture
def live():
    toys.gate.clear()
    live = LiveEngine(Engine(REGISTRY))
    yield live
    toys.gate.set()
    live.close()


def ask(live, built):
    live.request(built.graph, [output_address(id) for id in built.graph.outputs])


def test_a_long_node_reports_progress_and_holds_up_no_other_output(live):
    built = Builder().node("slow", "wait").output("late", "slow")
    ask(live, built.node("quick", doubler(), x=1).output("out", "quick.y"))
    until(lambda: live.results.get(OUT) == 3 and statuses(live, ())["slow"].fraction == 0.5)
    assert {id: s.phase for id, s in statuses(live, ()).items()} == {
        "slow": "running",
        "quick": "cached",
    }
    assert not live.idle


def test_a_node_that_is_still_needed_runs_on_through_other_edits(live):
    built = Builder().node("slow", "wait", x=5).output("late", "slow")
    ask(live, built.node("quick", "add").output("out", "quick"))
    [job] = until(lambda: OUT in live.results and list(live.running.values()))
    for number in range(1, 4):
        ask(live, built.set("quick", a=number))
        until(lambda n=number: live.results[OUT] == n)
    assert list(live.running.values()) == [job]
    toys.gate.set()
    until(lambda: live.idle)
    assert live.results[output_address("late")] == 5


@pytest.mark.parametrize("heeds_cancel", [True, False])
def test_the_newest_request_wins(live, heeds_cancel):
    built = Builder().node("slow", "wait", heeds_cancel=heeds_cancel).output("out", "slow")
    ask(live, built)
    [job] = until(lambda: list(live.running.values()))
    ask(live, built.set("slow", x=7, seconds=0))
    until(lambda: live.idle)
    assert live.results[OUT] == 7
    assert job.context.cancelled


def test_a_drag_faster_than_the_graph_still_shows_results_as_it_goes(live):
    built = Builder().node("slow", "wait", seconds=0.03).output("out", "slow")
    seen = set()
    for position in range(150):
        ask(live, built.set("slow", x=position))
        time.sleep(0.004)
        seen.add(live.results.get(OUT))
    until(lambda: live.idle)
    assert len(seen) > 4
    assert live.results[OUT] == 149


def test_a_changed_file_is_noticed_with_no_request(live, tmp_path):
    (tmp_path / "file").write_text("1")
    ask(live, Builder().node("read", "read", file=tmp_path / "file").output("out", "read"))
    until(lambda: live.results.get(OUT) == 1)
    (tmp_path / "file").write_text("2")
    until(lambda: live.results.get(OUT) == 2)


def test_a_failure_inside_a_macro_marks_the_instance_and_the_node(live):
    macro = Builder("Bad").node("fine", "add").node("flip", "invert", x="@fine").output("y", "flip")
    ask(live, Builder().node("macro", macro.graph).output("out", "macro.y"))
    until(lambda: live.idle)
    assert statuses(live, ())["macro"].messages == ("Zero has no inverse.",)
    inside = statuses(live, ("macro",))
    assert (inside["fine"].phase, inside["flip"].phase) == ("cached", "failed")


def test_a_result_that_cannot_be_put_as_text_fails_its_node_and_is_not_awaited_for_ever():
    @node("toy.huge", version=1)
    def huge() -> int:
        return 10**5000

    (registry := Registry()).add([huge])
    live = LiveEngine(Engine(registry))
    ask(live, Builder(registry=registry).node("n", "huge").output("out", "n"))
    until(lambda: live.idle)
    live.close()
    assert "digits" in live.results[OUT].cause
