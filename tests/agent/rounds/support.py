"""A flight that keeps a ledger, on the small failed build."""

from dataclasses import replace

from tailplane.agent.loop import run_loop
from tailplane.facts.reading import ledger_of
from tailplane.runner.attempt import report
from tailplane.runner.journal import Journal
from tests.agent.support import assign
from tests.support.models import call

CLAIM = call("add_hypothesis", statement="An order has no currency.")
READ = call("read_log", first=1, last=3)
DECIDE = call("decide_hypothesis", hypothesis="H1", verdict="supported", cites=["E1"])
PROPOSE = call("propose_landing", title="No currency", description="An order has no currency.")


def deep(model=None, *, executor="frontier", budget=(), produces=("landing.proposal", "loop.question"), **settings):
    moves = ("read", "search", "history", "propose-landing")
    assignment = assign(model and model.name, moves=moves, produces=("loop.ledger", *produces), **settings)
    return with_loop(assignment, executor, **{"rounds": 3, **dict(budget)})


def with_loop(assignment, executor="frontier", **budget):
    envelope = assignment.claim.envelope
    loop = envelope.loop.model_copy(
        update={"executor": executor, "budget": envelope.loop.budget.model_copy(update=budget)}
    )
    return _claiming(assignment, envelope=envelope.model_copy(update={"loop": loop}))


def again(assignment):
    """As the next lease gets it."""
    return _claiming(assignment, earlier=tuple(assignment.port.facts))


def fly(assignment):
    journal = Journal(assignment.port, lambda _: None, assignment.attempt)
    ended = run_loop(replace(assignment, port=journal))
    report(assignment.claim, journal, ended)
    return ended, ledger_of(assignment.port.facts)


def _claiming(assignment, **fields):
    return replace(assignment, claim=assignment.claim.model_copy(update=fields))
