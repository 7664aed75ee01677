"""Scripted flights for the lists to show."""

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Diagnosis, Failure
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import ModelCalled
from tests.flights.lifecycle.scripted import (
    BLOCKED,
    COMPLETED,
    PROPOSAL,
    QUESTION,
    ScriptedFlight,
    changed,
    envelope,
    human,
)


def recorded(site, text, *facts, kind="change", repository=None, key=None, by="ana"):
    pinned = repository and PinnedRepository(name=repository, commit=None)
    rules = envelope().model_copy(update={"kind": kind})
    opened = Opened(intent=Intent(text=text, key=key), envelope=rules, repository=pinned, by=by)
    return site.store.records.create(opened, *facts)


def at_a_gate(site, approver="lead", proposal=PROPOSAL):
    """Opened by ana."""
    flight = ScriptedFlight(site.store, envelope({"review": human(approver=approver)}))
    return flight.work(proposal, changed("src/tax.py"), COMPLETED)


def with_a_question(site):
    return ScriptedFlight(site.store, envelope()).work(QUESTION, BLOCKED)


def failing(*summaries, confidence=None):
    diagnosis = Diagnosis(category="test", root_cause="", fix="", confidence=0.5, evidence=())
    failures = tuple(Failure(category="test", summary=one, fingerprint=one, confidence=confidence) for one in summaries)
    return FirstPass(diagnosis=diagnosis, failures=failures)


def called(cost, model="scripted"):
    return ModelCalled(model=model, tools=(), input_tokens=900, output_tokens=100, cost=cost)
