"""The command against a server on loopback, compared with the same command on the server's own store."""

import signal
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZipFile

import pytest

from tailplane.cli.backends import remote
from tailplane.cli.backends.remote import RemoteBackend
from tailplane.cli.backends.remote_mcp import RemoteDispatcher
from tailplane.web.server import Server
from tests.support.cli import SHOP_LOG, as_json, refusal, shop_in, tailplane, use
from tests.support.forges.git_folder import GitFolder
from tests.support.models import ScriptedModel, call, hang, say
from tests.support.red_shop import GUILTY, red_shop
from tests.support.rules import PRODUCES, apply_rules, human, kind, loop, root, write_rules
from tests.support.server import Idle, QuickPool, add_user, make_site

JUNIT = Path(__file__).parents[1] / "fixtures" / "junit"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAILPLANE_HOME", str(tmp_path_factory.mktemp("unused")))
        server = Server(make_site(Idle), "127.0.0.1", 0)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    yield server
    server.stop()
    thread.join(20)


@pytest.fixture
def connect(server, monkeypatch, tmp_path, outside_any_checkout):
    """Serves the test's store, and points the command at it from a machine that has none."""
    sites = []

    def connect():
        sites.append(site := make_site(QuickPool))
        server.app.state.site = site
        site.carrier.start()
        token = add_user(site, "ann", "admin")
        use(monkeypatch, {"TAILPLANE_URL": server.url, "TAILPLANE_TOKEN": token, "TAILPLANE_HOME": "laptop"})
        return site

    yield connect
    for site in sites:
        site.carrier.close()
    # The server shares this process's variables, and so puts its cache there.
    assert {path.name for path in (tmp_path / "laptop").glob("*")} <= {"cache"}


def locally(site, *words):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("TAILPLANE_URL")
        patch.setenv("TAILPLANE_HOME", str(site.store.home))
        return tailplane(*words, code=None)


def assert_read_alike(site, *commands):
    for words in commands:
        for flags in ([], ["--json"]):
            assert tailplane(*words, *flags, code=None) == locally(site, *words, *flags), words


def test_a_diagnosis_is_the_same_from_either_side(connect, monkeypatch, tmp_path):
    shop = shop_in(tmp_path)
    monkeypatch.setenv("TAILPLANE_REPOS", str(shop))
    site = connect()
    words = ("diagnose", SHOP_LOG, "--repo", shop, "--base", "HEAD~1", "--json")

    there, here = tailplane(*words), locally(site, *words)

    assert there.err == here.err
    assert there.json["diagnosis"]["evidence"][-1]["source"] == "shop/invoice.py"
    for field in ("diagnosis", "commit", "intent", "obligations", "phases", "ending"):
        assert there.json[field] == here.json[field]
    assert there.json["opened_by"] == "ann"
    assert len(as_json("flights", "--intent", SHOP_LOG)) == 2
    assert_read_alike(
        site,
        *[(command, 1) for command in ("show", "facts", "replay", "stop", "diff")],
        ("verify", 1, "--repo", shop),
        ("flights",),
        ("failures", "--at-least", 1),
        ("airspace",),
        ("rules", "show", "diagnose"),
        ("show", 99),
        ("show", 10**30),
    )


def test_files_are_redacted_before_they_leave(connect, tmp_path):
    site = connect()
    with ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("0_test (3.12).txt", (JUNIT / "pytest.log").read_text() + "Error: walnut-77 is locked\n")
        archive.writestr("1_lint.txt", "a.py:1:1: F401 walnut-78 imported but unused\n".encode("utf-16"))
    words = ("diagnose", "run.zip", "--junit", JUNIT, "--redact", r"walnut-\d+|assert", "--json")

    there = tailplane(*words).json

    assert "walnut" not in tailplane("replay", 1).out
    assert there["failures"] == locally(site, *words).json["failures"]
    sent, kept = (site.store.records.opening(flight).intent for flight in (1, 2))
    assert sent.reports
    assert sent == kept


