"""Tools that put something on the record for a person to read."""

from tailplane.agent.evidence.citations import misquoted_from_log
from tailplane.agent.evidence.references import check_references
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.tools.base import Output, Refusal, Tool
from tailplane.facts.loop import DESCRIPTION_CHARS, TITLE_CHARS, Asked, LandingProposed
from tailplane.reports.doubts import excuses, logged_failure, misquote
from tailplane.reports.wording import counted

_QUESTION_CHARS = 4000


class ProposeLanding(Tool):
    """Hand in your result: a one-line title, and a description in Markdown of at most 16,384 characters. Cite code as
    path:line or path:first-last, from the repository's root; each is checked. A later call replaces this one."""

    name = "propose_landing"
    move = "propose-landing"
    records = True

    title: str
    description: str

    def run(self, sources: Sources) -> Output:
        title = " ".join(whole("title", self.title, TITLE_CHARS, sources).split())
        description = whole("description", self.description, DESCRIPTION_CHARS, sources)
        citations, rejected = check_references(description, sources)
        summary = f"recorded with {counted(len(citations), 'citation')}"
        proposal = LandingProposed(title=title, description=description, citations=citations, rejected=rejected)
        proposal = with_logged_failure(proposal, sources)
        cautions = proposal.cautions if proposal.doubts else ()
        return Output(
            f"{summary}, and {len(rejected)} rejected" if rejected else summary,
            "\n".join([*(f"{bad.quote} {bad.reason}" for bad in rejected), *cautions]),
            facts=(proposal,),
            objection="some citations do not check. Correct or remove them, and call again." if rejected else "",
        )


class Ask(Tool):
    """Ask a person to decide what you may not decide yourself, then stop. The answer comes to a new attempt, so put
    all that you need to know in one question."""

    name = "ask"
    product = "loop.question"
    records = True

    question: str

    def run(self, sources: Sources) -> Output:
        asked = Asked(question=whole("question", self.question, _QUESTION_CHARS, sources))
        return Output("recorded for a person to answer", "", facts=(asked,))


def whole(what: str, text: str, most: int, sources: Sources) -> str:
    """Return the text redacted. Text that is too long is refused, never shortened."""
    if not text.strip():
        raise Refusal(f"the {what} is empty.")
    if len(text) > most or len(text := sources.redact(text)) > most:
        raise Refusal(f"the {what} is {len(text):,} characters, and {most:,} is the most. Shorten it and call again.")
    return text


def with_logged_failure(proposal: LandingProposed, sources: Sources) -> LandingProposed:
    """Attach the log's own failure to an answer about a build, with any doubts, so that the answer cannot hide it."""
    text, assignment = f"{proposal.title}\n{proposal.description}", sources.assignment
    doubts, logged = [misquote(words) for words in misquoted_from_log(text, sources)], ""
    first_pass, moves = assignment.context.first_pass, assignment.claim.envelope.loop.moves
    # Work that changes files describes its change, and its tests judge it.
    if first_pass and first_pass.failures and not {"edit", "write"}.intersection(moves):
        logged = logged_failure(first_pass.failures[0])
        doubts += excuses(text, first_pass.failures[0])
    return proposal.model_copy(update={"logged": logged, "doubts": tuple(doubts)})
