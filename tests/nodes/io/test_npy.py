import numpy as np
import pytest

from aflakpy import AflakError
from aflakpy_nodes import io as nodes
from tests.support.files import file


def test_numpy_files_open_but_pickles_do_not(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.arange(3, dtype=">i2"), y=np.array([{}]))
    assert nodes.read_numpy(file(tmp_path / "a.npz"), name="x").data.tolist() == [0, 1, 2]
    for name, cause in (("", "Choose from: x, y"), ("y", "pickled objects")):
        with pytest.raises(AflakError, match=cause):
            nodes.read_numpy(file(tmp_path / "a.npz"), name=name)
