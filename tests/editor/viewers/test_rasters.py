"""Images at the resolution of the screen."""

import numpy as np

from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.viewers.plot import Plot
from aflakpy.editor.viewers.rasters import resampled
from aflakpy.graph.display import Display
from aflakpy.scenes.colours import raster_scale
from aflakpy.scenes.scene import Raster, Window


def test_a_printed_page_s_thin_strokes_are_blended_and_not_dropped():
    tones = np.zeros((3, 40, 40), np.float32)
    tones[:, 20:, ::2] = 255
    page = Raster(tones, Window(0, 40, 0, 40), np.array([0, 255.0]), white=255, is_smooth=True)
    plot = Plot(Rect(0, 0, 20, 20), page.extent)
    image, _ = resampled(page, raster_scale(page, Display()), plot, 1)
    assert np.abs(image[:8, 2:-2, 0] - 0.5).max() < 0.02
    assert not image[12:, :, 0].any()
