"""A repository's narrowings in force. They follow its default branch, except that a loosening must be approved."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import Connection

from tailplane.facts.changes import RulesProposed
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.lifecycle import Ended
from tailplane.facts.people import Person
from tailplane.flights.default_branch import HOME, DefaultBranch, default_branch_of, path_of
from tailplane.flights.narrowing_edits import compare_texts, parse_each, sort_edits
from tailplane.flights.rulebook.gates import (
    edits_between,
    key_prefix,
    open_gated_change,
    proposal_key,
    proposal_of,
    widening_gates,
)
from tailplane.reports.wording import some_of
from tailplane.rules.documents import Narrowing, Rules
from tailplane.rules.loading.parsing import parse_narrowings
from tailplane.rules.loading.problems import Problem, Problems
from tailplane.store.home import Store
from tailplane.store.records import LockedRecord
from tailplane.store.rule_versions import RuleVersions, Snapshot, Version, newest_flight_for


@dataclass(frozen=True)
class InForce:
    narrowings: dict[str, Narrowing] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def narrowings_in_force(
    store: Store, rules: Rules, intent: Intent, repository: PinnedRepository, person: Person, *, preview: bool = False
) -> InForce:
    """Also records what the default branch has changed, except in a preview."""
    branch = default_branch_of(repository, intent)
    if branch is None:
        return _in_force(rules, _stored(store, repository))
    texts = branch.narrowings()
    # Before any is stored, or a clash of names would stay in force until its mending was approved.
    offered = _checked(rules, texts)
    at_tip = repository.model_copy(update={"commit": branch.commit})
    while True:
        base = _stored(store, repository)
        if any(branch.is_behind(one.commit) for one in _edited(base, texts)):
            return _in_force(rules, base, "This checkout's default branch lacks the newest narrowings: `git fetch`.")
        at_once, held = sort_edits(base.texts, texts)
        if preview:
            return InForce(
                parse_each({name: text for name, text in (base.texts | at_once).items() if text is not None})
            )
        outdated = _gates_passed_by(store, repository, branch) if base.newest else []
        if not (at_once or held or outdated):
            return InForce(offered, _versions(base))
        with store.database.writing() as connection:
            book = RuleVersions(connection, repository.name)
            if book.in_force().versions != base.versions:
                continue
            book.add(at_once, person.name, commit=branch.commit)
            now = book.in_force()
            # Based on the held files alone, so that an edit to another neither voids a request nor repeats it.
            kept = Snapshot({name: one for name, one in now.newest.items() if name in held})
            proposal = proposal_of(kept, held, compare_texts(now.texts, texts)) if held else None
            _withdraw(connection, outdated, keep=proposal_key(proposal, repository.name) if proposal else None)
            notice = _hold(connection, rules, proposal, person, at_tip) if proposal else ""
        return _in_force(rules, now, notice)


def as_recorded(rules: Rules, stored: Snapshot) -> InForce:
    """With no look at the default branch."""
    return _in_force(rules, stored)


def _stored(store: Store, repository: PinnedRepository) -> Snapshot:
    with store.database.reading() as connection:
        return RuleVersions(connection, repository.name).in_force()


def _in_force(rules: Rules, stored: Snapshot, notice: str = "") -> InForce:
    return InForce(_checked(rules, stored.texts, notice), _versions(stored), (notice,) if notice else ())


def _versions(stored: Snapshot) -> dict[str, int]:
    return {name: stored.newest[name].version for name in stored.texts}


def _checked(rules: Rules, texts: Mapping[str, str], notice: str = "") -> dict[str, Narrowing]:
    try:
        return parse_narrowings(texts, rules)
    except Problems as refusal:
        raise Problems(
            [Problem(HOME + one.file, one.line, f"{one.message} {notice}".strip()) for one in refusal.problems]
        ) from None


def _edited(base: Snapshot, texts: Mapping[str, str]) -> list[Version]:
    return [base.newest[name] for name in edits_between(base.texts, texts) if name in base.newest]


def _gates_passed_by(store: Store, repository: PinnedRepository, branch: DefaultBranch) -> list[int]:
    """Unanswered requests to loosen these narrowings, from commits that the branch has reached."""
    return [
        standing.flight
        for standing in store.records.waiting_on("gate")
        if (standing.intent_key or "").startswith(key_prefix(repository.name))
        and (asked_at := store.records.opening(standing.flight).repository)
        and branch.includes(asked_at.commit)
    ]


def _withdraw(connection: Connection, flights: list[int], keep: str | None) -> None:
    for flight in flights:
        record = LockedRecord(connection, flight)
        if record.standing.waiting == "gate" and record.standing.intent_key != keep:
            record.append(Ended(ending="withdrawn", reason="The default branch's narrowings have changed again."))


def _hold(
    connection: Connection, rules: Rules, proposal: RulesProposed, person: Person, repository: PinnedRepository
) -> str:
    """Asks for approval once, and says where that stands."""
    files = some_of([path_of(name) for name in proposal.documents])
    notice = f"The default branch loosens {files}, so the earlier version stays in force"
    flight = newest_flight_for(connection, proposal_key(proposal, repository.name))
    standing = LockedRecord(connection, flight).standing if flight else None
    if standing and standing.waiting != "gate" and standing.ending != "withdrawn":
        return f"{notice}: flight {flight} did not approve the change."
    if standing is None or standing.ending:
        if not (gates := widening_gates(rules)):
            return f"{notice}: root has no `envelope widens` obligation that names an approver."
        flight = open_gated_change(connection, proposal, gates, person, repository)
    return f"{notice} until flight {flight} is approved: tailplane gates {flight}"
