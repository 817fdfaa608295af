import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError
from aflakpy.original.convert import convert_text
from aflakpy.packs.registry import installed
from tests.support.commands import aflakpy
from tests.support.ron_graphs import function, old, ron_graph

pytestmark = pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")


def macros(count, uses):
    """Each macro holds `uses` of the one before it, or of the last if it is the first."""
    bodies = (
        ron_graph(
            [(f'Macro("m{(n - 1) % count}")', "")] * uses[bool(n)]
            or [function("ratio_from_bands")][: uses[2]],
            subs=None,
        )
        for n in range(count)
    )
    subs = ", ".join(f'(id: "m{n}", name: "M{n}", dst: {body})' for n, body in enumerate(bodies))
    return ron_graph([(f'Macro("m{count - 1}")', "")], subs=subs)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("(" * 100_000, "nests more than 64", id="deep"),
        pytest.param(" " * (2 << 20), "over the limit", id="huge"),
        pytest.param('"' + "\\" * 500_001, "not RON", id="unclosed"),
        pytest.param("/*" * 200_000, "not RON", id="comments"),
        pytest.param(macros(30, (0, 2, 1)), "more than 500 inputs", id="exponential ports"),
        pytest.param(macros(30, (0, 2, 0)), "nodes at most", id="exponential nodes"),
        pytest.param(macros(3, (1, 1, 0)), "contains itself", id="recursion"),
        pytest.param(ron_graph([function("negation")], [((0, 0), (0, 0))]), "cycle", id="loop"),
        pytest.param(
            ron_graph([function("volume_render")]),
            '"volume_render" has no counterpart',
            id="unknown",
        ),
        pytest.param(
            '(dst: (transforms: [((1), Function("open_fits"))], edges: [], outputs: []))',
            "G1",
            id="G1",
        ),
        pytest.param(
            '(dst: (transforms: [((1), (t: Function("a", 1, 0, 0)))]), scrolling: (0, 0))',
            "G5",
            id="G5",
        ),
    ],
)
def test_a_hostile_or_old_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.ron").write_text(text)
    done = aflakpy("convert", tmp_path / "bad.ron", "-o", tmp_path / "new.aflak")
    assert done.status == 1
    assert cause in done.err
    assert not (tmp_path / "new.aflak").exists()


def test_an_output_s_name_cannot_leave_its_folder(tmp_path):
    text = old("G9_waveform.ron").read_text().replace('"Spectrum"', '"../../x"')
    graph, _ = convert_text(text, tmp_path, installed())
    assert next(iter(graph.outputs.values())).name == "x"


@given(st.data())
def test_a_damaged_file_converts_or_gets_a_message(data):
    text = old(
        data.draw(st.sampled_from(["nested_macros.ron", "G9_equivalent_width.ron"]))
    ).read_text()
    text = "".join(text.split())
    for _ in range(3):
        at = data.draw(st.integers(0, len(text) - 1))
        with contextlib.suppress(AflakError):
            convert_text(
                text[:at]
                + data.draw(st.sampled_from(["", "9", "None", "()", "-", '""']))
                + text[at + 1 :],
                old(""),
                installed(),
            )
