import numpy as np
import pytest

from tests.support.agreement import assert_agree

BLANK = np.full(8, np.nan)
RAMP = np.arange(8.0)
ONE_LEFT = np.where(RAMP == 3, RAMP, np.nan)
HALF_LEFT = np.where(RAMP < 4, RAMP, np.nan)


@pytest.mark.parametrize(
    ("ours", "theirs", "options", "cause"),
    [
        (BLANK, BLANK, {}, "0 of 8 are finite"),
        (BLANK, BLANK, {"rtol": 0.1, "least_share": 0}, "0 of 8 are finite"),
        (ONE_LEFT, ONE_LEFT, {}, "1 of 8 are finite"),
        (RAMP, RAMP, {"where": RAMP < 1}, "1 of 8 are finite"),
        ([], [], {}, "0 of 0 are finite"),
        (HALF_LEFT, RAMP, {}, "nan location"),
        (RAMP, RAMP[None], {}, "is not"),
        (RAMP + 1e-12, RAMP, {}, "not equal"),
        (RAMP + 0.2, RAMP, {"atol": 0.1}, "Not equal"),
    ],
)
def test_blanks_and_differences_are_no_agreement(ours, theirs, options, cause):
    with pytest.raises(AssertionError, match=cause):
        assert_agree(ours, theirs, **options)


def test_shared_blanks_and_differences_elsewhere_are_allowed():
    assert_agree(HALF_LEFT + 0.05, HALF_LEFT, atol=0.1)
    assert_agree(HALF_LEFT, RAMP, where=RAMP < 4)
