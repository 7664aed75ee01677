"""Flights on tickets: the survey, and what a scripted agent is given and held to."""

from threading import Event

import pytest

from tailplane.agent.evidence.ticket import excerpt, ticket_lines
from tailplane.facts.context import Located
from tailplane.flights.service import LocalService
from tailplane.mcp.local_backend import LocalDispatcher
from tests.support.cli import as_json, refusal, tailplane, use
from tests.support.forges.git_folder import GitFolder
from tests.support.models import Reply, ScriptedModel, call, say

PATH = "billing/tax é.py"
TICKET = "# round_tax drops a cent\n\nInvoices are one cent short since Tuesday.\n"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = GitFolder(tmp_path / "shop")
    files = {PATH: "def round_tax(cents):\n    return int(cents)\n", "web/cart.py": "def invoices():\n    pass\n"}
    repo.commit("Add tax", {**files, "logo.png": b"\0\1"})
    (tmp_path / "ticket.md").write_text(TICKET)
    monkeypatch.chdir(repo.path)
    return repo


def investigate(monkeypatch, *steps, flags=()):
    with ScriptedModel("openai", Reply(calls=tuple(step.calls[0] for step in steps)), say("Done.")) as model:
        use(monkeypatch, model.env())
        return as_json("investigate", "../ticket.md", "--model", model.name, *flags), model.requests


def proving(quote):
    return (
        call("add_hypothesis", statement="Tax is truncated"),
        call("add_evidence", summary="Reported", kind="observation", source="ticket", quote=quote),
        call("decide_hypothesis", hypothesis="H1", verdict="supported", cites=["E1"]),
    )


def propose(description):
    return call("propose_landing", title="Round the tax", description=description)


def test_with_no_model_the_survey_lands_checked_places_from_the_commit(repo):
    (repo.path / PATH).write_text("changed\n")
    flight = as_json("investigate", "../ticket.md")
    assert (flight["kind"], flight["ending"]) == ("survey", "landed")
    shown = tailplane("show", 1).out
    assert all(text in shown for text in ("first pass", f"{PATH}:1-2", "Add tax", "uncommitted changes"))
    assert PATH not in tailplane("investigate", "../ticket.md", "--path", "web").out
    assert PATH in as_json("investigate", "../ticket.md", "--path", repo.path / "billing")["finding"]


def test_an_answer_is_checked_and_handed_to_the_next_flight(repo, monkeypatch):
    answers = propose("x" * 16_385), propose(f"See {PATH}:99."), propose(f"Use bankers' rounding at {PATH}:2.")
    flight, requests = investigate(monkeypatch, *proving("one cent short since Tuesday"), *answers)
    assert "3| Invoices are one cent short" in requests[0].text
    assert f"{PATH}:1-2" in requests[0].text
    assert "16,385 characters" in requests[1].text
    assert "The file has 2 lines" in requests[1].text
    assert flight["ledger"]["stop_reason"] == "goal_answered"
    assert "what could go wrong" in flight["ledger"]["goal"]

    def unreadable(*_, **__):
        raise OSError("The disk is full")

    monkeypatch.setattr("tailplane.locate.locate", unreadable)
    flight, requests = investigate(monkeypatch, *proving("one cent short"), answers[2])
    assert "Use bankers' rounding" in requests[0].text
    assert flight["ending"] == "landed"
    assert "The disk is full" in " ".join(flight["notices"])


def test_a_huge_ticket_keeps_its_start_and_end_and_the_rest_can_be_read(repo, monkeypatch):
    noise = "worker is waiting\n" * 3000
    (repo.path.parent / "ticket.md").write_text(f"{TICKET}{noise}buried in the middle\n{noise}Only in euros.\n")
    reading = call("search_ticket", pattern="buried"), call("read_ticket", first=3004, last=3004)
    _, (first, second, *_) = investigate(monkeypatch, *reading, *proving("Only in euros"), propose("Round it."))
    assert "one cent short" in first.text
    assert "Only in euros" in first.text
    assert "buried" not in first.text
    assert all("3004| buried in the middle" in result for result in second.results[:2])


def test_an_outside_agent_locates_a_ticket_and_is_briefed_on_it(repo):
    desk = LocalDispatcher(LocalService())
    assert desk.answer("locate", {"item": "../ticket.md"}).structured_content["files"][0]["path"] == PATH
    briefing = desk.answer("open_investigation", {"goal": "../ticket.md"}).structured_content["briefing"]
    assert all(text in briefing for text in ("one cent short", f"{PATH}:1-2", "what could go wrong"))
    desk.answer("read_ticket", {"flight": 1, "first": 1, "last": 2})
    assert sum(isinstance(entry.fact, Located) for entry in desk.store.records.entries(1)) == 1
    assert desk.answer("locate", {"item": "-"}).is_error
    assert desk.answer("open_investigation", {"goal": "-"}).is_error


