"""The parts that rule documents share."""

from collections.abc import Iterator
from typing import Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt

from tailplane.facts.base import Frozen
from tailplane.facts.envelope import (
    RUNNERS_MOVES,
    DestinationKind,
    Executor,
    Handoff,
    MachineRule,
    Move,
    Product,
    TrackerAction,
)
from tailplane.facts.ledger import MOST_EVIDENCE, MOST_HYPOTHESES, MOST_ROUNDS
from tailplane.rules.loading.problems import Fault
from tailplane.rules.values import (
    Branch,
    Duration,
    McpTool,
    Name,
    Paths,
    Scope,
    Several,
    Text,
    Url,
    Variable,
    When,
    Word,
)

DESTINATION_SETTINGS: dict[str, tuple[str, ...]] = {
    "pull-request": ("branch", "preserve-unadmitted"),
    "work-item-tracker": ("may-perform", "may-write"),
    "flight": ("opens", "opens-as", "cap-per-pass"),
}
CHECK_SETTING = {"machine": "rule", "human": "approver"}


def hyphenated(name: str) -> str:
    return name.replace("_", "-")


class Section(Frozen):
    model_config = ConfigDict(
        alias_generator=hyphenated, model_title_generator=lambda model: model.__name__.removesuffix("Section")
    )

    def faults(self) -> Iterator[Fault]:
        """The faults of fields that are valid alone and wrong together."""
        return iter(())


class BudgetSection(Section):
    wall_clock: Duration = Field(description="Time for each attempt, such as 90s, 20m or 1h30m.")
    attempts: NonNegativeInt | None = Field(default=None, description="Automatic reruns after the time runs out.")
    tool_calls: PositiveInt | None = Field(
        default=None, description="Calls to evidence and editing tools in each round."
    )
    rounds: int = Field(default=1, ge=1, le=MOST_ROUNDS, description="Rounds of work.")
    hypotheses: int | None = Field(default=None, ge=1, le=MOST_HYPOTHESES, description="Hypotheses in the ledger.")
    evidence: int | None = Field(default=None, ge=1, le=MOST_EVIDENCE, description="Entries of evidence in the ledger.")
    tokens: PositiveInt | None = Field(default=None, description="Tokens for the whole flight.")
    cost: float | None = Field(default=None, gt=0, allow_inf_nan=False, description="US dollars for the whole flight.")
    runs: PositiveInt | None = Field(default=None, description="The most experiments that --runs may ask for.")
    proof_time: Duration | None = Field(default=None, description="The part of the wall clock for experiments.")


class LoopSection(Section):
    executor: Executor = Field(description="Who does the work.")
    model: Word | None = Field(default=None, description="The only model that this work runs on.")
    moves: Several[Move] = Field(
        default=(), description="What the agent may do. The runner does `experiment` and `repair`."
    )
    budget: BudgetSection
    on_exhaustion: Handoff = Field(default="handoff-to-human", description="Who takes over when the time runs out.")
    discharges: Several[Name] = Field(default=(), description="The obligations that this loop must satisfy.")
    mcp: Several[McpTool] = Field(default=(), description="Tools of root's MCP servers, as SERVER/TOOL or SERVER/*.")
    tests: Text | None = Field(default=None, description="The shell command that runs the tests.")

    def faults(self) -> Iterator[Fault]:
        if "anything" in self.moves and set(self.moves) - {"anything", *RUNNERS_MOVES}:
            yield ("moves", "anything"), "The move `anything` must stand alone: remove it, or the other moves."
        if "repair" in self.moves and "experiment" not in self.moves:
            yield ("moves", "repair"), "The move `repair` starts from a proof: add the move `experiment`."
        if "repair" in self.moves and self.executor not in ("frontier", "none"):
            yield ("moves", "repair"), "The move `repair` is a runner's: use the executor `frontier` or `none`."


class ContextSection(Section):
    scope: Scope | None = Field(default=None, description="The files that may be changed: a path pattern, or `none`.")
    hidden: Several[Paths] | None = Field(default=None, description="Paths that no tool may read. Only root sets this.")
    readable: Several[Paths] | None = Field(
        default=None, description="Well-known secret files that tools may read after all. Only root sets this."
    )


class ObligationSection(Section):
    check: Literal["machine", "human"] = Field(description="Who judges it.")
    rule: MachineRule | None = Field(default=None, description="What a machine check tests.")
    approver: Text | None = Field(default=None, description="The role that answers a human check.")
    when: When | None = Field(default=None, description="It applies only to flights that meet this condition.")
    evidence: Several[Product] = Field(default=(), description="Facts that must be attached for the approver.")
    description: str = Field(default="", description="What it is for.")

    def faults(self) -> Iterator[Fault]:
        for check, setting in CHECK_SETTING.items():
            if check == self.check and getattr(self, setting) is None:
                yield (setting,), f"A {check} check needs `{setting}`: add it."
            if check != self.check and getattr(self, setting) is not None:
                yield (setting,), f"A {self.check} check has no `{setting}`: remove it, or write `check: {check}`."


class DestinationSection(Section):
    kind: DestinationKind = Field(description="Where finished work goes.")
    requires: Several[Name] = Field(default=(), description="The obligations that must hold before it goes there.")
    branch: Branch | None = Field(default=None, description="The branch's name, with {flight} and perhaps {ticket}.")
    preserve_unadmitted: bool | None = Field(
        default=None, description="Push work that was not accepted to another branch."
    )
    may_perform: Several[TrackerAction] | None = Field(default=None, description="What may be done to work items.")
    may_write: Several[Text] | None = Field(default=None, description="The work item fields that may be written.")
    opens: Several[Name] | None = Field(default=None, description="The work kinds that may be opened.")
    opens_as: Literal["auto", "gated"] | None = Field(
        default=None, description="Whether new flights wait for approval."
    )
    cap_per_pass: PositiveInt | None = Field(default=None, description="How many flights may be opened at once.")

    def faults(self) -> Iterator[Fault]:
        written = set(map(hyphenated, self.model_fields_set))
        for kind, settings in DESTINATION_SETTINGS.items():
            for setting in written.intersection(settings) if kind != self.kind else ():
                yield (setting,), f"`{setting}` belongs to a `{kind}` destination, not a `{self.kind}` one: remove it."


class McpServerSection(Section):
    command: tuple[Text, ...] = Field(default=(), description="The program to start, then its arguments.")
    url: Url | None = Field(default=None, description="The address of a server that is already running.")
    env: Several[Variable] = Field(default=(), description="Names of the runner's variables that the program is given.")

    def faults(self) -> Iterator[Fault]:
        if bool(self.command) == bool(self.url):
            yield (), "An MCP server needs either `command` or `url`: give exactly one."
