import pytest

from tailplane.settings import home
from tailplane.store.home import Store


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.service)])
def store(request, monkeypatch, outside_any_checkout):
    if request.param == "postgresql":
        monkeypatch.setenv("TAILPLANE_DATABASE_URL", request.getfixturevalue("postgresql").new_database())
    store = Store(home())
    yield store
    store.database.close()
