"""The flight in which a change to the rules waits for its approvers."""

import difflib
import hashlib
import json
from collections.abc import Mapping

from sqlalchemy import Connection

from tailplane.facts.changes import Direction, RulesProposed
from tailplane.facts.envelope import NO_SCOPE, Budget, Destination, Envelope, Loop, Obligation, Product
from tailplane.facts.intent import Intent, PinnedRepository, rule_change_prefix
from tailplane.facts.lifecycle import Evaluated, Opened
from tailplane.facts.loop import LandingProposed, LoopEnded
from tailplane.facts.people import ADMIN, Person
from tailplane.facts.text import some_of
from tailplane.flights.holds import unmet
from tailplane.rules.compare import Comparison
from tailplane.rules.compare.obligations import approves_loosening
from tailplane.rules.compose import compose
from tailplane.rules.documents import Rules
from tailplane.rules.obligations import evaluate
from tailplane.store.records import new_record
from tailplane.store.rule_versions import Snapshot

_PRODUCES: tuple[Product, ...] = ("landing.proposal", "loop.outcome")
_ADMINS_GATE = "change-rules"


def widening_gates(rules: Rules) -> dict[str, Obligation]:
    """Root's human checks for `envelope widens`."""
    return {
        # Asking for evidence that this flight lacks would detach the gate, and let the change through.
        name: gate.model_copy(update={"evidence": tuple(fact for fact in gate.evidence if fact in _PRODUCES)})
        for name, gate in compose(rules, None).obligations.items()
        if approves_loosening(gate)
    }


def gates_for(rules: Rules, direction: Direction, person: Person) -> dict[str, Obligation] | None:
    """Where this person's change waits: nowhere if it applies at once, and None if nobody may approve it."""
    gates = widening_gates(rules)
    if direction == "loosens":
        return gates or None
    if person.holds(ADMIN) or any(person.holds(gate.approver or ADMIN) for gate in gates.values()):
        return {}
    # A tightening can stop everyone's work, and an instruction steers every agent.
    always = {name: gate.model_copy(update={"when": None}) for name, gate in gates.items()}
    return always or {_ADMINS_GATE: Obligation(check="human", approver=ADMIN)}


def edits_between(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str | None]:
    """None removes a document. Line endings alone are no edit."""
    return {name: new.get(name) for name in sorted({*old, *new}) if _lines(old.get(name)) != _lines(new.get(name))}


def proposal_of(base: Snapshot, edits: dict[str, str | None], comparison: Comparison) -> RulesProposed:
    old = base.texts
    diff = (
        line
        for name, text in edits.items()
        for line in difflib.unified_diff(
            _lines(old.get(name)), _lines(text), f"{name} (in force)", f"{name} (proposed)", lineterm=""
        )
    )
    return RulesProposed(
        documents=edits,
        base=base.versions,
        direction=comparison.direction,
        changes=tuple(comparison.changes),
        diff="\n".join(diff),
    )


def proposal_key(proposal: RulesProposed, repository: str = "") -> str:
    """The intent's key, shared by every request for the same edits to the same versions."""
    edits = {name: _lines(text) for name, text in proposal.documents.items()}
    digest = hashlib.sha256(json.dumps([proposal.base, edits], sort_keys=True).encode())
    return rule_change_prefix(repository) + digest.hexdigest()


def open_gated_change(
    connection: Connection,
    proposal: RulesProposed,
    gates: dict[str, Obligation],
    person: Person,
    repository: PinnedRepository | None = None,
) -> int:
    """Open a flight that waits at `gates`. Only an answer to them can land it."""
    verb = "Loosen" if proposal.direction == "loosens" else "Change"
    title = f"{verb} the rules: {some_of(list(proposal.documents))}"
    envelope = Envelope(
        kind=None,
        versions=proposal.base,
        produces=_PRODUCES,
        scope=NO_SCOPE,
        loop=Loop(name="rule-change", executor="none", budget=Budget(wall_clock=0)),
        obligations=gates,
        destination=Destination(name="rules", kind="envelope-change", requires=tuple(gates)),
    )
    intent = Intent(text=title, key=proposal_key(proposal, repository.name if repository else ""))
    reasons = (f"- {change.field} {change.direction}: {change.why}" for change in proposal.changes)
    record = new_record(
        connection,
        Opened(intent=intent, repository=repository, envelope=envelope, by=person.name),
        proposal,
        LandingProposed(title=title, description="\n".join(reasons)),
        LoopEnded(outcome="completed"),
    )
    verdicts = evaluate(record.facts())
    held = unmet(envelope, verdicts)
    assert held, "A change that needs no approval is applied without a flight."
    record.append(Evaluated(obligations=verdicts), held)
    return record.standing.flight


def _lines(text: str | None) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text is not None else []
