"""Four members trained on Omniglot's background set, with the nodes' defaults. It takes minutes."""

import time

import numpy as np

from aflakpy import InputFile, Pictures
from aflakpy_nodes import io, learn
from benchmarks.harness import Figure
from tests.support.outside import shared


def measure():
    background, evaluation = (
        io.read_pictures(InputFile(str(shared(f"data/omniglot/{name}.npz"))))
        for name in ("background", "evaluation")
    )
    assert not set(background.labels) & set(evaluation.labels)
    started = time.perf_counter()
    ensemble = learn.train_ensemble(learn.augment(background))
    yield Figure("Training", (time.perf_counter() - started) / 60, "minutes")
    features = learn.embed(ensemble, evaluation)
    for ways, shots in ((20, 1), (20, 5), (5, 1), (5, 5)):
        found = learn.episodes(features, ways=ways, shots=shots)
        together, alone = (
            np.round(100 * found.table.columns[name], 1) for name in ("accuracy", "alone")
        )
        detail = f"± {100 * found.interval:.1f}; by members {together}; alone {alone}"
        yield Figure(
            f"{ways}-way {shots}-shot",
            100 * found.accuracy,
            "%",
            93 if (ways, shots) == (20, 1) else None,
            detail=detail,
        )
    yield Figure("The 20 within-alphabet runs", 100 * within_alphabets(ensemble), "%")


def within_alphabets(ensemble):
    def embedded(images, labels):
        return learn.embed(
            ensemble, Pictures(tuple(images[:, ::-1] / np.float32(255)), labels.astype(str))
        )

    with np.load(shared("data/omniglot/one_shot_runs.npz")) as runs:
        tables = [
            learn.match(embedded(support, np.arange(20)), embedded(query, answer)).columns
            for support, query, answer in zip(
                runs["support"], runs["query"], runs["answer"], strict=True
            )
        ]
    return np.mean([table["label"] == table["predicted"] for table in tables])
