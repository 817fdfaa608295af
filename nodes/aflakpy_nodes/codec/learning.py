"""Learning the dictionaries and the code tables."""

from typing import Annotated, Literal

import numpy as np

from aflakpy import Numbers, Pictures, Range, Seed, Table, node, progress, quietly
from aflakpy_nodes.codec import syntax
from aflakpy_nodes.codec.dictionaries import (
    ONE,
    Dictionaries,
    cut,
    dct_atoms,
    dense_features,
    features_of,
    k_svd,
    without_means,
)
from aflakpy_nodes.codec.stream import Tally
from aflakpy_nodes.codec.syntax import Codebook

Sparsity = Annotated[int, Range(2, 32)]
Blocks = Annotated[int, Range(100, 10_000_000)]


@node("codec.overcomplete_dct", version=1, title="Overcomplete DCT")
def overcomplete_dct(*, sparsity: Sparsity = 7) -> Dictionaries:
    """Give the dictionary that learning starts from: 16 x 16 cosines on blocks of 8 x 8.

    Parameters
    ----------
    sparsity
        The most coefficients in a block, with the DC one.

    Returns
    -------
    result
        One class.
    """
    return Dictionaries(_whole(dct_atoms()[None]), np.zeros((1, 16)), sparsity)


@node("codec.train_dictionaries", version=1)
def train_dictionaries(
    pictures: Pictures,
    *,
    classes: Annotated[int, Range(1, 128)] = 8,
    sparsity: Sparsity = 7,
    rounds: Annotated[int, Range(0, 1000)] = 8,
    blocks: Blocks = 60_000,
    seed: Seed = 0,
) -> Dictionaries:
    """Sort blocks into classes by k-means on their gradients, and learn each one's atoms by K-SVD.

    K-SVD is that of Aharon et al. (2006).

    Parameters
    ----------
    pictures
        Other pictures than those to be coded.
    classes
        How many dictionaries.
    sparsity
        The most coefficients in a block, with the DC one.
    rounds
        Of K-SVD.
    blocks
        The most to learn from.
    seed
        For their choice, and for k-means.

    Returns
    -------
    result
        255 atoms of unit norm and zero mean for each class, besides the fixed DC atom.
    """
    from scipy.cluster.vq import kmeans2

    sample = _sample(pictures, blocks, seed)
    features = dense_features(sample).astype(np.float64)
    with quietly():  # an empty class keeps the cosines
        start = features[np.random.default_rng(seed).integers(len(features), size=classes)]
        centres, labels = kmeans2(features, start, 15, minit="matrix")
    atoms = [
        k_svd(without_means(sample[labels == n]), sparsity - 1, rounds, n, classes)
        for n in range(classes)
    ]
    return Dictionaries(_whole(np.array(atoms)), centres, sparsity)


@node("codec.atom_features", version=1)
def atom_features(dictionaries: Dictionaries) -> Table:
    """Measure how smooth each atom is.

    Parameters
    ----------
    dictionaries
        The atoms.

    Returns
    -------
    result
        F1 and F2, the shares of its Fourier and DCT power at low frequencies; F3, its total
        variation; and F4, its number of steps over 0.1.
    """
    classes, numbers = np.indices(dictionaries.atoms.shape[:2]).reshape(2, -1)
    return Table(
        {"class": classes, "atom": numbers + 1}
        | {n: f.ravel() for n, f in features_of(dictionaries.atoms).items()}
    )


@node("codec.code_tables", version=1, title="Train code tables")
def code_tables(
    dictionaries: Dictionaries,
    pictures: Pictures,
    *,
    feature: Literal["F1", "F2", "F3", "F4"] = "F3",
    blocks: Blocks = 60_000,
    seed: Seed = 1,
) -> Codebook:
    """Put the smoothest atoms first, and count how often each symbol occurs in each scheme.

    The order and the schemes are those of Wang and Yashima.

    Parameters
    ----------
    dictionaries
        The atoms.
    pictures
        Other pictures than those to be coded.
    feature
        By which the adaptive scheme orders and groups the atoms; see Atom features.
    blocks
        The most to count in.
    seed
        For their choice.

    Returns
    -------
    result
        The dictionaries with their tables: all that a decoder needs.
    """
    roughness = features_of(dictionaries.atoms)[feature] * (-1 if feature in ("F1", "F2") else 1)
    ranks = np.argsort(np.argsort(roughness, axis=1, kind="stable"), axis=1)
    limits = np.quantile(roughness, (np.arange(1, syntax.GROUPS) / syntax.GROUPS) ** 2)
    book = Codebook(dictionaries, ranks, np.searchsorted(limits, np.sort(roughness, axis=1)), {})
    sample = _sample(pictures, blocks, seed)
    coded = dictionaries.coded(sample)
    for done, qp in enumerate(syntax.QPS):
        progress(done, len(syntax.QPS))
        for scheme in syntax.SCHEMES:
            syntax.walk(
                Tally(book.counts, qp, scheme),
                book,
                scheme,
                len(sample),
                syntax.quantised(sample, coded, qp),
            )
    return book


def _sample(pictures: Pictures, most: int, seed: int) -> Numbers:
    """Return random blocks of the pictures.

    Blocks stay in runs, since a DC value is coded from the one before.
    """
    random, parts = np.random.default_rng(seed), []
    for image in pictures.images:
        grey = 255 * (image if image.ndim == 2 else image.mean(axis=0)).astype(np.float64)
        for _ in range(2):
            top, left = random.integers(np.minimum(8, grey.shape))
            blocks = cut(grey[top:, left:])
            count = min(len(blocks), max(1, most // (2 * len(pictures))))
            parts.append(blocks[random.integers(len(blocks) - count + 1) :][:count])
    return np.concatenate(parts)


def _whole(atoms: Numbers) -> Numbers:
    return np.asarray(np.rint(atoms * ONE), np.int16)
