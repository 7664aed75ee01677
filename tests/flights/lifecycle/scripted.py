"""A runner that sends whatever facts a test gives it."""

from tailplane.facts.changes import Manifest
from tailplane.facts.envelope import Budget, Condition, Destination, Envelope, Loop, Obligation
from tailplane.facts.intent import Intent
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import Asked, LandingProposed, LoopEnded
from tailplane.facts.people import Person
from tailplane.flights.leases import StorePort, claim
from tailplane.flights.opening import open_flight
from tailplane.reports.view import view_flight

ME = Person("ana")
PRODUCES = ("change.manifest", "landing.proposal", "loop.digest", "loop.outcome", "loop.question")
PROPOSAL = LandingProposed(title="Round the tax", description="Round once, in `shop/tax.py`.")
QUESTION = Asked(question="Round up or down?")
COMPLETED, BLOCKED = LoopEnded(outcome="completed"), LoopEnded(outcome="blocked")
FAILED = LoopEnded(outcome="failed", reason="The provider refused.")


def exhausted(spent="wall-clock"):
    return LoopEnded(outcome="exhausted", spent=spent, reason=f"The {spent} budget ran out.")


def changed(*paths, undone=False):
    return Manifest(paths=paths, undone=undone)


def machine(rule, **fields):
    return Obligation(check="machine", rule=rule, **fields)


def human(when=None, argument="", approver="lead", **fields):
    return Obligation(check="human", approver=approver, when=when and Condition(test=when, argument=argument), **fields)


IN_SCOPE, FINISHED, CITED = map(machine, ("no-file-outside-scope", "loop-not-exhausted", "citations-verified"))


def envelope(obligations=None, *, requires=None, to="none", attempts=None, produces=PRODUCES, scope="src/**", **loop):
    obligations = obligations or {}
    return Envelope(
        kind="change",
        produces=produces,
        scope=scope,
        environments=("dev", "ui"),
        loop=Loop(name="work", budget=Budget(wall_clock=60, attempts=attempts), **{"executor": "frontier"} | loop),
        obligations=obligations,
        destination=Destination(name="out", kind=to, requires=tuple(obligations) if requires is None else requires),
    )


class ScriptedFlight:
    def __init__(self, store, rules, environment=None):
        self.store = store
        opened = Opened(intent=Intent(text="Fix the tax"), envelope=rules, environment=environment, by=ME.name)
        self.n = open_flight(store, opened)

    def lease(self):
        self.claim = claim(self.store, self.n, "scripted", ["dev"])
        return self.claim and StorePort(self.store, self.n, self.claim.generation)

    def work(self, *facts):
        self.lease().report(*facts)
        return self

    @property
    def view(self):
        return view_flight(self.n, self.store.records.entries(self.n))

    @property
    def stands(self):
        view = self.view
        return view.stage, view.ending or view.waiting

    @property
    def stopped_at(self):
        checkpoint = self.view.checkpoint
        return checkpoint and (checkpoint.stage, checkpoint.field)

    @property
    def facts(self):
        return [entry.fact for entry in self.store.records.entries(self.n)]
