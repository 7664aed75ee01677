"""Labels, limited tokens, health, metrics and logs."""

import json
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tailplane.facts.intent import Intent
from tailplane.facts.lifecycle import Ended, Leased, Opened, Released
from tailplane.store.accounts import new_secret
from tailplane.web.monitoring import MOST_ENVIRONMENTS
from tests.flights.lifecycle.scripted import envelope
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane, use
from tests.support.fleet import Fleet
from tests.support.listed import at_a_gate, called
from tests.support.models import ScriptedModel, hang
from tests.support.server import Idle, client_for, make_site, stranger_for
from tests.support.waiting import free_port, until

SCRAPER = "a-token-for-prometheus"
TURN = {"run": "run", "activity": "1", "attempt": 1}
pytestmark = pytest.mark.usefixtures("outside_any_checkout")


class Agreeable(Idle):
    """Stands for a Temporal that gives every flight to whoever asks."""

    up = True

    def is_current(self, flight, turn):
        return True

    def is_up(self):
        return self.up


@pytest.fixture
def site():
    return make_site(Agreeable)


def opened(site, environment, *facts):
    opening = Opened(intent=Intent(text="Why?"), envelope=envelope(), environment=environment, by="ana")
    return site.store.records.create(opening, *facts)


def advert(*environments, **more):
    return {"name": "box:1", "environments": environments, "concurrency": 3, "version": "1"} | more


def runner_for(site, name, *flags):
    return client_for(site, as_json("runners", "add", name, *flags)["token"])


def samples(response):
    assert response.status_code == 200, response.text
    return {
        (one.name.removeprefix("tailplane_"), *(one.labels[name] for name in sorted(one.labels))): one.value
        for family in text_string_to_metric_families(response.text)
        for one in family.samples
    }


def test_labels_name_the_environments_that_wait_with_no_runner(site):
    for environment in ("dev", "big gpu", "big gpu", "arm", None):
        opened(site, environment)
    runner_for(site, "desk", "--environment", "dev").post("/api/runner/adverts", json=advert("dev"))
    runner_for(site, "rack").post("/api/runner/adverts", json=advert("arm", draining=True))

    listed, shown = as_json("runner", "labels"), tailplane("runner", "labels").out

    assert [(one["account"], one["environments"]) for one in listed["runners"]] == [
        ("desk", ["dev"]),
        ("rack", ["arm"]),
    ]
    assert listed["unserved"] == [None, "arm", "big gpu"]
    assert client_for(site).get("/api/runners").json() == listed
    assert "big gpu, with 2 flights waiting. Start one: tailplane runner --label 'environment=big gpu'" in shown
    assert "environment=arm (draining)" in shown


def test_a_waiting_flight_says_for_which_environment(site):
    flight = opened(site, "<gpu>")

    assert "advertises environment=<gpu>" in tailplane("show", flight, code=None).out
    assert "advertises environment=&lt;gpu&gt;" in client_for(site).get(f"/flights/{flight}").text


def test_a_limited_token_neither_advertises_nor_claims_beyond_its_environments(site):
    runner = runner_for(site, "desk", "--environment", "dev", "--environment", "ui")
    dev, prod, unnamed = (opened(site, environment) for environment in ("dev", "prod", None))

    def claim(flight, *environments):
        wanted = {"runner": advert(*environments), "turn": TURN}
        return runner.post(f"/api/runner/flights/{flight}/leases", json=wanted).status_code

    for environments in (["prod"], ["dev", "prod"], []):
        refused = runner.post("/api/runner/adverts", json=advert(*environments))
        assert (refused.status_code, "limited to dev, ui" in refused.text) == (403, True)
    assert as_json("runner", "labels")["runners"] == []
    assert [claim(prod, "prod"), claim(prod, "dev"), claim(unnamed, "dev"), claim(dev, "dev")] == [403, 403, 403, 200]
    assert [one.flight for one in site.store.records.leased()] == [dev]
    assert as_json("runners", "list")[0]["environments"] == ["dev", "ui"]


def test_only_a_runner_may_use_an_inner_name_for_the_server(site):
    inner = {"Host": "server:8245"}

    assert runner_for(site, "desk").post("/api/runner/adverts", json=advert(), headers=inner).status_code == 200
    assert stranger_for(site).post("/api/runner/adverts", json=advert(), headers=inner).status_code == 401
    assert client_for(site).get("/api/runners", headers=inner).status_code == 400


