"""Preparing a table of features."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from aflakpy import AflakError, Range, Seed, Table, node
from aflakpy_nodes.ml import projections
from aflakpy_nodes.ml.projections import Projection

Components = Annotated[int, Range(1, 1000)]


class Split(NamedTuple):
    training: Table
    test: Table


class Reduced(NamedTuple):
    table: Table
    projection: Projection


@node("ml.split", version=2, title="Split for testing")
def split(
    table: Table,
    *,
    share: Annotated[float, Range(0.01, 0.99)] = 0.3,
    label: str = "label",
    group: str = "",
    seed: Seed = 0,
) -> Split:
    """Set some rows aside.

    Parameters
    ----------
    table
        The rows.
    share
        How many go to the test.
    label
        The column of classes. Each class is split in that proportion.
    group
        A column whose values go whole to one side instead. The default is "specimen", if there is
        one.
    seed
        For the choice.

    Returns
    -------
    training, test
        The two parts.
    """
    random, is_test = np.random.default_rng(seed), np.zeros(len(table), bool)
    group = group_name(table, group)
    keys, numbers = np.unique(table.column(group or label), return_inverse=True)
    if group:
        is_test = random.permutation(len(keys))[numbers] < max(1, round(share * len(keys)))
    else:
        for rows in (np.flatnonzero(numbers == number) for number in range(len(keys))):
            is_test[random.permutation(rows)[: round(share * len(rows))]] = True
    if is_test.all() or not is_test.any():
        raise AflakError("There are too few rows or groups to split.")
    return Split(table.take(~is_test), table.take(is_test))


@node("ml.reduce", version=2, title="PCA or ICA")
def reduce(
    table: Table,
    *,
    method: Literal["pca", "ica"] = "pca",
    components: Components = 10,
    prefix: str = "",
    label: str = "label",
    seed: Seed = 0,
) -> Reduced:
    """Replace standardised features by a few components. Fit this to training rows only.

    The ICA is FastICA (Hyvärinen and Oja 2000).

    Parameters
    ----------
    table
        The rows.
    method
        Principal or independent components.
    components
        The most to keep.
    prefix
        The features are the columns of numbers whose names start with this.
    label
        A column that is no feature. Nor is "specimen", or one that identifies the rows.
    seed
        For ICA.

    Returns
    -------
    table
        The components, beside the other columns.
    projection
        For Project, to do the same to other rows.
    """
    columns = tuple(name for name in feature_names(table, label) if name.startswith(prefix))
    if not columns or not len(table):
        raise AflakError(f'The table has no numbers in columns that start with "{prefix}".')
    projection = Projection(
        columns,
        prefix + method,
        *projections.fitted(table.matrix(columns), method, components, seed),
    )
    return Reduced(project(table, projection), projection)


@node("ml.project", version=2)
def project(table: Table, projection: Projection) -> Table:
    """Apply a PCA or an ICA that was fitted to other rows.

    Parameters
    ----------
    table
        The rows.
    projection
        From PCA or ICA.

    Returns
    -------
    result
        The components, beside the other columns.
    """
    components = (table.matrix(projection.columns) - projection.mean) @ projection.matrix
    others = {
        name: column for name, column in table.columns.items() if name not in projection.columns
    }
    added = {f"{projection.name}_{n}": c for n, c in enumerate(components.T, 1)}
    return Table(others | added, {n: unit for n, unit in table.units.items() if n in others})


def group_name(table: Table, given: str) -> str:
    """Return the column whose rows must stay together, or "" if there is none."""
    return given or next((name for name in table.columns if name.casefold() == "specimen"), "")


def feature_names(table: Table, *others: str) -> list[str]:
    return table.feature_names(*others, "specimen")