def test_a_change_goes_from_a_question_through_a_gate_to_the_checkout(connect, monkeypatch, tmp_path):
    repo = GitFolder(tmp_path / "shop")
    repo.commit("Start", {"tax.py": b"RATE = 1\r\n"})
    moves = ["edit", "propose-landing", "read"]
    fix = kind(loop(moves=moves), {"ok": human("lead")}, produces=[*PRODUCES, "change.manifest"])
    apply_rules(tmp_path, fix=fix)
    (tmp_path / "ticket.md").write_text("# Raise the rate\n")
    script = (
        call("ask", question="To what?"),
        say("I need to know."),
        call("edit_file", path="tax.py", old="RATE = 1", new="RATE = 5"),
        call("propose_landing", title="Raise the rate", description="Done."),
        say("Done."),
    )
    with ScriptedModel("openai", *script) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name, "TAILPLANE_REPOS": str(repo.path)})
        site = connect()
        assert as_json("fly", "ticket.md", "--kind", "fix", "--repo", repo.path, code=3)["waiting"] == "question"
        answered = tailplane("answer", 1, "Five.", "--json", code=3)

    assert answered.json["waiting"] == "gate"
    assert "edit_file" in answered.err
    assert "To what?" not in answered.err
    assert site.store.records.opening(1).intent.key == f"file:{tmp_path / 'ticket.md'}"
    assert_read_alike(site, ("gates",), ("gates", 1), ("diff", 1), ("replay", 1))
    refusal("approve", 1, "ok")
    monkeypatch.setenv("TAILPLANE_TOKEN", add_user(site, "bo", "lead"))
    assert as_json("approve", 1, "ok")["ending"] == "landed"
    tailplane("apply", 1, "--repo", repo.path)
    assert (repo.path / "tax.py").read_bytes() == b"RATE = 5\r\n"


def test_rules_are_changed_through_a_gate(connect, monkeypatch, tmp_path):
    site = connect()
    guard = {"widen": human("admin", when="envelope widens")}
    assert apply_rules(tmp_path, root(guard))["applied"]
    waiting = apply_rules(tmp_path, root(guard, loops={"work": loop("20m")}), code=3)["flight"]
    broken = write_rules(tmp_path / "broken", root(colour="red", shape="round"))

    assert_read_alike(
        site,
        ("rules", "diff", tmp_path / "rules"),
        ("rules", "apply", broken),
        ("rules", "history"),
        ("rules", "history", "root", 1),
        ("rules", "history", "root", 10**30),
    )
    [gate] = as_json("gates")
    monkeypatch.setenv("TAILPLANE_TOKEN", add_user(site, "bo", "admin"))
    assert (
        as_json("reject", waiting, gate["obligation"], "--reason", "Too long.", code=None)["obligations"]["widen"]
        == "violated"
    )
    assert len(as_json("rules", "history", "root")) == 1


def test_the_trace_streams_and_ctrl_c_stops_the_flight(connect, monkeypatch):
    def interrupt_at_the_prose(trace, fact):
        if "Thinking" in getattr(fact, "text", ""):
            signal.default_int_handler(signal.SIGINT, None)

    monkeypatch.setattr(remote.Trace, "show", interrupt_at_the_prose)
    with ScriptedModel("openai", hang("Thinking\n")) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        connect()
        assert as_json("diagnose", SHOP_LOG, code=130)["ending"] == "grounded"
        assert model.hung_up.wait(10)


def test_a_flight_that_no_runner_takes_is_left_waiting(connect, monkeypatch, tmp_path):
    apply_rules(tmp_path, root(environments=["dev", "gpu"]), run=kind())
    monkeypatch.setattr(remote, "PATIENCE_FOR_AN_ENVIRONMENT", 0.05)
    with ScriptedModel("openai", say("Unused.")) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name, "TAILPLANE_ENVIRONMENT": "dev"})
        connect()
        assert as_json("fly", "Look", "--kind", "run", "--environment", "gpu", code=3)["waiting"] == "runner"
        assert as_json("resume", 1, code=3)["waiting"] == "runner"
        assert as_json("withdraw", 1)["ending"] == "withdrawn"


