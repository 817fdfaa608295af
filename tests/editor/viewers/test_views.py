import re

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

import aflakpy
from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.viewers.readout import readout
from aflakpy.editor.viewers.table import TableLayout
from aflakpy.scenes.scene import Marks, Shapes
from tests.support.agreement import assert_agree
from tests.support.outside import real_fits


def hover(hands, output, *point):
    hands.viewer(output).hover(Pointer(tuple(hands.at(output, *point))))
    hands.settle()


def test_pixels_are_crisp_and_the_read_out_agrees_with_astropy(edit):
    path = real_fits("2mass_gc_h_int16.fits")
    hands = edit(path).settle()
    viewer = hands.viewer("data")
    viewer.scroll(Pointer(tuple(hands.at("data", 100, 200))), 20)
    picture = hands.settle().viewer("data").picture
    assert len(np.unique(picture.image.reshape(-1, 4), axis=0)) <= picture.main.values.size < 200
    with fits.open(path) as hdus:
        sky, pixel = WCS(hdus[0].header, fix=False).pixel_to_world(100, 200), hdus[0].data[200, 100]
    ra = sky.ra.to_string(u.hour, sep=":", precision=2, pad=True)
    dec = sky.dec.to_string(sep=":", precision=1, pad=True, alwayssign=True)
    assert (
        readout(picture, hands.at("data", 100.3, 199.7))
        == f"(100, 200)    {pixel:.5g}    {ra} {dec}"
    )


def test_hovering_shows_the_spaxel_and_the_cursor_on_other_maps(show):
    hands = show("map", "binned", "spectrum")
    hover(hands, "binned", 14, 20)
    spectrum = hands.viewer("spectrum")
    assert_agree(
        spectrum.picture.main.y, aflakpy.load_sample("galaxy", aflakpy.Array).data[:, 50, 48]
    )
    np.testing.assert_allclose(hands.viewer("map").echo, (48, 50), atol=1e-3)
    hands.viewer("binned").hover(None)
    assert_agree(hands.settle().viewer("spectrum").picture.main.y, spectrum.value.data)


def test_with_no_spectrum_in_sight_the_spaxel_gets_a_panel(show):
    hands = show("map")
    hover(hands, "map", 30, 40)
    assert hands.workspace.viewer_in("spaxel").spaxel[1:3] == (30, 40)
    assert "spaxel" in hands.workspace.docks.panels


def test_zoom_is_shared_through_the_sky_and_a_double_click_undoes_it(show):
    hands = show("map", "binned")
    hands.viewer("map").scroll(Pointer(tuple(hands.at("map", 60, 60))), 4)
    left, right, *_ = hands.settle().viewer("map").window
    assert_agree(
        hands.viewer("binned").window[:2], ((left - 20) / 2, (right - 20) / 2), rtol=1e-7, atol=1e-3
    )
    hands.drag_in("map", (60, 60), double=True)
    assert hands.document.windows == {}
    assert not hands.document.dirty


def test_a_spectrum_takes_errors_an_overlay_a_residual_and_line_labels(show):
    hands = show("spectrum", "model")
    hands.in_viewer("spectrum", "View", "Overlay", "model")
    hands.in_viewer("spectrum", "View", "Residual from the first overlay")
    hands.in_viewer("spectrum", "View", "Line labels…")
    hands.fill("Redshift", 0.03)
    viewer = hands.settle().viewer("spectrum")
    data, model, residual, marks = viewer.picture.scene.layers
    assert_agree(data.error**2, viewer.value.variance, rtol=1e-7)
    assert_agree(residual.y, data.y - model.y, rtol=1e-7, atol=1e-4)
    assert isinstance(marks, Marks)
    assert marks.x[marks.labels.index("H-alpha")] == pytest.approx(6564.6 * 1.03, abs=0.1)


def test_contours_of_a_binned_map_land_on_the_same_sky(show):
    hands = show("map", "binned")
    hands.in_viewer("map", "View", "Contours of", "binned")
    contours = hands.viewer("map").picture.scene.layers[1]
    assert isinstance(contours, Shapes)
    np.testing.assert_allclose(contours.paths[-1][:-1].mean(axis=0), (47.5, 47.5), atol=0.7)


