"""The investigation: rounds of thinking and calling tools, until the ledger says that it is over."""

from collections.abc import Sequence

from pydantic_ai.messages import ModelResponse

from tailplane.agent.assignment import Assignment
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.model.client import calls_of, text_of
from tailplane.agent.model.conversation import Conversation
from tailplane.agent.model.prose import ProseStream
from tailplane.agent.model.replies import Flaw, Unfinished
from tailplane.agent.model.turns import Turn, as_plain_text
from tailplane.agent.progress import MOST_LEDGER_CALLS
from tailplane.agent.prompting.ledger_text import findings, recap
from tailplane.agent.prompting.prompt import (
    Abilities,
    Request,
    fit,
    instructions_for,
    investigation_request,
    opening_message,
    roomy_reply,
)
from tailplane.agent.prompting.text import paragraphs, template
from tailplane.agent.toolbox import Toolbox
from tailplane.agent.tools.base import RESULT_TOKENS
from tailplane.agent.tools.recording import ProposeLanding
from tailplane.facts.loop import Notice
from tailplane.ledger import Investigation

_MOST_REFUSED_IN_A_ROW = 5
_TRIES_AT_AN_ANSWER = 3
_CALLS_WHEN_UNLIMITED = 50


class Rounds:
    def __init__(
        self, assignment: Assignment, conversation: Conversation, toolbox: Toolbox, prose: ProseStream
    ) -> None:
        self._assignment = assignment
        self._conversation = conversation
        self._toolbox = toolbox
        self._progress = toolbox.progress
        self._prose = prose

    def run(self, interrupted: Sequence[Turn]) -> list[Turn]:
        """Return the model's last words, since the ledger holds the rest."""
        self._toolbox.open_ledger()
        turns = list(interrupted)
        while not self._over:
            turns = self._round(interrupted)
            interrupted = ()
            if not self._conversation.able.calls_tools:
                self._notice("The model cannot call tools, so it could decide no hypothesis.", caveat=True)
                self._toolbox.abandon()
            elif not self._over:
                self._toolbox.end_round()
        last_words = [Turn(turn.text, ()) for turn in turns if turn.text.strip()][-1:]
        if self._owes_an_answer:
            self._ask_for_the_answer(last_words)
        return last_words

    @property
    def _over(self) -> bool:
        return self._progress.concluded or self._progress.question is not None

    @property
    def _owes_an_answer(self) -> bool:
        progress = self._progress
        if progress.question or "loop.diagnosis" in self._assignment.claim.envelope.produces:
            return False
        can_hand_in = ProposeLanding.name in self._toolbox.recording_tools and self._conversation.able.calls_tools
        return can_hand_in and (progress.proposal is None or progress.proposal_outdated)

    def _round(self, interrupted: Sequence[Turn]) -> list[Turn]:
        assignment, toolbox, at_start, turns = self._assignment, self._toolbox, self._progress.ledger, list(interrupted)
        assert at_start is not None

        def build(able: Abilities) -> Request:
            if able.calls_tools:
                return round_request(assignment, toolbox, at_start, turns, able)
            return investigation_request(assignment, toolbox, turns, able)

        refused_in_a_row = 0
        recording_calls = self._progress.most_recording_calls
        for _ in range(1 + (toolbox.limit or _CALLS_WHEN_UNLIMITED) + recording_calls + MOST_LEDGER_CALLS):
            was_spent = toolbox.spent
            reply = self._conversation.ask(build, self._prose, may_be_empty=_just_recorded(turns, toolbox))
            turn = take_turn(assignment, reply, toolbox)
            if toolbox.spent and not was_spent:
                turn = turn._replace(then=template("round-spent", limit=toolbox.limit))
            turns.append(turn)
            if self._over or not turn.results or not self._conversation.able.calls_tools:
                return turns
            refused_in_a_row = refused_in_a_row + 1 if all(one.refused or one.failed for one in turn.results) else 0
            if refused_in_a_row == _MOST_REFUSED_IN_A_ROW:
                self._notice(f"No call in {refused_in_a_row} replies could be run, so the round is over.")
                return turns
            if not self._progress.ledger_calls_left:
                break
        self._notice("The round has used all its calls, so it is over.")
        return turns

    def _ask_for_the_answer(self, last_words: Sequence[Turn]) -> None:
        assignment, toolbox, turns = self._assignment, self._toolbox, list(last_words)
        for _ in range(_TRIES_AT_AN_ANSWER):
            reply = self._conversation.ask(lambda able: answer_request(assignment, toolbox, turns, able), self._prose)
            results = tuple(toolbox.call(*call) for call in calls_of(reply) if call.name == ProposeLanding.name)
            if not results or not self._owes_an_answer:
                break
            # As plain text, a refusal is shown only if it has a body.
            shown = tuple(result._replace(refused=False) for result in results)
            turns.append(Turn(assignment.redactor.redact(text_of(reply)), shown))
        if self._progress.proposal_outdated:
            self._notice("The answer was written before the ledger's last hypotheses were settled.", caveat=True)

    def _notice(self, text: str, *, caveat: bool = False) -> None:
        self._assignment.port.report(Notice(text=text, caveat=caveat))


