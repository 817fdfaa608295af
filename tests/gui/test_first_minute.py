"""From a real cube to a velocity field, and back through the history, with the real mouse."""

import numpy as np

from aflakpy.editor.history.panel import LINE
from aflakpy.editor.session.opening import document_for
from aflakpy.gui.colours import TEXT, of_layer
from aflakpy_nodes import io
from tests.support.exhibits import REGISTRY
from tests.support.outside import real_fits


def count_of(colour, pixels):
    return int((np.abs(pixels - colour).max(axis=2) < 25).sum())


def test_two_actions_lead_from_a_cube_to_its_velocity_field_and_a_spaxel_s_fit(user):
    path = real_fits("muse_abell478_halpha_cut.fits")
    user.open(document_for(path, REGISTRY))
    user.settle()

    user.choose("Fit these lines")
    user.settle()
    user.move(user.in_viewer("velocity", 25, 14))
    user.settle()

    # Velocities from the centroid of [N II], with no fit, and the cluster's published redshift.
    cube, velocity = io.read_fits(path), user.viewer("velocity").value.data
    line = cube[262:277].data - np.median(cube[180:330].data, axis=0)
    wavelength = np.tensordot(cube.spectral.centres[262:277], line, 1) / line.sum(axis=0)
    centroid, bright = 299_792 * (wavelength / np.median(wavelength) - 1), line.sum(axis=0) > 800
    assert bright.sum() > 200
    assert np.corrcoef(velocity[bright], centroid[bright])[0, 1] > 0.9
    assert abs(user.viewer("velocity").value.card("Z_ZERO") - 0.086) < 0.002

    spectrum = user.viewer("spectrum")
    assert spectrum.spaxel[1:3] == (25, 14)
    corners = (
        *user.in_panel("wide:spectrum", spectrum.picture.plot.area[:2]),
        *user.in_panel("wide:spectrum", spectrum.picture.plot.area[2:]),
    )
    pixels = np.asarray(user.screenshot().crop(tuple(map(round, corners))), int)
    assert min(count_of(colour, pixels) for colour in (TEXT, of_layer(1), of_layer(2))) > 60


def test_a_click_in_the_history_brings_back_the_map_that_was_on_the_screen(user):
    user.open(document_for("equivalent_width", REGISTRY))
    user.drag(user.in_viewer("spectrum", 6762), user.in_viewer("spectrum", 6783))
    user.settle()
    wanted = user.pixels_of("equivalent_width")
    user.key("ctrl+z")
    user.drag(user.in_viewer("spectrum", 6762), user.in_viewer("spectrum", 6745))
    user.settle()
    assert np.abs(user.pixels_of("equivalent_width") - wanted).max() > 50
    user.key("ctrl+h")
    user.click(user.in_panel("history", (150, 1.5 * LINE)))
    user.settle()
    assert np.array_equal(user.pixels_of("equivalent_width"), wanted)
