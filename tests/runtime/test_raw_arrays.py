import os

import numpy as np
import pytest

from aflakpy.runtime import raw_arrays
from aflakpy.runtime.raw_arrays import RawArray

DATA = np.arange(9 * 14 * 23, dtype=">i4").reshape(9, 14, 23)


@pytest.fixture(params=["by offset", "by seeking"])
def path(request, tmp_path, monkeypatch):
    if request.param == "by seeking":
        monkeypatch.delattr(os, "preadv", raising=False)
    (path := tmp_path / "raw").write_bytes(b"header!" + DATA.tobytes())
    return path


def stored(path):
    return RawArray(lambda: path.open("rb", buffering=0), 7, DATA.shape, DATA.dtype)


@pytest.mark.parametrize("seek", [1, 100, 10**6])
def test_any_box_reads_as_numpy_slices_it(path, monkeypatch, seek):
    monkeypatch.setattr(raw_arrays, "SEEK_BYTES", seek)
    monkeypatch.setattr(raw_arrays, "_CACHED_BYTES", 700)
    monkeypatch.setattr(raw_arrays, "_LARGEST_REUSED", 2000)
    monkeypatch.setattr(raw_arrays, "_per_thread", type("Buffers", (), {})())
    rng = np.random.default_rng(0)
    for _ in range(300):
        cuts = [np.sort(rng.integers(0, n + 1, 2)) for n in DATA.shape]
        index = tuple(slice(*cut, rng.choice([1, 1, 3])) for cut in cuts)
        index = tuple(rng.choice([i, i, slice(None), slice(None, None, -2)]) for i in index)
        box = tuple(range(n)[part] for n, part in zip(DATA.shape, index, strict=True))
        assert np.array_equal(stored(path).read(box), DATA[index])


@pytest.mark.parametrize("columns", [range(23), range(20, 23)])
def test_a_file_that_ends_early_is_noticed(path, columns):
    os.truncate(path, DATA.nbytes)
    with pytest.raises(EOFError):
        stored(path).read((range(9), range(14), columns))


@pytest.mark.parametrize("cached", [1, 10**6])
@pytest.mark.parametrize("seek", [1, 100, 10**6])
def test_chosen_pixels_of_each_plane_are_those_that_numpy_takes(path, monkeypatch, seek, cached):
    monkeypatch.setattr(raw_arrays, "SEEK_BYTES", seek)
    monkeypatch.setattr(raw_arrays, "_CACHED_BYTES", cached)
    rng, cuts = np.random.default_rng(1), np.s_[:, 2:7, 1::3, ::-2, 4:5]
    for _ in range(100):
        index = tuple(rng.choice(cuts, 3))
        box = tuple(range(n)[part] for n, part in zip(DATA.shape, index, strict=True))
        planes = DATA[index].reshape(len(box[0]), -1)
        places = rng.integers(0, planes.shape[1], rng.integers(1, 30))
        assert np.array_equal(stored(path).read_at(box, places), planes[:, places])
