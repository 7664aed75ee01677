"""Round after round, until the ledger says that the investigation is over."""

from collections.abc import Sequence

from tailplane.agent.assignment import Assignment
from tailplane.agent.investigate import CALLS_WHEN_UNLIMITED, take_turn
from tailplane.agent.model.client import calls_of, text_of
from tailplane.agent.model.conversation import Conversation
from tailplane.agent.model.turns import Turn
from tailplane.agent.progress import MOST_LEDGER_CALLS
from tailplane.agent.prompting.prompt import Abilities, Request, investigation_request
from tailplane.agent.prompting.text import template
from tailplane.agent.prose import ProseStream
from tailplane.agent.round_prompt import answer_request, round_request
from tailplane.agent.toolbox import Toolbox
from tailplane.agent.tools.recording import ProposeLanding
from tailplane.facts.loop import Notice

_MOST_REFUSED_IN_A_ROW = 5
_TRIES_AT_AN_ANSWER = 3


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
        for _ in range(1 + (toolbox.limit or CALLS_WHEN_UNLIMITED) + recording_calls + MOST_LEDGER_CALLS):
            was_spent = toolbox.spent
            turn = take_turn(assignment, self._conversation.ask(build, self._prose), toolbox)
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
        self._assignment.port.send(Notice(text=text, caveat=caveat))
