"""The loop: investigate, then diagnose if the work kind asks for it. A step that is on the record is not repeated."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tailplane.agent.assignment import Assignment
from tailplane.agent.deadline import Cancellation, OutOfTime, out_of_time, watch
from tailplane.agent.model.options import qualify
from tailplane.agent.model.prose import ProseStream
from tailplane.agent.model.spending import CapReached
from tailplane.agent.model.turns import recorded_turns
from tailplane.agent.toolbox import Toolbox
from tailplane.agent.tools.outside import Connect, outside_tools
from tailplane.facts.claim import RecordPort
from tailplane.facts.errors import BadInput, LeaseLost
from tailplane.facts.loop import Diagnosed, LoopEnded, Notice, PhaseChanged
from tailplane.facts.record import newest

_INVESTIGATED = PhaseChanged(phase="investigate", state="done")


def run_loop(assignment: Assignment) -> LoopEnded:
    """Report the trace through the port and return the outcome. A failure raises `ServiceError`."""
    recorded = Toolbox(assignment)
    if _INVESTIGATED in assignment.attempt and not _owes_a_diagnosis(assignment, recorded):
        return recorded.progress.outcome

    budget = assignment.claim.envelope.loop.budget
    prose = ProseStream(assignment.port, assignment.redactor)
    out_of_time_hooks: list[Callable[[RecordPort], None]] = []

    def work(port: RecordPort, cancellation: Cancellation) -> LoopEnded:
        return _work(replace(assignment, port=port), prose, cancellation, connect, out_of_time_hooks.append)

    try:
        with outside_tools(assignment) as connect:
            return watch(work, assignment.port, assignment.seconds_left, prose.flush)
    except OutOfTime:
        for hook in out_of_time_hooks:
            hook(assignment.port)
        return out_of_time(budget)
    except CapReached as reached:
        return reached.ended
    finally:
        with suppress(LeaseLost):
            prose.close()


def _work(
    assignment: Assignment,
    prose: ProseStream,
    cancellation: Cancellation,
    connect: Connect,
    when_out_of_time: Callable[[Callable[[RecordPort], None]], None],
) -> LoopEnded:
    port, investigated = assignment.port, _INVESTIGATED in assignment.attempt
    if not investigated:
        port.report(PhaseChanged(phase="investigate", state="started"))
    # These load pydantic-ai, which takes over a second: the phase shows first, and Ctrl-C need not wait for it.
    from tailplane.agent.diagnose import diagnose
    from tailplane.agent.model.client import Client
    from tailplane.agent.model.conversation import Conversation
    from tailplane.agent.model.providers import load_model
    from tailplane.agent.rounds import Rounds, investigate

    if assignment.claim.model is None:
        raise BadInput("This flight needs a model; name one with --model.")
    if (assignment.options.input_price is None) != (assignment.options.output_price is None):
        port.report(Notice(text="Only one of input-price and output-price is set, so it is ignored; set both."))
    model = qualify(assignment.claim.model)
    with Client(load_model(model), cancellation) as client:
        toolbox = Toolbox(assignment, () if investigated else connect(port))
        conversation = Conversation(assignment, model, client)
        when_out_of_time(conversation.record_unfinished)
        turns = recorded_turns(assignment)
        if not investigated:
            if toolbox.ledger_tools:
                turns = Rounds(assignment, conversation, toolbox, prose).run(turns)
            else:
                turns = investigate(assignment, conversation, toolbox, prose, turns)
            port.report(_INVESTIGATED)
        if _owes_a_diagnosis(assignment, toolbox):
            port.report(PhaseChanged(phase="diagnose", state="started"))
            diagnosed = diagnose(assignment, conversation, turns, toolbox.progress.ledger)
            port.report(diagnosed, PhaseChanged(phase="diagnose", state="done"))
    return toolbox.progress.outcome


def _owes_a_diagnosis(assignment: Assignment, toolbox: Toolbox) -> bool:
    wanted = "loop.diagnosis" in assignment.claim.envelope.produces
    return wanted and toolbox.progress.outcome.outcome != "blocked" and not newest(assignment.attempt, Diagnosed)
