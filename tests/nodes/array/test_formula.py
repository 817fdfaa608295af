import contextlib

import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, Array
from aflakpy_nodes import array
from tests.support.agreement import assert_agree

TERMS = st.recursive(
    st.sampled_from(["a", "b", "2", "0.5"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from("+-*/"), inner).map(
            lambda parts: "({} {} {})".format(*parts)
        ),
        st.tuples(st.sampled_from(["sin", "atan", "tanh", "asinh", "-"]), inner).map(
            lambda parts: "{}({})".format(*parts)
        ),
        st.tuples(st.sampled_from(["min", "max", "hypot"]), inner, inner).map(
            lambda parts: "{}({}, {})".format(*parts)
        ),
    ),
    max_leaves=8,
)


@given(TERMS.filter(lambda text: "atan" not in text))
def test_a_formula_gives_what_numpy_gives_and_its_errors_follow_its_slopes(text):
    names = {
        "sin": np.sin,
        "tanh": np.tanh,
        "asinh": np.arcsinh,
        "min": np.minimum,
        "max": np.maximum,
        "hypot": np.hypot,
    }
    a, b = np.array([0.731]), np.array([1.377])

    def by_numpy(a, b):
        return eval(
            text.replace("2", "two").replace("0.5", "(1 / two)"),
            names | {"a": a, "b": b, "two": np.float64(2)},
        )

    ours = array.expression(Array.of(a, variance=[1.0]), Array.of(b), formula=text)
    with np.errstate(all="ignore"):
        expected, slope = by_numpy(a, b), (by_numpy(a + 1e-7, b) - by_numpy(a - 1e-7, b)) / 2e-7
    if not np.isfinite(expected).all():
        assert np.isnan(ours.data).all()
        assert not np.isfinite(ours.variance).any()
        return
    assert_agree(ours.data, expected, rtol=1e-7)
    may_have_no_slope = "/" in text or "hypot" in text
    if not may_have_no_slope or np.isfinite(ours.variance).all():
        assert_agree(ours.variance, slope**2, rtol=1e-4, atol=1e-10)


@given(st.text("ab+-*/()., 0129e<=[]'_%^", max_size=12))
def test_any_text_is_a_formula_or_gets_a_message(text):
    with contextlib.suppress(AflakError):
        assert array.expression(Array.of([1.0], unit="m"), 2.0, formula=text).shape == (1,)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("__import__('os')", "no function"),
        ("a.data", "not allowed"),
        ("[x for x in a]", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("a + c", '"c" has no value'),
        ("a + b", "cannot be added"),
        ("-" * 900 + "a", "at most|not a formula"),
    ],
)
def test_a_formula_is_refused_with_its_cause(formula, cause):
    with pytest.raises(AflakError, match=cause):
        array.expression(Array.of([1.0], unit="m"), 1 * u.s, formula=formula)


def test_tests_keep_blanks_and_huge_powers_end_at_once():
    a = Array.of([1.0, 5.0, np.nan], unit="km")
    chosen = array.expression(a, 2000 * u.m, formula="where(b < a <= 9 and not isnan(a), a, -1)")
    np.testing.assert_array_equal(chosen.data, [-1, 5, np.nan])
    assert np.isnan(array.expression(a, formula="a * 9**9**9**9").data).all()
