"""How an attempt ends and what the next one is told, through `tailplane fly` with scripted models."""

from datetime import UTC, datetime, timedelta
from threading import Event

import pytest

from tailplane.agent.tools.code import ReadFile
from tailplane.drivers import embedded
from tailplane.facts.loop import ToolCalled
from tailplane.facts.reading import seconds_worked
from tailplane.flights import leases
from tailplane.settings import home
from tailplane.store.home import Store
from tests.support.cli import as_json
from tests.support.models import call, fail, say
from tests.support.rules import kind, loop

DONE = say("Done.")
READ = call("read_file", path="shop/tax.py", saying="The rate looks wrong.")
ASK = call("ask", question="Which rate is right?")
WAITS = 3


@pytest.mark.parametrize(
    ("script", "code", "expected"),
    [
        ([say("I am blocked. Outcome: blocked. Which rate is right?")], 0, ("completed", "landed", None)),
        ([call("ask", question=" "), DONE], 0, ("completed", "landed", None)),
        ([ASK, READ, say("Outcome: completed.")], WAITS, ("blocked", None, "question")),
        ([ASK, fail(500, "Down.")], 1, ("failed", "failed", None)),
    ],
    ids=["words", "empty question", "asked", "error"],
)
def test_outcomes(fly, facts, script, code, expected):
    flight, _ = fly(*script, look=kind(loop(on_exhaustion="handoff-to-agent")), code=code)

    assert (flight["outcome"], flight["ending"], flight["waiting"]) == expected
    assert flight["attempts"] == len(facts("loop.digest")) == 1


def test_an_answer_reaches_the_new_attempt(fly):
    _, model = fly(ASK, DONE, code=WAITS)

    flight = as_json("answer", 1, "Use 0.19.")

    assert (flight["ending"], flight["attempts"]) == ("landed", 2)
    assert "Question: Which rate is right?\nAnswer: Use 0.19." in model.requests[-1].text


def test_a_hung_model_is_handed_to_a_person_whose_note_reaches_the_new_attempt(fly, facts, time_passes):
    flight, model = fly(READ, time_passes, READ, DONE, code=WAITS)

    assert (flight["outcome"], flight["waiting"], flight["attempts"]) == ("exhausted", "person", 1)
    assert model.hung_up.wait(10)

    assert as_json("resume", 1, "--note", "Try the rounding.")["ending"] == "landed"
    assert all(words in model.requests[2].text for words in ("Try the rounding.", "The rate looks wrong."))
    assert [fact["evidence"] for fact in facts("loop.tool-call")] == ["E1", "E2"]


def test_a_hung_tool_is_interrupted(fly, facts, time_passes, monkeypatch):
    freed = Event()

    def stuck(*_):
        time_passes()
        freed.wait(60)

    monkeypatch.setattr(ReadFile, "run", stuck)
    try:
        flight, _ = fly(READ, code=WAITS)
    finally:
        freed.set()

    assert (flight["outcome"], flight["phases"]["investigate"]) == ("exhausted", "failed")
    assert facts("loop.tool-call") == []


@pytest.mark.parametrize(("attempts", "waiting", "runs"), [(1, "person", 2), (2, None, 3)])
def test_a_handoff_to_an_agent_carries_the_digest_up_to_attempts(fly, time_passes, attempts, waiting, runs):
    look = kind(loop(budget={"attempts": attempts}, on_exhaustion="handoff-to-agent"))

    flight, model = fly(READ, time_passes, time_passes, DONE, look=look, code=WAITS if waiting else 0)

    assert (flight["waiting"], flight["attempts"]) == (waiting, runs)
    assert all(words in model.requests[2].text for words in ("exhausted", "shop/tax.py", "The rate looks wrong."))


class Crash(BaseException):
    pass


@pytest.fixture
def crash(fly, monkeypatch):
    """Flies until a tool call is on the record."""
    work = embedded.work

    def dying(claim, port, equipment, _):
        def watcher(fact):
            if isinstance(fact, ToolCalled):
                raise Crash

        work(claim, port, equipment, watcher)

    def crash(first, **rules):
        with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
            patch.setattr(embedded, "work", dying)
            fly(first, **rules)

    return crash


def test_after_a_crash_the_spend_and_evidence_ids_carry_on(crash, serve, facts):
    crash(READ, look=kind(loop(budget={"tool-calls": 2})))
    model = serve(call("list_directory", times=2), DONE)

    flight = as_json("resume", 1)

    assert "RATE = 0.2" in model.requests[0].text
    assert [fact["evidence"] for fact in facts("loop.tool-call")] == ["E1", "E2", None]
    assert (flight["ending"], flight["attempts"], flight["usage"]["model_calls"]) == ("landed", 1, 3)


def test_a_question_outlives_a_crash(crash, serve):
    crash(ASK)
    serve(DONE)

    assert as_json("resume", 1, code=WAITS)["outcome"] == "blocked"


@pytest.mark.parametrize(("worked", "outcome"), [(1, "completed"), (11, "exhausted")])
def test_the_wall_clock_keeps_the_time_before_a_crash_but_not_the_time_since(
    crash, serve, monkeypatch, worked, outcome
):
    crash(READ)
    serve(DONE)
    store = Store(home())
    last, start = len(store.records.entries(1)) - 1, datetime.now(UTC)
    store.database.close()

    def retimed(entries):
        minutes = [0] * last + [worked] + [9999] * len(entries)
        times = (start + timedelta(minutes=minute) for minute in minutes)
        return seconds_worked([entry._replace(at=at) for entry, at in zip(entries, times, strict=False)])

    monkeypatch.setattr(leases, "seconds_worked", retimed)

    assert as_json("resume", 1, code=None)["outcome"] == outcome
