"""SONG, LAESA, balloon fitting and tissue maps."""

import csv
import time

import numpy as np
from scipy.signal import fftconvolve

from aflakpy import Array, InputFile, Table
from aflakpy_nodes import io, ml, patterns
from aflakpy_nodes.patterns.samples import TARGET_AT, butterflies
from benchmarks.harness import Figure, side_by_side, speedup
from tests.support.clusters import clusters
from tests.support.outside import shared
from tests.support.spectra import jasper_features, skin_error


def measure():
    for part in (song, laesa, balloons, tissue):
        yield from part()


def song():
    target, (x, y) = patterns.target(), TARGET_AT
    for sigma in (0.2, 0.25, 0.5, 0.75, 1, 1.2, 1.9):
        ours, linear, phase = (
            np.mean(
                [
                    patterns.discrimination(
                        patterns.correlate(butterflies(sigma, seed), target, method=m), x=x, y=y
                    )
                    for seed in range(10)
                ]
            )
            for m in ("song", "linear", "phase-only")
        )
        yield Figure(
            f"Discrimination at sigma {sigma}",
            ours,
            "",
            at_least=round(linear, 2),
            detail=f"phase-only {phase:.2f}",
        )
    scene, small = np.tile(butterflies(1).data, (4, 4)), target.data

    def theirs(_):
        return sum(
            fftconvolve(1.0 * (scene == q), 1.0 * (small[::-1, ::-1] == q), "same")
            for q in range(1, 8)
        )

    yield speedup(
        "SONG of 1024 x 1024",
        *side_by_side(lambda _: patterns.correlate(Array.of(scene), target), theirs, rounds=9),
        at_least=3,
    )


def laesa():
    pictures = io.read_pictures(InputFile(str(shared("data/silhouettes/mpeg7.zip"))))
    training, test = ml.split(patterns.chain_codes(pictures))
    index = patterns.laesa_index(training, metric="edit")
    for method in ("exhaustive", "exact", "approximate"):
        for k in (1, 3, 7):
            started = time.perf_counter()
            found = patterns.classify(index, test, k=k, method=method)
            each = (time.perf_counter() - started) / len(test)
            detail = f"{found.distances:.0f} distances, {each * 1e3:.2f} ms"
            yield Figure(f"MPEG-7, {method}, k {k}", 100 * found.error, "% wrong", detail=detail)
    for spread, target in ((0.08, 1), (0.25, None)):
        index, queries = patterns.laesa_index(clusters(4000, spread, 0)), clusters(2000, spread, 1)
        for k in (1, 3, 7, 15, 31):
            ours, exact = (
                patterns.classify(index, queries, k=k, method=m) for m in ("approximate", "exact")
            )
            detail = " against ".join(
                f"{c.error:.1%} with {c.distances:.0f}" for c in (ours, exact)
            )
            yield Figure(
                f"Spread {spread}, k {k}",
                100 * (ours.error - exact.error),
                "points worse",
                at_most=target,
                detail=detail,
            )
    few, many = (
        patterns.classify(
            patterns.laesa_index(clusters(n, 0.08, 0)), clusters(500, 0.08, 1), method="approximate"
        ).distances
        for n in (1000, 16_000)
    )
    yield Figure(
        "Distances for 16 times the prototypes",
        many / few,
        "times",
        at_most=1.25,
        detail=f"{many:.0f} against {few:.0f}",
    )


def balloons():
    models = [
        patterns.balloon_model(name=name) for name in ("upper body", "hand", "fish", "chain")
    ] * 25
    figures = [patterns.random_figure(model, seed=seed) for seed, model in enumerate(models)]
    for polish, target in ((15, 0.85), (0, None)):
        inflated, plain = (
            np.mean(
                [
                    patterns.balloon_fit(*pair, starts=0, polish=polish, **options).overlap
                    for pair in zip(figures, models, strict=True)
                ]
            )
            for options in ({}, {"inflation": 1})
        )
        detail = f"{plain:.3f} without inflation"
        yield Figure(
            f"100 figures from a poor start, polish {polish}",
            inflated,
            "overlap",
            target,
            detail=detail,
        )
    folder = shared("data/silhouettes/kimia99")
    classes = dict(csv.reader((folder / "labels.csv").read_text().splitlines()))
    for number, name in {"6": "hand", "7": "person", "1": "fish"}.items():
        shapes = [
            patterns.silhouette(io.read_array(InputFile(str(folder / f)), grey=True))
            for f, c in classes.items()
            if c == number
        ]
        started, model = time.perf_counter(), patterns.balloon_model(name=name)
        overlaps = [patterns.balloon_fit(shape, model).overlap for shape in shapes]
        detail = f"overlap {np.mean(overlaps):.2f}, at worst {min(overlaps):.2f}"
        yield Figure(
            f"Kimia's {name}",
            (time.perf_counter() - started) / len(shapes),
            "s",
            at_most=1.5,
            detail=detail,
        )


def tissue():
    seven, three = skin_error("multispectral"), skin_error("rgb")
    yield Figure(
        "NRMSE of skin from 7 bands",
        seven / three,
        "of RGB's",
        at_most=0.6,
        detail=f"{seven:.4f} against {three:.4f}",
    )
    options = {"group": "specimen", "reductions": "spectrum: pca, texture: ica"}
    for material, name in enumerate(("trees", "water", "soil")):
        table = jasper_features(material, 5)
        yield Figure(f"Jasper Ridge, {name}", ml.choose_classifier(table, **options).auc, "AUC")
    shuffled = Table(
        {**table.columns, "label": np.random.default_rng(0).permutation(table.columns["label"])}
    )
    yield Figure(
        "With shuffled labels",
        ml.choose_classifier(shuffled, **options).auc,
        "AUC",
        at_least=0.4,
        at_most=0.6,
    )
