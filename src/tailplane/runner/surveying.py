"""The located places as a finding, for a flight that has no model."""

from tailplane.agent.assignment import Assignment
from tailplane.agent.evidence.references import check_references
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import clip
from tailplane.facts.errors import BadInput
from tailplane.facts.loop import DESCRIPTION_CHARS, TITLE_CHARS, LandingProposed, LoopEnded
from tailplane.facts.record import newest
from tailplane.reports.escaping import one_line
from tailplane.reports.places import places_as_markdown
from tailplane.runner.journal import Journal

_FIRST_PASS = "A first pass, with no model: these places match the request, and nobody has read them to confirm it."
_NOTHING = "Nothing in the repository matches the request: add a file's name, a function's or an error."


def survey(assignment: Assignment, journal: Journal) -> LoopEnded:
    if (located := assignment.context.located) is None:
        raise BadInput("With no model, the first pass needs a repository with commits: run it in one, or add --repo.")
    if not newest(journal.facts, LandingProposed):
        text = assignment.redactor.redact(f"{_FIRST_PASS}\n\n{places_as_markdown(located) or _NOTHING}")
        description = clip(text, DESCRIPTION_CHARS)
        # A reason may repeat a line that the ticket names and this commit lacks. That is not the survey's own claim.
        citations, _ = check_references(description, Sources(assignment))
        title = f"First pass: start at {located.files[0].path}" if located.files else "First pass: nothing matches"
        title = clip(one_line(assignment.redactor.redact(title)), TITLE_CHARS)
        journal.skip("investigate", "no model")
        journal.send(LandingProposed(title=title, description=description, citations=citations))
    return LoopEnded(outcome="completed")
