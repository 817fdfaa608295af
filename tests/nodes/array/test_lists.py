"""Lists are made, looped over and gathered, from Python."""

import astropy.units as u
import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, AflakWarning, Array, InputFile, Region, Table, each, open_fits
from aflakpy.scenes.scene import Curve, View
from aflakpy_nodes import array, astro
from tests.support.agreement import assert_agree
from tests.support.cubes import noisy, write_cube


@pytest.fixture
def cube(tmp_path):
    values = noisy(12, 30, 40, blanks=0)
    return open_fits(write_cube(tmp_path / "cube.fits", values, STAT=np.full(values.shape, 4.0)))


def test_each_shape_gives_a_row_with_its_unit_and_error(cube):
    shapes = "box(10, 10, 3, 3, 0); box(20, 12, 5, 5, 0); circle(90, 90, 2); -box(20, 12, 1, 1, 0)"
    with pytest.warns(AflakWarning, match=r"Failed on circle\(90"):
        table = array.gather_table(astro.aperture_flux(cube[3], each(shapes)))
    plane = cube.data[3]
    sums = [plane[9:12, 9:12].sum(), plane[10:15, 18:23].sum() - plane[12, 20], np.nan]
    assert list(table.columns) == [
        "region",
        "aperture_flux",
        "aperture_flux_error",
        "warnings",
        "error",
    ]
    assert_agree(table.column("aperture_flux"), sums)
    assert_agree(table.errors("aperture_flux"), 2 * np.sqrt([9, 24, np.nan]))
    assert table.units["aperture_flux"] == u.Jy
    assert "covers none of the field" in table.column("error")[2]


def test_the_rows_of_a_catalogue_keep_their_columns(cube):
    @aflakpy.pipeline
    def photometry(source: Table, image: Array):
        circle = astro.circles(source, array.cell(source, "radius"))
        return {"flux": astro.aperture_flux(image, circle)}

    ra, dec = cube.sky.to_world([10.0, 25.0], [12.0, 15.0])
    columns = {"id": np.array([2**60 + 1, 7]), "RA": ra, "Dec": dec, "radius": np.array([2.0, 4])}
    table = array.gather_table(photometry(each(Table(columns)), cube[3])["flux"])
    direct = [astro.aperture_flux(cube[3], f"circle({at})") for at in ("10, 12, 2", "25, 15, 4")]
    assert table.column("id").tolist() == [2**60 + 1, 7]
    assert_agree(table.column("flux"), [float(flux.data) for flux in direct], rtol=1e-5)


def test_planes_are_known_by_their_place_in_the_spectrum(cube):
    table = array.gather_table(array.statistics(each(cube)).mean)
    assert_agree(table.column("mean"), cube.data.mean(axis=(1, 2)))
    assert_agree(table.column(first := next(iter(table.columns))), cube.spectral.centres)
    assert table.units[first] == cube.spectral.unit


def test_a_sweep_is_stacked_along_its_own_numbers(cube):
    with pytest.warns(AflakWarning, match="same noise"):
        pile = array.gather_stack(array.smooth(cube[0], width=each(np.array([1, 1.5, 2]))))
    assert (pile.axes[0].name, pile.axes[0].first, pile.axes[0].step) == ("width", 1, 0.5)
    assert_agree(pile[1].data, array.smooth(cube[0], width=1.5).data)
    assert_agree(pile[2].variance, array.smooth(cube[0], width=2).variance)


def test_units_are_converted_where_they_can_be_and_named_where_not():
    table = array.gather_table([Array.of(1.0, unit="Jy", variance=4.0), None, 500 * u.mJy])
    assert_agree(table.column("a"), [1, np.nan, 0.5])
    assert_agree(table.column("a_error"), [2, np.nan, np.nan])
    mixed = [1 * u.Jy, 2 * u.K, 3 * u.mK]
    assert array.gather_table(mixed).column("a_unit").tolist() == ["Jy", "K", "mK"]
    with pytest.warns(AflakWarning) as heard:
        [(_, y, *_)] = array.gather_plot(mixed).series.values()
    assert "cannot be converted" in str(heard[0].message)
    assert_agree(y, [2, 0.003])


def test_tables_are_joined_by_their_columns_names():
    one = Table({"x": np.array([1, 2]), "name": np.array(["a", "b"])}, {"x": u.m})
    other = Table({"item": np.array([9]), "x": np.array([300])}, {"x": u.cm})
    table = array.gather_table([one, None, one.take(np.array([], int)), other], [10, 20, 30, 40])
    assert table.column("item").tolist() == [1, 1, 2, 3, 4]
    assert table.column("name").tolist() == ["a", "b", "", "", ""]
    assert table.column("b").tolist() == [10, 10, 20, 30, 40]
    assert_agree(table.column("x"), [1, 2, np.nan, np.nan, 3])
    assert table.column("item_2")[-1] == 9


