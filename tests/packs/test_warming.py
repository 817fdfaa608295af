import os
import subprocess
import sys
import time

import pytest

from aflakpy import warm_up
from aflakpy.packs.registry import Registry
from aflakpy.packs.warming import compile_all, compiling_in_background

FITS = """
import warnings
from numba.core import event
from aflakpy_nodes import astro

warnings.simplefilter("ignore")
cube = astro.galaxy()[:, 40:48, 40:48]
with event.install_recorder("numba:compile") as compilations:
    astro.fit_lines(cube, redshift=0.03)
    astro.fit_lines(cube[:, 3, 3], redshift=0.03, absorption=2.0)
    astro.fit_gaussians(cube[::-1], count=2, degree=-1, absorption=True)
    astro.fit_gaussians(astro.radio_disc())
print(len(compilations.buffer))
"""


@pytest.fixture
def slow_pack(tmp_path, monkeypatch):
    """An installed pack whose warm-up leaves a file, and then never ends."""
    (tmp_path / "aaa-1.dist-info").mkdir()
    (tmp_path / "aaa-1.dist-info/METADATA").write_text("Name: aaa\nVersion: 1\n")
    (tmp_path / "aaa-1.dist-info/entry_points.txt").write_text("[aflakpy.nodes]\naaa = aaa\n")
    (tmp_path / "aaa.py").write_text(
        "import time, aflakpy\n@aflakpy.warm_up\ndef slow():\n"
        "    open(__file__ + '.begun', 'w').close()\n    time.sleep(600)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr("aflakpy.packs.warming._NICENESS", os.nice(0))
    return tmp_path / "aaa.py.begun"


def test_nothing_is_left_for_a_fit_to_compile(tmp_path):
    def python(*words):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, *words], env=environment)

    python("-c", "from aflakpy_nodes import astro; astro.compile_fitting()")
    assert int(python("-c", FITS)) == 0


def test_a_warm_up_that_fails_does_not_stop_the_others(capsys):
    ran, registry = [], Registry()
    registry.add([warm_up(lambda: 1 / 0), warm_up(lambda: ran.append(True))])
    assert not compile_all(registry)
    assert ran
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_leaving_ends_the_compiling_and_no_file_in_the_working_folder_is_run(
    slow_pack, tmp_path, monkeypatch
):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/numpy.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path / "data")
    with compiling_in_background() as process:
        while not slow_pack.exists():
            assert process.poll() is None
            time.sleep(0.05)
    assert process.wait(30) != 0


def test_the_editor_goes_on_if_no_process_can_be_started(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    with compiling_in_background() as process:
        assert process is None
