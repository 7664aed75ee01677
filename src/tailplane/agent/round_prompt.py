"""The requests of a flight that keeps a ledger. All that changes comes after the briefing, so that caches hold."""

from collections.abc import Sequence

from tailplane.agent.assignment import Assignment
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.model.turns import Turn, as_plain_text
from tailplane.agent.prompting.ledger_text import findings, recap
from tailplane.agent.prompting.prompt import Abilities, Request, fit, instructions_for, opening_message, roomy_reply
from tailplane.agent.prompting.text import paragraphs, template
from tailplane.agent.results import RESULT_TOKENS
from tailplane.agent.toolbox import Toolbox
from tailplane.agent.tools.recording import ProposeLanding
from tailplane.ledger import Investigation


def round_request(
    assignment: Assignment, toolbox: Toolbox, at_start: Investigation, turns: Sequence[Turn], able: Abilities
) -> Request:
    """`at_start` is the ledger as the round began, so each request of a round only adds to the one before."""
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
