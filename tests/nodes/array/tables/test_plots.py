import io

import astropy.units as u
import numpy as np
import pytest
from PIL import Image

from aflakpy import AflakError, AflakWarning
from aflakpy.editor.viewers.picture import Appearance, picture_of
from aflakpy.graph.display import Display
from aflakpy.scenes.colours import SERIES
from aflakpy.scenes.renderer import write_picture
from aflakpy.scenes.scene import COLOURS, Points, Shapes, View, Window
from aflakpy.scenes.ticks import scene_ticks
from aflakpy_nodes.array import plot_table
from tests.support.tables import table_of

SURVEY = table_of(
    file=["b.fits", "a.fits", "c.fits"],
    z=[0.1, 0.2, 0.3],
    flux=[1, 10, 100] * u.Jy,
    flux_error=[2000, 500, np.nan] * u.mJy,
    model=[2e3, 2e4, 2e5] * u.mJy,
)


def scene_of(*arguments, **settings):
    return plot_table(*arguments, **settings).scene(View())


def bars(scene):
    return [p.tolist() for layer in scene.layers if isinstance(layer, Shapes) for p in layer.paths]


def test_by_default_the_measurement_is_drawn_against_the_first_column_with_its_bars():
    scene = scene_of(SURVEY)
    x, y = scene_ticks(scene, scene.bounds, 8, 6)
    assert (x.marks, y.title) == ([(0, "b.fits"), (1, "a.fits"), (2, "c.fits")], "flux [Jy]")
    assert bars(scene) == [[[0, -1], [0, 3]], [[1, 9.5], [1, 10.5]]]
    assert scene.bounds.bottom < -1
    assert bars(scene_of(SURVEY, errors=False)) == []


def test_long_names_keep_what_tells_them_apart():
    names = [f"manga-7495-{ifu}-LOGCUBE.fits" for ifu in (12701, 12704, 1901)]
    scene = scene_of(table_of(file=names, flux=[1, 2, 3]))
    marks = scene_ticks(scene, scene.bounds, 4, 6)[0].marks
    assert [label for _, label in marks] == ["12701", "12704", "1901"]


def test_errors_are_propagated_or_stated():
    assert bars(scene_of(SURVEY, "2 * flux", "z"))[1] == [[19, 0.2], [21, 0.2]]
    assert bars(scene_of(SURVEY, "z", "flux", y_error="model / 2"))[1] == [[0.2, 0], [0.2, 20]]


@pytest.mark.parametrize(("scale", "sign"), [("log", 1), ("log reversed", -1)])
def test_a_log_axis_is_labelled_with_the_values(scale, sign):
    scene = scene_of(SURVEY, "z", "flux", y_scale=scale)
    assert scene.layers[0].y.tolist() == [0, sign, 2 * sign]
    marks = dict(scene_ticks(scene, scene.bounds, 8, 6)[1].marks)
    assert [marks[sign * n] for n in range(3)] == ["1", "10", "100"]
    assert scene.y.text_at(2 * sign) == "100"
    [(_, low), (_, high)] = bars(scene)[0]
    assert not scene.bounds.bottom < low < scene.bounds.top
    assert high == pytest.approx(sign * np.log10(3))


def test_series_share_a_unit_and_each_has_one_colour():
    scene = scene_of(SURVEY, "z", "model, flux", lines=True)
    assert [layer.label for layer in scene.layers[:2]] == ["model", "flux"]
    assert scene.layers[1].y == pytest.approx([1e3, 1e4, 1e5])
    strokes = picture_of(scene, Appearance(Display(), (600, 400))).strokes
    assert len(SERIES) == COLOURS
    assert [stroke.layer % COLOURS for stroke in strokes] == [1, 1, 0, 1]
    with pytest.raises(AflakError, match='"z" has no unit, but "flux" is in "Jy"'):
        plot_table(SURVEY, "file", "flux, z")


def test_groups_past_the_colours_share_one():
    table = table_of(x=np.arange(13.0), kind=[*"aabbccddxyz", "", ""])
    layers = scene_of(table, "row", "x", by="kind").layers
    counts = {layer.label: len(layer.x) for layer in layers if isinstance(layer, Points)}
    assert counts == {"others": 3, "blank": 2, "a": 2, "b": 2, "c": 2, "d": 2}


def test_rows_that_cannot_be_drawn_are_counted():
    with pytest.warns(AflakWarning, match="not drawn in 3 of the 4 rows"):
        scene = scene_of(table_of(y=[1, 0, np.nan, np.inf]), y_scale="log")
    assert (scene.x.label, scene.layers[0].x.tolist()) == ("row", [1])


def test_a_crowd_has_a_sample_of_its_bars_until_it_is_zoomed_into():
    plot = plot_table(table_of(x=np.arange(9000.0), y=np.ones(9000), e_y=np.ones(9000)))
    assert "sample" in plot.scene(View()).layers[COLOURS].label
    close = plot.scene(View(window=Window(100, 199, 0, 2)))
    assert (len(bars(close)), close.layers[COLOURS].label) == (100, "")


@pytest.mark.parametrize("count", [0, 1, 3])
def test_the_picture_has_the_points(count):
    scene = scene_of(SURVEY.take(slice(count)), y_scale="log", lines=True, by="z")
    write_picture(scene, stream := io.BytesIO(), title="flux", display=Display())
    colours = {"#{:02x}{:02x}{:02x}".format(*c) for _, c in Image.open(stream).getcolors(1 << 24)}
    assert colours & set(SERIES) == set(SERIES[:count])


def test_a_logger_s_times_keep_their_gaps():
    times = ["2027-01-03 10:30:00", "2027-01-03 10:00:00", "", "2027-01-03T18:00"]
    with pytest.warns(AflakWarning, match="1 of the 4"):
        plot = plot_table(table_of(when=times, level=[1.0, 2, 3, 4]))
    assert plot.series["level"][0].tolist() == [0.5, 0, 8]
    assert (plot.names[0], plot.units[0]) == ("when since 2027-01-03 10:00:00", "h")