@pytest.mark.parametrize("names", [[""], ["a\nb"], ["x" * 201], list(map(str, range(21)))])
def test_impossible_environments_are_refused(names):
    assert "environment" in refusal("runners", "add", "desk", *(f"--environment={name}" for name in names))
    assert "environment" in refusal("runner", *(f"--label=environment={name}" for name in names))


def test_readiness_follows_temporal_and_the_database_and_says_no_more(site, monkeypatch):
    monkeypatch.setenv("TAILPLANE_METRICS_TOKEN", SCRAPER)
    stranger, scraper = stranger_for(site, "http://balancer.invalid"), client_for(site, SCRAPER)
    assert stranger.get("/health/ready").json() == {"status": "ok"}

    site.carrier.up = False
    unready = stranger.get("/health/ready")
    assert (unready.status_code, unready.json()) == (503, {"status": "unavailable"})
    assert samples(scraper.get("/metrics"))["service_up", "temporal"] == 0

    site.carrier.up = True
    with site.store.database.writing() as connection:
        connection.exec_driver_sql("ALTER TABLE flights RENAME TO lost")
    assert [stranger.get(path).status_code for path in ("/health", "/health/ready")] == [200, 503]
    assert samples(scraper.get("/metrics"))["service_up", "database"] == 0


def test_the_scrapers_token_opens_the_metrics_alone(site, monkeypatch):
    assert client_for(site, "").get("/metrics").status_code == 401
    monkeypatch.setenv("TAILPLANE_METRICS_TOKEN", SCRAPER)

    assert [client_for(site, SCRAPER).get(path).status_code for path in ("/metrics", "/api/flights")] == [200, 401]
    assert client_for(site, SCRAPER[:-1]).get("/metrics").status_code == 401
    monkeypatch.setenv("TAILPLANE_METRICS_TOKEN", "short")
    assert "16 or more" in refusal("serve", "--port", "0")


def test_metrics_count_what_the_store_holds(site):
    client, leased = client_for(site), Leased(generation=1, runner="box")
    again = opened(site, 'g"pu', leased, Released(reason="Lost."))
    opened(site, 'g"pu')
    opened(site, "dev", leased, called(0.25), called(None))
    opened(site, None, leased, called(0.5), Ended(ending="failed"))
    at_a_gate(site)
    runner_for(site, "desk").post("/api/runner/adverts", json=advert("dev"))

    read = samples(client.get("/metrics"))

    expected = {
        ("environment_waiting_flights", 'g"pu'): 2,
        ("environment_runners", 'g"pu'): 0,
        ("environment_leased_flights", "dev"): 1,
        ("environment_slots", ""): 3,
        ("environment_longest_wait_seconds", "dev"): 0,
        ("runners", "taking"): 1,
        ("flights_waiting", "gate"): 1,
        ("flights_ended_total", "failed"): 1,
        ("flights_ended_total", "landed"): 0,
        ("model_cost_dollars_total",): 0.75,
        ("model_unpriced_requests_total",): 1,
        ("model_tokens_total",): 3000,
    }
    assert {key: read[key] for key in expected} == expected
    assert read["environment_longest_wait_seconds", 'g"pu'] > 0
    since = as_json("runner", "labels")["environments"][-1]["waiting_since"]
    assert since.replace("Z", "+00:00") == site.store.records.entries(again)[-1].at.isoformat()


def test_made_up_names_add_no_series_past_the_limit(site):
    client = client_for(site)
    for n in range(MOST_ENVIRONMENTS + 3):
        opened(site, f"made-up-{n}")
    for method, path in (("GET", "/api/flights/17"), ("GET", "/made-up"), ("MADEUP", "/api/flights/17")):
        client.request(method, path)

    read = samples(client.get("/metrics"))

    assert len([key for key in read if key[0] == "environment_runners"]) == MOST_ENVIRONMENTS + 2
    assert read["environment_waiting_flights", "(other)"] == 3
    assert read["request_seconds_count", "GET", "/api/flights/{flight}", "2xx"] >= 1
    timed = str([key for key in read if key[0] == "request_seconds_count"]).lower()
    assert "made" not in timed
    assert "/17" not in timed


