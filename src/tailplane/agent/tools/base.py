"""What a tool is, and what a call gives: to the model and to the record."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import call_line, clip_tokens, fence, numbered, unfence
from tailplane.facts.diagnosis import Line
from tailplane.facts.envelope import Envelope, Move, Product
from tailplane.facts.errors import BadInput
from tailplane.facts.loop import ToolCalled
from tailplane.facts.record import RunnerFact
from tailplane.reports.wording import counted

MOST_LINES = 200
MOST_MATCHES = 40


class Output(NamedTuple):
    summary: str
    """A few words for the trace and the result's first line. They stand outside the fence, so they quote nothing."""
    text: str
    facts: tuple[RunnerFact, ...] = ()
    """Recorded together with the call."""
    changed: tuple[str, ...] = ()
    """The files that the call changed. The manifest and the outcome follow from these alone."""
    objection: str = ""
    """Why the call should be made again. It is refused for this once, and the next time stands as it is."""
    about: str = ""
    """The id of the ledger's item that the result starts with."""


class Refusal(BadInput):
    """The call breaks a limit. The message stands outside the fence, so it quotes nothing."""


class ToolSpec(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]


class Tool(BaseModel):
    """One call. A subclass's docstring describes the tool to the model, and its fields are the arguments."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: ClassVar[str]
    move: ClassVar[Move | None] = None
    product: ClassVar[Product | None] = None
    """What the work kind must produce for the tool to be bound."""
    needs: ClassVar[Literal["log", "ticket", "repository", "test command"] | None] = None
    records: ClassVar[bool] = False
    """Whether it only puts something on the record, and so stays bound when the tool calls are spent."""

    @abstractmethod
    def run(self, sources: Sources) -> Output: ...

    @classmethod
    def spec(cls, sources: Sources) -> ToolSpec:
        return spec_of(cls.name, cls)

    @classmethod
    def ruled_out(cls, envelope: Envelope) -> str | None:
        """Why the rules keep the tool from this work, if they do."""
        if cls.move and not envelope.loop.allows(cls.move):
            return f"the rules do not allow the `{cls.move}` move."
        if cls.product and cls.product not in envelope.produces:
            return f"this kind of work does not produce `{cls.product}`."
        return None


def spec_of(name: str, arguments: type[BaseModel]) -> ToolSpec:
    """A trimmed schema: it is paid for in every request, and not every provider takes a union with null."""
    schema = _schema_of(arguments)
    fields = {argument: field.get("anyOf", [field])[0] for argument, field in schema["properties"].items()}
    properties = {
        argument: {key: field[key] for key in ("type", "items", "enum") if key in field}
        for argument, field in fields.items()
    }
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return ToolSpec(name, " ".join(schema["description"].split()), parameters)


@lru_cache
def _schema_of(arguments: type[BaseModel]) -> dict[str, Any]:
    return arguments.model_json_schema()


def line_range(first: int, last: int | None, total: int) -> tuple[int, int]:
    """The part of the range that exists and that one result may hold."""
    first = max(first, 1)
    if last is not None and last < first:
        raise BadInput("`last` is before `first`; lines count from 1.")
    if first > total:
        raise BadInput(f"There are only {total} lines; ask for earlier ones.")
    return first, min(last or total, total, first + MOST_LINES - 1)


def excerpt(lines: Sequence[Line], first: int | None, last: int | None) -> Output:
    if not lines:
        return Output("an empty file", "")
    first, last = line_range(first or 1, last, len(lines))
    return Output(f"lines {first}-{last} of {len(lines)}", numbered(lines[first - 1 : last]))


def matches(found: Sequence[str]) -> Output:
    """Search for one more than `MOST_MATCHES`, so that this can tell when some are left out."""
    if len(found) > MOST_MATCHES:
        return Output(f"first {MOST_MATCHES} matches of more", "\n".join(found[:MOST_MATCHES]))
    return Output(counted(len(found), "match", "matches"), "\n".join(found))


RESULT_TOKENS = 2500
FAILED = "The call failed:"
_CUT = "\nThe result was cut here; ask for less to see the rest."


class Result(NamedTuple):
    """What the model is told of a call, redacted."""

    call: str
    """The tool and its arguments, on one line."""
    heading: str
    body: str
    refused: bool = False
    """The call broke a rule or a limit, and was not run."""
    failed: bool = False
    """The call could not be run as it was written."""

    @classmethod
    def of(cls, fact: ToolCalled, heading: str, body: str = "") -> Self:
        return cls(call_line(fact), heading, body, fact.refused is not None, heading == FAILED)

    @classmethod
    def recorded(cls, fact: ToolCalled, text: str) -> Self:
        """The reverse of `text`."""
        if fact.refused and text == f"Refused: {fact.refused}":
            return cls.of(fact, text)
        return cls.of(fact, text.partition("\n")[0], body_of(text))

    def text(self, tokens: int = RESULT_TOKENS) -> str:
        body = clip_tokens(self.body, tokens)
        return f"{self.heading}\n{fence(body)}{'' if body == self.body else _CUT}" if body else self.heading


def body_of(text: str) -> str:
    return unfence(text.removesuffix(_CUT).partition("\n")[2])
