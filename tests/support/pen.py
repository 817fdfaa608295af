"""Real strokes, split into those that the thresholds were chosen on and those that are reported."""

from functools import cache

import numpy as np

from aflakpy import InputFile, Table
from aflakpy_nodes import sketch
from tests.support.outside import shared

FAMILIES = {"circle": 0, "oval": 0, "triangle": 3, "square": 4, "rectangle": 4, "diamond": 4}
CORNERS = {"v": 1, "caret": 1, "check": 1, "left_sq_bracket": 2, "right_sq_bracket": 2}


@cache
def real_strokes(name, held_out=True):
    strokes = sketch.read(InputFile(str(shared(f"data/strokes/{name}.jsonl.gz"))))
    about = strokes.about.columns
    is_held = (
        about["subject"].astype(int) > 3
        if name == "dollar1"
        else np.argsort(np.argsort(about["id"])) % 2 == 1
    )
    return strokes.take(np.flatnonzero(is_held == held_out))


def strokes_of(*paths):
    return sketch.Strokes(
        tuple(np.array(path, complex) for path in paths), (None,) * len(paths), Table({})
    )


def only(strokes, labels):
    return strokes.take(np.flatnonzero(np.isin(strokes.labels(), list(labels))))


def family_hits(strokes):
    found = sketch.recognise(only(strokes, FAMILIES)).shapes.columns
    is_closed = np.isin(found["shape"], ("circle", "ellipse", "triangle", "rectangle", "polygon"))
    return is_closed & (found["sides"] == [FAMILIES[label] for label in found["label"]])


def corner_hits(strokes, **options):
    found = sketch.corners(only(strokes, CORNERS), **options).counts.columns
    return found["corners"] == [CORNERS[label] for label in found["label"]]
