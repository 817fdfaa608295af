"""Search, templates and similarity. The judgements of similarity are simulated, not people's."""

from dataclasses import replace

import numpy as np
import pytest

from aflakpy import AflakError, Table
from aflakpy_nodes import sketch
from aflakpy_nodes.sketch.retrieval import FEATURES
from tests.support.agreement import assert_agree
from tests.support.pen import real_strokes, strokes_of


def test_search_features_ignore_size_and_turn():
    drawn = sketch.gestures()
    moved = replace(drawn, paths=tuple(path * (3 + 4j) + 70 for path in drawn.paths))
    before, after = (sketch.search_features(each).matrix(FEATURES) for each in (drawn, moved))
    assert_agree(after, before, rtol=1e-6, atol=1e-9)


def test_search_gains_from_more_examples_of_real_gestures():
    known, queries = (real_strokes("dollar1", held) for held in (False, True))
    known, queries = (sketch.search_features(s.take(range(0, len(s), 7))) for s in (known, queries))
    one_each = known.take(np.unique(known.columns["label"], return_index=True)[1])
    assert sketch.search(known, queries).mean_rank < sketch.search(one_each, queries).mean_rank < 4


def test_templates_name_other_drawings_of_them():
    found = sketch.match_templates(sketch.more_gestures(), sketch.gestures()).columns
    assert list(found["template"]) == list(found["label"])


def test_rubine_s_features_of_an_l():
    row = sketch.gesture_features(strokes_of([0, 15, 15 + 16j])).columns
    expected = {"start_cos": 1, "length": 31, "span": np.hypot(15, 16), "total_angle": np.pi / 2}
    assert {name: row[name][0] for name in expected} == pytest.approx(expected)


def test_simulated_judgements_are_predicted_and_random_ones_are_not():
    features = sketch.gesture_features(sketch.gestures())
    triads = sketch.simulate_triads(features)
    fit = sketch.fit_similarity(features, sketch.scale_triads(triads))
    shown = np.array([triads.columns[name] for name in "abc"])
    guesses = np.choose(np.random.default_rng(0).integers(3, size=len(triads)), shown)
    guessed = sketch.scale_triads(Table(dict(triads.columns) | {"odd": guesses}))
    assert fit.correlation > 0.7 > 0.4 > sketch.fit_similarity(features, guessed).correlation
    advice = sketch.advise(features, fit.model).advice.columns
    pairs = set(zip(advice["first"], advice["second"], strict=True))
    assert ("check", "vee") in pairs
    assert ("dash", "star") not in pairs


def test_an_odd_one_that_was_not_shown_is_refused():
    triads = Table({name: np.array([name]) for name in ("a", "b", "c", "odd")})
    with pytest.raises(AflakError, match="row 1"):
        sketch.scale_triads(triads)
