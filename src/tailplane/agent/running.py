"""The ability to run code, as an agent is handed it. `runner/commands.py` provides it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from tailplane.agent.prompting.text import numbered, split_lines
from tailplane.facts.proof import Package

_WINDOW_CHARS = 4500
_LAST_LINES = 5


class Packages(NamedTuple):
    """How a run's dependencies stood to those that its tree declares."""

    swapped: tuple[str, ...] = ()
    """Each package that differed from the installed one, in words."""
    unmet: tuple[str, ...] = ()
    """Sentences on what the change declares and the run lacked."""
    unused: tuple[str, ...] = ()
    """Changed declarations that have no bearing on a run here."""
    stale_locks: tuple[str, ...] = ()


class Ran(NamedTuple):
    passed: bool
    summary: str
    """In tailplane's words, with nothing that the command printed."""
    output: bytes
    """Cleaned and redacted."""
    changed: tuple[str, ...] = ()
    folder: Path | None = None
    """The copy that it ran in, which lasts until the next run."""
    stopped: bool = False
    """Whether it was stopped at a limit."""
    packages: Packages = Packages()

    def excerpt(self) -> str:
        """Return all of a short output. Of a long one, return the lines that explain a failure, and the last few."""
        from tailplane.logs.scan import scan

        lines = split_lines(self.output.decode())
        if len(self.output) > _WINDOW_CHARS:
            lines = sorted({*scan([self.output]).window(_WINDOW_CHARS), *lines[-_LAST_LINES:]})
        return numbered({line.n: line for line in lines}.values())


class Commands(Protocol):
    def run(
        self,
        script: str,
        arguments: Sequence[str] = (),
        *,
        check: Callable[[], object],
        tree: str | None = None,
        keep_changes: bool = False,
        output_bytes: int | None = None,
        as_built: Sequence[Package] = (),
    ) -> Ran:
        """Run shell text on a throwaway copy of `tree`, by default the working copy's current one.

        `check` is called while the script runs, and stops it by raising. `keep_changes` makes what it wrote part of
        the current tree. `output_bytes` replaces the usual limit on how much output is kept.

        It runs with the packages that the tree declares, and otherwise with the bad versions of those in `as_built`.
        """
