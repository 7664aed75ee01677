import pytest

from tailplane.settings import home
from tailplane.store.home import Store
from tests.flights.lifecycle.scripted import ScriptedFlight, envelope
from tests.support.forges.git_folder import GitFolder


@pytest.fixture(autouse=True)
def _no_checkout_by_default(outside_any_checkout):
    pass


@pytest.fixture
def store():
    opened = Store(home())
    yield opened
    opened.database.close()


@pytest.fixture
def flight(store):
    """Opens a flight on an envelope that is built directly."""
    return lambda *obligations, **fields: ScriptedFlight(store, envelope(*obligations, **fields))


@pytest.fixture(scope="session")
def repo(tmp_path_factory):
    folder = GitFolder(tmp_path_factory.mktemp("lifecycle") / "shop")
    folder.commit("Start", {"shop/tax.py": "RATE = 0.2\n"})
    return folder.path
