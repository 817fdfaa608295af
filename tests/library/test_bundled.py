import numpy as np
import pytest

import aflakpy
from aflakpy.formats.fits import open_fits
from aflakpy.library.bundled import built_in_macros
from aflakpy.run.export.folder import export
from tests.support.agreement import assert_agree
from tests.support.cube_peer import OPEN_IN_PEER
from tests.support.cubes import write_cube
from tests.support.outside import real_fits

REFUSED_BY_PEER = """gmos_ngc3081.fits jwst_miri_s3d_stub.fits spitzer_ngc7023_tab.fits
nro45_cnd_aflak.fits wsrt_wein069_hi.fits stokes_iquv_4d.fits""".split()  # noqa: SIM905
CUBES = OPEN_IN_PEER + REFUSED_BY_PEER


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("sample", ["cube_explorer", "moment_maps", "position_velocity"])
@pytest.mark.parametrize("name", CUBES)
def test_samples_run_on_every_real_cube_with_no_options(sample, name):
    for result in aflakpy.load(sample).run(cube=real_fits(name)).values():
        assert np.isfinite(result.data).any()


def test_every_macro_gives_what_the_synthetic_galaxy_holds():
    def run(name, sample, **parameters):
        return aflakpy.load(built_in_macros()[name]).run(cube=f"sample:{sample}", **parameters)

    fit = aflakpy.load("line_fit").run()
    arms = fit["flux"].data > 4
    bands = {"blue": "50:80", "line": "113:131", "red": "170:200"}
    assert np.median(
        run("line_map", "galaxy", **bands)["flux"].data[arms] / fit["flux"].data[arms]
    ) == pytest.approx(1, abs=0.06)
    field = run("velocity_field", "galaxy", redshift=0.03)["velocity"]
    assert_agree(field.data, fit["velocity"].data, rtol=1e-7, atol=6, where=arms, least_share=0.05)
    masked = run("masked_moments", "radio_disc")
    assert (
        np.nanmean(masked["moment1"].data),
        np.nanmedian(masked["dispersion"].data),
    ) == pytest.approx((1500, 18), abs=1.5)
    binned = run("binned_cube", "galaxy", band="50:52", target=60.0)["binned"]
    assert_agree(
        np.nansum(binned.data[50]),
        np.nansum(aflakpy.load_sample("galaxy", aflakpy.Array).data[50]),
        rtol=1e-3,
    )
    classes = run("strong_lines", "wide_galaxy", redshift=0.03)["classes"].data
    assert (np.nanmedian(classes), classes[27, 27]) == (1, 3)
    picture = run("three_colours", "galaxy", red="113:131", green="170:200", blue="50:80")[
        "picture"
    ]
    assert np.nanmax(picture.data) == 1


def test_a_click_a_spectrum_and_an_exported_map_agree_on_a_spaxel(tmp_path):
    data = np.zeros((4, 3, 5), np.float32)
    data[:, 1, 4] = 9
    path = write_cube(tmp_path / "cube.fits", data)
    results = aflakpy.load("cube_explorer").run(cube=path, region="point(4, 1)")
    export(results, tmp_path, png=False, overwrite=False)
    plane = open_fits(tmp_path / "plane.fits")
    assert results["spectrum"].data.tolist() == [9] * 4
    assert np.argwhere(plane.data).tolist() == [[1, 4]]
    assert_agree(
        plane.sky.to_world(4, 1), open_fits(path).sky.to_world(4, 1), rtol=1e-7, atol=1e-12
    )
