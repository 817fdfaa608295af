import astropy.units as u
import numpy as np
import pytest

from aflakpy import AflakWarning, Table
from aflakpy_nodes import ml


def examples(**more):
    """Two classes in order, which the features do not tell apart."""
    a, b = np.random.default_rng(0).standard_normal((2, 40))
    return Table({"a": a, "b": b, "label": np.repeat(["x", "y"], 20)} | more)


@pytest.mark.parametrize("name", ["Id", "index", "sample_id", "PassengerId", "col1"])
def test_a_column_that_numbers_the_rows_is_no_feature(name):
    choice = ml.choose_classifier(examples(**{name: np.arange(40)}), family="knn", folds=2)
    assert choice.classifier.columns == (("a", "b"),)


def test_measurements_that_only_look_like_identifiers_are_features():
    whole = np.arange(40) % 7
    table = examples(acid=whole, refractive_index=whole, col1=whole)
    assert ml.reduce(table).projection.columns == ("a", "b", "acid", "refractive_index", "col1")


@pytest.mark.parametrize("classes", [["x", "y", "x", ""], [0, 1, 0, np.nan]])
def test_a_blank_label_is_no_class(classes):
    with pytest.warns(AflakWarning, match="10 of 40 rows have no"):
        choice = ml.choose_classifier(examples(label=np.tile(classes, 10)), family="knn", folds=2)
    assert choice.classifier.classes.tolist() == classes[:2]


def test_no_specimen_is_on_both_sides_of_a_split():
    training, test = ml.split(examples(specimen=np.arange(40) // 4))
    assert set(training.column("specimen")).isdisjoint(test.column("specimen"))


def test_the_columns_beside_the_components_keep_their_units():
    table = Table(examples(mass=np.ones(40)).columns, {"a": u.m, "mass": u.kg})
    assert ml.reduce(table, prefix="a").table.units == {"mass": u.kg}
