import pytest

from aflakpy.scenes.ticks import with_error


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (16.474936, 4.598, "16.5 ± 4.6"),
        (123456.7, 996, "123500 ± 1000"),
        (-0.0123456, 0.00021, "-0.01235 ± 0.00021"),
        (1.23456e-17, 2.1e-19, "(1.235 ± 0.021)e-17"),
        (1.5, float("nan"), "1.5"),
    ],
)
def test_a_value_and_its_error_are_rounded_together(value, error, text):
    assert with_error(value, error) == text