def investigate(
    assignment: Assignment, conversation: Conversation, toolbox: Toolbox, prose: ProseStream, earlier: Sequence[Turn]
) -> list[Turn]:
    port, limit, turns = assignment.port, toolbox.limit, list(earlier)
    # The cap on requests does not depend on the toolbox's counters, so a fault in one cannot undo the other.
    most_requests = 1 + (_CALLS_WHEN_UNLIMITED if limit is None else limit)
    most_requests += toolbox.progress.most_recording_calls if toolbox.recording_tools else 0
    # Notes for a diagnosis need not be whole: the diagnosis is the result, and has a request of its own.
    only_notes = "loop.diagnosis" in assignment.claim.envelope.produces and not (
        toolbox.recording_tools or toolbox.edits
    )
    for _ in range(most_requests):
        was_spent, is_last = toolbox.spent, toolbox.spent and not toolbox.bound()
        try:
            response = conversation.ask(
                lambda able: investigation_request(assignment, toolbox, turns, able),
                prose,
                second_try=not only_notes,
                may_be_empty=_just_recorded(turns, toolbox),
            )
        except Unfinished as unfinished:
            if not only_notes or unfinished.flaw in (Flaw.REFUSED, Flaw.BROKEN_OFF):
                raise
            port.report(
                Notice(text=f"The model's investigation was not finished ({unfinished.flaw.value}).", caveat=True)
            )
            return [*turns, Turn(assignment.redactor.redact(unfinished.text), ())]
        turns.append(take_turn(assignment, response, toolbox))
        if is_last or not turns[-1].results:
            break
        if toolbox.spent and not was_spent:
            port.report(Notice(text=f"All {limit} tool calls are used, so the model concludes from what it has."))
    else:
        port.report(Notice(text=f"The investigation was stopped at its cap of {most_requests} requests.", caveat=True))
    return turns


def take_turn(assignment: Assignment, response: ModelResponse, toolbox: Toolbox) -> Turn:
    results = tuple(toolbox.call(*call) for call in calls_of(response))
    return Turn(assignment.redactor.redact(text_of(response)), results, response)


def _just_recorded(turns: Sequence[Turn], toolbox: Toolbox) -> bool:
    """Whether the last call handed in a result or wrote to the ledger, after which a model may have nothing to add."""
    if not turns or not turns[-1].results:
        return False
    last = turns[-1].results[-1]
    records = last.call.partition(" ")[0] in (*toolbox.recording_tools, *toolbox.ledger_tools)
    return records and not (last.refused or last.failed)


def round_request(
    assignment: Assignment, toolbox: Toolbox, at_start: Investigation, turns: Sequence[Turn], able: Abilities
) -> Request:
    """Build a request from `at_start`, the ledger as the round began, so each extends the last and caches hold."""
    recorded, live = [turn for turn in turns if not turn.response], [turn for turn in turns if turn.response]
    instructions, tools = instructions_for(assignment, toolbox, able, has_tools=True), toolbox.bound()
    heading = template("round", round=at_start.rounds + 1, rounds=at_start.budget.rounds)

    def build(scale: float) -> Request:
        so_far = paragraphs(heading, recap(at_start, scale)) if at_start.lifecycle != "open" else ""
        latest = paragraphs(so_far, as_plain_text(recorded, scale), template("interrupted") if recorded else "")
        message, results = opening_message(assignment, scale), int(RESULT_TOKENS * scale)
        return Request(instructions, message, roomy_reply(able), tools, live, results, latest=latest, cache=True)

    return fit(build, able)


def answer_request(assignment: Assignment, toolbox: Toolbox, turns: Sequence[Turn], able: Abilities) -> Request:
    sources = Sources(assignment, toolbox.progress)
    instructions, tools = instructions_for(assignment, toolbox, able, has_tools=True), [ProposeLanding.spec(sources)]

    def build(scale: float) -> Request:
        latest = paragraphs(findings(sources.ledger, sources, scale), as_plain_text(turns, scale), template("answer"))
        message = paragraphs(opening_message(assignment, scale), latest)
        return Request(instructions, message, roomy_reply(able), tools if able.calls_tools else ())

    return fit(build, able)
