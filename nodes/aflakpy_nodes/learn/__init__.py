"""Nodes that train networks: few-shot ensembles, and the removal of ear accessories."""

from aflakpy_nodes.learn.accessories import fill, find_accessories, train_filler, train_segmenter
from aflakpy_nodes.learn.descriptions import describe_accessories
from aflakpy_nodes.learn.ears import ear_with_accessories, ears, paste_accessories, random_ears
from aflakpy_nodes.learn.few_shot import embed, episodes, match, train_ensemble
from aflakpy_nodes.learn.glyphs import augment, background_glyphs, new_glyphs

__subject__ = "Learning: networks"
__author__ = "The aflakpy developers"
__all__ = [
    "augment",
    "background_glyphs",
    "describe_accessories",
    "ear_with_accessories",
    "ears",
    "embed",
    "episodes",
    "fill",
    "find_accessories",
    "match",
    "new_glyphs",
    "paste_accessories",
    "random_ears",
    "train_ensemble",
    "train_filler",
    "train_segmenter",
]
