import pytest

from tailplane.drivers.embedded import carry
from tailplane.runner.equipment import equip
from tailplane.settings import home, load_settings
from tailplane.store.home import Store
from tests.support.cli import as_json, refusal, tailplane, use
from tests.support.forges.github import GitHubServer
from tests.support.forges.proposing import checkout_in, proposing, refusals, scripted
from tests.support.rules import apply_rules, human, kind, loop, root

NARROWING = ".tailplane/narrowings/care.yaml"
GATED = root({"widen": human(when="envelope widens")})


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    checkout = checkout_in(tmp_path)
    monkeypatch.chdir(checkout.path)
    return checkout


@pytest.fixture
def plan(tmp_path, monkeypatch, checkout):
    def plan(*calls, intent="Mend the tax", code=0, fix=None, obligations=None, **settings):
        split = proposing("propose", "flight", obligations, **({"opens": ["fix", "split"]} | settings))
        apply_rules(tmp_path, root(), split=split, fix=kind(), other=fix or kind())
        return scripted(monkeypatch, calls, "fly", intent, "--kind", "split", code=code)[0]

    return plan


def propose(intent, kind="fix", **more):
    return "propose_flight", {"kind": kind, "intent": intent, **more}


def opening(flight):
    return as_json("facts", flight)[0]


def test_children_open_at_once_and_wait_with_their_note(plan, monkeypatch):
    parent = plan(propose("Round the rate", note="Start at shop/tax.py"), propose("Test it"), opens_as="auto")

    assert parent["landing"]["flights"] == [2, 3]
    assert "tailplane resume 3" in tailplane("show", 1).out
    child = as_json("show", 2)
    assert (child["stage"], child["intent"], child["ancestors"]) == ("ready", "Round the rate", [1])
    assert all(child[field] == parent[field] for field in ("repository", "commit", "model", "opened_by"))
    flown, model = scripted(monkeypatch, [], "resume", 2)
    assert flown["ending"] == "landed"
    assert "Start at shop/tax.py" in model.requests[0].text


def test_the_limits_are_refused_at_the_call_and_a_high_cap_can_be_reached(plan):
    parts = [propose(f"Part {n}") for n in range(11)]
    parent = plan(propose("Stray", "other"), parts[0], *parts, opens_as="auto", cap_per_pass=10)

    first, *accepted, last = refusals(1)
    assert "`opens`" in first
    assert accepted == [None] * 11
    assert "`cap-per-pass` is 10" in last
    assert len(parent["landing"]["flights"]) == 10


def test_a_gate_shows_the_flights_and_they_open_once_under_the_rules_of_that_day(plan, checkout, tmp_path):
    assert plan(propose("Round the rate", note="Mind the cents"), code=3)["waiting"] == "gate"
    shown = tailplane("gates", 1).out
    assert all(words in shown for words in ("open-flights", "Round the rate", "Mind the cents"))
    assert len(as_json("flights")) == 1
    assert "open-flights" in tailplane("rules", "show", "split").out

    apply_rules(tmp_path, root(), fix=kind(loop("1m")))
    checkout.commit("Narrow", {NARROWING: "obligations:\n  careful: {check: human, approver: lead}\n"})
    assert as_json("approve", 1, "open-flights")["landing"]["flights"] == [2]
    envelope = opening(2)["envelope"]
    assert envelope["loop"]["budget"]["wall_clock"] == 60
    assert "careful" in envelope["destination"]["requires"]
    assert "first answer stands" in refusal("approve", 1, "open-flights")
    assert len(as_json("flights")) == 2


@pytest.mark.parametrize(
    ("declared", "gate"),
    [(human("lead"), ("open-flights", "lead")), (human(when="envelope widens"), ("open-flights-gate", "admin"))],
)
def test_the_rules_may_name_the_approver_but_cannot_detach_the_gate(plan, declared, gate):
    plan(propose("Round"), obligations={"open-flights": declared}, code=3)
    assert [(one["obligation"], one["approver"]) for one in as_json("gates")] == [gate]


