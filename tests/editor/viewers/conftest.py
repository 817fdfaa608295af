import pytest

from tests.support.exhibits import REGISTRY, exhibition


@pytest.fixture
def show(edit):
    return lambda *outputs: edit(exhibition(*outputs), REGISTRY).settle()
