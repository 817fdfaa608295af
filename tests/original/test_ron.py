from hypothesis import given
from hypothesis import strategies as st

from aflakpy.original import ron

NAMES = st.from_regex(r"[A-Z][a-z]{0,3}x", fullmatch=True)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**17), 10**17)
    | st.floats(allow_nan=False)
    | st.text(),
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(NAMES, inner, min_size=1)
        | st.builds(ron.Tagged, NAMES, st.lists(inner).map(tuple))
    ),
    max_leaves=12,
)


def written(value):
    if isinstance(value, ron.Tagged):
        return value.tag + written(value.items)
    if isinstance(value, dict):
        return (
            "("
            + "".join(f"{key}: {written(item)}, // a note\n" for key, item in value.items())
            + ")"
        )
    if isinstance(value, list | tuple):
        return ("[{}]" if isinstance(value, list) else "({})").format(",".join(map(written, value)))
    if isinstance(value, str):
        return (
            '"'
            + "".join(
                f"\\{c}" if c in '"\\' else c if c.isascii() else f"\\u{{{ord(c):x}}}"
                for c in value
            )
            + '"'
        )
    return str(value).lower() if isinstance(value, bool) else str(value)


@given(VALUES)
def test_ron_reads_back_what_is_written(value):
    assert ron.parse(written(value)) == value
