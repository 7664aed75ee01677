"""Everything that the steps of an attempt, and its agent, work from."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tailplane.agent.model.options import ModelOptions
from tailplane.agent.running import Commands
from tailplane.code.repository import Repository
from tailplane.facts.claim import Claim, RecordPort
from tailplane.facts.context import Context
from tailplane.facts.diagnosis import Line
from tailplane.facts.errors import BadInput
from tailplane.facts.findings import Consulted
from tailplane.facts.proof import ExperimentRan, Package
from tailplane.facts.record import Fact, current_attempt
from tailplane.logs.redaction import Redactor
from tailplane.rules.secret_files import is_secret_file
from tailplane.working_copy import WorkingCopy


@dataclass(frozen=True)
class Assignment:
    claim: Claim
    context: Context
    repository: Repository | None
    port: RecordPort
    redactor: Redactor
    options: ModelOptions
    clock_started: float = field(default_factory=time.monotonic)
    """When the wall clock began, by `time.monotonic`, set back by what earlier leases on this attempt spent."""
    consulted: tuple[Consulted, ...] = ()
    """How each of the claim's findings stands against this flight's tree."""
    ticket: Sequence[Line] = ()
    """The whole work item, where the flight is on one."""
    working_copy: WorkingCopy | None = None
    """Where the loop may change or run the code. `repository` then reads it."""
    is_hidden: Callable[[str], bool] = lambda _: False
    """Of a path in the working copy: whether the rules hide it, under this name or another that it has had."""
    is_secret: Callable[[str], bool] = is_secret_file
    """Likewise, whether it is a secret file, which tests see and tools do not."""
    commands: Commands | None = None
    """None unless the flight may run code and has a working copy to run it in."""
    experiments: Sequence[ExperimentRan] = ()
    """The flight's runs, in every attempt so far. Their proofs are in the first pass."""

    def require_commands(self) -> Commands:
        if self.commands is None:
            raise BadInput("This flight has no checkout to run code in: fly it in one, or add --repo.")
        return self.commands

    @property
    def guilty_packages(self) -> list[Package]:
        """Those proved to break the build. This machine may still have their good versions, which would hide that."""
        failures = self.context.first_pass.failures if self.context.first_pass else ()
        return [package for each in failures if each.proof and each.proof.confirmed for package in each.proof.packages]

    @property
    def seconds_left(self) -> float:
        return self.claim.envelope.loop.budget.wall_clock - (time.monotonic() - self.clock_started)

    @property
    def attempt(self) -> Sequence[Fact]:
        """What this attempt recorded under earlier leases."""
        return current_attempt(self.claim.earlier)
