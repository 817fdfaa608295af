import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy.library.versions import following, is_later, is_same


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("1.9", "1.10"),
        ("2.0rc1", "2.0"),
        ("v2", "3"),
        ("", "0.1"),
        ("", "draft"),
        ("2024-09-30", "2024-10-01"),
        ("paper 9", "paper 10"),
    ],
)
def test_versions_are_in_the_order_that_people_mean(earlier, later):
    assert (is_later(later, earlier), is_later(earlier, later)) == (True, False)


def test_words_have_no_order_and_a_trailing_zero_makes_no_new_version():
    assert not is_later("final", "draft")
    assert not is_later("draft", "final")
    assert is_same("1.0", "1.0.0")


@given(st.text("0129.-v rcé", max_size=8))
def test_the_suggested_version_can_be_published(version):
    assert not is_same(following(version), version)
    assert not is_later(version, following(version))
