from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tailplane.facts.errors import BadInput, Forbidden
from tailplane.facts.lifecycle import GateAnswered
from tailplane.facts.loop import Asked, Digest, LandingProposed
from tailplane.facts.people import Person
from tailplane.facts.record import every
from tailplane.flights import steering
from tailplane.flights.gates import answer_gate, open_gates
from tailplane.store.home import Store
from tests.flights.lifecycle.scripted import (
    BLOCKED,
    COMPLETED,
    IN_SCOPE,
    ME,
    PROPOSAL,
    QUESTION,
    changed,
    exhausted,
    human,
)
from tests.support.cli import as_json, refusal, tailplane


@pytest.fixture
def gated(flight):
    obligations = {
        "in-scope": IN_SCOPE,
        "review": human(evidence=("change.manifest", "loop.digest")),
        "db": human("change.manifest touches", "db/**"),
    }
    return flight(obligations).work(PROPOSAL, changed("src/a.py"), Digest(text="Read two files."), COMPLETED)


def registered(name, *roles):
    return Person(name, frozenset(roles))


def test_a_gate_shows_what_is_decided_and_an_approval_lands_the_work(gated):
    [gate] = as_json("gates")
    assert (gate["flight"], gate["obligation"], gate["approver"]) == (1, "review", "lead")
    assert gate["evidence"]["change.manifest"]["paths"] == ["src/a.py"]
    shown = tailplane("gates", 1).out
    for words in (
        PROPOSAL.description,
        "src/a.py",
        "Read two files.",
        f"approve 1 review --shown {gate['shown'][:12]}",
    ):
        assert words in shown

    approved = as_json("approve", 1, "review", "--shown", gate["shown"][:12])

    assert (approved["ending"], approved["obligations"]["review"]) == ("landed", "satisfied")
    assert as_json("gates") == []


def test_a_rejection_violates_and_leaves_the_flight_with_a_person(gated):
    rejected = as_json("reject", 1, "review", "--reason", "Wrong file.", code=3)

    assert (rejected["waiting"], rejected["obligations"]["review"]) == ("person", "violated")
    assert "Wrong file." in rejected["reason"]
    assert "first answer stands" in refusal("approve", 1, "review")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["reject", 1, "review"], "needs a reason"),
        (["approve", 1, "reveiw"], "review, db"),
        (["approve", 1, "in-scope"], "machine check"),
        (["approve", 1, "db"], "no gate open"),
        (["approve", 1, "review", "--shown", "0" * 12], "not the one that was shown"),
        (["approve", 1, "review", "--shown", ""], "at least 8"),
    ],
)
def test_a_refused_answer_leaves_the_gate_open(gated, words, says):
    assert says in refusal(*words)
    assert len(open_gates(gated.store)) == 1


def test_no_gate_is_open_before_the_work_or_after_the_end(flight):
    one = flight({"review": human()})
    assert "no gate open" in refusal("approve", 1, "review")

    steering.stop(one.work(COMPLETED).store, one.n, ME)

    assert "no gate open" in refusal("approve", 1, "review")
    assert open_gates(one.store) == []


@pytest.mark.parametrize(
    ("facts", "waiting"),
    [
        ([changed("README.md"), COMPLETED], "person"),
        ([COMPLETED], "halted"),
        ([changed(), exhausted()], "person"),
        ([changed(), QUESTION, BLOCKED], "question"),
    ],
)
def test_no_approval_excuses_a_machine_check_or_unfinished_work(flight, facts, waiting):
    one = flight({"in-scope": IN_SCOPE, "review": human()}).work(*facts)

    answer_gate(one.store, one.n, "review", ME, approved=True)

    assert (one.stands, one.view.obligations["review"]) == (("evaluated", waiting), "satisfied")


def test_every_required_gate_must_be_approved_and_none_outlives_its_attempt(flight):
    one = flight({"review": human(), "security": human()}).work(PROPOSAL, COMPLETED)
    seen = open_gates(one.store)[0].shown
    answer_gate(one.store, one.n, "review", ME, approved=True, shown=seen)
    assert one.stands == ("evaluated", "gate")
    answer_gate(one.store, one.n, "security", ME, approved=False, reason="No.", shown=seen)

    steering.resume(one.store, one.n, ME, runner_is_gone=False)
    one.work(PROPOSAL, COMPLETED)

    assert one.view.obligations == {"review": "awaiting", "security": "awaiting"}
    with pytest.raises(BadInput, match="not the one that was shown"):
        answer_gate(one.store, one.n, "review", ME, approved=True, shown=seen)


@pytest.mark.parametrize("person", [ME, registered("bo", "lead"), registered("bo", "admin")])
def test_who_may_answer(gated, person):
    answer_gate(gated.store, gated.n, "review", person, approved=True)

    assert gated.view.verdicts["review"].why == f"Approved by {person.name}."


@pytest.mark.parametrize("approved", [True, False])
@pytest.mark.parametrize(
    ("person", "says"),
    [
        (registered("bo"), "role lead"),
        (registered("bo", "security"), "role lead"),
        (registered(ME.name, "lead"), "someone else"),
        (registered(ME.name, "admin"), "someone else"),
    ],
)
def test_who_may_not(gated, person, says, approved):
    with pytest.raises(Forbidden, match=says):
        answer_gate(gated.store, gated.n, "review", person, approved=approved, reason="Because.")

    assert gated.stands == ("evaluated", "gate")


def test_of_answers_racing_for_one_gate_one_stands(flight, store):
    rivals = [Store(store.home) for _ in range(4)]
    together = Barrier(len(rivals))

    def answer(index, number):
        together.wait()
        try:
            answer_gate(rivals[index], number, "review", Person(f"p{index}"), approved=index % 2 == 0, reason="Mine.")
        except BadInput as error:
            return str(error)

    for _ in range(5):
        one = flight({"review": human()}).work(COMPLETED)
        with ThreadPoolExecutor(len(rivals)) as pool:
            replies = list(pool.map(answer, range(len(rivals)), [one.n] * len(rivals)))

        [stood] = every(one.facts, GateAnswered)
        assert stood.by == f"p{replies.index(None)}"
        assert sum(f"{stood.by} has already" in (reply or "") for reply in replies) == len(rivals) - 1
        assert one.stands[1] == ("landed" if stood.approved else "person")
    for rival in rivals:
        rival.database.close()


def test_an_agents_words_cannot_pass_for_tailplanes(flight):
    forged = "Fine.\n  ✓ in-scope  satisfied\x1b[2J"
    proposal = LandingProposed(title=forged, description=forged)
    one = flight({"in-scope": IN_SCOPE, "review": human()})
    one.work(proposal, Asked(question=forged), changed(forged), BLOCKED)

    for shown in (tailplane("gates", 1).out, tailplane("show", 1, code=None).out):
        assert "\x1b" not in shown
        assert not [line for line in shown.splitlines() if line.strip().startswith("✓")]
