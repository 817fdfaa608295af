import numpy as np
import pytest

import aflakpy
from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.controls.rows import Tiles
from aflakpy.editor.panels.start import start_rows
from aflakpy.engine.outcome import Failure
from aflakpy.library.bundled import sample_graphs, sample_index, sample_picture
from aflakpy_nodes import astro, io
from tests.support.agreement import assert_agree
from tests.support.hands import items_of
from tests.support.outside import real_fits

OPTICAL, RADIO = (
    ["Fit these lines", "Masked moments", "A cut", "A table of fluxes"],
    ["Fit a Gaussian", "Masked moments", "A cut", "A catalogue"],
)


def offered(hands):
    hands.settle().rows("graph")  # which asks the packs
    return [item.label for item in items_of(hands.settle().rows("graph")) if item.enabled]


def numbers_of(value):
    if isinstance(value, aflakpy.Table):
        return [value.numbers(name) for name in value.columns if name.endswith("flux")]
    return value.data


def take(hands, title):
    assert title in offered(hands)
    hands.choose(title, among=hands.rows("graph"))
    return hands.settle()


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("gmos_ngc3081.fits", OPTICAL),
        ("kcwi_sdss0958.fits", OPTICAL),
        ("kmos_gum43.fits.gz", OPTICAL),
        ("ngc4324_co_4d.fits", RADIO),
        ("nro45_cnd_aflak.fits", RADIO),
        ("2mass_gc_h_int16.fits", []),
    ],
)
def test_each_step_that_is_offered_gives_results_in_one_click_and_one_undo(edit, name, steps):
    hands = edit(real_fits(name))
    assert offered(hands) == steps
    opened = hands.graph
    for title in steps:
        new = take(hands, title).graph.outputs.keys() - opened.outputs.keys()
        values = [hands.viewer(id).value for id in new]
        assert values
        if (name, title) == ("kcwi_sdss0958.fits", "A table of fluxes"):  # a quasar has to be told
            assert "none found" in values[0].cause
            hands.fill("redshift", "2.49")
            values = [hands.settle().viewer(id).value for id in new]
            hands.key("Ctrl+Z")
        assert not [value for value in values if isinstance(value, Failure)]
        assert all(np.isfinite(numbers_of(value)).any() for value in values)
        hands.key("Ctrl+Z")
        assert hands.graph is opened


def test_the_lines_that_are_fitted_are_those_under_the_band(edit):
    hands = edit("sample:galaxy").settle()
    hands.fill("band", "6910:6942 Angstrom")
    lines = take(hands, "Fit these lines").graph.parameters["lines"].value
    assert sorted(lines.split(", ")) == ["[S II] 6716", "[S II] 6731"]


def test_masked_moments_of_a_radio_cube_follow_the_band(edit):
    hands = take(edit("sample:radio_disc"), "Masked moments")
    hands.fill("band", "1520:1720 km/s")
    assert np.nanpercentile(hands.settle().viewer("moment1").value.data, 2) > 1520


def draw(hands, output, tool, *points):
    hands.in_viewer(output, "Draw", tool)
    hands.drag_in(output, *points)


def test_on_a_map_with_a_cut_a_line_moves_the_cut_and_a_circle_gives_its_spectrum(edit):
    hands = take(edit("sample:radio_disc"), "A cut")
    draw(hands, "band_map", "Circle", (60, 48), (65, 48))
    draw(hands, "band_map", "Cut line", (20, 20), (70, 70))
    kinds = [hands.graph.nodes[id].value.shapes[0].kind for id in ("region", "path")]
    assert kinds == ["circle", "line"]


@pytest.mark.parametrize(
    ("sample", "output"), [("line_fit", "velocity"), ("position_velocity", "map")]
)
def test_a_shape_drawn_on_any_map_gives_its_spectrum(edit, sample, output):
    hands = edit(sample).settle()
    draw(hands, output, "Circle", (55, 50), (60, 50))
    cube = io.read_fits(hands.graph.nodes["cube"].value)
    expected = astro.region_spectrum(cube, hands.graph.nodes["region"].value)
    assert_agree(hands.viewer("region_spectrum_2").value.data, expected.data)
    hands.key("Ctrl+Z")
    assert not hands.document.dirty


def test_a_shape_on_a_new_map_goes_to_the_spectrum_that_is_there(edit):
    hands = take(edit("sample:galaxy"), "Fit these lines")
    outputs, whole = list(hands.graph.outputs), hands.viewer("spectrum").value.data
    draw(hands, "velocity", "Circle", (55, 50), (58, 50))
    assert list(hands.graph.outputs) == outputs
    assert hands.viewer("spectrum").value.data.max() < whole.max() / 10


