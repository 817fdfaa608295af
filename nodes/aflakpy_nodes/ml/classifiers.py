"""Choosing a classifier, and using it."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Range, Seed, Table, node, value_type, warn
from aflakpy_nodes.ml.tables import Components, feature_names, group_name
from aflakpy_nodes.ml.validation import CANDIDATES, Candidate, Examples

_SETTINGS = {"forest": "trees", "svm": "C", "knn": "k"}


@value_type("ml.Classifier")
@dataclass(frozen=True, eq=False)
class Classifier:
    """It holds its examples and is fitted again when used: scikit-learn saves only by pickle."""

    candidate: Candidate
    examples: Examples
    columns: tuple[tuple[str, ...], ...]
    classes: NDArray[Any]
    is_simulated: bool = False

    def __repr__(self) -> str:
        return f"{_title(self.candidate)}, from {len(self.examples.classes):,} examples"


class Choice(NamedTuple):
    classifier: Classifier
    candidates: Table
    auc: float


@node("ml.choose_classifier", version=2)
def choose_classifier(
    table: Table,
    *,
    label: str = "label",
    group: str = "",
    family: Literal["any", "svm", "forest", "knn"] = "any",
    reductions: str = "",
    components: Components = 10,
    folds: Annotated[int, Range(2, 100)] = 5,
    seed: Seed = 0,
) -> Choice:
    """Pick among SVMs, a random forest and k-NN by cross-validated AUC.

    Scaling and reductions are fitted inside each fold. The forest is that of Breiman (2001).

    Parameters
    ----------
    table
        A row for each example. Its other columns of numbers are the features, but for whole numbers
        that are named as identifiers: id, index, row, sample_id and the like.
    label
        The column of classes. Rows in which it is blank are left out.
    group
        A column whose rows must stay in one fold. The default is "specimen", if there is one.
    family
        Which to consider.
    reductions
        Such as "spectrum: pca, texture: ica", for the columns whose names start so.
    components
        The most that each reduction keeps.
    folds
        How many.
    seed
        For the folds and the classifiers.

    Returns
    -------
    classifier
        The best.
    candidates
        Each with its AUC.
    auc
        What to expect on new groups, from cross-validating the choice itself.
    """
    table = _labelled_rows(table, label)
    names, classes = np.unique(table.column(label), return_inverse=True)
    if len(names) < 2:
        raise AflakError(f'The column "{label}" needs at least two classes.')
    group = group_name(table, group)
    specimens = (
        np.unique(table.column(group), return_inverse=True)[1] if group else np.arange(len(table))
    )
    groups = _feature_groups(feature_names(table, label, group), reductions)
    examples = Examples(
        tuple(map(table.matrix, groups)),
        tuple(groups.values()),
        components,
        classes,
        specimens,
        seed,
    )
    candidates = [each for each in CANDIDATES if family in ("any", each[0])]
    auc, aucs = examples.nested_auc(candidates, folds), examples.cross_validated(candidates, folds)
    return Choice(
        Classifier(
            candidates[aucs.argmax()], examples, tuple(groups), names, "simulated" in table.columns
        ),
        Table({"classifier": np.array(list(map(_title, candidates))), "auc": aucs}),
        auc,
    )


@node("ml.predict", version=2)
def predict(
    classifier: Classifier, table: Table, *, reach: Annotated[float, Range(min=0)] = 3.0
) -> Table:
    """Classify rows, and leave blank those that are unlike all the examples.

    A classifier of simulated examples, whose table has a column "simulated", takes only such rows.

    Parameters
    ----------
    classifier
        From Choose classifier.
    table
        Rows with the same features.
    reach
        How far a row may be from the nearest example, in units of the farthest that an example is
        from those of other groups. 0 is no limit.

    Returns
    -------
    result
        "predicted", and a score from 0 to 1 for each class as "p_CLASS". They are not calibrated.
    """
    if classifier.is_simulated and "simulated" not in table.columns:
        raise AflakError(
            "The classifier was trained on simulated examples, and says nothing of other data. "
            "Train it on labelled examples of your own."
        )
    blocks, classes = [table.matrix(columns) for columns in classifier.columns], classifier.classes
    if not len(table):
        raise AflakError("There are no rows to classify.")
    [scores] = classifier.examples.scores([classifier.candidate], blocks, len(classes))
    predicted = {"predicted": classes[scores.argmax(axis=1)]}
    found = Table(predicted | {f"p_{c}": s for c, s in zip(classes, scores.T, strict=True)})
    if reach and (is_strange := classifier.examples.strangeness(blocks) > reach).any():
        warn(f"{is_strange.sum()} of {len(table)} rows are unlike every example, and get no score.")
        return found.rows_or_blanks(np.where(is_strange, -1, np.arange(len(table))))
    return found


def _labelled_rows(table: Table, label: str) -> Table:
    labels = table.column(label)
    is_blank = labels == "" if labels.dtype.kind == "U" else labels != labels
    if is_blank.any():
        warn(f'{is_blank.sum():,} of {len(table):,} rows have no "{label}", and are left out.')
    return table.take(~is_blank)


def _feature_groups(names: list[str], reductions: str) -> dict[tuple[str, ...], str]:
    groups = {}
    for part in filter(str.strip, reductions.split(",")):
        if not (match := re.fullmatch(r"\s*(.*?)\s*:\s*(pca|ica)\s*", part, re.IGNORECASE)):
            raise AflakError(f'"{part.strip()}" is not a reduction, such as "spectrum: pca".')
        groups[tuple(name for name in names if name.startswith(match[1]))] = match[2].lower()
        names = [name for name in names if not name.startswith(match[1])]
    groups = {columns: how for columns, how in (groups | {tuple(names): "none"}).items() if columns}
    if not groups:
        raise AflakError("The table has no columns of numbers to learn from.")
    return groups


def _title(candidate: Candidate) -> str:
    return f"{candidate[0]}, {_SETTINGS[candidate[0]]} {candidate[1]:g}"
