"""The first pass on a ticket or a sentence: the places in the repository that it points to."""

from pathlib import Path

from tailplane.agent.assignment import Assignment
from tailplane.agent.deadline import watch
from tailplane.agent.evidence.references import check_references
from tailplane.agent.evidence.sources import Sources
from tailplane.code.repository import Repository
from tailplane.facts.claim import Claim
from tailplane.facts.context import Located
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.loop import DESCRIPTION_CHARS, TITLE_CHARS, LandingProposed, LoopEnded, PhaseChanged
from tailplane.facts.record import newest
from tailplane.facts.text import clip
from tailplane.logs.redaction import Redactor
from tailplane.reports.escaping import one_line
from tailplane.reports.places import places_as_markdown
from tailplane.reports.wording import counted
from tailplane.runner.hidden import HiddenFiles
from tailplane.runner.journal import Journal
from tailplane.settings import locate_cache


def locate_task(
    claim: Claim, text: str, repository: Repository | None, journal: Journal, redactor: Redactor, seconds: float
) -> Located | None:
    """Rank the places, once for each attempt. A failure stops the flight only if it has no agent."""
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
        from tailplane.locate.ranking import redacted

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
    journal.report(located, PhaseChanged(phase="locate", state="done", detail=counted(len(located.files), "file")))
    return located


_FIRST_PASS = "A first pass, with no model: these places match the request, and nobody has read them to confirm it."
_NOTHING = "Nothing in the repository matches the request: add a file's name, a function's or an error."


def survey(assignment: Assignment, journal: Journal) -> LoopEnded:
    if (located := assignment.context.located) is None:
        raise BadInput("With no model, the first pass needs a repository with commits: run it in one, or add --repo.")
    if not newest(journal.facts, LandingProposed):
        places = places_as_markdown(located)
        text = assignment.redactor.redact(f"{_FIRST_PASS}\n\n{places}" if places else _NOTHING)
        description = clip(text, DESCRIPTION_CHARS)
        # A reason may repeat a line that the ticket names and this commit lacks. That is not the survey's own claim.
        citations, _ = check_references(description, Sources(assignment))
        title = f"First pass: start at {located.files[0].path}" if located.files else "First pass: nothing matches"
        title = clip(one_line(assignment.redactor.redact(title)), TITLE_CHARS)
        journal.skip("investigate", "no model")
        journal.report(LandingProposed(title=title, description=description, citations=citations))
    return LoopEnded(outcome="completed")