def test_tables_and_headers_are_searched_and_scrolled(show):
    hands = show("table", "cube")
    table = hands.viewer("table")
    table.scroll(Pointer((50, 50)), -1e6)
    assert TableLayout(table.picture, table.scrolled).rows()[-1][0] == "source 4999"
    hands.in_viewer("cube", "View", "Header")
    hands.viewer("cube").rows()[1].commit("REDSH")
    assert TableLayout(hands.settle().viewer("cube").picture, (0, 0)).rows() == [
        ["Z", "0.03", "redshift"]
    ]


def test_dragging_orbits_a_cloud(show):
    hands = show("cloud")
    before = hands.viewer("cloud").picture.image
    hands.drag(hands.viewer("cloud"), (200, 200), (200, 500))
    assert hands.viewer("cloud").display.elevation == 90
    after = hands.settle().viewer("cloud").picture.image
    assert after[..., 3].sum() > 1.3 * before[..., 3].sum()


def test_a_stroke_drawn_on_the_pad_is_recognised_and_undone_whole(edit):
    hands = edit("sketch_recognition").settle()
    before = len(hands.viewer("shapes").value)
    hands.drag_in("sketch", (200, -200), (500, -200), (350, -450), (200, -200))
    assert list(hands.viewer("shapes").value.columns["shape"][before:]) == ["triangle"]
    hands.key("Ctrl+Z")
    assert len(hands.settle().viewer("shapes").value) == before


def test_the_read_out_of_a_map_has_its_error(edit):
    hands = edit("equivalent_width").settle()
    viewer = hands.viewer("continuum")
    viewer.pointer = tuple(hands.at("continuum", 48, 40))
    viewer.readout()
    hands.settle()
    value, error = map(float, re.search(r"(\S+) ± (\S+)", viewer.readout()).groups())
    assert error == pytest.approx(np.sqrt(viewer.value.variance[40, 48]), rel=0.05)
    assert value == pytest.approx(viewer.value.data[40, 48], abs=error / 10)


def test_a_wide_table_has_a_bar_that_is_dragged_to_its_last_column(edit, tmp_path):
    names = ",".join(f"a_long_name_{n}" for n in range(40))
    (tmp_path / "wide.csv").write_text(f"{names}\n{','.join('1' * 40)}\n")
    hands = edit(tmp_path / "wide.csv").settle()
    viewer = hands.viewer(next(iter(hands.graph.outputs)))
    (x, y), area = TableLayout(viewer.picture, (0, 0)).thumb_across.centre, viewer.picture.plot.area
    hands.drag(viewer, (x, y), (area.right, y))
    sheet = TableLayout(viewer.picture, viewer.scrolled)
    assert sheet.origin[0] + area.width >= sum(sheet.widths)
    assert sheet.lefts()[0] == 0
    assert 39 in sheet.lefts()


def test_long_units_go_under_the_headings(edit, tmp_path):
    (tmp_path / "lines.csv").write_text("x [m],flux [1e-17 erg/s/cm2]\n1,2\n3,4\n")
    hands = edit(tmp_path / "lines.csv").settle()
    sheet = TableLayout(hands.viewer(next(iter(hands.graph.outputs))).picture, (0, 0))
    assert sheet.headings == [["x [m]", "flux"], ["", "[10⁻¹⁷ erg s⁻¹ cm⁻²]"]]
    assert [sheet.row_at(19 * line + 5) for line in range(5)] == [None, None, 0, 1, None]


def test_a_map_that_loses_its_picture_while_it_is_pointed_at_shows_no_spaxel(edit, monkeypatch):
    hands = edit("equivalent_width").settle()
    map, spectrum = hands.viewer("continuum"), hands.viewer("spectrum")
    monkeypatch.setattr(type(map), "picture", None)
    hands.workspace.gallery.spaxels.update([map, spectrum], (map, (30, 30)))
    assert not spectrum.spaxels
