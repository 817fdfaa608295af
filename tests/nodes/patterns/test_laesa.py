import functools
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage
from sklearn.neighbors import NearestNeighbors

import aflakpy
from aflakpy import AflakError, InputFile, Table
from aflakpy_nodes import io, ml, patterns
from aflakpy_nodes.patterns.silhouettes import _STEPS, traced
from tests.support.clusters import clusters
from tests.support.outside import shared
from tests.support.patterns import gestures

WORDS = st.lists(st.text("abc", max_size=6), min_size=1, max_size=25)


def neighbours(index, queries, k, method):
    return {
        n: c.tolist()
        for n, c in patterns.classify(index, queries, k=k, method=method).neighbours.columns.items()
    }


@given(WORDS, WORDS, st.integers(1, 6), st.integers(1, 6))
def test_the_exact_search_is_exhaustive_s_even_among_ties(words, queries, pivots, k):
    index = patterns.laesa_index(
        Table({"label": np.arange(len(words)), "w": np.array(words)}), metric="edit", pivots=pivots
    )
    asked = Table({"w": np.array(queries)})
    assert neighbours(index, asked, k, "exact") == neighbours(index, asked, k, "exhaustive")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_the_exact_search_is_scikit_learn_s(metric):
    index, queries = (
        patterns.laesa_index(clusters(500, 0.2, 0), metric=metric),
        clusters(40, 0.2, 1),
    )
    expected = (
        NearestNeighbors(metric=metric)
        .fit(index.items)
        .kneighbors(queries.matrix(index.columns), 7)[1]
    )
    assert neighbours(index, queries, 7, "exact")["prototype"] == expected.ravel().tolist()


def test_the_approximate_classifier_is_as_good_and_its_cost_is_flat():
    queries, counts = clusters(300, 0.08, 1), []
    for size in (1000, 16_000):
        index = patterns.laesa_index(clusters(size, 0.08, 0))
        one, many = (patterns.classify(index, queries, k=k, method="approximate") for k in (1, 15))
        exact = patterns.classify(index, queries, k=15)
        assert one.distances == many.distances < exact.distances
        assert many.error <= exact.error + 0.01
        counts.append(many.distances)
    assert counts[1] < 1.25 * counts[0]


@given(arrays.arrays(bool, (7, 7)).filter(np.any))
def test_a_chain_code_closes_and_visits_the_whole_outer_border(shape):
    parts, _ = ndimage.label(shape, np.ones((3, 3)))
    largest = ndimage.binary_fill_holes(parts == 1 + np.bincount(parts.ravel())[1:].argmax())
    steps = [np.argwhere(largest)[0], *(_STEPS["abcdefgh".index(c)] for c in traced(shape))]
    path = np.cumsum(steps, axis=0).tolist()
    assert path[0] == path[-1]
    assert set(map(tuple, path)) == set(
        map(tuple, np.argwhere(largest & ~ndimage.binary_erosion(largest)))
    )


def test_real_outlines_are_classified_with_fewer_distances():
    pictures = io.read_pictures(InputFile(str(shared("data/silhouettes/mpeg7.zip"))))
    assert (len(pictures), len(set(pictures.labels))) == (1050, 70)
    training, test = ml.split(patterns.chain_codes(pictures.take(np.arange(300))))
    found = patterns.classify(patterns.laesa_index(training, metric="edit"), test)
    assert (found.error < 0.4, found.distances < 0.7 * len(training)) == (True, True)


def test_batches_cost_few_more_distances_than_one_at_a_time():
    index, queries = patterns.laesa_index(clusters(2000, 0.2, 0)), clusters(50, 0.2, 1)
    single, batched = (patterns.classify(index, queries, k=5, batch=size) for size in (1, 128))
    assert single.distances < batched.distances < 1.25 * single.distances
    assert list(single.neighbours.column("prototype")) == list(
        batched.neighbours.column("prototype")
    )


def by_definition(first, second, metric):
    @functools.cache
    def cost(i, j):
        if metric == "dtw" and not (i and j):
            return np.inf if i or j else 0
        if not (i and j):
            return sum(map(abs, first[:i] + second[:j]))
        apart = abs(first[i - 1] - second[j - 1])
        ours, theirs = (
            (apart, apart) if metric == "dtw" else (abs(first[i - 1]), abs(second[j - 1]))
        )
        return min(cost(i - 1, j - 1) + apart, cost(i - 1, j) + ours, cost(i, j - 1) + theirs)

    return cost(len(first), len(second))


def series(*rows):
    padded = np.array([row + [np.nan] * (6 - len(row)) for row in rows], float)
    return Table({"label": np.arange(len(rows))} | {f"t{n}": c for n, c in enumerate(padded.T)})


SERIES = st.lists(st.integers(-9, 9), min_size=1, max_size=6)


@given(SERIES, SERIES, st.sampled_from(["dtw", "erp"]))
def test_elastic_distances_follow_their_definitions(first, second, metric):
    found = patterns.classify(patterns.laesa_index(series(first), metric=metric), series(second))
    assert found.neighbours.column("distance")[0] == by_definition(first, second, metric)


def test_a_broken_series_is_named():
    with pytest.raises(AflakError, match="Row 2 is not a series"):
        patterns.laesa_index(series([1, 2], [1, np.nan, 3]), metric="dtw")
    with pytest.raises(AflakError, match="whole samples of 4"):
        patterns.laesa_index(series([1, 2]), metric="dtw", channels=4)


@pytest.mark.parametrize(("metric", "share"), [("erp", 1), ("dtw", 0.95)])
def test_real_gestures_need_a_fraction_of_the_elastic_distances(metric, share):
    training, test = (
        gestures((2, 3), points=32),
        gestures((6,), points=32).take(np.arange(0, 480, 12)),
    )
    index = patterns.laesa_index(training, metric=metric, channels=2)
    ours, theirs = (neighbours(index, test, 1, m)["prototype"] for m in ("exact", "exhaustive"))
    assert np.mean(np.equal(ours, theirs)) >= share
    assert patterns.classify(index, test).distances < len(training) / 3


def test_the_sample_classifies_a_folder_of_real_shapes(tmp_path):
    with zipfile.ZipFile(shared("data/silhouettes/mpeg7.zip")) as shapes:
        kinds = ("apple/", "bottle/", "children/", "Heart/", "truck/")
        shapes.extractall(tmp_path, [name for name in shapes.namelist() if name.startswith(kinds)])
    results = aflakpy.load("knn_shapes").run(shapes=tmp_path)
    assert results["error"] < 0.15
    assert results["distances"] < 75 - len(results["predictions"])


@pytest.mark.parametrize("name", ["Id", "stroke"])
def test_a_column_of_row_numbers_is_no_part_of_the_vector(name):
    table = Table({name: np.arange(6), "width": np.ones(6), "label": np.repeat(["a", "b"], 3)})
    assert patterns.laesa_index(table).columns == ("width",)


@pytest.mark.parametrize(
    ("classes", "truth"), [([1, 2], [1, 1, np.nan]), (["a", "b"], ["a", "a", ""])]
)
def test_a_query_with_no_class_is_no_part_of_the_error(classes, truth):
    index = patterns.laesa_index(Table({"x": np.array([0.0, 10]), "label": np.array(classes)}))
    queries = Table({"x": np.array([1.0, 9, 2]), "label": np.array(truth)})
    assert patterns.classify(index, queries).error == 0.5
