"""An agent's rule documents, compared with those in force so that a gate can show the change."""

from datetime import UTC, datetime

from tailplane.facts.changes import RulesProposed
from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import Checkpoint, Held
from tailplane.facts.record import current_attempt, documents_proposed, newest, opening_of
from tailplane.flights.rulebook.gates import edits_between, proposal_of, widening_gates
from tailplane.flights.rulebook.in_force import check_environments, rules_of
from tailplane.rules.compare import compare_rules
from tailplane.rules.loading.parsing import parse_rules
from tailplane.rules.loading.shipped import shipped_texts
from tailplane.rules.proposing import NO_APPROVER, rule_approvers
from tailplane.store.records import LockedRecord
from tailplane.store.rule_versions import ORGANISATION, RuleVersions, Snapshot, Version


def compare_documents(record: LockedRecord) -> Held | None:
    """Records the comparison, once for an attempt. Documents that cannot be applied hold the flight, and say why."""
    facts = record.facts()
    attempt, destination = current_attempt(facts), opening_of(facts).envelope.destination
    documents = {one.name: one.content for one in documents_proposed(attempt)}
    if destination.kind != "envelope-change" or not documents or newest(attempt, RulesProposed):
        return None
    try:
        record.append(_proposal(record, documents, rule_approvers(opening_of(facts).envelope)))
    except BadInput as error:
        reason = f"The proposed rules cannot be applied: {' '.join(error.sentences())}"
        checkpoint = Checkpoint(stage="worked", field=f"destinations.{destination.name}")
        return Held(waiting="person", reason=reason, checkpoint=checkpoint)
    return None


def _proposal(record: LockedRecord, documents: dict[str, str], approvers: dict[str, str | None]) -> RulesProposed:
    applied = RuleVersions(record.connection).in_force()
    in_force, base = rules_of(applied), applied if applied.newest else _built_in()
    needed = {name: gate.approver for name, gate in widening_gates(in_force).items()}
    if not needed:
        raise BadInput(NO_APPROVER)
    if not needed.items() <= approvers.items():
        raise BadInput("root's approvers have changed since this flight opened, so stop it and open another.")
    texts = base.texts | documents
    if not (edits := edits_between(base.texts, texts)):
        raise BadInput("they are the same as those in force.")
    offered = parse_rules(texts)
    check_environments(record.connection, in_force, offered)
    return proposal_of(base, edits, compare_rules(in_force, offered)).model_copy(update={"by_agent": True})


def _built_in() -> Snapshot:
    now = datetime.now(UTC)
    return Snapshot(
        {name: Version(ORGANISATION, name, 0, text, "", now, None, None) for name, text in shipped_texts().items()}
    )