def test_a_pasted_log_does_not_crowd_out_the_latest_comments():
    log = "worker is waiting\n" * 2000
    lines = ticket_lines(f"{'word ' * 300}last word\n{log}## Comment by ann, 2024-05-06\n\nOnly in euros.\n{log}")
    kept = " ".join(line.text for line in excerpt(lines, 2000))
    assert "last word" in kept
    assert "Only in euros." in kept
    assert len(kept) < 10_000


def test_an_error_in_the_middle_of_a_pasted_log_is_kept_despite_repeats_of_another():
    log = "".join(f"{n} ERROR retrying\n" for n in range(2000))
    lines = ticket_lines(f"{TICKET}{log}  in round_tax\nKeyError: 'currency'\n{log}")
    kept = [line.text for line in excerpt(lines, 2000)]
    assert kept[kept.index("KeyError: 'currency'") - 1] == "  in round_tax"


def test_a_hidden_file_is_not_located(repo, tmp_path):
    tailplane("rules", "init", tmp_path / "rules")
    root = tmp_path / "rules" / "root.yaml"
    root.write_text(root.read_text().replace('# hidden: ["secrets/**"', 'hidden: ["billing/**"'))
    tailplane("rules", "apply", tmp_path / "rules")
    shown = tailplane("investigate", "../ticket.md").out
    assert "web/cart.py" in shown
    assert "billing" not in shown
    assert "No file is under billing" in refusal("investigate", "../ticket.md", "--path", "billing")


def test_bad_input_names_its_cause(repo, tmp_path):
    (tmp_path / "empty.md").touch()
    assert "empty" in refusal("investigate", "../empty.md")
    assert "missing.md" in refusal("investigate", "../missing.md")
    unborn = GitFolder(tmp_path / "unborn").path
    assert "with commits" in refusal("investigate", "../ticket.md", "--repo", unborn)
    for command in ("investigate", "locate"):
        assert "No file is under bill " in refusal(command, "../ticket.md", "--path", "web", "--path", "bill")
        assert "outside" in refusal(command, "../ticket.md", "--path", tmp_path)
    assert as_json("flights") == []


def test_a_shallow_clone_with_a_huge_file_is_surveyed(repo, tmp_path):
    repo.commit("Add rates", {"rates.py": "def round_tax(): pass\n" * 300_000, PATH: "def round_tax():\n    pass\n"})
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), str(tmp_path / "shallow"))
    finding = as_json("investigate", "round_tax fails, see rates.py:7", "--repo", tmp_path / "shallow")["finding"]
    assert all(text in finding for text in ("`rates.py`", f"{PATH}:1-2", "Add rates"))
    assert "Add tax" not in finding


def test_the_clock_can_run_out_during_locate(repo, tmp_path, monkeypatch):
    tailplane("rules", "init", tmp_path / "rules")
    kind = tmp_path / "rules" / "work-kinds" / "survey.yaml"
    kind.write_text(kind.read_text().replace("10m", "1s"))
    tailplane("rules", "apply", tmp_path / "rules")
    released = Event()
    monkeypatch.setattr("tailplane.locate.locate", lambda *_, **__: released.wait(30))
    result = tailplane("investigate", "../ticket.md", "--json", code=3)
    released.set()
    assert (result.json["outcome"], result.json["waiting"], result.json["finding"]) == ("exhausted", "person", None)
    assert "! locate" in result.err


@pytest.mark.parametrize(("plain", "saved"), [("\n", "\r"), (" ", "\u00a0"), ('"', "\u201d"), ('"', "\u2019")])
def test_a_ticket_ranks_the_same_however_it_was_typeset(repo, tmp_path, plain, saved):
    text = 'A cent is lost\n\nIn "round_tax" for all invoices.\n\nThanks\n'
    (tmp_path / "a.md").write_bytes(text.encode())
    (tmp_path / "b.md").write_bytes(text.replace(plain, saved).encode())
    assert as_json("locate", "../b.md") == as_json("locate", "../a.md")


def test_a_long_quoted_line_is_marked_as_cut(repo):
    repo.commit("Refuse", {"a.py": 'raise Stop("the rate table has no such country")\n'})
    best = as_json("locate", f"the rate table has no such country {'x' * 100}")["files"][0]
    assert any(reason.endswith('x…"') for reason in best["reasons"])


def test_verify_says_when_it_was_given_the_wrong_checkout(repo, tmp_path):
    tailplane("investigate", "../ticket.md")
    other = GitFolder(tmp_path / "other")
    assert "has no commits" in refusal("verify", 1, "--repo", other.path)
    other.commit("Start", {"a.py": "pass\n"})
    assert "The flight read shop, and this is other" in tailplane("verify", 1, "--repo", other.path, code=1).out
