"""The macro that takes one source of a catalogue."""

import numpy as np
import pytest

import aflakpy
from aflakpy.library.bundled import built_in_macros
from tests.support.injection import blob, simulated


@pytest.mark.filterwarnings("ignore:A continuum was taken off")
def test_each_of_two_sources_on_one_line_of_sight_has_its_own_maps():
    field, channels = simulated(np.random.default_rng(0), (90, 40, 40)), (25, 65)
    lines = [
        peak * blob(field, (at, 20, 20), 1, 3) for peak, at in zip((60, 25), channels, strict=True)
    ]
    cube = field.plus(sum(lines) + 10 * blob(field, (0, 20, 20), 0, np.inf)).hdu()
    find, one = (aflakpy.load(built_in_macros()[name]) for name in ("find_sources", "map_source"))
    mask = find.run(cube=cube)["mask"]
    for number, (line, channel) in enumerate(zip(lines, channels, strict=True), 1):
        maps, flux = one.run(cube=cube, mask=mask, source=number), line.sum() * field.to_flux
        assert maps["velocity"].data[20, 20] == pytest.approx(1000 + channel * field.step, abs=3)
        assert maps["dispersion"].data[20, 20] == pytest.approx(3 * field.step, rel=0.2)
        assert np.nansum(maps["spectrum"].data) * field.step == pytest.approx(flux, rel=0.1)
        assert np.nansum(maps["moment0"].data) == pytest.approx(line.sum() * field.step, rel=0.1)