def test_a_commit_that_the_server_cannot_get_is_refused_only_if_it_was_asked_for(connect, monkeypatch, tmp_path):
    offered, mine = shop_in(tmp_path / "server"), GitFolder(tmp_path / "shop")
    commit = mine.commit("Not pushed", {"a.py": ""})
    monkeypatch.setenv("TAILPLANE_REPOS", str(offered))
    connect()

    assert commit in refusal("diagnose", SHOP_LOG, "--repo", mine.path)
    assert as_json("flights") == []
    monkeypatch.chdir(mine.path)
    result = tailplane("diagnose", SHOP_LOG, "--json")
    assert "without this checkout's source" in result.err
    assert result.json["commit"] is None


def test_an_admin_manages_accounts_and_nobody_else_does(connect, monkeypatch):
    site = connect()
    member = as_json("users", "add", "bo", "--role", "lead")["token"]
    runner = as_json("runners", "add", "box", "--environment", "dev")["token"]
    tailplane("users", "roles", "bo", "--role", "member")
    spare = as_json("users", "token", "bo")

    assert site.store.accounts.holder(spare["token"]).roles == ("member",)
    assert site.store.accounts.holder(runner).environments == ("dev",)
    assert as_json("users", "revoke", "bo", spare["id"])["revoked"] == 1
    assert_read_alike(site, ("users", "list"), ("runners", "list"), ("users", "add", "cy"), ("users", "remove", "cy"))
    tailplane("runners", "remove", "box")
    assert site.store.accounts.holder(runner) is None
    for words in (["remove", "ann"], ["roles", "ann", "--role", "member"]):
        assert "no admin" in refusal("users", *words)
    monkeypatch.setenv("TAILPLANE_TOKEN", member)
    for words in (["list"], ["add", "cy", "--role", "admin"], ["roles", "bo", "--role", "admin"]):
        assert "Only an admin" in refusal("users", *words)
    for verb in ("token", "revoke", "remove"):
        assert "Only an admin" in refusal("users", verb, "ann")


def test_an_outside_agent_works_on_the_servers_flights(connect, monkeypatch, tmp_path):
    shop = str(shop_in(tmp_path))
    monkeypatch.setenv("TAILPLANE_REPOS", shop)
    site = connect()
    desk = RemoteDispatcher(RemoteBackend([r"walnut-\d+|total_line"]))

    def told(tool, at=desk, error=False, **arguments):
        result = at.answer(tool, arguments)
        assert result.is_error == error, result
        return result.structured_content or result.content[0].text

    assert told("diagnose", source=str(SHOP_LOG), repo=shop)["ending"] == "landed"
    opened = told("open_investigation", goal="Why are guests not billed?", log=str(SHOP_LOG), repo=shop)
    assert (opened["flight"], "Why are guests not billed?" in opened["briefing"]) == (2, True)
    assert told("add_hypothesis", flight=2, statement="walnut-7 has no currency.").startswith("H1")
    assert "H1" in told("request_stop", flight=2, reason="goal_answered", error=True)
    assert "def [redacted](order)" in told("read_file", flight=2, path="shop/invoice.py")
    assert "Round 2 of 6" in told("record_round", flight=2)
    told("decide_hypothesis", flight=2, hypothesis="H1", verdict="supported", cites=["E1"])
    told("request_stop", flight=2, reason="goal_answered")
    monkeypatch.setenv("TAILPLANE_TOKEN", add_user(site, "bo", "admin"))
    assert "is ann's" in told("confrontation", RemoteDispatcher(RemoteBackend(None)), flight=2, error=True)
    desk.host.hang_up()

    flight = as_json("show", 2)
    assert (flight["ending"], flight["title"]) == ("landed", "[redacted] has no currency.")


