import json
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, timedelta
from queue import Queue
from threading import Event
from unittest.mock import Mock
from urllib.parse import urlencode

import pytest

from tailplane.drivers.embedded import carry
from tailplane.facts.errors import ServiceError
from tailplane.flights.leases import claim, hand_back
from tailplane.flights.requests import webhooks
from tailplane.reports.view import view_flight
from tailplane.web.webhooks import routes
from tests.support.forges.github import GitHubServer
from tests.support.forges.github_http import Port, Reply
from tests.support.forges.gitlab import GitLabServer
from tests.support.forges.webhooks import SECRETS, from_github, from_gitlab, pipeline_hook, workflow_run
from tests.support.models import ScriptedModel, call, cite, diagnosis
from tests.support.rules import apply_rules, kind, loop
from tests.support.server import Idle, make_site, stranger_for
from tests.support.waiting import until

FAILURE = "FAILED tests/test_cart.py::test_total - KeyError: 'currency'"
LOG = f"collected 1 item\n{FAILURE}\n"


@pytest.fixture
def use(monkeypatch):
    def set_variables(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    # So that a busy machine does not turn a reply into 202.
    monkeypatch.setattr(routes, "PATIENCE_SECONDS", 120)
    set_variables(SECRETS)
    return set_variables


@pytest.fixture(autouse=True)
def github(use):
    with GitHubServer() as server:
        use(server.env())
        yield server


def failed_run(github):
    run = github.add_run()
    run.add_job("test", LOG)
    return run


def opening(client, reply):
    return client.site.store.records.opening(reply.json()["flight"])


def shown(site, flight):
    return view_flight(flight, site.store.records.entries(flight))


def at_once(send, payloads):
    with ThreadPoolExecutor(len(payloads)) as threads:
        return list(threads.map(send, payloads))


def test_a_failed_run_is_diagnosed_and_no_address_in_the_payload_is_called(github, use):
    called = []
    other = Port(lambda request: called.append(request) or Reply())
    with GitLabServer() as gitlab:
        use(gitlab.env())
        pipeline = gitlab.add_pipeline()
        pipeline.add_job("test", LOG)
        client = stranger_for()
        replies = [
            from_github(client, workflow_run(failed_run(github), site=other.url)),
            from_gitlab(client, pipeline_hook(pipeline, site=other.url)),
        ]
    other.close()

    assert [reply.json()["result"] for reply in replies] == ["opened", "opened"]
    assert [opening(client, reply).by for reply in replies] == ["github webhook", "gitlab webhook"]
    for reply in replies:
        flight = shown(client.site, reply.json()["flight"])
        assert flight.ending == "landed"
        assert "currency" in flight.failures[0].summary
    assert called == []


def test_redeliveries_at_once_open_one_flight_and_a_new_attempt_another(github):
    client, run = stranger_for(make_site(Idle)), failed_run(github)

    replies = at_once(lambda key: from_github(client, workflow_run(run), delivery=key).json(), ["a", "a", "a", "b"])
    again = run.rerun("failure")

    assert sorted((one["result"], one["flight"]) for one in replies) == [("duplicate", 1)] * 3 + [("opened", 1)]
    assert from_github(client, workflow_run(again)).json()["flight"] == 2


def test_a_pipeline_is_diagnosed_again_only_when_a_retried_job_fails(use):
    with GitLabServer() as gitlab:
        use(gitlab.env())
        client, pipeline = stranger_for(make_site(Idle)), gitlab.add_pipeline()
        pipeline.add_job("test", LOG)
        results = [from_gitlab(client, pipeline_hook(pipeline)).json()["result"] for _ in range(2)]
        pipeline.add_job("test", LOG)
        results.append(from_gitlab(client, pipeline_hook(pipeline)).json()["result"])

    assert results == ["opened", "duplicate", "opened"]


def test_other_events_are_acknowledged(github):
    client = stranger_for(make_site(Idle))
    passing = {"object_attributes": {"id": 1, "status": "success"}, "project": {"path_with_namespace": "a/b"}}
    # GitHub's own example of a signature.
    example = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = {"X-GitHub-Event": "ping", "X-Hub-Signature-256": example}

    replies = [
        client.post("/webhooks/github", content=b"Hello, World!", headers=headers),
        from_github(client, {"commits": "x" * 2**21}, "push"),
        from_github(client, workflow_run(github.add_run(conclusion="success"))),
        from_github(client, workflow_run(github.add_run(conclusion=None), "requested")),
        from_gitlab(client, {}, "Push Hook"),
        from_gitlab(client, passing),
    ]

    assert {(reply.status_code, reply.json()["result"]) for reply in replies} == {(200, "ignored")}
    assert not github.requests


def test_a_form_is_read_like_json(github):
    form = urlencode({"payload": json.dumps(workflow_run(failed_run(github)))}).encode()

    assert from_github(stranger_for(make_site(Idle)), form).json()["result"] == "opened"


def test_a_bad_delivery_is_refused_with_its_cause(github, monkeypatch):
    client, payload = stranger_for(make_site(Idle)), workflow_run(failed_run(github))
    too_long = {"X-Hub-Signature-256": "sha256=0", "Content-Length": str(26 << 20)}
    refusals = [
        (client.post("/webhooks/github", json=payload), 401, "no X-Hub-Signature-256"),
        (client.post("/webhooks/github", json=payload, headers={"X-Hub-Signature-256": b"\xe9"}), 401, "not match"),
        (from_github(client, payload, secret="another"), 401, "does not match"),
        (from_github(client, payload, event=""), 400, "no X-GitHub-Event"),
        (from_github(client, b"{"), 400, "Invalid JSON"),
        (from_github(client, payload | {"repository": {"full_name": "a/../b"}}), 400, "repository.full_name"),
        (client.post("/webhooks/github", content=b"{}", headers=too_long), 413, "25 MB"),
        (client.post("/webhooks/gitlab", json={}), 401, "no X-Gitlab-Token"),
        (from_gitlab(client, {}, secret="another"), 401, "does not match"),
        (from_gitlab(client, {}), 400, "object_attributes"),
    ]
    monkeypatch.delenv("TAILPLANE_GITHUB_WEBHOOK_SECRET")
    refusals.append((from_github(client, payload, secret=""), 403, "set TAILPLANE_GITHUB_WEBHOOK_SECRET"))

    for reply, status, cause in refusals:
        assert reply.status_code == status, reply.text
        assert cause in reply.json()["detail"]
    assert not github.requests
    assert not client.site.carrier.attended


def test_a_delivery_that_opened_nothing_can_be_sent_again(github, caplog):
    client, payload = stranger_for(make_site(Idle)), workflow_run(failed_run(github))
    github.fail("/actions/runs/", 404, times=1)

    first = from_github(client, payload, delivery="same").json()
    assert webhooks.kept(client.site.store) == []
    second = from_github(client, payload, delivery="same").json()

    assert first["result"] == "refused"
    assert first["detail"] in caplog.text
    assert second["result"] == "opened"


def test_the_reply_does_not_until_a_slow_forge(github, monkeypatch):
    client, payload = stranger_for(make_site(Idle)), workflow_run(failed_run(github))
    answering, route, attended = Event(), github._route, Queue()
    monkeypatch.setattr(github, "_route", lambda request: answering.wait(30) and route(request))
    monkeypatch.setattr(client.site.carrier, "attend", attended.put)
    monkeypatch.setattr(routes, "PATIENCE_SECONDS", 0.01)

    reply = from_github(client, payload)
    answering.set()

    assert (reply.status_code, reply.json()["result"]) == (202, "accepted")
    assert attended.get(timeout=30) == 1


def test_a_delivery_accepted_by_a_server_that_dies_is_opened_by_the_next(github, monkeypatch):
    site, payload = make_site(Idle), workflow_run(failed_run(github))
    with monkeypatch.context() as dying:
        dying.setattr(routes._openers, "submit", lambda *_: Future())
        dying.setattr(routes, "PATIENCE_SECONDS", 0.01)
        assert from_github(stranger_for(site), payload).status_code == 202

    with stranger_for(site):
        until(lambda: not webhooks.kept(site.store))

    assert site.carrier.attended == [1]


@pytest.mark.parametrize(("hours", "opened"), [(6, [1]), (0, [])])
def test_a_delivery_that_the_forge_failed_on_is_tried_again_for_a_time(github, monkeypatch, hours, opened):
    monkeypatch.setattr(webhooks, "TRIED_FOR", timedelta(hours=hours))
    monkeypatch.setattr(routes, "RETRY_SECONDS", 0.01)
    site, payload = make_site(Idle), workflow_run(failed_run(github))
    with monkeypatch.context() as outage:
        outage.setattr(webhooks, "open_delivered", Mock(side_effect=ServiceError("GitHub did not answer.")))
        assert from_github(stranger_for(site), payload).status_code == 503

    with stranger_for(site):
        until(lambda: not webhooks.kept(site.store))

    assert site.carrier.attended == opened


class Tomorrow(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + timedelta(days=1)


def capped(model, daily, each):
    prices = {"TAILPLANE_INPUT_PRICE": "10", "TAILPLANE_OUTPUT_PRICE": "1", "TAILPLANE_MODEL": model.name}
    return model.env() | prices | {"TAILPLANE_WEBHOOK_DAILY_CAP": daily, "TAILPLANE_WEBHOOK_FLIGHT_CAP": each}


def test_a_burst_reserves_no_more_than_the_days_cap_and_an_ending_frees_the_rest(github, use):
    with ScriptedModel("openai", diagnosis(cite("log", 2, FAILURE))) as model:
        use(capped(model, "2.5", "1"))
        site = make_site(Idle)
        client = stranger_for(site)
        replies = at_once(lambda run: from_github(client, workflow_run(run)), [failed_run(github) for _ in range(5)])
        paid = [reply for reply in replies if opening(client, reply).model]
        free = [opening(client, reply) for reply in replies if reply not in paid]
        carry(site.store, paid[0].json()["flight"], site.equipment)
        later = [opening(client, from_github(client, workflow_run(failed_run(github)))).model for _ in range(2)]

    assert [opening(client, reply).envelope.loop.budget.cost for reply in paid] == [1, 1]
    assert [one.envelope.kind for one in free] == ["triage"] * 3
    assert "cap of $2.5" in free[0].intent.caveats[-1]
    assert later == [model.name, None]


def test_a_flight_that_lost_a_runner_keeps_its_reservation(github, use):
    with ScriptedModel("openai", diagnosis(cite("log", 2, FAILURE))) as model:
        use(capped(model, "1.5", "1"))
        site = make_site(Idle)
        client = stranger_for(site)
        flight = from_github(client, workflow_run(failed_run(github))).json()["flight"]
        hand_back(site.store, claim(site.store, flight, "lost", ()), "Its runner went away.")
        carry(site.store, flight, site.equipment)

        assert shown(site, flight).ending == "landed"
        assert opening(client, from_github(client, workflow_run(failed_run(github)))).model is None


def test_a_flight_stops_at_its_share_and_what_it_spent_counts_until_midnight(github, use, monkeypatch):
    with ScriptedModel("openai", call("read_log", first=1, last=2)) as model:
        use(capped(model, "0.05", "0.05"))
        client = stranger_for()
        first, second = (from_github(client, workflow_run(failed_run(github))) for _ in range(2))
        monkeypatch.setattr(webhooks, "datetime", Tomorrow)
        waiting = stranger_for(make_site(Idle))
        assert opening(waiting, from_github(waiting, workflow_run(failed_run(github)))).model == model.name

    flight = shown(client.site, first.json()["flight"])
    assert flight.outcome == "exhausted"
    assert 0 < flight.usage.cost <= 0.05
    assert opening(client, second).model is None
    assert len(model.requests) == flight.usage.model_calls


def test_a_model_with_no_price_is_not_used(github, use):
    with ScriptedModel("openai", model="unpriced") as model:
        use(model.env() | {"TAILPLANE_MODEL": model.name})
        client = stranger_for(make_site(Idle))
        opened = opening(client, from_github(client, workflow_run(failed_run(github))))

    assert opened.model is None
    assert "no known price" in opened.intent.caveats[-1]


def test_a_kind_that_opens_other_flights_is_refused(github, use, tmp_path):
    opens = {"flight": {"kind": "flight", "opens": ["look"], "requires": ["finished"]}}
    split = kind(loop(moves=["propose", "read"]), destinations=opens)
    apply_rules(tmp_path, look=kind(), split=split)
    use({"TAILPLANE_WEBHOOK_KIND": "split", "TAILPLANE_MODEL": "openai-chat:never-called"})

    reply = from_github(stranger_for(make_site(Idle)), workflow_run(failed_run(github))).json()

    assert reply["result"] == "refused"
    assert "opens other flights" in reply["detail"]


def test_a_cancelled_run_opens_a_flight_only_if_it_timed_out(github):
    client = stranger_for(make_site(Idle))
    reasons = {"The run was canceled by @dev.": "ignored", "The job has exceeded the maximum execution time": "opened"}
    for why, result in reasons.items():
        run = github.add_run(conclusion="cancelled")
        run.add_stopped_job("e2e", LOG, why)
        assert from_github(client, workflow_run(run)).json()["result"] == result
