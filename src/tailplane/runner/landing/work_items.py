"""The `work-item-tracker` destination. Every write looks first, so a landing can be run again from its start."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from hashlib import sha256

from tailplane.facts.changes import Landed, WorkItemProposed
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.reading import ledger_of
from tailplane.facts.record import current_attempt, newest
from tailplane.forges.http import look_then_write
from tailplane.forges.registry import home_of
from tailplane.forges.writing import check_values, writer_for
from tailplane.logs.redaction import for_a_forge
from tailplane.reports.ledger import qualified
from tailplane.reports.work_items import COMMENT, MOST_PROPOSALS, objection_to, planned_writes
from tailplane.runner.journal import Journal

_CLOCK_SKEW = timedelta(hours=1)


def land_work_items(claim: Claim, journal: Journal) -> Landed:
    planned, item = planned_writes(claim.earlier), claim.intent.item
    place, writes = item or home_of(claim.intent, claim.repository), list(map(_masked, _with_caveats(claim, planned)))
    added = [one for one in writes if one.action in ("create", "comment")]
    if not writes or len(added) > MOST_PROPOSALS:
        count = "too many changes" if writes else "nothing that its destination may write"
        raise BadInput(f"Flight {claim.flight} proposed {count}, so the tracker was left alone: fly it again.")
    for one in writes:
        if objection := objection_to(one, claim.envelope.destination, item is not None):
            raise BadInput(f"Nothing was written: {objection}")
        check_values(place, one)

    writer, done, url = writer_for(place, journal.check_lease), [], None
    fields = {name: value for one in writes if one not in added for name, value in one.fields.items()}
    for one in added:
        if one.action == "create":
            writer.check(None, one.fields)
    try:
        if fields:
            look_then_write(partial(writer.set_fields, place.id, fields))
            done.append(f"wrote {', '.join(fields)}")
        for one in added:
            mark = _mark(claim, one)
            if one.action == "comment":
                look_then_write(partial(writer.comment, place.id, one.fields[COMMENT], mark))
                done.append("commented")
            else:
                new = look_then_write(partial(writer.create, one.fields, mark, claim.opened_at - _CLOCK_SKEW))
                done.append(f"created {'#' if new.isdecimal() else ''}{new}")
                url = url or writer.url_of(new)
    except (BadInput, ServiceError) as error:
        if done:
            raise ServiceError(f"{error} Before that it {', '.join(done)}.") from None
        raise
    if any(one.action != "create" for one in writes):
        url = writer.url_of(place.id)
    return Landed(summary=f"In {place.project}: {'; '.join(dict.fromkeys(done))}.", url=url, fields=_values(planned))


def _with_caveats(claim: Claim, planned: Sequence[WorkItemProposed]) -> Sequence[WorkItemProposed]:
    """Add the flight's caveats, so that the tracker too shows an analysis that was cut short."""
    if not planned or newest(current_attempt(claim.earlier), WorkItemProposed):
        return planned
    *_, (name, analysis) = planned[0].fields.items()
    fields = {**planned[0].fields, name: qualified(analysis, ledger_of(claim.earlier))}
    return [planned[0].model_copy(update={"fields": fields})]


def _masked(write: WorkItemProposed) -> WorkItemProposed:
    return write.model_copy(update={"fields": {name: for_a_forge(value) for name, value in write.fields.items()}})


def _mark(claim: Claim, write: WorkItemProposed) -> str:
    """Identify the flight by its number and opening time, as another store may have the same number."""
    return sha256(f"{claim.flight} {claim.opened_at.timestamp()} {write.model_dump_json()}".encode()).hexdigest()[:20]


def _values(writes: Sequence[WorkItemProposed]) -> dict[str, str]:
    values, counts = {}, Counter[str]()
    for one in writes:
        counts[one.action] += 1
        for name, value in one.fields.items():
            labels = {"comment": f"comment {counts['comment']}", "create": f"new item {counts['create']}: {name}"}
            values[labels.get(one.action, name)] = value
    return values
