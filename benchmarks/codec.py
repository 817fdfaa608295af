"""The codec on the Kodak pictures, having been trained on scikit-image's."""

import warnings

import numpy as np
from sklearn.linear_model import orthogonal_mp_gram

from aflakpy import InputFile
from aflakpy_nodes import codec, io
from aflakpy_nodes.codec.dictionaries import cut, dct_atoms, without_means
from aflakpy_nodes.codec.pursuit import pursued
from benchmarks.harness import Figure, side_by_side, speedup
from tests.support.outside import shared


def measure():
    pictures, rates = codec.photographs(), []
    book = codec.code_tables(codec.train_dictionaries(pictures), pictures)
    for path in sorted(shared("data/images").glob("*.png")):
        image = codec.eight_bits(io.read_array(InputFile(str(path)), grey=True))
        curves = codec.rate_distortion(image, book)
        rates.append(codec.bd_rate(curves))
        detail = ", ".join(
            f"{codec.bd_rate(curves, reference=other):+.1f}% against {other}"
            for other in ("direct", "jpeg")
        )
        yield Figure(f"{path.stem}, against zero-run", rates[-1], "%", detail=detail)
    yield Figure("Mean BD-rate", np.mean(rates), "%", at_most=0)
    signals, atoms = without_means(cut(image.data.astype(float))), dct_atoms()
    warnings.filterwarnings("ignore", "Orthogonal matching pursuit ended")  # on flat blocks
    times = side_by_side(
        lambda _: pursued(signals, atoms, 6),
        lambda _: orthogonal_mp_gram(atoms @ atoms.T, atoms @ signals.T, n_nonzero_coefs=6),
        rounds=5,
    )
    yield speedup(f"OMP of {path.stem}", *times, at_least=50)
