"""The manual's examples run."""

import re

import numpy as np

import aflakpy
from scripts import reference
from tests.support.outside import ROOT


def examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_python_example(capsys):
    exec(examples("running.md", "python")[0], {})
    assert capsys.readouterr().out == "(96, 96) Angstrom\n"


def test_the_example_graph(tmp_path):
    (tmp_path / "example.aflak").write_text(examples("files.md", "json")[0])
    assert aflakpy.load(tmp_path / "example.aflak").run()["map"].shape == (96, 96)


def test_the_example_node():
    exec(examples("writing-nodes.md", "python")[0], namespace := {})
    assert namespace["clip"](aflakpy.Array.of(np.arange(101.0)[None])).data.max() == 99


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.reference()
