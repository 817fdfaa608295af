"""Regions of every kind, frame and sign, for property tests."""

from hypothesis import strategies as st

from aflakpy import Region, Shape
from aflakpy.data.regions.shape import KINDS, PIXEL_FRAMES, SIZE_MARKS, SKY_FRAMES, unit_of

NUMBERS = st.integers(-80_000, 80_000).map(lambda n: n / 1000)


@st.composite
def shapes(draw):
    kind = draw(st.sampled_from([kind for kind in KINDS if kind != "pixels"]))
    frame, layout = draw(st.sampled_from([*PIXEL_FRAMES, *SKY_FRAMES])), KINDS[kind]
    positions = [draw(NUMBERS) for _ in range({"line": 4, "polygon": 8}.get(kind, 2))]
    sizes = sorted(abs(draw(NUMBERS)) + 1 for _ in range(layout.sizes))
    angles = sorted(draw(st.sets(st.integers(0, 359), min_size=3, max_size=3)))[: layout.angles]
    unit = draw(st.sampled_from(["", "", *SIZE_MARKS])) if sizes else ""
    sign = draw(st.sampled_from(["", "", "-", "+"]))
    numbers = tuple(map(float, (*positions, *sizes, *angles)))
    return Shape(kind, numbers, frame, sign, "" if unit == unit_of(frame) else unit)


REGIONS = st.lists(shapes(), min_size=1, max_size=4).map(lambda some: Region(tuple(some)))
