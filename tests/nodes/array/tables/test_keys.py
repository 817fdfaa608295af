"""Sorting and joining."""

import io
import warnings

import astropy.table
import astropy.units as u
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aflakpy import AflakError, AflakWarning
from aflakpy.formats.ecsv import write_ecsv
from aflakpy.runtime.context import Context
from aflakpy_nodes.array import join_tables, sort_rows
from tests.support.tables import cells, table_of

GAIA = 5853498713190525696
KINDS = {
    np.int8: [-128, 0, 1, 127],
    np.int64: [-(2**63), GAIA, GAIA + 1, 2**63 - 1],
    np.uint64: [2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1],
    np.float64: [-np.inf, -0.0, 0.0, 1.5, np.nan],
    np.bool_: [True, False],
    np.str_: [
        "",
        "a",
        "ab",
        "B",
        "é",
        "星",
        "a long name of an object",
        "a long name of an objecu",
    ],
}


def columns_of(kinds, count):
    lists = (st.lists(st.sampled_from(KINDS[k]), min_size=count, max_size=count) for k in kinds)
    return st.tuples(*lists).map(
        lambda drawn: table_of(
            {f"k{n}": np.array(c, k) for n, (c, k) in enumerate(zip(drawn, kinds, strict=True))},
            place=np.arange(count),
        )
    )


def keys_of(table, count):
    columns = ([None if c == "" else c for c in cells(table, f"k{n}")] for n in range(count))
    return list(zip(*columns, strict=True))


SOME_KINDS = st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=3)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(SOME_KINDS, st.integers(0, 12), st.data())
def test_rows_are_in_python_s_order_with_blanks_last(kinds, count, data):
    table, descending = data.draw(columns_of(kinds, count)), data.draw(st.booleans())
    signs = [data.draw(st.sampled_from(["", "-"])) for _ in kinds]
    keys, rows = keys_of(table, len(kinds)), list(range(count))
    for n, sign in reversed(list(enumerate(signs))):
        filled = [row for row in rows if keys[row][n] is not None]
        filled.sort(key=lambda row, n=n: keys[row][n], reverse=bool(sign) != descending)
        rows = filled + [row for row in rows if keys[row][n] is None]
    by = ", ".join(f"{sign}k{n}" for n, sign in enumerate(signs))
    assert cells(sort_rows(table, by, descending=descending), "place") == rows


def test_a_formula_an_awkward_name_and_digits_in_text_can_be_sorted_by():
    table = table_of({"v": [3, -1, 2], "a, b": [2, 3, 1], "id": ["10", "", "9"]})
    assert cells(sort_rows(table, "max(v, -v)"), "v") == [-1, 2, 3]
    assert cells(sort_rows(table, "a, b"), "v") == cells(sort_rows(table, "id"), "v") == [2, 3, -1]
    assert cells(sort_rows(table, "v > 0, -`a, b`"), "v") == [-1, 3, 2]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(SOME_KINDS, st.integers(0, 8), st.integers(0, 8), st.data())
