"""Whether a flight will have anything to write to, as far as that can be known when it opens."""

from tailplane.facts.envelope import Envelope
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, PinnedRepository, RunSubject
from tailplane.reports.work_items import default_action


def unreachable(envelope: Envelope, intent: Intent, repository: PinnedRepository | None) -> str | None:
    destination, has_item = envelope.destination, intent.item is not None
    if destination.kind == "work-item-tracker":
        actions = set(destination.may_perform) - (set() if destination.may_write else {"field", "update"})
        if not actions:
            return "it may write nothing: list `may-perform`, and for `field` or `update` also `may-write`."
        if not has_item and "create" not in actions:
            return "it writes to a work item, and this is none: give an issue's or a ticket's URL."
        if not (envelope.loop.allows("propose-work-item") or default_action(destination, has_item)):
            return "nothing says which field gets the result: list one in `may-write`, or allow `propose-work-item`."
        return None if has_item else _homeless(intent, repository)
    if destination.kind == "check-run" and not isinstance(intent.subject, RunSubject):
        if not (repository and repository.commit):
            return "it posts on a commit, and there is none: run it in a checkout, or add --repo."
        return _homeless(intent, repository)
    return None


def _homeless(intent: Intent, repository: PinnedRepository | None) -> str | None:
    from tailplane.forges.git.sites import home_of

    try:
        home_of(intent, repository)
    except BadInput as error:
        return str(error)
    return None
