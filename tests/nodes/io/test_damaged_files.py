import pytest

from aflakpy import AflakError
from aflakpy_nodes import io as nodes
from tests.support.files import file


@pytest.mark.parametrize(
    "read", ["read_image", "read_raw", "read_numpy", "read_table", "read_regions"]
)
@pytest.mark.parametrize("content", [None, b"", b"\x89PNG\r\n\x1a\n\0\0"])
def test_a_missing_empty_or_damaged_file_is_named(tmp_path, read, content):
    with pytest.raises(AflakError, match=r"broken\.dat"):
        getattr(nodes, read)(file(tmp_path / "broken.dat", content))
