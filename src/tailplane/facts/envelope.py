"""The rules that govern one flight, composed once when it opens."""

from typing import Literal

from tailplane.facts.base import Frozen

Move = Literal[
    "read", "search", "history", "edit", "write", "run-tests", "experiment", "repair",
    "propose-landing", "propose", "propose-work-item", "propose-document", "anything",
]  # fmt: skip
Product = Literal[
    "change.manifest", "landing.proposal", "loop.diagnosis", "loop.digest", "loop.ledger", "loop.outcome",
    "loop.question", "preview.url",
]  # fmt: skip
DestinationKind = Literal[
    "pull-request", "work-item-tracker", "flight", "envelope-change", "airspace-registration", "check-run", "none"
]
Executor = Literal["frontier", "human", "host", "none"]
Handoff = Literal["handoff-to-human", "handoff-to-agent"]
SubjectType = Literal["repository", "tracker", "ci-run", "log", "change"]
MachineRule = Literal[
    "no-file-outside-scope", "loop-not-exhausted", "citations-verified", "goal-answered", "tests-pass"
]
TrackerAction = Literal["create", "update", "field", "comment"]
ConditionTest = Literal[
    "change.manifest touches", "envelope widens", "moves used include", "loop asked for a decision",
    "loop changed nothing",
]  # fmt: skip

RUNNERS_MOVES: tuple[Move, ...] = ("experiment", "repair")
NO_SCOPE = "none"
DEFAULT_RUNS = 40
DEFAULT_PROOF_SECONDS = 600


class Budget(Frozen):
    wall_clock: int
    """Seconds, for each attempt."""
    attempts: int | None = None
    """Automatic reruns after the wall clock runs out. None is no limit."""
    tool_calls: int | None = None
    """For each round."""
    rounds: int = 1
    hypotheses: int | None = None
    evidence: int | None = None
    tokens: int | None = None
    """For the whole flight, as is `cost`."""
    cost: float | None = None
    runs: int | None = None
    """The most experiments that the flight may be asked for. None is `DEFAULT_RUNS`."""
    proof_time: int | None = None
    """Seconds of the wall clock that experiments may use. None is `DEFAULT_PROOF_SECONDS`."""


class Loop(Frozen):
    name: str
    executor: Executor
    model: str | None = None
    moves: tuple[Move, ...] = ()
    budget: Budget
    on_exhaustion: Handoff = "handoff-to-human"
    discharges: tuple[str, ...] = ()
    mcp: tuple[str, ...] = ()
    """`server/tool`, or `server/*`."""
    tests: str | None = None
    """The test command."""

    def allows(self, move: Move) -> bool:
        """`anything` is about the agent's tools. The runner's own moves must be named."""
        return move in self.moves or ("anything" in self.moves and move not in RUNNERS_MOVES)


class Condition(Frozen):
    test: ConditionTest
    argument: str = ""
    """The path pattern or the move, for a test that takes one."""

    def __str__(self) -> str:
        return f"{self.test} {self.argument}".rstrip()


class Obligation(Frozen):
    check: Literal["machine", "human"]
    rule: MachineRule | None = None
    approver: str | None = None
    when: Condition | None = None
    evidence: tuple[Product, ...] = ()
    description: str = ""


class Destination(Frozen):
    name: str
    kind: DestinationKind
    requires: tuple[str, ...] = ()
    branch: str = "tailplane/{flight}"
    preserve_unadmitted: bool = False
    may_perform: tuple[TrackerAction, ...] = ()
    may_write: tuple[str, ...] = ()
    opens: tuple[str, ...] = ()
    opens_as: Literal["auto", "gated"] = "gated"
    cap_per_pass: int = 5


class McpServer(Frozen):
    """A program to start, or a URL."""

    command: tuple[str, ...] = ()
    url: str | None = None
    env: tuple[str, ...] = ()
    """Names of the runner's variables that the program is given."""


class Envelope(Frozen):
    kind: str | None
    chain: tuple[str, ...] = ()
    """The work kind, then each kind that it extends."""
    versions: dict[str, int] = {}
    """The version in force of each document that was composed, by its name. A built-in one is 0."""
    brief: str = ""
    instructions: tuple[str, ...] = ()
    accepts: tuple[SubjectType, ...] | None = None
    consults: tuple[str, ...] = ()
    produces: tuple[Product, ...]
    without_model: str | None = None
    repositories: tuple[str, ...] | None = None
    """None is no limit, as for `environments` and `models`."""
    environments: tuple[str, ...] | None = None
    models: tuple[str, ...] | None = None
    learned: dict[str, str] = {}
    """Advice, by environment."""
    mcp_servers: dict[str, McpServer] = {}
    scope: str = "**"
    hidden: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    """The well-known secret files that tools may read after all. `hidden` comes first."""
    loop: Loop
    obligations: dict[str, Obligation]
    destination: Destination

    @property
    def demands_tests(self) -> bool:
        return self.repairs or any(obligation.rule == "tests-pass" for obligation in self.obligations.values())

    @property
    def may_run_code(self) -> bool:
        """Whether the flight may run the repository's code at all."""
        return self.runs_tests or self.runs_experiments

    @property
    def runs_experiments(self) -> bool:
        return self.loop.allows("experiment")

    @property
    def repairs(self) -> bool:
        """Whether the runner turns a proof into a patch. The proof then supplies the test command."""
        return self.loop.allows("repair")

    @property
    def runs_tests(self) -> bool:
        """Whether it runs code in its working copy: for the runner's own tests, or for its agent."""
        return self.demands_tests or (self.loop.allows("run-tests") and self.loop.executor != "none")

    @property
    def needs_a_working_copy(self) -> bool:
        edits = self.loop.allows("edit") or self.loop.allows("write")
        return self.runs_tests or (edits and self.loop.executor != "none")
