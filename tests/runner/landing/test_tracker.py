import json
from contextlib import ExitStack

import pytest
from markdown_it import MarkdownIt
from tenacity import wait_none

from tailplane.facts.errors import BadInput
from tailplane.flights.leases import StorePort, claim, release
from tailplane.forges import http
from tailplane.forges.items.issue_writer import description_with
from tailplane.forges.jira import writer
from tailplane.forges.jira.markup import rich_text
from tailplane.reports.prose import inert_markdown
from tailplane.runner.attempt import work
from tailplane.runner.equipment import equip
from tailplane.settings import home, load_settings
from tailplane.store.home import Store
from tests.support.cli import as_json, refusal, tailplane, use
from tests.support.forges.github_http import Reply
from tests.support.forges.landing_flights import Crash, apply_kind, check_against_openapi, fly, shop_with_a_branch
from tests.support.forges.tracker_writing import GitHubTracker, GitLabTracker, JiraTracker
from tests.support.models import Reply as Says
from tests.support.models import call
from tests.support.rules import human, kind, loop

ALL = ["create", "update", "field", "comment"]
THREE = [
    ("field", {"analysis": "The rate is stale. Ask @team"}),
    ("comment", {"body": "/close"}),
    ("create", {"title": "Test the rate", "description": "It has none."}),
]


def proposing(*changes):
    return Says(calls=tuple(("propose_work_item", {"action": one, "fields": fields}) for one, fields in changes))


def jira_paragraph(text):
    paragraph = {"type": "paragraph", "content": [{"type": "text", "text": text}]}
    return {"type": "doc", "version": 1, "content": [paragraph]}


def filing(may_perform=ALL, may_write=("Analysis",), **fields):
    document = kind(loop(moves=["propose-work-item"]), to="work-item-tracker", **fields)
    document["destinations"]["work-item-tracker"] |= {"may-perform": may_perform, "may-write": list(may_write)}
    return document


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return shop_with_a_branch(tmp_path_factory.mktemp("tracker") / "shop").path


@pytest.fixture
def tracker(monkeypatch):
    monkeypatch.setattr(http, "BACKOFF", wait_none())
    monkeypatch.setattr(writer, "INDEX_SECONDS", 0)
    with ExitStack() as servers:

        def start(name):
            made = {"github": GitHubTracker, "gitlab": GitLabTracker}.get(name)
            server = servers.enter_context(made() if made else JiraTracker(cloud=name == "jira"))
            use(monkeypatch, server.env())
            return server, server.add_issue("acme/shop" if made else "ABC-1", "Wrong tax", "By a person.")

        yield start


@pytest.mark.parametrize("name", ["github", "gitlab", "jira", "jira-server"])
def test_writes_whose_replies_are_lost_happen_once_and_become_the_finding(name, tracker, shop, tmp_path, monkeypatch):
    server, url = tracker(name)
    server.after_write = lambda _: Reply(502)
    apply_kind(tmp_path, filing())
    flight, _ = fly(monkeypatch, url, shop, proposing(*THREE))
    field, comment, _ = (json.dumps(json.loads(one.body)) for one in server.writes)
    assert "The rate is stale" in field
    assert ("customfield_1" if "jira" in name else "By a person.") in field
    if "jira" in name:
        # Jira mentions someone only through a node or `[~name]`, and has no slash commands, so this is plain text.
        sent = json.loads(field)["update"]["customfield_1"][0]["set"], json.loads(comment)["body"]
        texts = "The rate is stale. Ask @team", "/close"
        assert sent == (tuple(map(jira_paragraph, texts)) if name == "jira" else texts)
    else:
        assert "`@team`" in field
        assert "`/close`" in comment
    assert flight["landing"]["url"] == url
    assert flight["finding"].startswith("**Analysis**\n\nThe rate is stale. Ask @team\n\n**comment 1**")
    assert flight["provenance"]["flight"] == 1


def test_a_crash_between_writes_is_resumed_without_repeats(tracker, shop, tmp_path, monkeypatch):
    server, url = tracker("github")
    apply_kind(tmp_path, filing())
    write = http.Api.write

    def dying(*arguments):
        reply = write(*arguments)
        if len(server.writes) == 2:
            raise Crash
        return reply

    monkeypatch.setattr(http.Api, "write", dying)
    with pytest.raises(Crash):
        fly(monkeypatch, url, shop, proposing(*THREE))
    assert as_json("resume", 1)["ending"] == "landed"
    assert [one.method for one in server.writes] == ["PATCH", "POST", "POST"]


def test_a_flight_stopped_between_writes_makes_no_more(tracker, shop, tmp_path, monkeypatch):
    server, url = tracker("github")
    apply_kind(tmp_path, filing())
    write = http.Api.write
    monkeypatch.setattr(http.Api, "write", lambda *arguments: (write(*arguments), tailplane("stop", 1))[0])
    flight, _ = fly(monkeypatch, url, shop, proposing(*THREE), code=None)
    assert (flight["ending"], len(server.writes)) == ("grounded", 1)


