"""Who gets in."""

import re
from datetime import timedelta

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from tailplane.settings import home
from tailplane.web.app import create_app
from tests.flights.lifecycle.scripted import COMPLETED, PROPOSAL, ScriptedFlight, envelope, human
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane
from tests.support.server import BASE_URL, KEY, Idle, add_user, client_for, make_site, session_for, stranger_for

OPEN = {("GET", "/health"), ("GET", "/health/ready"), ("GET", "/sign-in"), ("POST", "/sign-in")}
pytestmark = pytest.mark.usefixtures("outside_any_checkout")


@pytest.fixture
def site():
    return make_site(Idle)


@pytest.fixture
def gated(site):
    """Opened by ana, and waiting for a lead."""
    return ScriptedFlight(site.store, envelope({"review": human()})).work(PROPOSAL, COMPLETED)


def routes_of(app):
    """Every method and path, those left out of OpenAPI and mounts included."""
    found = {
        (method, re.sub(r"\{.*?\}", "1", route.path) if route.methods else f"{route.path}/live.js")
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["GET"]
    }
    assert found > OPEN | {("POST", "/api/flights/1/approve"), ("GET", "/openapi.json"), ("GET", "/static/live.js")}
    return sorted(found - OPEN)


def is_turned_away(response):
    to_sign_in = response.status_code == 303 and response.headers["location"].startswith("/sign-in")
    return to_sign_in or response.status_code == 401


def test_no_route_answers_without_credentials(gated, site, monkeypatch):
    for forge in ("GITHUB", "GITLAB"):
        monkeypatch.setenv(f"TAILPLANE_{forge}_WEBHOOK_SECRET", "a-long-enough-secret")
    stranger, facts = stranger_for(site), gated.facts

    answered = [route for route in routes_of(stranger.app) if not is_turned_away(stranger.request(*route))]

    assert answered == []
    assert gated.facts == facts
    assert stranger.get("/health").json() == {"status": "ok"}


def test_a_route_added_later_is_closed(site):
    app = create_app(site)
    app.add_api_route("/later", lambda: "private", include_in_schema=False)

    assert ("GET", "/later") in routes_of(app)
    assert is_turned_away(TestClient(app, BASE_URL, follow_redirects=False).get("/later"))


def test_a_runner_cannot_use_any_of_peoples_routes(site):
    token = as_json("runners", "add", "builder")["token"]
    runner = client_for(site, token)
    theirs = [route for route in routes_of(runner.app) if not route[1].startswith(("/webhooks/", "/api/runner/"))]

    assert {runner.request(*route).status_code for route in theirs} == {403}
    assert stranger_for(site).post("/sign-in", data={"token": token}).status_code == 403
    assert "for runners" in client_for(site).get("/api/runner/claim").json()["detail"]


def test_every_write_from_a_browser_needs_its_own_csrf_token(site):
    browser, other = session_for(site), session_for(site)
    writes = [
        (method, path)
        for method, path in routes_of(browser.app)
        if method not in ("GET", "HEAD") and not path.startswith(("/webhooks/", "/api/runner/"))
    ]

    for write in writes:
        refused = browser.request(*write)
        assert (write, refused.status_code, any(words in refused.text for words in ("CSRF", "earlier session"))) == (
            write,
            403,
            True,
        )
    assert browser.post("/sign-out", data={"csrf": other.csrf}).status_code == 403
    assert browser.post("/sign-out", headers={"X-CSRF-Token": other.csrf}).status_code == 403
    cookies = dict(browser.cookies)
    assert browser.post("/sign-out", data={"csrf": browser.csrf}).status_code == 303
    browser.cookies.update(cookies)
    assert browser.get("/api/me").status_code == 401


def test_the_link_registers_nobody_and_ends_with_the_first_user(site):
    browser = stranger_for(site)
    assert browser.get("/sign-in?key=wrong").headers["location"] == "/sign-in?stale=1"
    assert browser.get("/sign-in?key=").headers["location"] == "/sign-in?stale=1"

    signed = browser.get(f"/sign-in?key={KEY}")

    assert signed.headers["location"] == "/"
    assert {"httponly", "samesite=lax"} <= set(signed.headers["set-cookie"].lower().split("; "))
    assert browser.get("/api/me").json()["roles"] is None
    assert as_json("users", "list") == []
    add_user(site, "ann")
    assert browser.get("/api/me").status_code == client_for(site).get("/api/me").status_code == 401