def test_none_opens_until_all_can(plan, tmp_path):
    calls = propose("Round"), propose("Read a log", "other")
    parent = plan(*calls, fix=kind(accepts=["log"]), opens=["fix", "other"], opens_as="auto", code=3)

    assert "No flight was opened" in parent["reason"]
    assert len(as_json("flights")) == 1
    apply_rules(tmp_path, GATED, other=kind(accepts=["log"]))
    loosening = apply_rules(tmp_path, GATED, other=kind(), code=3)["flight"]
    as_json("approve", loosening, "widen")
    assert as_json("resume", 1)["landing"]["flights"] == [3, 4]


def test_only_the_parents_own_ticket_is_read_for_a_child(plan, tmp_path):
    (ticket := tmp_path / "ticket.md").write_text("# The tax is wrong\n")
    (private := tmp_path / "private.md").write_text("walnut\n")
    probe = plan(intent=ticket, opens_as="auto")
    assert probe["landing"]["flights"] == []
    plan(
        propose(probe["intent"]),
        propose(str(private)),
        propose("http://127.0.0.1:9/a/b/issues/1"),
        intent=ticket,
        opens_as="auto",
    )

    parent, own, file, link = (opening(flight)["intent"] for flight in (2, 3, 4, 5))
    assert own == parent
    assert own["key"]
    assert (file["subject"], file["key"], link["subject"]) == (None, None, None)
    assert "not fetched" in link["caveats"][0]


def test_every_spelling_of_the_parents_issue_hands_it_down(plan, monkeypatch):
    with GitHubServer() as github:
        use(monkeypatch, github.env())
        url = github.add_issue("acme/shop", "The tax is wrong")
        plan(*map(propose, [url, "Acme/Shop#12", "#12", "#13"]), intent="acme/shop#12", opens_as="auto")

    parent, *own, other = (opening(flight)["intent"] for flight in range(1, 6))
    assert own == [parent] * 3
    assert (other["key"], other["subject"]) == (parent["key"].replace("#12", "#13"), None)


def test_depth_is_bounded(plan, monkeypatch):
    again = propose("Split further", "split")
    plan(again, opens_as="auto")
    for flight in (2, 3, 4):
        last, _ = scripted(monkeypatch, [again], "resume", flight)

    assert (last["ancestors"], last["landing"]["flights"]) == ([3, 2, 1], [])
    assert "descends from 3" in refusals(4)[0]


def test_the_built_in_plan_waits_and_then_opens_its_flights(checkout, monkeypatch):
    calls = [propose("Round the rate", "implement"), propose("Who reads RATE?", "investigate")]
    scripted(monkeypatch, calls, "fly", "Mend the tax", "--kind", "plan", "--tests", "make test", code=3)
    landed = as_json("approve", 1, "open-flights")

    assert landed["landing"]["summary"] == "Opened flights 2 (implement), 3 (investigate)."
    assert opening(2)["running"]["tests"] == "make test"
    untested, _ = scripted(monkeypatch, [], "fly", "Mend the tax", "--kind", "plan", "--detach", code=3)
    assert any("cannot open implement" in notice for notice in untested["notices"])


def test_a_child_reads_nothing_without_the_patterns_that_its_parent_redacted(plan, monkeypatch):
    monkeypatch.setenv("TAILPLANE_REDACT", r"0\.\d")
    plan(propose("Round the rate"), propose("Test it"), opens_as="auto")
    monkeypatch.delenv("TAILPLANE_REDACT")

    assert opening(2)["redactions"] == opening(1)["redactions"] != []
    assert "--redact" in refusal("resume", 2)
    assert "--redact" in refusal("answer", 2, "Yes.")
    flown, model = scripted(monkeypatch, [("read_file", {"path": "shop/tax.py"})], "resume", 2, "--redact", r"0\.\d")
    assert flown["ending"] == "landed"
    assert "RATE = [redacted]" in model.requests[-1].text

    carry(Store(home()), 3, equip(load_settings()))
    taken = as_json("show", 3)
    assert (taken["ending"], taken["phases"]) == ("failed", {})
    assert "`redact` pattern" in taken["reason"]
