"""Comparisons that blanks cannot satisfy. NumPy's own take NaN to equal NaN."""

import numpy as np


def assert_agree(ours, theirs, *, rtol=0, atol=0, where=True, least_share=0.25):
    """Assert that values and blanks match `where` asked: exactly, unless given a tolerance.

    At least `least_share` of the whole, and never none of it, must be compared as finite numbers.
    """
    __tracebackhide__ = True
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert ours.shape == theirs.shape or not theirs.shape, f"{ours.shape} is not {theirs.shape}"
    where = np.broadcast_to(where, ours.shape)
    ours, theirs = ours[where], np.broadcast_to(theirs, where.shape)[where]
    finite = np.isfinite(ours).sum()
    assert finite >= max(1, least_share * where.size), f"Only {finite} of {where.size} are finite"
    if rtol or atol:
        np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=atol)
    else:
        np.testing.assert_array_equal(ours, theirs)
