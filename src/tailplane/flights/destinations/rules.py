"""The `envelope-change` destination: a proposal's documents become the versions in force."""

from sqlalchemy import Connection

from tailplane.facts.changes import Landed, RulesProposed
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import PinnedRepository
from tailplane.facts.lifecycle import Opened
from tailplane.facts.record import current_attempt, newest, opening_of
from tailplane.facts.text import some_of
from tailplane.rules.documents import NARROWINGS
from tailplane.rules.loading.parsing import parse_rules
from tailplane.rules.loading.shipped import shipped_texts
from tailplane.store.records import LockedRecord
from tailplane.store.rule_versions import ORGANISATION, RuleVersions


def land_rule_change(record: LockedRecord) -> Landed:
    facts = record.facts()
    opened, proposal = opening_of(facts), newest(current_attempt(facts), RulesProposed)
    if proposal is None or not proposal.documents:
        raise BadInput("The flight proposed no rule document, so there is nothing to apply.")
    repository = _owner(proposal, opened)
    book = RuleVersions(record.connection, repository.name if repository else ORGANISATION)
    now = book.in_force()
    if stale := why_stale(record.connection, proposal, opened):
        raise BadInput(f"Nothing was applied: {stale}")
    # The built-in rules are in no store, so an edit to them is kept with all the rest.
    documents = proposal.documents if repository or now.newest else shipped_texts() | proposal.documents
    if repository is None:
        parse_rules({name: text for name, text in (now.texts | documents).items() if text is not None})
    added = book.add(documents, opened.by, record.standing.flight, repository.commit if repository else None)
    results = [
        f"{name} is removed" if text is None else f"{name} is now version {added[name]}"
        for name, text in proposal.documents.items()
    ]
    return Landed(summary=f"The rules changed: {some_of(results)}.")


def why_stale(connection: Connection, proposal: RulesProposed, opened: Opened) -> str | None:
    """Why the proposal can no longer be applied, and what to do."""
    repository = opened.repository if any(name.startswith(NARROWINGS) for name in proposal.documents) else None
    now = RuleVersions(connection, repository.name if repository else ORGANISATION).in_force()
    # Root and the work kinds are composed, so a change to any alters what the approver was shown.
    watched = {name: n for name, n in now.versions.items() if repository is None or name in proposal.documents}
    moved = [f"{name} is now version {n}" for name, n in watched.items() if proposal.base.get(name, 0) != n]
    again = "The next flight in the repository compares it again" if repository else "Apply the rules again"
    return f"the rules changed after this was compared ({some_of(moved)}). {again}." if moved else None


def _owner(proposal: RulesProposed, opened: Opened) -> PinnedRepository | None:
    """The repository whose documents these are, or None for the organisation's."""
    narrowings = [name.startswith(NARROWINGS) for name in proposal.documents]
    if any(narrowings) and (proposal.by_agent or not all(narrowings) or opened.repository is None):
        raise BadInput("A narrowing comes only from its repository's default branch: change the file there.")
    return opened.repository if any(narrowings) else None
