"""The server for tests, on the store in TAILPLANE_HOME. Set any variables before making one.

client = client_for()                          # in-process, signed in; flights run before the response returns
client = client_for(make_site(Idle))           # flights stay queued
ann = client_for(site, add_user(site, "ann", "admin"))
with running_server() as server:               # real loopback, real pool: server.url, .link, .token, .site
    page.goto(server.link)
"""

import threading
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from fastapi.testclient import TestClient

from tailplane.drivers.embedded import carry
from tailplane.drivers.pool import Pool
from tailplane.runner.equipment import equip
from tailplane.settings import home, load_settings
from tailplane.store.home import Store
from tailplane.web.access.authentication import csrf_token
from tailplane.web.app import create_app
from tailplane.web.server import Server
from tailplane.web.site import Site

KEY = "the-key-in-the-link"
BASE_URL = "http://127.0.0.1"
_shared = []


class Idle:
    """Carries nothing, and remembers what it was told."""

    def __init__(self, store, equipment):
        self.store, self.equipment, self.attended = store, equipment, []

    def start(self):
        pass

    def attend(self, flight):
        self.attended.append(flight)

    def close(self):
        pass


class Inline(Idle):
    """Carries a flight before it returns."""

    def attend(self, flight):
        super().attend(flight)
        carry(self.store, flight, self.equipment)


QuickPool = partial(Pool, size=4, sweep_seconds=0.1)


def make_site(carrier=Inline):
    settings = load_settings()
    store, equipment = Store(home()), equip(settings)
    return Site(store, settings, equipment, carrier(store, equipment))


def add_user(site, name, *roles):
    """Returns the token. From then on the local sign-in no longer works."""
    return site.store.accounts.add("user", name, roles or ("member",))


def stranger_for(site=None, base_url=BASE_URL):
    """With no credentials. Building routes is slow, so all share one application, which serves the caller's site."""
    site = site or make_site()
    if not _shared:
        _shared.append(create_app(site, KEY))
    app = _shared[0]
    app.state.site = site

    async def serving_this_site(scope, receive, send):
        app.state.site = site
        await app(scope, receive, send)

    client = TestClient(serving_this_site, base_url=base_url, follow_redirects=False)
    client.site, client.app = site, app
    return client


def client_for(site=None, token=KEY):
    """Sends a bearer token, so it needs no CSRF token. Follows no redirect. Has `.site` and `.app`."""
    client = stranger_for(site)
    client.headers["Authorization"] = f"Bearer {token}"
    return client


def session_for(site=None, token=KEY):
    """Signed in with a cookie, as a browser is. Its forms need `csrf=client.csrf`."""
    client = stranger_for(site)
    response = client.post("/sign-in", data={"token": token})
    assert response.status_code == 303, response.text
    (cookie,) = client.cookies.values()
    client.csrf = csrf_token(cookie)
    return client


class Running(NamedTuple):
    url: str
    link: str | None
    """Signs a browser in. None if there were users at the start: fill in `token` at /sign-in instead."""
    token: str | None
    """The link's key, which also serves as a bearer token."""
    site: Site


@contextmanager
def running_server(site=None):
    site = site or make_site(QuickPool)
    server = Server(site, "127.0.0.1", 0)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield Running(server.url, server.link, server.app.state.link_key, site)
    finally:
        server.stop()
        thread.join(20)
