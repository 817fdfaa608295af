import astropy.units as u
import numpy as np

from aflakpy import Array, SpectralAxis, vacuum_to_air
from aflakpy.graph.display import Display
from aflakpy.scenes.compose import compose
from aflakpy.scenes.scene import View
from aflakpy.scenes.sky.overlays import channel_like


def test_a_spectrum_in_air_is_laid_over_one_in_vacuum_at_its_true_place():
    vacuum = np.arange(6550, 6580, 0.25)
    line = np.exp(-0.5 * (vacuum - 6564.61) ** 2)
    ours, other = (
        Array.of(line, axes=(SpectralAxis.from_centres(places, u.AA, kind),))
        for places, kind in ((vacuum, "WAVE"), (vacuum_to_air(vacuum), "AWAV"))
    )
    residual = compose(ours, View(), Display(residual=True), {"air": other}).layers[2]
    assert np.nanmax(np.abs(residual.y)) < 1e-6
    assert channel_like(other, ours.spectral, 58) == 58
