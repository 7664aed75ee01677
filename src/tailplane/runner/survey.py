"""The first phase of a flight on a ticket or on text: where in the repository it points, with no model."""

from pathlib import Path

from tailplane.agent.watching import watch
from tailplane.code.repository import Repository
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.loop import PhaseChanged
from tailplane.facts.places import Located
from tailplane.facts.record import newest
from tailplane.logs.redaction import Redactor
from tailplane.reports.wording import counted
from tailplane.runner.hidden import HiddenFiles
from tailplane.runner.journal import Journal
from tailplane.settings import locate_cache


def locate_task(
    claim: Claim, text: str, repository: Repository | None, journal: Journal, redactor: Redactor, seconds: float
) -> Located | None:
    """Once for each attempt. A failure stops only a flight that has no agent to look for itself."""
    pinned, alone = claim.repository, claim.envelope.loop.executor == "none"
    if (recorded := newest(journal.facts, Located)) or (journal.state_of("locate") == "failed" and not alone):
        return recorded
    if not (pinned and pinned.path and repository):
        return None
    root = Path(pinned.path)

    def visible(path: str) -> bool:
        return not (isinstance(repository, HiddenFiles) and repository.is_hidden(path))

    def rank(*_: object) -> Located:
        from tailplane.locate import locate
        from tailplane.locate.redacting import redacted

        found = locate(root, repository.commit, text, locate_cache(), paths=claim.intent.paths, visible=visible)
        return redacted(found, redactor.redact)

    journal.start("locate")
    try:
        located = watch(rank, journal, seconds)
    except (BadInput, ServiceError, OSError) as error:
        reason = redactor.redact(str(error))
        if alone:
            raise BadInput(reason) from error
        journal.notice(f"The agent started with no places from locate. {reason}")
        journal.fail_current_phase(reason)
        return None
    journal.send(located, PhaseChanged(phase="locate", state="done", detail=counted(len(located.files), "file")))
    return located
