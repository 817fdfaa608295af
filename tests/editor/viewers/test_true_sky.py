import re

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord

from aflakpy import Band
from aflakpy.data.regions.grid import Grid
from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.viewers.picture import Appearance, picture_of
from aflakpy.editor.viewers.table import LINE
from aflakpy.graph.display import Display
from aflakpy.packs.registry import installed
from aflakpy.scenes.compose import compose
from aflakpy.scenes.scene import View
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of
from tests.support.point_sources import GRIDS, MIDDLE, SOURCE, east_and_north, point_source
from tests.support.toys import Builder


class Field:
    """The source on one grid, with its catalogue, and on a plain grid beside it."""

    def __init__(self, edit, folder, grid):
        self.wcs, self.pixel = point_source(folder / "map.fits", grid)
        self.plain = point_source(folder / "plain.fits", "plain")[1]
        rows = "".join(f"{each.ra.deg},{each.dec.deg}\n" for each in (MIDDLE, SOURCE))
        (folder / "stars.csv").write_text(f"ra,dec\n{rows}")
        built = Builder(registry=installed())
        for name, node, suffix in [
            ("map", "fits", "fits"),
            ("plain", "fits", "fits"),
            ("stars", "table", "csv"),
        ]:
            built.node(f"read_{name}", f"io.read_{node}", file=str(folder / f"{name}.{suffix}"))
            built.output(name, f"read_{name}")
        self.hands = edit(built.graph, installed()).settle()
        self.viewer = self.hands.viewer("map")
        self.viewer.restyle(interval="min-max")

    def choose(self, *labels):
        self.hands.settle().in_viewer("map", *labels)

    def drawn_source(self):
        """Return the middle of what is bright in the image on the screen."""
        picture = self.hands.settle().viewer("map").picture
        rows, columns = np.nonzero(picture.image[..., 1] > 0.8)
        return np.array([columns.mean(), rows.mean()]) + 0.5 + picture.image_area[:2]

    def pixel_at(self, point):
        return np.array(self.viewer.picture.plot.to_scene(tuple(point)))

    def point_at(self, output, at):
        self.viewer.hover(None)
        self.hands.viewer(output).hover(Pointer(tuple(at)))
        self.hands.settle()


@pytest.fixture(params=GRIDS)
def field(request, edit, tmp_path):
    return Field(edit, tmp_path, request.param)


def test_with_north_up_the_source_lies_where_the_sky_has_it(field):
    field.choose("View", "North up")
    field.choose("View", "Compass")
    field.choose("View", "Scale bar")
    picture, source = field.viewer.picture, field.drawn_source()
    compass, bar = picture.guides
    per_arcsec = np.ptp(bar.path[:, 0]) / float(bar.texts[0][1][:-1])
    east, north = east_and_north(field.wcs, field.pixel.round())
    assert_agree(source, picture.plot.area.centre - per_arcsec * np.array([east, north]), atol=1.0)
    assert_agree(compass.path[[0, 2]] - compass.path[1], [(0, -26), (-26, 0)], atol=0.1)


@pytest.mark.parametrize("north_up", [False, True])
def test_read_out_marker_and_region_agree_with_astropy(field, north_up):
    field.viewer.restyle(north_up=north_up)
    field.choose("View", "Markers of", "stars")
    source = field.drawn_source()
    assert_agree(field.pixel_at(source), field.pixel.round(), atol=0.25)
    marker = np.mean(field.viewer.picture.strokes[1].points[:-1], axis=0)
    assert_agree(field.pixel_at(marker), field.pixel, atol=0.01)

    field.point_at("map", marker)
    row, _, value, world = field.viewer.readout().split("    ")
    is_galactic = "°" in world
    frame, unit = ("galactic", u.deg) if is_galactic else ("icrs", (u.hourangle, u.deg))
    told = SkyCoord(*world.replace("°", "").split(), unit=unit, frame=frame)
    assert (row, value) == ("stars, row 2", "1")
    assert_agree(field.wcs.world_to_pixel(told), field.pixel.round(), atol=0.5)
    assert field.hands.viewer("stars").marked_row == 1
    field.point_at("stars", (20, 2.5 * LINE))
    assert_agree(field.viewer.echo, field.pixel, atol=0.01)

    field.choose("Draw", "Circle")
    field.hands.drag(field.viewer, marker, marker + np.array([25, 0]))
    region = field.hands.settle().graph.nodes["region"].value
    for output, expected in ("map", field.pixel), ("plain", field.plain):
        [shape] = region.on(Grid.of(field.hands.viewer(output).value)).shapes
        assert_agree(shape.numbers[:2], expected, atol=0.5)


