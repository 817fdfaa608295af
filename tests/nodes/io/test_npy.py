import numpy as np
import pytest

from aflakpy import AflakError, AflakWarning
from aflakpy_nodes import io as nodes
from tests.support.files import file


def test_numpy_files_open_but_pickles_do_not(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.arange(3, dtype=">i2"), y=np.array([{}]))
    assert nodes.read_numpy(file(tmp_path / "a.npz"), name="x").data.tolist() == [0, 1, 2]
    for name, cause in (("", "Choose from: x, y"), ("y", "pickled objects")):
        with pytest.raises(AflakError, match=cause):
            nodes.read_numpy(file(tmp_path / "a.npz"), name=name)


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "i8", "f2", ">f4", "longdouble"])
@pytest.mark.parametrize("order", "CF")
def test_every_real_type_and_order(tmp_path, dtype, order):
    np.save(tmp_path / "a.npy", values := np.arange(24).reshape(2, 3, 4).astype(dtype, order))
    assert nodes.read_numpy(file(tmp_path / "a.npy")).data.tolist() == values.tolist()


def test_what_is_rounded_or_left_unread_is_mentioned(tmp_path):
    with (tmp_path / "a.npy").open("wb") as stream:
        np.save(stream, [2**53 + 1])
        np.save(stream, [1])
    with (
        pytest.warns(AflakWarning, match="more bytes"),
        pytest.warns(AflakWarning, match="rounded"),
    ):
        nodes.read_numpy(file(tmp_path / "a.npy"))


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_a_file_cut_short_anywhere_says_so(tmp_path, name):
    (np.save if name == "a.npy" else np.savez)(tmp_path / name, np.ones(9))
    content = (tmp_path / name).read_bytes()
    for length in range(6, len(content), 7):
        with pytest.raises(AflakError, match="truncated"):
            nodes.read_numpy(file(tmp_path / name, content[:length]))
