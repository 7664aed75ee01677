"""Running the working copy's code, for the agent's tools and for the runner's own verdict."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tailplane.agent.assignment import Assignment
from tailplane.agent.prompting.text import numbered, split_lines
from tailplane.facts.errors import BadInput
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor

_WINDOW_CHARS = 4500
_LAST_LINES = 5
_LONE_RETURNS = re.compile(rb"\r(?!\n)")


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
    """Whether it passed a limit."""

    def telling_lines(self) -> str:
        """All of a short output. Of a long one, the lines that explain a failure, and the last few."""
        from tailplane.logs.scan import scan

        lines = split_lines(self.output.decode())
        if len(self.output) > _WINDOW_CHARS:
            lines = sorted({*scan([self.output]).window(_WINDOW_CHARS), *lines[-_LAST_LINES:]})
        return numbered({line.n: line for line in lines}.values())


def run_script(
    assignment: Assignment, script: str, arguments: Sequence[str] = (), *, keep: bool = False, kept: int | None = None
) -> Ran:
    """On a copy of the current tree. What the script changes there is thrown away, unless `keep` is set.

    `kept` is how many bytes of its output to keep, where the usual limit is too low.
    """
    from tailplane.sandbox.limits import Limits
    from tailplane.sandbox.run import Project, run

    working_copy, claim = assignment.working_copy, assignment.claim
    if working_copy is None:
        raise BadInput("This flight has no checkout to run code in: fly it in one, or add --repo.")
    project = Project(
        working_copy.checkout().resolve(),
        (assignment.installed or working_copy.source).resolve(),
        tuple(map(Path.resolve, assignment.private)),
        # A command whose changes are kept could copy a secret file to where tools may read it.
        lambda path: assignment.is_hidden(path) or (keep and assignment.is_secret(path)),
        assignment.is_secret,
    )
    finished = run(
        project,
        script,
        arguments,
        limits=Limits(seconds=claim.envelope.loop.budget.wall_clock, kept=kept or Limits.kept),
        sandboxed=not claim.running.unsandboxed,
        check=assignment.port.check_lease,
    )
    output = _cleaned(finished.output, assignment.redactor)
    if finished.exceeded:
        return Ran(False, f"stopped at the limit of {finished.exceeded}", output, stopped=True)
    changed = working_copy.absorb(project.withholds) if keep else ()
    return Ran(finished.passed, f"exit status {finished.status}", output, changed, project.tree)


def _cleaned(output: bytes, redactor: Redactor) -> bytes:
    """A log is refused if it is empty, binary or all on one line, and a command's output may be any of these."""
    try:
        return b"".join(clean([output], redactor))
    except BadInput:
        text = _LONE_RETURNS.sub(b"\n", output).replace(b"\0", b"").decode(errors="replace")
        return redactor.redact(text).encode()
