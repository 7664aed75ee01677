"""The server on a real socket, and the flights that it carries."""

import json
import signal
import socket
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from threading import Barrier

import httpx
import pytest

from tailplane.flights.leases import claim
from tests.support.cli import SHOP_LOG, as_json, refusal, use
from tests.support.forks import fork
from tests.support.models import ScriptedModel, cite, diagnosis, hang
from tests.support.server import Idle, QuickPool, add_user, client_for, make_site, running_server

pytestmark = pytest.mark.usefixtures("outside_any_checkout")
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
LINE, QUOTE = next((n, line) for n, line in enumerate(SHOP_LOG.read_text().split("\n"), 1) if "KeyError" in line)
FOUND = diagnosis(cite("log", LINE, QUOTE[QUOTE.index("KeyError") :][:8]))


def detach():
    return as_json("fly", SHOP_LOG, "--kind", "diagnose", "--detach", code=3)["flight"]


def ending_of(site, flight):
    deadline = time.monotonic() + 60
    while not (ending := site.store.records.standing(flight).ending) and time.monotonic() < deadline:
        time.sleep(0.01)
    return ending


@contextmanager
def scripted(monkeypatch, *script):
    with ScriptedModel("openai", *script) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        yield model


@contextmanager
def carrying():
    site = make_site(QuickPool)
    site.carrier.start()
    try:
        yield site
    finally:
        site.carrier.close()


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in refusal("serve", "--port", port)


def test_a_server_beyond_loopback_needs_users_and_its_address(monkeypatch):
    monkeypatch.setattr("tailplane.web.server.listen", lambda *_: pytest.fail("It began to listen."))

    assert "takes an IP address" in refusal("serve", "--host", "a.invalid")
    assert "needs users" in refusal("serve", "--host", "0.0.0.0")
    add_user(make_site(Idle), "ann")
    assert "public-url" in refusal("serve", "--host", "0.0.0.0")


def test_a_body_over_the_limit_is_refused_before_it_ends(monkeypatch):
    monkeypatch.setenv("TAILPLANE_UPLOAD_MEGABYTES", "2")
    with running_server(make_site(Idle)) as server:
        for path, megabytes in (("/sign-in", 1), ("/api/flights", 1), ("/api/uploads", 2)):
            over = (megabytes << 20) + 1
            declared, chunked = {"Content-Length": over}, {"Transfer-Encoding": "chunked"}
            for framing, sent in ((declared, b""), (chunked, b"%x\r\n%s\r\n" % (over, b"a" * over))):
                connection = HTTPConnection(server.url.removeprefix("http://"), timeout=30)
                connection.request("POST", path, None, {"Authorization": f"Bearer {server.token}"} | FORM | framing)
                connection.send(sent)
                response = connection.getresponse()
                assert (response.status, f"limit of {megabytes} MB" in response.read().decode()) == (413, True)
                connection.close()


def test_a_request_that_outlasts_the_server_is_told_why(monkeypatch, caplog):
    monkeypatch.setattr("tailplane.web.server._DRAINING_SECONDS", 0.01)
    with running_server(make_site(Idle)) as server:
        connection = HTTPConnection(server.url.removeprefix("http://"), timeout=30)
        connection.request("POST", "/sign-in", None, FORM | {"Content-Length": 9, "Expect": "100-continue"})
        # Sent once the route is waiting for the body.
        assert b" 100 " in connection.sock.recv(99, socket.MSG_PEEK)

    with closing(connection):
        response = connection.getresponse()
        assert (response.status, b"is stopping" in response.read()) == (503, True)
    assert "Traceback" not in caplog.text


def test_detached_flights_and_orphans_are_carried_at_the_same_time(monkeypatch):
    together = Barrier(2, timeout=30)

    def once_both_ask(_):
        together.wait()
        return FOUND

    with scripted(monkeypatch, once_both_ask):
        orphan = detach()
        assert claim(make_site(Idle).store, orphan, "a runner that died", ["dev", "local", "default"])
        with carrying() as site:
            assert [ending_of(site, flight) for flight in (orphan, detach())] == ["landed", "landed"]


def test_stop_aborts_a_request_that_hangs(monkeypatch):
    with scripted(monkeypatch, hang()) as model:
        flight = detach()
        with carrying() as site:
            assert model.hanging.wait(30)

            assert client_for(site).post(f"/api/flights/{flight}/stop").json()["ending"] == "grounded"

            assert model.hung_up.wait(30)


def test_a_fault_fails_its_flight_once(monkeypatch):
    monkeypatch.setattr("tailplane.runner.attempt.work", lambda *_: 1 / 0)
    flight = detach()

    with carrying() as site:
        assert ending_of(site, flight) == "failed"

    assert "ZeroDivisionError" in as_json("show", flight, code=None)["reason"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these to one process")
def test_sigterm_ends_the_server_with_a_stream_open_and_a_restart_carries_on(monkeypatch):
    with scripted(monkeypatch, hang(), FOUND) as model:
        flight = detach()
        with fork("serve", "--port", 0, "--json") as server:
            try:
                link = json.loads(server.stdout.readline())["link"]
                assert link.startswith("http://127.0.0.1:")
                with httpx.Client(base_url=link.partition("/sign-in")[0], timeout=60) as browser:
                    assert browser.get(link).status_code == 303
                    assert model.hanging.wait(60)
                    with browser.stream("GET", f"/flights/{flight}/events") as stream:
                        assert stream.status_code == 200
                        server.send_signal(signal.SIGTERM)
                        _, err = server.communicate(timeout=30)
            finally:
                server.kill()

        assert (server.returncode, err.decode()) == (0, "")
        assert as_json("show", flight, code=None)["waiting"] == "runner"
        with carrying() as site:
            assert ending_of(site, flight) == "landed"
