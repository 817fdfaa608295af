import sys

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from aflakpy import AflakError
from aflakpy.engine.engine import output_address
from aflakpy.packs.registry import installed
from aflakpy.run import disk_cache
from aflakpy.run.engines import new_engine
from aflakpy.types.codec import decode, encode
from aflakpy_nodes import learn
from aflakpy_nodes.learn import training
from aflakpy_nodes.learn.few_shot import Embedding
from aflakpy_nodes.learn.glyphs import glyphs
from tests.support.agreement import assert_agree
from tests.support.pictures import saved
from tests.support.toys import Builder

LABELS = np.repeat(np.arange(30), 10).astype(str)


def embedding(noise, seed=0):
    centres = np.repeat(np.random.default_rng(0).normal(size=(3, 30, 8)), 10, axis=1)
    return Embedding(np.random.default_rng([seed, 1]).normal(centres, noise), LABELS)


def test_matching_is_scikit_learn_s_on_the_members_side_by_side():
    examples, queries = embedding(2), embedding(2, seed=1)
    peer = KNeighborsClassifier(1, metric="cosine").fit(np.hstack(examples.features), LABELS)
    predicted = learn.match(examples, queries).columns["predicted"]
    np.testing.assert_array_equal(predicted, peer.predict(np.hstack(queries.features)))


def test_episodes_go_from_chance_to_certainty():
    guessed = learn.episodes(embedding(1e6), ways=5)
    assert guessed.accuracy == pytest.approx(1 / 5, abs=0.04)
    assert guessed.interval == pytest.approx(1.96 * np.sqrt(0.2 * 0.8 / 5000), rel=0.2)
    assert learn.episodes(embedding(0.01), shots=5, count=20).accuracy == 1
    assert (np.diff(learn.episodes(embedding(1), count=100).table.columns["accuracy"]) > 0).all()
    with pytest.raises(AflakError, match="Only 30 classes"):
        learn.episodes(embedding(1), ways=31)


def test_a_seed_fixes_the_members_and_a_saved_ensemble_is_the_same():
    pictures = glyphs(range(4))
    first, again = (learn.train_ensemble(pictures, members=2, epochs=1) for _ in "ab")
    features = learn.embed(first, pictures).features
    assert_agree(learn.embed(decode(encode(again)), pictures).features, features)
    assert not np.allclose(*features)


def test_training_leaves_torch_s_compiler_unloaded():
    """It would bring in triton, whose LLVM clashes with that of the window's Mesa."""
    learn.train_ensemble(glyphs(range(2)), members=1, epochs=1)
    assert "torch._dynamo" not in sys.modules


def test_more_members_train_only_the_new(tmp_path, monkeypatch):
    file, seeds, train = saved(glyphs(range(3)), tmp_path / "set.npz"), [], training.classifier
    monkeypatch.setattr(disk_cache, "SLOW_SECONDS", 0)
    monkeypatch.setattr(disk_cache, "_BYTES_PER_SECOND", 1e15)
    monkeypatch.setattr(
        training, "classifier", lambda c, *rest: seeds.append(c.seed) or train(c, *rest)
    )
    for members in (2, 3):
        built = Builder(registry=installed()).node("read", "io.read_pictures", file=file)
        built.node("train", "learn.train_ensemble", pictures="@read", members=members, epochs=1)
        results = new_engine(installed(), None).evaluate(built.output("out", "train").graph).results
        assert len(results[output_address("out")].members) == members
    assert seeds == [(0, 0), (0, 1), (0, 2)]
