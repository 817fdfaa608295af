import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from aflakpy.formats.delimited import parse_table


@given(
    st.lists(
        st.tuples(
            st.floats(allow_nan=False),
            st.integers(-(10**17), 10**17),
            st.text('ab,;"\t\n é', max_size=5),
        ),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_python_s_csv_writes_is_read_back(rows, delimiter):
    rows = [(x, n, f"<{text}>") for x, n, text in rows]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(
        [("x", "n", "t"), *rows]
    )
    assert (
        list(zip(*(c.tolist() for c in parse_table(text.getvalue()).columns.values()), strict=True))
        == rows
    )