LOGGING = """
import logging, sys, threading
from tailplane.cli.service_log import keep_log
from tailplane.logs.redaction import Redactor

def fail():
    raise ValueError(sys.argv[1] + "\\nforged")

for form in ("json", "plain"):
    logging.root.handlers.clear()
    keep_log(Redactor(literals=['se"cret\\\\key']), form)
    logging.getLogger("library").warning('se"cret\\\\key \\x1b[2J\\nforged', extra={"flight": 7, "other": "object"})
    thread = threading.Thread(target=fail)
    thread.start()
    thread.join()
"""


def test_a_log_holds_no_secret_and_no_forged_line():
    token = new_secret()

    log = subprocess.run([sys.executable, "-c", LOGGING, token], capture_output=True, text=True, check=True).stderr

    warned, failed, *plain = log.splitlines()
    assert json.loads(warned) | {"time": ""} == {
        "time": "",
        "level": "warning",
        "logger": "library",
        "message": "[redacted] \x1b[2J\nforged",
        "flight": 7,
    }
    assert "ValueError: [redacted]" in json.loads(failed)["exception"]
    assert plain[0].endswith(" WARNING [redacted] [2J forged flight=7")
    assert len([line for line in plain if not line.startswith(" ")]) == 2
    assert token not in log


def test_a_runners_port_beyond_loopback_needs_a_token(monkeypatch):
    monkeypatch.setattr("tailplane.drivers.fleet.monitor.listen", lambda *_: pytest.fail("It began to listen."))
    nobody = f"127.0.0.1:{free_port()}"
    use(monkeypatch, {"TAILPLANE_TEMPORAL": nobody, "TAILPLANE_URL": f"http://{nobody}", "TAILPLANE_TOKEN": "unused"})

    assert "TAILPLANE_METRICS_TOKEN" in refusal("runner", "--monitor-port", free_port(), "--monitor-host", "0.0.0.0")


@pytest.mark.service
def test_a_limited_runner_is_watched_from_its_start_to_its_drain(tmp_path, temporal):
    port = free_port()

    def ask(path, token=SCRAPER):
        with suppress(httpx.TransportError):
            return httpx.get(
                f"http://127.0.0.1:{port}{path}", headers={"Authorization": f"Bearer {token}"}, verify=False
            )

    def fly(*words):
        return fleet.ask("fly", SHOP_LOG, *words, "--detach", code=3)["flight"]

    watched = {"TAILPLANE_LOG_FORMAT": "json", "TAILPLANE_METRICS_TOKEN": SCRAPER}
    with (
        ScriptedModel("openai", hang()) as model,
        Fleet(tmp_path, temporal, model.env() | watched, {"TAILPLANE_MODEL": model.name}) as fleet,
    ):
        unnamed, gpu = fly("--kind=triage"), fly("--kind=triage", "--environment=gpu")
        assert fleet.ask("runner", "labels")["unserved"] == [None, "gpu"]
        token = fleet.on_the_store("runners", "add", "limited", "--environment", "gpu")["token"]
        runner = fleet.add_runner("gpu", flags=[f"--monitor-port={port}"], variables={"TAILPLANE_TOKEN": token})

        assert fleet.ended(gpu)["ending"] == "landed"
        assert (fleet.view(unnamed)["waiting"], fleet.ask("runner", "labels")["unserved"]) == ("runner", [None])
        assert (
            httpx.get(f"{fleet.url}/health/ready", verify=False).status_code == ask("/health/ready").status_code == 200
        )
        assert ask("/metrics", "wrong").status_code == 401
        until(lambda: samples(ask("/metrics"))["runner_turns_total", "carried"] == 1, "the count")

        fly("--kind=diagnose", "--environment=gpu")
        assert model.hanging.wait(60)
        runner.send_signal(signal.SIGTERM)
        until(lambda: ask("/health/ready").status_code == 503, "the drain")
        read = samples(ask("/metrics"))
        assert (ask("/health").status_code, read["runner_busy_slots",], read["runner_draining",]) == (200, 1, 1)
        runner.send_signal(signal.SIGTERM)
        assert runner.wait(60) == 0

    logs = {name: (tmp_path / f"{name}.out").read_text() for name in ("server", runner.name)}
    assert {gpu, gpu + 1} == {json.loads(line).get("flight") for line in logs[runner.name].splitlines()} - {None}
    served = [json.loads(line) for line in logs["server"].splitlines() if line.startswith("{")]
    assert (gpu, "limited") in [(line.get("flight"), line.get("runner")) for line in served]
    assert [line for line in served if line["logger"] == "py.warnings"] == []
    assert not any(secret in log for secret in (token, fleet.token, SCRAPER) for log in logs.values())