def test_spectra_are_drawn_on_the_first_one_s_axis(cube):
    other = astro.convert_axis(cube[:, 2, 2], "nm").to(u.mJy)
    first, second = array.gather_plot([cube[:, 1, 1], other]).scene(View()).layers
    assert isinstance(second, Curve)
    assert_agree(second.x, first.x, rtol=1e-14)
    assert_agree(second.y, cube.data[:, 2, 2], rtol=1e-14)


def test_whole_images_are_not_put_in_cells(cube):
    with pytest.raises(AflakError, match="Gather a stack or a plot"):
        array.gather_table([cube[0]])


def test_numbers_are_as_people_would_write_them():
    assert array.number_list(0, 0.4, 5) == [0, 0.1, 0.2, 0.3, 0.4]
    assert list(map(repr, array.number_list(1, 8, 4, spacing="logarithmic"))) == [
        "1",
        "2",
        "4",
        "8",
    ]
    assert array.number_list(1 * u.m, 300 * u.cm, 2) == [1 * u.m, 3 * u.m]


def test_a_table_names_files_only_within_their_folder(tmp_path):
    def listed(*names):
        return array.files_in_table(Table({"f": np.array(names)}), "f", InputFile(str(tmp_path)))

    assert listed("a/b.fits", "") == [InputFile(str(tmp_path / "a/b.fits")), None]
    for name in "../secret.fits", "/etc/passwd":
        with pytest.raises(AflakError, match="outside"):
            listed(name)


def test_circles_take_pixels_from_a_table_with_no_sky():
    table = Table({"X": np.array([1.0, 5]), "Y": np.array([2.0, 6])})
    assert astro.circles(table, 2.5) == Region.parse("circle(1, 2, 2.5); circle(5, 6, 2.5)")


def test_magnitudes_convert_by_their_formula_and_their_errors_by_its_slope():
    flux = 10 ** (-0.4 * (20 - 8.9))
    error = 0.4 * np.log(10) * flux * 0.1
    bright, faint = Array.of(1 * u.Jy, variance=0.0), Array.of(20 * u.ABmag, variance=0.01)
    rows = [
        Table({"f": np.array([v]), "f_err": np.array([e])}, {"f": unit, "f_err": unit})
        for v, e, unit in ((1.0, 0.0, u.Jy), (20.0, 0.1, u.ABmag))
    ]
    cells, tables = array.gather_table([bright, faint]), array.gather_table(rows)
    stack = array.gather_stack([bright, faint])
    for values, errors in (
        (cells.column("a"), cells.errors("a")),
        (tables.column("f"), tables.errors("f")),
        (stack.data, np.sqrt(stack.variance)),
    ):
        np.testing.assert_allclose([values, errors], [[1, flux], [0, error]], rtol=1e-6)
    back = array.convert_unit(array.convert_unit(faint, "Jy"), "mag(AB)")
    np.testing.assert_allclose([back.data, back.variance], [20, 0.01], rtol=1e-6)


def test_two_loops_each_keep_their_own_labels(cube):
    a, b = (
        astro.aperture_flux(cube[3], each(f"circle(9, 9, {r}); circle(20, 9, {r})")) for r in "23"
    )
    assert "region_2" not in array.gather_table(a, a).columns
    table = array.gather_table(a, b)
    assert [table.column(name)[0][-2] for name in ("region", "region_2")] == ["2", "3"]


def test_a_plot_draws_the_measurement_and_not_a_column_of_its_name():
    catalogue = Table({"id": np.array([1, 2]), "flux": np.array([1.0, 3.0])})
    measured = aflakpy.Items([10.0, 30.0], sources={"": catalogue}, name="flux")
    assert list(array.gather_plot(measured).scene(View()).layers[0].y) == [10, 30]


def test_plain_numbers_are_stacked():
    assert list(array.gather_stack([1 * u.Jy, 500 * u.mJy]).data) == [1, 0.5]
    assert list(array.gather_stack([1, 2.5]).data) == [1, 2.5]


def test_a_pile_says_why_it_has_no_errors():
    with pytest.warns(AflakWarning, match="1 of its 2 layers have none"):
        array.gather_stack([Array.of([1.0], variance=0.1), Array.of([2.0])])


def test_one_table_in_a_unit_of_another_kind_loses_no_row():
    tables = [Table({"flux": np.array([2.0])}, {"flux": unit}) for unit in (u.Jy, u.K)]
    table = array.gather_table(tables)
    assert (list(table.column("flux")), list(table.column("flux_unit"))) == ([2, 2], ["Jy", "K"])
    assert "flux" not in table.units


def test_a_magnitude_is_not_added_to_a_flux():
    flux, magnitude = (Array.of(np.ones(2) * unit) for unit in (u.Jy, u.ABmag))
    with pytest.raises(AflakError, match="Convert unit"):
        array.expression(flux, magnitude, formula="a + b")
