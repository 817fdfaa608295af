import pytest

from aflakpy.editor.workspace import Workspace
from aflakpy.gui.app import App
from tests.support.desktop import User, x_server
from tests.support.exhibits import REGISTRY
from tests.support.outside import program
from tests.support.toys import gate


@pytest.fixture(scope="session")
def the_window(tmp_path_factory):
    """The toolkit allows one window in a process, so the tests take turns with it."""
    program("Xvfb"), program("xdotool")
    with x_server() as display, pytest.MonkeyPatch.context() as patch:
        home = str(tmp_path_factory.mktemp("window"))
        for variable, value in {
            "DISPLAY": display,
            "XDG_CONFIG_HOME": home,
            "XDG_STATE_HOME": home,
        }.items():
            patch.setenv(variable, value)
        app = App(Workspace(None, REGISTRY))
        yield User(app)
        app.close()


@pytest.fixture
def user(the_window, no_faults):
    gate.clear()
    preferences = the_window.workspace.session.preferences
    preferences.panels, preferences.recent, preferences.data = {}, [], []
    yield the_window
    gate.set()