def test_a_join_gives_each_pair_of_equal_keys(kinds, count, other_count, data):
    first, second = data.draw(columns_of(kinds, count)), data.draw(columns_of(kinds, other_count))
    ours, theirs = keys_of(first, len(kinds)), keys_of(second, len(kinds))
    partners = [[n for n, k in enumerate(theirs) if k == key and None not in k] for key in ours]
    matched = [(row, other) for row in range(count) for other in partners[row]]
    left = [(row, other) for row in range(count) for other in partners[row] or [None]]
    extra = [(None, n) for n in range(other_count) if n not in {other for _, other in matched}]
    on = ", ".join(f"k{n}" for n in range(len(kinds)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AflakWarning)
        for keep, pairs in (
            ("matched", matched),
            ("all of first", left),
            ("all of both", left + extra),
        ):
            result = join_tables(first, second, on, keep=keep)
            assert (
                list(zip(cells(result, "place_1"), cells(result, "place_2"), strict=True)) == pairs
            )
            expected = [theirs[other] if row is None else ours[row] for row, other in pairs]
            assert keys_of(result, len(kinds)) == expected
        alone = join_tables(first, second, on, keep="unmatched")
    assert cells(alone, "place") == [row for row in range(count) if not partners[row]]


def test_an_outer_join_is_astropy_s_once_written():
    random = np.random.default_rng(1)
    first = table_of(id=GAIA + random.integers(0, 300, 200), flux=random.random(200) * u.Jy)
    second = table_of(id=GAIA + random.permutation(300)[:200], flux=random.random(200) * u.mJy)
    peer = astropy.table.join(first.to_astropy(), second.to_astropy(), "id", "outer").filled(np.nan)
    write_ecsv(join_tables(first, second, "id", keep="all of both"), stream := io.BytesIO())
    ours = astropy.table.Table.read(stream.getvalue().decode(), format="ascii.ecsv")
    assert ours.colnames == peer.colnames
    for table in (ours, peer):
        table.sort(["id", "flux_1"])
    for name in peer.colnames:
        np.testing.assert_array_equal(ours[name], peer[name])
        assert ours[name].unit == peer[name].unit


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([GAIA, GAIA + 1], np.array([2**64 - 1, GAIA + 1], np.uint64)),
        ([GAIA, GAIA + 1], ["", str(GAIA + 1)]),
        ([GAIA, 7], [np.nan, 7.0]),
        ([1, 7], ["", "007"]),
        ([1, 7], ["1b", "7"]),
        ([1, 7], [1.5, 7.0]),
        (["a", "M31 "], [b"b", b"M31"]),
        (np.float32([1, 12.3]), [2, 12.3]),
        ([5007, 6563] * u.AA, [500.71, 656.3] * u.nm),
        ([1, 1000] * u.AA, np.float32([7, 0.1]) * u.um),
    ],
)
def test_keys_of_different_types_and_units_match(first, second):
    tables = table_of(key=first, a=[0, 1]), table_of(key=second, b=[0, 1])
    for one, other in (tables, tables[::-1]):
        result = join_tables(one, other)
        assert (cells(result, "a"), cells(result, "b")) == ([1], [1])
        assert len(join_tables(one, other, keep="all of both")) == 3


def test_a_key_that_only_the_second_has_is_in_the_first_s_unit():
    result = join_tables(
        table_of(w=[1.0] * u.um), table_of(w=[1000, 2500] * u.nm), keep="all of both"
    )
    assert (cells(result, "w"), result.units) == ([1, 2.5], {"w": u.um})


def test_rows_without_a_partner_are_blank_and_lose_no_digit():
    second = table_of(k=[2], id=[GAIA + 1], n=[3], name=["x"], ok=[True], pair=[[1, 2]])
    result = join_tables(table_of(key=[1, 2]), second, "key", second_on="k", keep="all of first")
    assert [cells(result, name) for name in ("id", "n", "name", "ok")] == [
        ["", str(GAIA + 1)], [None, 3], ["", "x"], [None, 1],
    ]  # fmt: skip
    np.testing.assert_array_equal(result.columns["pair"], [[np.nan] * 2, [1, 2]])


def test_clashing_columns_are_numbered_and_keep_their_errors():
    first = table_of({"f": [1.0], "f_error": [0.1], "f_1": [9], "v (km/s)": [1] * u.km / u.s})
    second = table_of({"f": [2.0], "v (km/s)": [2] * u.km / u.s, "e_v": [0.3]})
    result = join_tables(first, second, "row")
    assert len(result.columns) == 7
    errors = {cells(result, n)[0]: result.errors(n) for n in result.columns if n.startswith("f_")}
    assert (errors[1], errors[2], errors[9]) == (0.1, None, None)
    assert (result.errors("v_3"), result.errors("v_2")) == (None, 0.3)


@pytest.mark.parametrize(
    ("first", "second", "on", "message"),
    [
        ({"a": [1], "b": [1]}, {"a": [1], "b": [1]}, "", "Both have: a, b"),
        ({"a": [1]}, {"b": [1]}, "a", '"second": The table has no column "a"'),
        ({"a": [1] * u.m}, {"a": [1] * u.s}, "a", 'One is in "m" and the other in "s"'),
        ({"a": [GAIA]}, {"a": [float(GAIA)]}, "a", "lost the last digits"),
        ({"a": [1.5]}, {"a": ["x"]}, "a", "Text cannot be compared"),
    ],
)
def test_keys_that_cannot_match_are_refused(first, second, on, message):
    with pytest.raises(AflakError, match=message):
        join_tables(table_of(first), table_of(second), on)


def test_a_surprising_join_is_told_of():
    with pytest.warns(AflakWarning, match='No "a" of the first'):
        join_tables(table_of(a=[1]), table_of(a=[2]))
    with pytest.warns(AflakWarning, match="repeats in both"):
        assert len(join_tables(table_of(a=[1, 1]), table_of(a=[1, 1]))) == 4
    same = table_of(a=np.zeros(100_000, int))
    with Context(1 << 28).active(), pytest.raises(AflakError, match="10,000,000,000 pairs"):
        join_tables(same, same)
