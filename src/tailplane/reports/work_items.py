"""What a flight would write to a tracker, and whether its destination allows that."""

from collections.abc import Mapping, Sequence

from tailplane.facts.changes import WorkItemProposed
from tailplane.facts.envelope import Destination, TrackerAction
from tailplane.facts.loop import LandingProposed
from tailplane.facts.record import Fact, current_attempt, every, newest, opening_of

MOST_PROPOSALS = 10
COMMENT = "body"
_ALWAYS_WRITABLE: dict[TrackerAction, tuple[str, ...]] = {"create": ("title", "description"), "comment": (COMMENT,)}


def writable(destination: Destination, action: TrackerAction) -> tuple[str, ...]:
    """A comment's text, and a new item's title and description, overwrite nothing and so need no `may-write`."""
    own = _ALWAYS_WRITABLE.get(action, ())
    listed = () if action == "comment" else destination.may_write
    return (*own, *(name for name in listed if name.casefold() not in own))


def objection_to(proposal: WorkItemProposed, destination: Destination, has_item: bool) -> str | None:
    """Why the destination refuses this write, or None. The reason quotes nothing that the model wrote."""
    action, fields = proposal.action, proposal.fields
    if action not in destination.may_perform:
        return f"`may-perform` allows {', '.join(destination.may_perform) or 'no action'}, and not {action}."
    if action != "create" and not has_item:
        return f"this flight is not on a tracker's work item, which `{action}` needs."
    allowed = writable(destination, action)
    if not fields or not set(fields) <= set(allowed):
        rule = "" if action == "comment" else "under `may-write`, "
        return f"{rule}`{action}` takes these fields and no others: {', '.join(allowed) or 'none'}."
    if action == "field" and len(fields) > 1:
        return "`field` sets one field: call once for each."
    if action == "create" and "title" not in fields:
        return "`create` needs a title."
    return None


def default_action(destination: Destination, has_item: bool) -> TrackerAction | None:
    """How the proposed landing itself is written, when the agent proposes no change of its own."""
    to_the_field: tuple[TrackerAction, ...] = ("field", "update") if len(destination.may_write) == 1 else ()
    order: tuple[TrackerAction, ...] = (*to_the_field, "comment", "create") if has_item else ("create",)
    return next((action for action in order if action in destination.may_perform), None)


def planned_writes(facts: Sequence[Fact]) -> tuple[WorkItemProposed, ...]:
    opened, attempt = opening_of(facts), current_attempt(facts)
    destination = opened.envelope.destination
    if destination.kind != "work-item-tracker":
        return ()
    if proposed := every(attempt, WorkItemProposed):
        return _without_repeats(proposed)
    result, action = newest(attempt, LandingProposed), default_action(destination, opened.intent.item is not None)
    if result is None or action is None:
        return ()
    description = "\n\n".join([*result.cautions, result.description])
    values = (result.headline, description) if action == "create" else (description,)
    return (WorkItemProposed(action=action, fields=dict(zip(writable(destination, action), values, strict=False))),)


def _without_repeats(proposed: Sequence[WorkItemProposed]) -> tuple[WorkItemProposed, ...]:
    """Keep each field's last value, the last new item with each title, and one copy of each comment."""
    kept: dict[tuple[str, str], WorkItemProposed] = {}
    for one in proposed:
        if one.action in ("field", "update"):
            kept |= {("set", name): one.model_copy(update={"fields": {name: v}}) for name, v in one.fields.items()}
        else:
            kept[one.action, one.fields.get("title") or one.fields.get(COMMENT, "")] = one
    return tuple(kept.values())


def field_label(write: WorkItemProposed, name: str) -> str:
    return {"comment": "Comment", "create": f"New item's {name}"}.get(write.action, f"Field {name}")


def fields_as_finding(fields: Mapping[str, str]) -> str:
    if len(fields) == 1:
        return next(iter(fields.values()))
    return "\n\n".join(f"**{name}**\n\n{value}" for name, value in fields.items())
