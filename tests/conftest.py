import logging
import shutil
import signal
from pathlib import Path

import pytest
from astropy.io import fits
from hypothesis import HealthCheck, settings

import aflakpy
from aflakpy.formats.fits import write_fits
from aflakpy.packs.registry import installed
from tests.support.synthetic import synthetic_cube

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep every test away from the user's own settings, caches and recovery files."""
    home = tmp_path_factory.mktemp("home")
    for variable in ("CONFIG", "DATA", "STATE", "CACHE"):
        (home / variable.lower()).mkdir()
        monkeypatch.setenv(f"XDG_{variable}_HOME", str(home / variable.lower()))
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path_factory.getbasetemp() / "matplotlib"))


@pytest.fixture(autouse=True)
def no_earlier_hosts(monkeypatch):
    """The addresses that were typed, and the hosts that were refused, hold for a whole process."""
    monkeypatch.setattr("aflakpy.network.permission._typed", set())
    monkeypatch.setattr("aflakpy.network.permission._refused", {})


@pytest.fixture(autouse=True)
def no_lasting_plugins():
    """A plug-in that stayed, above all a faulty one, would be announced by every later editor."""
    yield
    for path in list(installed().loads):
        installed().remove_plugin(path)


@pytest.fixture(scope="session")
def manga_cube(tmp_path_factory):
    """A 10 MB MaNGA-like cube with a mask, an inverse variance and known truth."""
    return synthetic_cube(tmp_path_factory.mktemp("manga"), size=16, channels=3200)


@pytest.fixture
def no_faults(caplog):
    """The editor survives its own faults by logging them. No test may meet one."""
    yield
    faults = [record for record in caplog.get_records("call") if record.name == "aflakpy"]
    assert not faults, logging.Formatter().format(faults[0])


@pytest.fixture
def ctrl_c():
    """A way to press Ctrl-C, even if the tests were started with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A working directory with the files that the manual speaks of. No window opens."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("aflakpy.gui.app.run_editor", lambda *_: None)
    monkeypatch.setenv("DISPLAY", ":none")
    with Path("cube.fits").open("wb") as stream:
        write_fits(aflakpy.load_sample("galaxy", aflakpy.Array)[:, 40:56, 40:56], stream)
    fits.setval("cube.fits", "INSTRUME", value="MUSE")
    Path("survey").mkdir()
    for name in ("galaxy.fits", "survey/one.fits"):
        shutil.copy("cube.fits", name)
    Path("galaxies.csv").write_text("cube,redshift\ngalaxy.fits,0.03\n")
