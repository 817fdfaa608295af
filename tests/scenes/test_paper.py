"""What a reader of a printed figure or table needs to find on it."""

import numpy as np
import pytest

import aflakpy
from aflakpy import Array, Table
from aflakpy.scenes.figures.page import laid_out
from aflakpy.scenes.renderer import styled
from aflakpy_nodes import array
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of
from tests.support.point_sources import point_source


def paper_of(figure):
    with styled(figure.font_size):
        return laid_out(figure)


def texts_of(figure):
    return {text.get_text(): text for text in paper_of(figure).axes[0].texts}


def map_on(grid, folder):
    point_source(folder / "map.fits", grid)
    return aflakpy.open_fits(folder / "map.fits")


@pytest.mark.parametrize(
    ("grid", "north_up", "expected"),
    [("turned", False, True), ("turned", True, False), ("plain", False, False)],
)
def test_a_map_has_a_compass_where_north_is_not_up(grid, north_up, expected, tmp_path):
    assert ("N" in texts_of(array.panel(map_on(grid, tmp_path), north_up=north_up))) == expected


def test_shapes_carry_their_labels_inside_the_map():
    regions = "circle(10, 10, 4) # text={A}; circle(30, 38, 4) # text={B}; point(99, 9) # text={C}"
    texts = texts_of(array.panel(Array.of(np.eye(40)), regions=regions))
    assert list(texts) == ["A", "B"]
    assert_agree([each.get_position() for each in texts.values()], [(10, 14), (30, 34)], atol=1)


def test_a_spectrum_shows_its_band_in_its_own_unit_and_fills_its_row():
    spectrum, image = cube_of(1e-17 * np.arange(30.0)[:, None, None])[:, 0, 0], Array.of(np.eye(9))
    figure = array.panel(image, array.panel(image))
    paper = paper_of(array.panel(spectrum, figure, band="10:20", spectral_unit="nm"))
    [shade] = (axes := paper.axes[2]).patches
    assert_agree((shade.get_x(), shade.get_width()), (500.95, 1), atol=1e-9)
    assert axes.get_position().width > 0.8
    assert "2\N{MULTIPLICATION SIGN}10⁻¹⁶" in [each.get_text() for each in axes.get_yticklabels()]


def test_six_maps_of_one_field_fit_one_column_of_a_page(tmp_path):
    image, figure = map_on("plain", tmp_path), None
    for _ in range(6):
        figure = array.panel(image, figure)
    paper = paper_of(array.figure_layout(figure, width="one column"))
    assert paper.get_figheight() * 25.4 < 237
    assert [axes.xaxis.label.get_visible() for axes in paper.axes] == [False] * 5 + [True]


def test_a_table_gives_each_value_with_its_error_and_no_empty_column():
    columns = {
        "flux": [31.35031, 2.821057e-18, np.nan, 5.0],
        "flux_error": [0.5564, 2.351e-20, np.nan, -99],
        "warnings": [""] * 4,
    }
    [text] = texts_of(array.panel(Table({name: np.array(c) for name, c in columns.items()})))
    assert text.split("\n") == ["flux", "31.35 ± 0.56", "(2.821 ± 0.024)e-18", "nan", "5 ± -99"]