def test_a_base_and_a_passing_log_reach_the_server_from_fly_and_from_mcp(connect, monkeypatch, tmp_path):
    log, repo, base, baseline = map(str, red_shop(tmp_path))
    monkeypatch.setenv("TAILPLANE_REPOS", repo)
    connect()
    flown = as_json("fly", log, "--kind", "diagnose", "--repo", repo, "--base", base, "--baseline", baseline)
    assert "rates 2.0.1 → 2.1.0" in " ".join(flown["failures"][0]["because"])

    desk = RemoteDispatcher(RemoteBackend(None))
    assert desk.answer("diagnose", {"flight": 1, "whole": True}).structured_content == flown
    compared = {"goal": "Why?", "log": log, "repo": repo, "base": base, "baseline": baseline}
    assert GUILTY in desk.answer("open_investigation", compared).structured_content["briefing"]
    found = desk.answer("search_log", {"flight": 2, "pattern": "rates", "passing": True})
    assert "rates-2.0.1" in found.content[0].text
    desk.host.hang_up()


def test_a_fleets_server_refuses_an_outside_agent_and_leaves_no_flight_open(connect, server, monkeypatch):
    site = connect()
    server.app.state.site = replace(site, settings=site.settings.model_copy(update={"temporal": "127.0.0.1:1"}))

    result = RemoteDispatcher(RemoteBackend(None)).answer("open_investigation", {"goal": "Why?", "log": str(SHOP_LOG)})

    assert result.is_error
    assert "fleet's server" in result.content[0].text
    assert as_json("show", 1)["ending"] == "withdrawn"


def test_what_needs_the_local_store_is_refused(connect):
    connect()

    for words in (["prune"], ["diagnose", SHOP_LOG, "--show-prompt"]):
        assert "unset TAILPLANE_URL" in refusal(*words)
    assert "--tests" in refusal("fly", "Look", "--tests", "true")
    checks = {check["name"]: check["detail"] for check in as_json("doctor")["checks"]}
    assert "as ann (admin)" in checks["server"]
    assert checks["rules"].startswith("built-in")


@contextmanager
def answering(status, body=b"", **headers):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            other.asked.append(self.path)
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as other:
        other.asked, other.url = [], f"http://127.0.0.1:{other.server_port}"
        threading.Thread(target=other.serve_forever, args=(0.005,), daemon=True).start()
        yield other
        other.shutdown()


def test_each_wrong_server_or_token_gets_one_sentence(connect, server, monkeypatch):
    connect()

    def complaint(url, code):
        monkeypatch.setenv("TAILPLANE_URL", url)
        result = tailplane("flights", code=code)
        assert (result.out, result.err.count("\n")) == ("", 1)
        return result.err

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "No answer from TAILPLANE_URL" in complaint(f"http://127.0.0.1:{deaf.getsockname()[1]}", 1)
    with answering(200, b"<html>") as website, answering(502, b"<html>") as gateway:
        assert "not in the expected form" in complaint(website.url, 1)
        assert "answered 502" in complaint(gateway.url, 1)
    with answering(200) as elsewhere, answering(307, Location=elsewhere.url) as moved:
        monkeypatch.setenv("HTTP_PROXY", elsewhere.url)
        assert "redirects" in complaint(moved.url, 2)
        assert elsewhere.asked == []
    assert "check TAILPLANE_URL" in complaint(f"{server.url}/flights", 1)
    assert "hunter2" not in complaint(server.url.replace("//", "//ann:hunter2@"), 2)
    monkeypatch.setenv("TAILPLANE_TOKEN", "wrong")
    assert "does not accept TAILPLANE_TOKEN" in complaint(server.url, 2)
    monkeypatch.delenv("TAILPLANE_TOKEN")
    assert "needs a token" in complaint(server.url, 2)
