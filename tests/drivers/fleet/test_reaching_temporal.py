"""TLS, API keys, and what is said when Temporal cannot be used."""

import asyncio
from pathlib import Path

import pytest

from tailplane.drivers.fleet.connection import Temporal
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.settings import Settings
from tests.support.certificates import Authority
from tests.support.cli import SHOP_LOG, as_json, refusal, use
from tests.support.fleet import Fleet
from tests.support.tls_relay import TlsRelay
from tests.support.waiting import free_port

NAME, KEY = "temporal.test", "a-key-for-the-namespace"
pytestmark = pytest.mark.usefixtures("outside_any_checkout")


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


def variables(**settings):
    return {f"TAILPLANE_TEMPORAL_{name.upper()}": str(value) for name, value in settings.items()}


def test_a_bad_file_is_named_before_anything_is_dialled(authority, tmp_path, monkeypatch):
    cert, key = authority.issue("runner")
    old, locked = authority.issue("old", days=-1), authority.issue("locked", passphrase=b"sesame")
    (tmp_path / "cut.pem").write_text(Path(cert).read_text()[:200])
    (tmp_path / "large.pem").write_bytes(b" " * 2**21)
    nobody = f"127.0.0.1:{free_port()}"
    use(monkeypatch, {"TAILPLANE_TEMPORAL": nobody, "TAILPLANE_URL": f"http://{nobody}", "TAILPLANE_TOKEN": "unused"})
    for settings, said in (
        ({"ca": "missing.pem"}, "temporal-ca, missing.pem, cannot be read"),
        ({"ca": tmp_path}, "cannot be read"),
        ({"ca": "~no-such-user/ca.pem"}, "cannot be read"),
        ({"ca": key}, "holds no sound PEM certificate"),
        ({"ca": "cut.pem"}, "holds no sound PEM certificate"),
        ({"ca": "large.pem"}, "over 1 MB"),
        ({"cert": cert}, "needs its key"),
        ({"cert": key, "key": cert}, f"temporal-cert, {key}, holds no"),
        ({"cert": cert, "key": cert}, "holds no sound PEM private key"),
        ({"cert": cert, "key": old[1]}, "is not the key of"),
        ({"cert": old[0], "key": old[1]}, "expired on"),
        ({"cert": locked[0], "key": locked[1]}, "has a passphrase"),
        ({"cert": cert, "key": Path(key).read_text()}, "not its text"),
        ({"ca": authority.file, "tls": False}, "temporal-tls is false"),
        ({"api_key": "two\nlines"}, "on one line"),
    ):
        with monkeypatch.context() as patch:
            use(patch, variables(**settings))
            sentence = refusal("runner")
        assert said in sentence
        assert "PRIVATE KEY" not in sentence


@pytest.mark.parametrize("address", ["127.0.0.1:0", "127.0.0.1:70000", "::1:7233", "a?b:7233"])
def test_an_impossible_address_is_refused(address):
    with pytest.raises(BadInput, match="HOST:PORT"):
        Temporal(Settings(temporal=address))


@pytest.mark.service
def test_a_fleet_flies_over_mutual_tls_with_an_api_key(temporal, authority, tmp_path, monkeypatch):
    cert, key = authority.issue("fleet")
    with TlsRelay(temporal.port, *authority.issue(NAME), authority.file) as relay:
        settings = variables(ca=authority.file, cert=cert, key=key, server_name=NAME, api_key=KEY)
        with Fleet(tmp_path, relay, settings) as fleet:
            runner = fleet.add_runner()
            flight = fleet.ask("fly", SHOP_LOG, "--kind", "triage", "--detach", code=3)["flight"]
            assert fleet.ended(flight)["ending"] == "landed"

            use(monkeypatch, settings | {"TAILPLANE_TEMPORAL": relay.address})
            checks = {check["name"]: check["detail"] for check in fleet.ask("doctor", token=runner.token)["checks"]}

    assert checks["temporal"].endswith("namespace default, with TLS and a client certificate and an API key")
    assert checks["server"].endswith("as a runner")
    assert ("sandbox" in checks, "store" in checks) == (True, False)
    assert {request.get("authorization") for request in relay.requests} == {f"Bearer {KEY}"}
    called = {request[":path"].rpartition("/")[2] for request in relay.requests}
    assert called > {"StartWorkflowExecution", "PollActivityTaskQueue"}


@pytest.mark.service
def test_each_mismatch_names_the_setting_to_change(temporal, authority, tmp_path):
    stranger, served = Authority(tmp_path, "stranger"), authority.issue(NAME)
    cert, key = stranger.issue("unknown")
    with (
        TlsRelay(temporal.port, *served) as relay,
        TlsRelay(temporal.port, *served, authority.file) as mutual,
        TlsRelay(temporal.port, *authority.issue("old.test", days=-1)) as old,
    ):
        good = {"ca": authority.file, "server_name": NAME}

        def check(address, **settings):
            named = {f"temporal_{name}": value for name, value in settings.items()}
            return asyncio.run(Temporal(Settings(temporal=address, **named)).check())

        assert check(relay.address, **good).endswith("with TLS")
        for address, settings, said in (
            (relay.address, good | {"ca": stranger.file}, "not trusted: set temporal-ca"),
            (relay.address, {"tls": True}, "set temporal-ca"),
            (relay.address, {"ca": authority.file}, "set temporal-server-name"),
            (relay.address, good | {"namespace": "nowhere"}, "has no namespace nowhere"),
            (relay.address, {}, "temporal-tls"),
            (old.address, good | {"server_name": "old.test"}, "has expired"),
            (mutual.address, good, "temporal-cert"),
            (mutual.address, good | {"cert": cert, "key": key}, "temporal-cert"),
            (temporal.address, good, "does not speak TLS"),
        ):
            with pytest.raises(ServiceError, match=said) as caught:
                check(address, **settings)
            print(caught.value)


def test_doctor_fails_on_a_temporal_that_is_set_and_down(monkeypatch):
    assert "temporal" not in [check["name"] for check in as_json("doctor")["checks"]]
    monkeypatch.setenv("TAILPLANE_TEMPORAL", f"127.0.0.1:{free_port()}")

    (broken,) = [check for check in as_json("doctor", code=1)["checks"] if check["state"] == "broken"]

    assert (broken["name"], "refuses connections" in broken["detail"]) == ("temporal", True)