def test_sign_in_returns_to_the_page_and_never_to_another_site(site):
    wanted = stranger_for(site).get("/flights?q=tax").headers["location"]
    assert session_for(site).get(wanted).headers["location"] == "/flights?q=tax"

    for away in ("//a.invalid", "https://a.invalid", "/\\a.invalid", "/\t/a.invalid", "javascript:1", "/\r\nA: b"):
        assert stranger_for(site).post("/sign-in", data={"token": KEY, "next": away}).headers["location"] == "/"


def test_revoking_a_token_ends_its_sessions_and_no_others(site):
    first, second = as_json("users", "add", "ann", "--role", "lead"), as_json("users", "token", "ann")
    clients = [make(site, one["token"]) for one in (first, second) for make in (client_for, session_for)]

    assert as_json("users", "revoke", "ann", first["id"])["revoked"] == 1

    assert [client.get("/api/me").status_code for client in clients] == [401, 401, 200, 200]
    assert [one["id"] for one in as_json("users", "list")[0]["tokens"]] == [second["id"]]
    tailplane("users", "roles", "ann", "--role", "admin")
    assert clients[3].get("/api/me").json() == {"name": "ann", "roles": ["admin"]}
    tailplane("users", "remove", "ann")
    add_user(site, "ann")
    assert {client.get("/api/me").status_code for client in clients} == {401}


def test_a_session_expires(site, monkeypatch):
    monkeypatch.setattr("tailplane.store.accounts.SESSION_LIFE", timedelta(0))

    assert session_for(site).get("/api/me").status_code == 401


def test_no_token_or_cookie_is_stored(site):
    token = add_user(site, "ann")
    secrets = [token, *session_for(site, token).cookies.values(), as_json("runners", "add", "builder")["token"]]

    stored = b"".join(file.read_bytes() for file in home().glob("tailplane.db*"))

    assert b"builder" in stored
    assert not [secret for secret in secrets if secret.removeprefix("tailplane_").encode() in stored]


def test_a_bad_name_or_role_is_refused(site):
    add_user(site, "ann")

    assert "needs a role" in refusal("users", "add", "bob")
    assert "one --role for each" in refusal("users", "add", "bob", "--role", "lead,admin")
    assert "cannot be a name" in refusal("users", "add", "bob smith", "--role", "lead")
    assert "already a user ann" in refusal("runners", "add", "Ann")
    assert "no runner 'ann'" in refusal("runners", "remove", "ann")
    assert "no token with that id" in refusal("users", "revoke", "ann", "%")
    assert [user["name"] for user in as_json("users", "list")] == ["ann"]


def test_a_gate_needs_the_role_and_someone_other_than_the_opener(site, gated):
    opener, member, lead = (
        client_for(site, add_user(site, *user)) for user in (("ana", "admin"), ("bo", "member"), ("cy", "lead"))
    )
    decision = {"obligation": "review", "shown": lead.get("/api/gates").json()[0]["shown"], "reason": "Because."}

    for client, why in ((opener, "someone else must"), (member, "does not have the role lead")):
        for verb in ("approve", "reject"):
            for refused in (
                client.post(f"/api/flights/1/{verb}", json=decision),
                client.post("/inbox/1/gate", data=decision | {"decision": verb, "text": "Because."}),
            ):
                assert (refused.status_code, why in refused.text) == (403, True)
    assert gated.stands == ("evaluated", "gate")
    assert lead.post("/api/flights/1/approve", json=decision).json()["ending"] == "landed"


def test_the_local_command_keeps_the_same_rule_once_there_are_users(site, gated, monkeypatch):
    refused = {
        "": "put your token in TAILPLANE_TOKEN",
        "mistyped": "unknown or was revoked",
        as_json("runners", "add", "builder")["token"]: "runner's token",
        add_user(site, "bo"): "does not have the role lead",
        add_user(site, "ana", "admin"): "someone else must",
    }
    for token, why in refused.items():
        monkeypatch.setenv("TAILPLANE_TOKEN", token)
        assert why in refusal("approve", 1, "review")
    assert "someone else must" in refusal("reject", 1, "review", "--reason", "No.")

    monkeypatch.setenv("TAILPLANE_TOKEN", add_user(site, "cy", "admin"))
    assert as_json("approve", 1, "review")["ending"] == "landed"
    assert as_json("fly", SHOP_LOG, "--kind", "diagnose", "--detach", code=3)["opened_by"] == "cy"
