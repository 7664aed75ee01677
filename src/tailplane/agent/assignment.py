"""Everything that one run of the loop works from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tailplane.agent.model.options import ModelOptions
from tailplane.code.repository import Repository
from tailplane.facts.claim import Claim, RecordPort
from tailplane.facts.context import Context
from tailplane.facts.diagnosis import Line
from tailplane.facts.findings import Consulted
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
    seconds_spent: float = 0
    """Of the wall clock, by earlier leases on this attempt and by preparing this one."""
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
    private: tuple[Path, ...] = ()
    """This machine's folders that no code which it runs may see."""
    installed: Path | None = None
    """The checkout whose dependencies its code runs with, where that is not the working copy's source."""

    @property
    def attempt(self) -> Sequence[Fact]:
        """What this attempt recorded under earlier leases."""
        return current_attempt(self.claim.earlier)