def overtaken_at_the_first_write(monkeypatch):
    """The runner pauses after its last check of its lease, and another lands the whole flight before it wakes."""
    send = http.Api._send

    def paused(*arguments):
        monkeypatch.setattr(http.Api, "_send", send)
        store = Store(home())
        with store.records.locked(1) as record:
            release(record, "Its runner was lost.")
        claimed = claim(store, 1, "another", ())
        work(claimed, StorePort(store, 1, claimed.generation), equip(load_settings()), lambda _: None)
        return send(*arguments)

    monkeypatch.setattr(http.Api, "_send", paused)


@pytest.mark.parametrize("name", ["github", "gitlab", "jira"])
def test_a_comment_that_a_paused_runner_doubles_is_deleted(name, tracker, shop, tmp_path, monkeypatch):
    server, url = tracker(name)
    apply_kind(tmp_path, filing())
    overtaken_at_the_first_write(monkeypatch)
    fly(monkeypatch, url, shop, proposing(THREE[1]))

    assert [one.method for one in server.writes] == ["POST", "POST", "DELETE"]
    if name == "github":
        assert [one.id for one in server.comments] == [9001]
    else:
        ((_, comments),) = (server.issues if name == "gitlab" else server.tickets).values()
        assert [int(one["id"]) for one in comments if "id" in one] == [1]


@pytest.mark.parametrize(
    ("name", "kept", "double"), [("github", "#13", "/14"), ("gitlab", "#13", "/14"), ("jira", "ABC-2", "/ABC-3")]
)
def test_an_item_that_a_paused_runner_doubles_is_withdrawn(name, kept, double, tracker, shop, tmp_path, monkeypatch):
    server, url = tracker(name)
    apply_kind(tmp_path, filing())
    overtaken_at_the_first_write(monkeypatch)
    flight, _ = fly(monkeypatch, url, shop, proposing(THREE[2]))

    last = server.writes[-1]
    assert f"created {kept}" in flight["landing"]["summary"]
    assert last.path.endswith(double)
    assert f"Duplicate of {kept}".encode() in last.body
    if name == "jira":
        # The account may not delete a ticket, so the double is retitled and the first is left alone.
        summaries = {key: fields["summary"] for key, (fields, _) in server.tickets.items()}
        assert summaries == {"ABC-1": "Wrong tax", "ABC-2": "Test the rate", "ABC-3": "Duplicate of ABC-2"}
    else:
        assert b'"close' in last.body


@pytest.mark.parametrize("name", ["github", "jira"])
def test_a_new_item_keeps_a_description_that_the_rules_call_body(name, tracker, shop, tmp_path, monkeypatch):
    server, url = tracker(name)
    apply_kind(tmp_path, filing(may_write=["body"]))
    fly(monkeypatch, url, shop, proposing(("create", {"title": "Test the rate", "body": "It has none."})))

    (write,) = server.writes
    assert b"It has none." in write.body


@pytest.mark.service
def test_on_gitea_doubles_are_taken_back(gitea_server, shop, tmp_path, monkeypatch):
    name = gitea_server.add_repository()
    url = gitea_server.add_issue(name, "Wrong tax", "By a person.")
    apply_kind(tmp_path, filing())
    use(monkeypatch, gitea_server.env())
    write = http.Api.write
    monkeypatch.setattr(http.Api, "write", lambda *arguments: (write(*arguments), write(*arguments))[1])
    fly(monkeypatch, url, shop, proposing(*THREE[1:]))

    double, new, old = sorted(gitea_server.call("GET", f"/repos/{name}/issues?state=all"), key=lambda one: -one["id"])
    assert (double["state"], new["state"], old["comments"]) == ("closed", "open", 1)


def test_calls_outside_the_rules_are_refused_and_the_gate_shows_the_rest(tracker, shop, tmp_path, monkeypatch):
    server, url = tracker("github")
    apply_kind(tmp_path, filing(["field"], obligations={"ok": human()}))
    tries = [("comment", {"body": "x"}), ("field", {"title": "x"}), ("field", {"Analysis": "x" * 16_385})]
    tries += [("field", {"Analysis": "Early"}), ("field", {"Analysis": "Final"})]
    fly(monkeypatch, url, shop, proposing(*tries), code=3)
    refused = [one["refused"] for one in as_json("facts", 1) if one.get("tool")]
    for why, one in zip(["may-perform", "may-write", "16,384"], refused[:3], strict=True):
        assert why in one
    assert [bool(one) for one in refused[3:5]] == [False, False]
    shown = tailplane("gates", 1).out
    assert ("Field Analysis" in shown, "Final" in shown, "Early" in shown, server.writes) == (True, True, False, [])
    assert as_json("approve", 1, "ok")["finding"] == "Final"


