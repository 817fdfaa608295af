import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, AflakWarning, InputFile
from aflakpy_nodes import sketch

LINES = '{"X": [0, 1], "Y": [2, 3], "t": [0, 8], "label": "é"}\n\n{"x": [5], "y": [6], "t": null}'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.jsonl", LINES.encode()),
        ("from windows é.jsonl", LINES.replace("\n", "\r\n").encode("utf-8-sig")),
        ("packed.JSONL.GZ", gzip.compress(LINES.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_ways_to_save_strokes(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    strokes = sketch.read(InputFile(str(tmp_path / name)))
    assert [list(path) for path in strokes.paths] == [[2j, 1 + 3j], [5 + 6j]]
    np.testing.assert_array_equal(strokes.times[0], [0, 8])
    assert (strokes.times[1], list(strokes.labels())) == (None, ["é", ""])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no strokes"),
        (LINES + '\n{"x": [1], "y"', "line 4"),
        ('{"x": [1, 2], "y": [1]}', "one length"),
        ('{"x": [1, null], "y": [1, 2]}', "missing"),
        ("[" * 100_000, "line 1"),
    ],
    ids=range(5),
)
def test_a_bad_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "bad.jsonl").write_text(text, encoding="utf-8")
    with pytest.raises(AflakError, match=cause):
        sketch.read(InputFile(str(tmp_path / "bad.jsonl")))


def read(folder, text):
    (folder / "a.jsonl").write_text(text, encoding="utf-8")
    return sketch.read(InputFile(str(folder / "a.jsonl")))


POINTS = st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=1, max_size=4)


@given(
    st.lists(POINTS, min_size=1, max_size=3),
    st.sampled_from([None, 2]),
    st.sampled_from(["\n", "\r\n\ufeff", ",\n", "\n# next\n", "list"]),
)
def test_any_layout_of_the_json_gives_the_same_strokes(tmp_path_factory, paths, indent, joint):
    records = [dict(zip("xy", zip(*path, strict=True), strict=True)) for path in paths]
    parts = [records] if joint == "list" else records
    text = joint.join(json.dumps(part, indent=indent) for part in parts)
    found = read(tmp_path_factory.getbasetemp(), text).paths
    assert [list(path) for path in found] == [[complex(*p) for p in path] for path in paths]


def test_one_label_is_one_class_and_a_missing_number_is_blank(tmp_path):
    fields = [{"label": " é ", "speed": 1.5}, {"label": "e\u0301", "speed": None}, {"speed": 2}]
    strokes = read(tmp_path, "\n".join(json.dumps({"x": [0], "y": [0]} | f) for f in fields))
    assert strokes.labels().tolist() == ["é", "é", ""]
    np.testing.assert_array_equal(strokes.about.columns["speed"], [1.5, np.nan, 2])


@pytest.mark.parametrize(
    ("more", "note"), [('"t": [null]', "time is missing"), ('"p": [1]', "also has p")]
)
def test_what_is_left_out_is_mentioned(tmp_path, more, note):
    with pytest.warns(AflakWarning, match=note):
        assert len(read(tmp_path, f'{{"x": [1], "y": [2], {more}}}')) == 1
