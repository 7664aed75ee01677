import pytest

from tailplane.settings import home
from tailplane.store.home import Store
from tests.flights.findings.support import Airfield


@pytest.fixture
def field(outside_any_checkout):
    store = Store(home())
    yield Airfield(store)
    store.database.close()
