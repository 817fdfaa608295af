import numpy as np
from sklearn.linear_model import orthogonal_mp_gram

from aflakpy_nodes.codec.dictionaries import dct_atoms
from aflakpy_nodes.codec.pursuit import pursued
from tests.support.agreement import assert_agree


def test_the_pursuit_is_scikit_learn_s():
    atoms, signals = dct_atoms(), np.random.default_rng(0).normal(size=(700, 64))
    chosen, weights = pursued(signals, atoms, 6)
    ours = np.zeros((700, len(atoms)))
    np.put_along_axis(ours, chosen, weights, axis=1)
    theirs = orthogonal_mp_gram(atoms @ atoms.T, atoms @ signals.T, n_nonzero_coefs=6)
    assert_agree(ours, theirs.T, rtol=1e-7, atol=1e-9)
