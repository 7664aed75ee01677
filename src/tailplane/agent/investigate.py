"""The investigation: the model thinks in prose and calls tools, until it stops or has no tool left."""

from collections.abc import Sequence

from pydantic_ai.messages import ModelResponse

from tailplane.agent.assignment import Assignment
from tailplane.agent.model.client import calls_of, text_of
from tailplane.agent.model.conversation import Conversation
from tailplane.agent.model.turns import Turn
from tailplane.agent.prompting.prompt import investigation_request
from tailplane.agent.prose import ProseStream
from tailplane.agent.toolbox import Toolbox
from tailplane.facts.loop import Notice

CALLS_WHEN_UNLIMITED = 50


def investigate(
    assignment: Assignment, conversation: Conversation, toolbox: Toolbox, prose: ProseStream, earlier: Sequence[Turn]
) -> list[Turn]:
    port, limit, turns = assignment.port, toolbox.limit, list(earlier)
    # The cap on requests does not depend on the toolbox's counters, so a fault in one cannot undo the other.
    most_requests = 1 + (CALLS_WHEN_UNLIMITED if limit is None else limit)
    most_requests += toolbox.progress.most_recording_calls if toolbox.recording_tools else 0
    for _ in range(most_requests):
        was_spent, is_last = toolbox.spent, toolbox.spent and not toolbox.bound()
        response = conversation.ask(lambda able: investigation_request(assignment, toolbox, turns, able), prose)
        turns.append(take_turn(assignment, response, toolbox))
        if is_last or not turns[-1].results:
            break
        if toolbox.spent and not was_spent:
            port.send(Notice(text=f"All {limit} tool calls are used, so the model concludes from what it has."))
    else:
        port.send(Notice(text=f"The investigation was stopped at its cap of {most_requests} requests.", caveat=True))
    return turns


def take_turn(assignment: Assignment, response: ModelResponse, toolbox: Toolbox) -> Turn:
    results = tuple(toolbox.call(*call) for call in calls_of(response))
    turn = Turn(assignment.redactor.redact(text_of(response)), results, response)
    if response.finish_reason == "length":
        assignment.port.send(Notice(text="The model's reply was cut off at its token limit."))
    elif not results and not turn.text.strip():
        assignment.port.send(Notice(text="The model's reply was empty."))
    return turn
