"""Nodes for scikit-learn's classifiers, PCA and ICA, on any table of features."""

from aflakpy_nodes.ml.classifiers import choose_classifier, predict
from aflakpy_nodes.ml.tables import project, reduce, split

__subject__ = "Learning: classifiers"
__author__ = "The aflakpy developers"
__all__ = ["choose_classifier", "predict", "project", "reduce", "split"]