def test_offsets_are_those_of_astropy(field):
    field.choose("View", "Offsets from the middle")
    picture = field.viewer.picture
    title, marks = picture.ticks[0]
    angle = re.search(r"PA (\d+)", title)
    angle = np.radians(int(angle[1]) if angle else 0 if title.startswith("ΔDec") else 90)
    for x, label in marks:
        offsets = east_and_north(field.wcs, (x, picture.scene.bounds.middle[1]))
        assert_agree(offsets @ (np.sin(angle), np.cos(angle)), float(label), atol=0.01)
    assert len(marks) > 1


def test_a_round_source_on_oblong_pixels_is_drawn_round(edit, tmp_path):
    plot = Field(edit, tmp_path, "oblong").hands.settle().viewer("map").picture.plot
    across, up = np.abs(plot.to_screen((1, 1)) - plot.to_screen((0, 0)))
    assert across / up == pytest.approx(1.36 / 0.29)


@pytest.mark.parametrize("channels", [50, 900, 40_000])
def test_a_line_of_one_channel_keeps_its_height_with_no_sharp_turn(channels):
    values = np.zeros(channels)
    values[channels // 3] = 7
    scene = compose(cube_of(values)[:, 0, 0], View(), Display(), {})
    picture = picture_of(scene, Appearance(Display(), (600, 300)))
    [points] = (np.array(stroke.points) for stroke in picture.strokes)
    assert points[:, 1].min() == pytest.approx(picture.plot.screen_y(7))
    assert (np.diff(points, axis=0) == 0).any(axis=1).all()


def test_add_to_figure_takes_the_view_and_follows_the_graph(edit, tmp_path):
    field = Field(edit, tmp_path, "turned")
    for labels in ("View", "North up"), ("View", "Markers of", "stars"), ("Colours", "sqrt"):
        field.choose(*labels)
    field.choose("Export", "Add to figure")
    field.hands.in_viewer("plain", "Export", "Add to figure")
    first, second = field.hands.viewer("figure").value.panels
    assert (first.display.north_up, first.display.stretch, second.display.north_up) == (
        True,
        "sqrt",
        False,
    )
    assert [len(table) for table in first.overlays.values()] == [2]
    field.hands.select("read_map")
    field.hands.fill("file", tmp_path / "plain.fits")
    assert field.hands.settle().viewer("figure").value.panels[0].data.sky == second.data.sky


def test_a_volume_is_rough_while_it_is_orbited_and_then_fine(edit):
    hands = edit("volume_view").settle()
    viewer = hands.viewer("volume")
    fine = viewer.picture.main.values.shape
    assert [layer.label.split()[0] for layer in viewer.picture.scene.layers[2:4]] == [
        "band",
        "channel",
    ]
    hands.drag(viewer, (200, 200), (250, 200), release=False)
    assert hands.settle().viewer("volume").picture.main.values.shape < fine
    hands.workspace.mouse.move(Pointer((250, 200)))
    assert hands.settle().viewer("volume").picture.main.values.shape == fine
    assert viewer.display.azimuth == 35


def test_a_volume_in_a_figure_goes_on_following_its_channel_and_band(edit):
    hands = edit("volume_view").settle()
    shown = hands.viewer("volume").display
    hands.in_viewer("volume", "Export", "Add to figure")
    [panel] = hands.settle().viewer("figure").value.panels
    assert (panel.display.channel, panel.display.band) == (shown.channel, shown.band) != (None, "")
    hands.viewer("volume").set_value("channel", 7)
    hands.viewer("volume").set_value("band", Band(3, 9))
    [panel] = hands.settle().viewer("figure").value.panels
    assert (panel.display.channel, panel.display.band) == (7, "3:9")


def test_a_spectrum_in_a_figure_goes_on_following_its_band(edit):
    hands = edit("sample:small_galaxy").settle()
    hands.in_viewer("spectrum", "Export", "Add to figure")
    hands.viewer("spectrum").set_value("band", Band(3, 9))
    [panel] = hands.settle().viewer("figure").value.panels
    assert panel.display.band == "3:9"
