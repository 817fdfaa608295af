import gzip

import numpy as np
import pytest

from aflakpy import AflakError, InputFile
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