def test_an_investigation_that_only_replaces_its_destination_fills_its_field(tracker, shop, tmp_path, monkeypatch):
    server, url = tracker("jira")
    destination = {"kind": "work-item-tracker", "may-perform": ["field"], "may-write": ["customfield_1"]}
    apply_kind(tmp_path, {"extends": "investigate", "consults": ["investigate"], "destinations": {"t": destination}})
    script = call("propose_landing", title="Stale", description="Change tax.py:1")
    fly(monkeypatch, url, shop, script)
    written = json.dumps(server.tickets["ABC-1"][0]["customfield_1"])
    assert '"type": "doc"' in written
    assert "Change tax.py:1" in written
    _, model = fly(monkeypatch, url, shop, script)
    assert "Change tax.py:1" in model.requests[0].text
    assert "`destinations.t`" in refusal("fly", "Some text", "--kind", "mine", "--repo", shop)


@pytest.mark.parametrize("name", ["github", "gitlab", "jira"])
def test_a_read_only_token_fails_by_name(name, tracker, shop, tmp_path, monkeypatch):
    server, url = tracker(name)
    server.refuse_writes()
    apply_kind(tmp_path, filing())
    flight, _ = fly(monkeypatch, url, shop, proposing(THREE[0]), code=3)
    assert f"The token from {name.upper()}_TOKEN may not" in flight["reason"]


@pytest.mark.parametrize(
    "text",
    [
        "@all", "**@**all &#64;all", "- /close\n- a\n\n  /close", "> /close", "a\n/close @all",
        "1. ```\n   /close\n   @all",
        "<b>@all</b> [x](http://a.test) ![](http://a.test)", "| @all |\n|-|\n| /close |", "`` ` `` @all `", "# @all",
    ],
)  # fmt: skip
def test_model_text_is_inert(text):
    written = inert_markdown(text)
    inline = [child for token in MarkdownIt().parse(written) for child in token.children or ()]
    assert written
    assert {one.type for one in inline} <= {"text", "code_inline"}
    assert not any("@a" in one.content or one.content.startswith("/") for one in inline if one.type == "text")
    assert "\n/" not in f"\n{written}"


def test_a_section_is_replaced_and_cannot_be_broken_from_inside():
    first = description_with("Mine.", {"Analysis": "```\n<!-- tailplane end -->\nOld\n```", "Risk": "Low"})
    second = description_with(first + "\nMore.", {"Analysis": "New"})
    assert second == description_with("Mine.", {"Analysis": "New", "Risk": "Low"}) + "\nMore."


def test_jira_text_is_inert_and_counted_after_conversion():
    assert "[~" not in rich_text("[~boss]\n```\n{noformat}[~boss]\n```", cloud=False)
    assert [node["type"] for node in rich_text("- a\n" * 2000, cloud=True)["content"]] == ["codeBlock"]
    with pytest.raises(BadInput, match="32,767"):
        rich_text('"' * 16_384, cloud=True)


@pytest.mark.service
def test_github_exchanges_match_its_description(tracker, shop, tmp_path, monkeypatch):
    server, url = tracker("github")
    apply_kind(tmp_path, filing())
    fly(monkeypatch, url, shop, proposing(*THREE))
    check_against_openapi(server.requests)


@pytest.mark.service
def test_on_gitea(gitea_server, shop, tmp_path, monkeypatch):
    name = gitea_server.add_repository()
    url = gitea_server.add_issue(name, "Wrong tax", "By a person.")
    gitea_server.call("POST", f"/repos/{name}/labels", name="tax", color="#112233")
    apply_kind(tmp_path, filing(may_write=["Analysis", "labels", "state"]))
    use(monkeypatch, gitea_server.env(gitea_server.add_token(read_only=True)))
    flight, _ = fly(monkeypatch, url, shop, proposing(*THREE, ("update", {"labels": "tax", "state": "closed"})), code=3)
    assert "The token from GITEA_TOKEN may not write" in flight["reason"]
    use(monkeypatch, gitea_server.env())
    write = http.Api.write

    def unanswered(*arguments):
        write(*arguments)
        raise http.Transient("No answer.", 0)

    monkeypatch.setattr(http.Api, "write", unanswered)
    assert as_json("resume", 1)["ending"] == "landed"
    new, old = gitea_server.call("GET", f"/repos/{name}/issues?state=all")
    assert (new["title"], old["state"], old["comments"], old["labels"][0]["name"]) == (
        "Test the rate", "closed", 1, "tax",
    )  # fmt: skip
    assert old["body"].startswith("By a person.")
    assert old["body"].count("## Analysis") == 1
