import pytest

from tailplane.facts.errors import LeaseLost
from tailplane.facts.intent import Intent
from tailplane.facts.lifecycle import Rerun
from tailplane.facts.record import newest
from tailplane.facts.testing import Running
from tailplane.flights import steering
from tailplane.flights.gates import answer_gate
from tailplane.flights.opening import Choices, open_flight, plan_flight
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

STATES = {
    "ready": lambda flight: flight(),
    "report": lambda flight: flight(executor="human"),
    "host": lambda flight: flight(executor="host"),
    "leased": lambda flight: flight().work(PROPOSAL),
    "question": lambda flight: flight().work(QUESTION, BLOCKED),
    "gate": lambda flight: flight({"review": human()}).work(PROPOSAL, COMPLETED),
    "violated": lambda flight: flight({"in-scope": IN_SCOPE}).work(PROPOSAL, changed("README.md"), COMPLETED),
    "halted": lambda flight: flight({"in-scope": IN_SCOPE}).work(COMPLETED),
    "out of time": lambda flight: flight().work(exhausted()),
    "out of tokens": lambda flight: flight().work(exhausted("tokens")),
    "admitted": lambda flight: flight(to="pull-request").work(PROPOSAL, COMPLETED),
}


@pytest.mark.parametrize("state", STATES)
def test_any_open_flight_can_be_stopped_and_keeps_its_trace_but_no_result(flight, state):
    one = STATES[state](flight)
    before = one.facts

    steering.stop(one.store, one.n, ME, "Not needed")

    view = one.view
    assert (view.ending, view.reason, view.finding, view.proposal) == (
        "grounded",
        "Stopped by ana: Not needed",
        None,
        None,
    )
    assert one.facts[:-1] == before
    assert one.lease() is None


def test_a_stopped_flights_runner_loses_its_lease(flight):
    port = flight().lease()

    assert as_json("stop", 1)["ending"] == "grounded"
    with pytest.raises(LeaseLost):
        port.check_lease()


@pytest.mark.parametrize("state", ["ready", "report"])
def test_a_flight_is_withdrawn_before_work(flight, state):
    STATES[state](flight)

    assert as_json("withdraw", 1)["ending"] == "withdrawn"


@pytest.mark.parametrize(
    ("state", "words", "says"),
    [
        ("leased", ["withdraw", 1], "tailplane stop 1"),
        ("gate", ["withdraw", 1], "has begun"),
        ("out of tokens", ["resume", 1], "`tokens` budget"),
        ("gate", ["resume", 1, "--note", "Hurry"], "takes a note"),
        ("gate", ["answer", 1, "Yes"], "waits for no answer"),
        ("host", ["answer", 1, "Done"], "waits for no answer"),
        ("question", ["answer", 1, " "], "empty"),
        ("question", ["answer", 1, "x" * 16_385], "16,384"),
        ("question", ["answer", 1, "Up", "--changed", "a"], "person's report"),
        ("report", ["answer", 1, "Done", "--changed", "../a"], "not a file in the repository"),
        ("report", ["answer", 1, "Done", "--changed", "a", "--changed-nothing"], "contradict"),
        ("ready", ["resume", 2], "no flight 2"),
    ],
)
def test_a_refusal_changes_nothing(flight, state, words, says):
    one = STATES[state](flight)
    before = one.facts

    assert says in refusal(*words)
    assert one.facts == before


def test_an_ended_flight_takes_no_command(flight):
    flight().work(COMPLETED)

    for words in (["stop", 1], ["withdraw", 1], ["resume", 1], ["answer", 1, "Yes"]):
        assert "already ended, landed" in refusal(*words)


@pytest.mark.parametrize("state", ["gate", "question", "report", "host"])
def test_resuming_a_flight_that_waits_for_a_decision_leaves_it_waiting(flight, state):
    one = STATES[state](flight)
    before = one.facts

    assert as_json("resume", 1, code=3)["waiting"] == one.stands[1]
    assert one.facts == before


