import pytest

import aflakpy
from aflakpy import Analysis
from tests.support.toys import REGISTRY, Builder


@pytest.fixture
def analysis():
    built = Builder().value("x", 1.0).node("twice", "scale", x="@x").output("out", "twice")
    return Analysis(built.node("bad", "invert").output("bad_out", "bad").graph, REGISTRY)


def test_a_parameter_holds_for_one_run_only(analysis):
    assert [analysis.run("out", **p)["out"] for p in ({"x": 5}, {}, {"x": "7"}, {})] == [
        10,
        2,
        14,
        2,
    ]
    assert analysis.parameters == {"x": 1.0}


def test_a_failure_is_raised_with_its_place(analysis):
    with pytest.raises(aflakpy.RunError, match="Zero has no inverse") as raised:
        analysis.run()
    assert raised.value.failure.origin.path == ("bad",)


def test_a_second_run_reuses_the_cache():
    analysis = aflakpy.load("equivalent_width")
    first, moved = analysis.run(), analysis.run(line="110:130")
    assert moved["spectrum"].source is first["spectrum"].source
    assert moved["equivalent_width"].source is not first["equivalent_width"].source
    assert analysis.run()["equivalent_width"].source is first["equivalent_width"].source


def test_a_relative_path_follows_the_working_directory(tmp_path, monkeypatch):
    built = Builder().value("file", None, "InputFile").node("read", "read", file="@file")
    analysis = Analysis(built.output("out", "read").graph, REGISTRY)
    for number in (1, 2):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        (tmp_path / str(number) / "input").write_text(str(number))
        assert analysis.run(file="input")["out"] == number
