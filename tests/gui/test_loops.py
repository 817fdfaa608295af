"""A loop is entered in the real window, and its items are stepped through."""

import numpy as np

from aflakpy.editor.session.opening import document_for


def test_stepping_through_a_survey_shows_each_cube(user):
    def preview():
        user.settle()
        return user.workspace.gallery.preview.value.shape, np.asarray(user.screenshot(), int)[
            560:, :270
        ]

    user.open(document_for("survey"))
    user.double_click(user.node("line_flux")), user.settle()
    user.click(user.node("read_fits"))
    first, before = preview()
    user.choose(">")
    second, after = preview()
    user.move(user.node("read_fits")), user.key("ctrl+Right")
    assert (first, second, preview()[0]) == ((360, 96, 96), (360, 32, 32), (2100, 56, 56))
    assert (np.abs(after - before).max(axis=2) > 20).mean() > 0.01
    assert not user.workspace.document.dirty
