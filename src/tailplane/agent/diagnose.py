"""The typed diagnosis: a separate call, whose every citation is checked."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from tailplane.agent.assignment import Assignment
from tailplane.agent.draft import Draft
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.model.client import text_of
from tailplane.agent.model.conversation import Conversation
from tailplane.agent.model.spending import CapReached
from tailplane.agent.model.turns import Turn
from tailplane.agent.prompting.prompt import Abilities, Request, diagnosis_request
from tailplane.agent.prompting.text import fence, problems, template
from tailplane.agent.verdict import after_repair, check_draft
from tailplane.facts.diagnosis import RejectedCitation
from tailplane.facts.errors import ServiceError
from tailplane.facts.loop import Diagnosed, Notice
from tailplane.ledger import Investigation
from tailplane.reports.wording import NO_EVIDENCE

_CUT_OFF = "it was cut off at the token limit"
_MISQUOTED = "The root_cause puts this in quotation marks, and the log does not say it."


class _Malformed(Exception):
    """The reply is not a diagnosis, for the reason given."""


def diagnose(
    assignment: Assignment, conversation: Conversation, turns: Sequence[Turn], ledger: Investigation | None
) -> Diagnosed:
    """A malformed reply gets one more try, and quotes that do not check get one repair."""
    port, sources = assignment.port, Sources(assignment)

    def ask(correction: str = "", *, more_room: bool = False) -> Diagnosed:
        def build(able: Abilities) -> Request:
            request = diagnosis_request(assignment, turns, correction, able, ledger)
            # A reasoning model can spend its whole reply on thinking.
            roomy = more_room and able.context_tokens is None
            return replace(request, reply_tokens=request.reply_tokens * 4) if roomy else request

        response = conversation.ask(build)
        try:
            return check_draft(Draft.parse(text_of(response)), sources)
        except ValidationError as error:
            problem = problems(error) if text_of(response).strip() else "it was empty"
            raise _Malformed(_CUT_OFF if response.finish_reason == "length" else problem) from None

    try:
        checked = ask()
    except _Malformed as first:
        port.report(Notice(text=f"The model's diagnosis was malformed ({first}), so it is asked once more."))
        try:
            checked = ask(template("malformed", problem=first), more_room=str(first) == _CUT_OFF)
        except _Malformed as second:
            raise ServiceError(
                f"The model {conversation.model} twice sent a malformed diagnosis ({second}); "
                "try again or choose another with --model."
            ) from None
    if not (faults := _to_repair(checked)):
        return checked

    port.report(Notice(text=f"{len(faults)} of the model's quotes did not check, so it may repair them once."))
    with suppress(_Malformed, ServiceError, CapReached):
        return after_repair(checked, ask(_repair_request(checked, faults)))
    port.report(Notice(text="The repair failed, so only the quotes that checked are kept."))
    return checked


def _to_repair(checked: Diagnosed) -> list[RejectedCitation]:
    """A quote that was set aside is worth another request only if no evidence is left."""
    set_aside = () if checked.diagnosis.evidence else checked.set_aside
    return [
        *checked.rejected,
        *(RejectedCitation(source=one.source, quote=one.quote, reason=NO_EVIDENCE) for one in set_aside),
        *(RejectedCitation(source="log", quote=words, reason=_MISQUOTED) for words in checked.misquoted),
    ]


def _repair_request(checked: Diagnosed, faults: Sequence[RejectedCitation]) -> str:
    draft = checked.diagnosis.model_dump_json(include={"root_cause", "fix"})
    rejected = "\n".join(citation.model_dump_json() for citation in faults)
    return template("repair", draft=fence(draft), rejected=fence(rejected))
