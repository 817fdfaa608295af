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
    with pytest.raises(AflakError, match='"x" has "m" in one table, and "s" in another'):
        array.gather_table([one, Table({"x": np.ones(1)}, {"x": u.s})])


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
