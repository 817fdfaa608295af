from pathlib import Path

from aflakpy.formats.document import dumps, loads
from aflakpy.graph.rules import check_structure
from tests.support.exhibits import REGISTRY, exhibition
from tests.support.monkey import Monkey


def test_two_thousand_gestures_leave_a_graph_that_saves_and_undoes_to_the_start(edit):
    edits_made = 0
    for seed in range(8):
        hands = edit(original := exhibition(), REGISTRY).settle()
        monkey = Monkey(hands, seed)
        for _ in range(250):
            monkey.act()
            check_structure(hands.document.root)
        saved = dumps(hands.document.whole, None)
        assert dumps(loads(saved, Path("/")), None) == saved
        edits_made += len(hands.document.history.steps) - 1  # on every branch
        while hands.document.history.past:
            hands.document.undo()
        assert hands.document.root is original
    assert edits_made > 150
