"""Builds each request, for any provider, and fits it to the model's context."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from tailplane.agent.assignment import Assignment
from tailplane.agent.evidence.citations import LONGEST_QUOTE
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.model.turns import Turn, as_plain_text
from tailplane.agent.prompting.briefing import Shares, briefing
from tailplane.agent.prompting.guidance import guidance, handover
from tailplane.agent.prompting.ledger_text import findings
from tailplane.agent.prompting.text import estimate_tokens, paragraphs, template
from tailplane.agent.toolbox import Toolbox
from tailplane.agent.tools.base import RESULT_TOKENS, ToolSpec
from tailplane.facts.diagnosis import Category
from tailplane.ledger import Investigation
from tailplane.reports.wording import counted

# With the instructions, the tools and the schema, these two keep a diagnosis with no tool call under 8,000 tokens.
_INVESTIGATION = Shares(log=2000, diff=1050, failures=200)
_DIAGNOSIS = Shares(log=800, diff=200, failures=0)
_REPLY_TOKENS = 4096
_SCALES = [0.8**step for step in range(14)]
# Below this, the tools' schemas and one result would crowd out the log.
_SMALLEST_CONTEXT_FOR_TOOLS = 3000
_SMALL_CONTEXT = 6000
MOST_CITATIONS = 5
LONGEST_STATEMENT = 700


class Abilities(NamedTuple):
    """What the model can take, as declared or as found out."""

    context_tokens: int | None
    tools: bool = True
    schema: bool = True

    @property
    def reply_tokens(self) -> int:
        return min(_REPLY_TOKENS, self.context_tokens // 4) if self.context_tokens else _REPLY_TOKENS

    @property
    def calls_tools(self) -> bool:
        return self.tools and not self.smaller_than(_SMALLEST_CONTEXT_FOR_TOOLS)

    def smaller_than(self, tokens: int) -> bool:
        return self.context_tokens is not None and self.context_tokens < tokens


@dataclass(frozen=True)
class Request:
    instructions: str
    message: str
    reply_tokens: int
    tools: Sequence[ToolSpec] = ()
    turns: Sequence[Turn] = ()
    """Earlier calls as the provider's own blocks, which only a request with tools may hold."""
    result_tokens: int = RESULT_TOKENS
    schema: dict[str, Any] | None = None
    latest: str = ""
    """Follows the message, and unlike it may differ from round to round."""
    cache: bool = False
    """Whether later requests will start as this one does, so that writing to the provider's cache pays."""
    reminder: str = ""
    """Comes last, in this request alone."""

    def size(self) -> int:
        """An estimate of the input tokens."""
        results = [result.text(self.result_tokens) for turn in self.turns for result in turn.results]
        said = [self.instructions, self.message, self.latest, *(turn.text + turn.then for turn in self.turns)]
        calls = [call for turn in self.turns if turn.response for call in turn.response.tool_calls]
        arguments = [f"{call.tool_name} {call.args or ''}" for call in calls]
        return sum(map(estimate_tokens, [*said, self.reminder, json.dumps(self.tools), *arguments, *results]))


def investigation_request(assignment: Assignment, toolbox: Toolbox, turns: Sequence[Turn], able: Abilities) -> Request:
    tools = toolbox.bound() if able.calls_tools else []
    instructions = instructions_for(assignment, toolbox, able, has_tools=bool(tools))
    recorded, live = [turn for turn in turns if not turn.response], [turn for turn in turns if turn.response]
    reply_tokens = roomy_reply(able) if toolbox.recording_tools else able.reply_tokens

    def build(scale: float) -> Request:
        opening = opening_message(assignment, scale)
        if tools:
            message = paragraphs(opening, as_plain_text(recorded, scale), template("interrupted") if recorded else "")
            # Many diagnoses take one request, and a write to the cache that is never read costs extra.
            cache = bool(live or toolbox.recording_tools)
            return Request(instructions, message, reply_tokens, tools, live, int(RESULT_TOKENS * scale), cache=cache)
        ending = template("spent", limit=toolbox.limit) if turns and toolbox.spent else template("no-tools")
        return Request(instructions, paragraphs(opening, as_plain_text(turns, scale), ending), reply_tokens)

    return fit(build, able)