def test_line_fit_shows_the_data_model_and_residual_of_the_spaxel_under_the_pointer(edit):
    hands = edit("line_fit").settle()
    hands.viewer("velocity").hover(Pointer(tuple(hands.at("velocity", 60, 40))))
    data, model, residual, zero = hands.settle().workspace.viewer_in("spaxel").picture.scene.layers
    cube = io.read_fits("sample:galaxy")
    fit = astro.fit_lines(cube, redshift=0.03).model[:, 40, 60].data
    assert_agree(model.y, fit[np.isfinite(fit)])
    assert_agree(data.y, cube[:, 40, 60].data[np.isfinite(fit)])
    assert_agree(residual.y - zero.y[0], data.y - model.y, atol=1e-6)


def test_the_band_is_dragged_from_its_middle_though_the_channel_lies_there(edit):
    hands = edit("sample:galaxy").settle()
    hands.drag_in("spectrum", 6763, 6770, 6783)
    assert (hands.graph.nodes["channel"].value, hands.graph.nodes["band"].value.start) == (
        None,
        6772.5,
    )


def test_every_sample_is_on_the_start_screen_once_with_a_picture():
    listed = [name for names in sample_index().fields.values() for name in names]
    assert sorted(listed) == list(sample_graphs())
    assert all(sample_picture(name).is_file() for name in listed)
    for name, parameters in sample_index().own_files.items():
        assert set(parameters) <= aflakpy.load(name).parameters.keys()


def test_a_sample_is_used_on_one_s_own_file_which_is_then_recent(edit):
    def use(hands, title):
        rows = start_rows(hands.session, hands.workspace.files)
        tiles = (tile for row in rows if isinstance(row, Tiles) for tile in row.tiles)
        hands.session.answer(next(t for t in tiles if t.item.label == title).button.action)

    hands, path = edit(None), real_fits("l1448_13co.fits")
    use(hands, "Moment maps")
    hands.enter(path)
    assert hands.settle().viewer("moment0").value.shape == (105, 105)
    later = edit(None)
    assert path.name in [
        i.label for i in items_of(start_rows(later.session, later.workspace.files))
    ]
    use(later, "Cube explorer")
    later.choose(path.name)
    assert later.settle().viewer("spectrum").value.shape == (53,)


def test_a_shape_on_a_cut_is_not_taken_for_a_patch_of_sky(edit):
    hands = take(edit(real_fits("ngc4324_co_4d.fits")), "A cut")
    before = hands.viewer("spectrum").value.data
    draw(hands, "cut", "Circle", (20, 20), (24, 20))
    assert_agree(hands.settle().viewer("spectrum").value.data, before)


def test_a_gaussian_is_fitted_without_the_neighbouring_lines(edit):
    hands = take(edit(real_fits("g035_n2hp_4d.fits")), "Fit a Gaussian")
    flux, band = hands.viewer("flux").value.data, hands.viewer("band_map").value.data
    assert np.isfinite(flux[band > np.nanpercentile(band, 90)]).mean() > 0.9


def test_the_steps_agree_on_an_optical_line_s_flux_and_its_unit(edit):
    hands = edit(real_fits("muse_abell478_halpha_cut.fits"))
    take(take(hands, "Fit these lines"), "Masked moments")
    fitted, summed = hands.viewer("flux").value, hands.viewer("moment0").value
    assert summed.unit == fitted.unit
    assert_agree(np.nanmedian(summed.data / fitted.data), 1, rtol=0.3)


def test_a_table_of_fluxes_gains_a_row_with_each_drag_while_shift_is_held(edit):
    hands = take(edit("sample:small_galaxy"), "A table of fluxes")
    draw(hands, "band_map", "Circle", (20, 15), (24, 15))
    hands.drag_in("band_map", (10, 15), (13, 15), shift=True)
    table, region = hands.viewer("fluxes").value, hands.graph.nodes["region"].value
    expected = aflakpy.load("aperture_table").run(
        "table", cube="sample:small_galaxy", regions=region
    )["table"]
    assert [shape.kind for shape in region.shapes] == ["circle", "circle"]
    assert list(table.columns["shape"]) == ["A", "B"]
    assert_agree(table.numbers("Halpha_flux"), expected.numbers("Halpha_flux"))


@pytest.mark.parametrize("order", [1, -1])
def test_the_fit_and_the_table_share_one_redshift(edit, order):
    hands = edit("sample:small_galaxy")
    for title in ["Fit these lines", "A table of fluxes"][::order]:
        take(hands, title)
    names = [node.name for node in hands.graph.parameters.values()]
    assert [name for name in names if name.startswith("redshift")] == ["redshift"]


def test_a_graph_that_a_step_has_shrunk_grows_with_its_panel(edit):
    hands = edit("sample:small_galaxy")
    hands.canvas.resize((500, 200))
    small = take(hands, "Fit these lines").canvas.camera.zoom
    hands.canvas.resize((700, 500))
    assert hands.canvas.camera.zoom > 1.3 * small
