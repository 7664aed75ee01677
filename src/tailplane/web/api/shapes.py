"""What the API takes and gives, beyond the project's own types. The command's client reads the same ones."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, JsonValue, StringConstraints

from tailplane.facts.base import Attribution, Body, Frozen
from tailplane.facts.changes import Direction, RuleChange
from tailplane.facts.diagnosis import Category
from tailplane.facts.intent import PinnedRepository
from tailplane.facts.lifecycle import Ending, Waiting
from tailplane.facts.proof import Proved
from tailplane.facts.record import Fact
from tailplane.flights.rulebook.folders import Result
from tailplane.store.accounts import Kind, Token

LONGEST_WAIT = 25
MORE_HEADER = "X-More"
"""On a listing: `true` if its `limit` left something out, or else `false`."""
LARGEST_PAGE = 200


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


# A length makes pydantic decode the string, which refuses a lone surrogate.
Text = Annotated[str, StringConstraints(max_length=1 << 20), AfterValidator(_without_nul)]
DocumentName = Annotated[str, StringConstraints(pattern=r"^(root|(work-kinds|narrowings)/[^/\x00]{1,255})$")]


class Identity(Frozen):
    name: str
    roles: tuple[str, ...] | None = Field(description="Null for the local user, who holds every role.")


class Reason(Body):
    reason: Text = ""


class Note(Body):
    note: Text = Field(default="", description="Advice for a new attempt.")
    fresh: bool = Field(default=False, description="Start from the pinned commit, without the edits so far.")


class Reply(Body):
    text: Text
    changed: tuple[Text, ...] | None = Field(None, description="In a person's report, the files that they changed.")


class Decision(Body):
    obligation: Text
    shown: Text = Field(description="The gate's `shown` hash, or at least its first 8 characters.")
    reason: Text = ""


class Documents(Body):
    documents: dict[DocumentName, Annotated[str, StringConstraints(min_length=0)]] = Field(
        max_length=1000, description="The whole set, as YAML, by name: `root` and `work-kinds/NAME`."
    )


class ToolCall(Body):
    tool: Text
    arguments: dict[str, JsonValue] = {}


class Named(Body):
    name: Text


class NewRoles(Named):
    roles: tuple[Text, ...] = Field((), max_length=100)


class NewAccount(NewRoles):
    environments: tuple[Text, ...] = Field((), description="Those that a runner is limited to.")


class Revocation(Named):
    only: Text | None = Field(None, description="One token's id. Default: every token.")


class Issued(Frozen):
    token: str


class Revoked(Frozen):
    revoked: int


class ListedAccount(Frozen):
    name: str
    kind: Kind
    roles: tuple[str, ...]
    added_at: datetime
    environments: tuple[str, ...]
    tokens: tuple[Token, ...] = Field(description="Each token's id, and when it was issued.")


class RecordedFact(Frozen):
    seq: int
    at: datetime
    hash: str
    fact: Annotated[Fact, Field(discriminator="kind")]


class Facts(Frozen):
    """The entries reach at least as far as `ending` and `waiting` say."""

    entries: tuple[RecordedFact, ...]
    ending: Ending | None
    waiting: Waiting | None
    environment: str | None = Field(description="What a runner must advertise to take the flight.")


class FlightChange(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    flight: int
    repository: PinnedRepository | None
    patch: bytes
    accepted: bool


class RecurringFailure(Frozen):
    repository: str | None
    fingerprint: str
    builds: int
    first_at: datetime
    last_at: datetime
    flight: int
    summary: str
    category: Category
    attribution: Attribution
    proved: Proved | None = Field(None, description="Of `flight`'s own build, and no other.")


class RegisteredName(Frozen):
    category: str
    name: str
    description: str
    by: str
    at: datetime
    flight: int


class RulesInForce(Frozen):
    documents: dict[str, str]
    versions: dict[str, int] = Field(description="Empty while the built-in rules are in force.")


class RuleForecast(Frozen):
    direction: Direction
    changes: tuple[RuleChange, ...]
    result: Result = Field(description="What applying the documents would lead to.")
    commands_lost: dict[str, str]


class RuleVersion(Frozen):
    repository: str = Field(description="Empty for root and the work kinds.")
    document: str
    version: int
    text: str | None = Field(description="Null where this version removed the document.")
    by: str
    at: datetime
    flight: int | None
    commit: str | None