def diagnosis_request(
    assignment: Assignment, turns: Sequence[Turn], correction: str, able: Abilities, ledger: Investigation | None = None
) -> Request:
    schema = _diagnosis_schema(brief=able.smaller_than(_SMALL_CONTEXT))
    categories = ", ".join(schema["properties"]["category"]["enum"])
    instructions = paragraphs(template("diagnose", categories=categories), template("data"))
    sources = Sources(assignment)
    notes = "\n".join([*(turn.text for turn in turns), findings(ledger, sources, 1) if ledger else ""])

    def build(scale: float) -> Request:
        evidence = briefing(assignment, _DIAGNOSIS.scaled(scale), notes)
        work = findings(ledger, sources, scale) if ledger else as_plain_text(turns, scale)
        message = paragraphs(evidence, work, correction or template("write"))
        return Request(instructions, message, able.reply_tokens, schema=schema if able.schema else None)

    return fit(build, able)


def _diagnosis_schema(*, brief: bool) -> dict[str, Any]:
    """Bound every field, or a small model writes until it is cut off. `brief` fits a reply of 500 tokens."""
    statement, quote, citations = (240, 160, 2) if brief else (LONGEST_STATEMENT, LONGEST_QUOTE, MOST_CITATIONS)
    line = {"type": "integer", "minimum": 1, "maximum": 999_999_999}
    citation = _object(source=_string(quote), first=line, last=line, quote=_string(quote))
    return _object(
        category={"type": "string", "enum": list(get_args(Category))},
        root_cause=_string(statement) | {"minLength": 1},
        fix=_string(statement),
        # Steps, not a range: llama.cpp enforces a range only on integers.
        confidence={"type": "number", "enum": [step / 20 for step in range(21)]},
        evidence={"type": "array", "items": citation, "maxItems": citations},
    )


def _string(chars: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": chars}


def _object(**properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def show_prompt(assignment: Assignment) -> str:
    """What the first request would hold. Nothing is sent."""
    request = investigation_request(assignment, Toolbox(assignment), [], Abilities(assignment.options.context_tokens))
    tools = "\n".join(json.dumps(tool._asdict()) for tool in request.tools) or "None."
    return paragraphs("# Instructions", request.instructions, "# Message", request.message, "# Tools", tools)


def opening_message(assignment: Assignment, scale: float) -> str:
    return paragraphs(briefing(assignment, _INVESTIGATION.scaled(scale)), handover(assignment, scale))


def roomy_reply(able: Abilities) -> int:
    """Allow more reply tokens, as the longest description does not fit an ordinary reply."""
    return able.reply_tokens * (2 if able.context_tokens is None else 1)


def instructions_for(assignment: Assignment, toolbox: Toolbox, able: Abilities, *, has_tools: bool) -> str:
    return paragraphs(*_role(assignment, toolbox, has_tools), guidance(assignment, able.context_tokens))


def _role(assignment: Assignment, toolbox: Toolbox, has_tools: bool) -> tuple[str, ...]:
    """Choose the instructions. An agent with a log and nothing to hand in is asked to explain the log."""
    explains = assignment.context.logs and not toolbox.recording_tools
    if not has_tools:
        calls = ""
    elif toolbox.ledger_tools:
        rounds = counted(assignment.claim.envelope.loop.budget.rounds, "round")
        each = counted(toolbox.limit, "tool call") if toolbox.limit else "the tool calls that it needs"
        calls = template("ledger", rounds=rounds, calls=each)
    elif toolbox.spent:
        calls = template("spent", limit=toolbox.limit)
    elif explains:
        calls = template("tools", limit=toolbox.limit or "a few")
    else:
        calls = template("task-tools", limit=toolbox.limit) if toolbox.limit else ""
    return template("investigate" if explains else "task"), template("data"), calls


def fit(build: Callable[[float], Request], able: Abilities) -> Request:
    for scale in _SCALES:
        request = build(scale)
        if able.context_tokens is None or request.size() + request.reply_tokens <= able.context_tokens * 0.9:
            break
    return request