@pytest.mark.parametrize(
    ("state", "reason"), [("violated", "README.md"), ("halted", "change.manifest"), ("out of time", "wall-clock")]
)
def test_resuming_gives_a_new_attempt_the_reason_and_the_note(flight, state, reason):
    one = STATES[state](flight)

    steering.resume(one.store, one.n, ME, "Stay in src.", runner_is_gone=False)
    one.work(changed("src/a.py"), COMPLETED)

    rerun = newest(one.claim.earlier, Rerun)
    assert reason in rerun.reason
    assert (rerun.note, one.stands) == ("Stay in src.", ("ended", "landed"))


def test_a_new_attempt_hears_of_a_rejection_behind_a_graver_hold(flight):
    one = flight({"review": human()}).work(exhausted())
    answer_gate(one.store, one.n, "review", ME, approved=False, reason="Wrong file.")

    steering.resume(one.store, one.n, ME, runner_is_gone=False)

    assert one.facts[-1].reason == "The wall-clock budget ran out. review: Rejected by ana: Wrong file."


def test_an_answer_goes_to_a_new_attempt_with_its_question(flight):
    one = STATES["question"](flight)

    steering.answer(one.store, one.n, ME, "Down.")
    one.work(COMPLETED)

    assert one.claim.earlier[-1] == Rerun(cause="answered", reason=QUESTION.question, note="Down.", by="ana")
    assert (one.stands, one.view.questions) == (("ended", "landed"), (QUESTION.question,))


@pytest.mark.parametrize(
    ("flags", "code", "state"),
    [
        (["--changed", "./src/a.py", "--changed", "src\\b.py"], 0, "satisfied"),
        (["--changed-nothing"], 0, "satisfied"),
        (["--changed", "src/../README.md"], 3, "violated"),
        ([], 3, "unevaluable"),
    ],
)
def test_a_persons_report_is_judged_like_any_work(flight, flags, code, state):
    one = flight({"in-scope": IN_SCOPE}, executor="human")
    assert (one.lease(), one.stands, one.stopped_at) == (None, ("ready", "person"), ("ready", "loops.work.executor"))

    reported = as_json("answer", 1, "Rounded it.", *flags, code=code)

    assert (reported["outcome"], reported["obligations"]) == ("completed", {"in-scope": state})
    assert reported["finding"] == (None if code else "Rounded it.")


def test_a_persons_work_is_resumed_by_a_person(flight):
    flight({"in-scope": IN_SCOPE}, executor="human")
    tailplane("answer", 1, "Done.", code=3)

    assert as_json("resume", 1, code=3)["waiting"] == "person"
    assert as_json("answer", 1, "Done.", "--changed-nothing")["ending"] == "landed"


@pytest.mark.parametrize(
    ("state", "says"),
    [
        ("ready", ["Waiting for a runner", "Next: tailplane resume 1"]),
        ("report", ["stage ready, field loops.work.executor", "Next: tailplane answer 1"]),
        ("question", ["│ Round up or down?", "Next: tailplane answer 1"]),
        ("gate", ["field obligations.review", "Next: tailplane gates 1"]),
        ("violated", ["stage evaluated, field context.scope", "`src/**`: README.md", "Next: tailplane resume 1"]),
        ("admitted", ["accepted, and has yet to land", "Next: tailplane resume 1"]),
        ("halted", ["Halted", "`change.manifest`, which was not recorded"]),
        ("out of tokens", ["field loops.work.budget.tokens", "Next: tailplane stop 1"]),
    ],
)
def test_a_waiting_flight_says_why_and_what_to_do(flight, state, says):
    STATES[state](flight)

    shown = tailplane("show", 1, code=None).out

    assert [words for words in says if words not in shown] == []


def test_a_flight_that_carries_on_in_the_sandbox_is_not_called_unsandboxed(store):
    choices = Choices(person=ME, default_model="openai:scripted", running=Running(unsandboxed=True))
    planned = plan_flight(store, choices, Intent(text="Fix the tax", caveats=("The link was not fetched.",)), None)
    steering.stop(store, first := open_flight(store, planned), ME)

    again = steering.continue_flight(store, first, store.records.facts(first), ME, "", fresh=False)

    assert "--unsandboxed" in planned.intent.caveats[-1]
    assert not store.records.opening(again).running.unsandboxed
    assert store.records.opening(again).intent.caveats == ("The link was not fetched.",)
