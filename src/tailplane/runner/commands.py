"""The one place that runs a repository's code. Only a flight whose envelope `may_run_code` is given it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tailplane.agent.running import Ran
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput
from tailplane.facts.testing import Running
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.runner.hidden import HiddenFiles
from tailplane.settings import home
from tailplane.working_copy import WorkingCopy

_LONE_RETURNS = re.compile(rb"\r(?!\n)")


@dataclass(frozen=True)
class WorkingCopyCommands:
    """Implements `Commands`: in the sandbox, unless the flight was opened with `--unsandboxed`."""

    claim: Claim
    working_copy: WorkingCopy
    files: HiddenFiles
    installed: Path
    """The checkout whose installed dependencies the code runs with."""
    redactor: Redactor

    def run(
        self,
        script: str,
        arguments: Sequence[str] = (),
        *,
        check: Callable[[], object],
        tree: str | None = None,
        keep_changes: bool = False,
        output_bytes: int | None = None,
    ) -> Ran:
        from tailplane.sandbox.limits import Limits
        from tailplane.sandbox.run import Project, run

        assert not (tree and keep_changes), "Changes can be kept only on the current tree."
        project = Project(
            self._check_out(tree),
            self.installed.resolve(),
            (home().resolve(),),
            # A command whose changes are kept could copy a secret file to where tools may read it.
            lambda path: self.files.is_ruled_out(path) or (keep_changes and self.files.is_secret(path)),
            self.files.is_secret,
        )
        limits = Limits(seconds=self.claim.envelope.loop.budget.wall_clock, kept=output_bytes or Limits.kept)
        sandboxed = not self.claim.running.unsandboxed
        finished = run(project, script, arguments, limits=limits, sandboxed=sandboxed, check=check)
        output = _cleaned(finished.output, self.redactor)
        if finished.exceeded:
            return Ran(False, f"stopped at the limit of {finished.exceeded}", output, stopped=True)
        changed = self.working_copy.absorb(project.withholds) if keep_changes else ()
        return Ran(finished.passed, f"exit status {finished.status}", output, changed, project.tree)

    def _check_out(self, tree: str | None) -> Path:
        current = self.working_copy.tree
        self.working_copy.tree = tree or current
        try:
            return self.working_copy.checkout().resolve()
        finally:
            self.working_copy.tree = current


def with_sandbox_required(claim: Claim) -> Claim:
    """Drop `--unsandboxed` on a fleet's runner, as it covers only the opener's machine, and check for a sandbox."""
    from tailplane.sandbox.bubblewrap import NoSandbox, check_sandbox

    if claim.running.tests and claim.envelope.may_run_code:
        try:
            check_sandbox()
        except NoSandbox as lack:
            refusal = f"This runner has no sandbox to run the tests in, because {lack.why}: {lack.remedy}."
            raise BadInput(refusal) from None
    return claim.model_copy(update={"running": Running(tests=claim.running.tests)})


def _cleaned(output: bytes, redactor: Redactor) -> bytes:
    """Clean and redact output. Unlike a log, it may be empty, binary or all on one line."""
    try:
        return b"".join(clean([output], redactor))
    except BadInput:
        text = _LONE_RETURNS.sub(b"\n", output).replace(b"\0", b"").decode(errors="replace")
        return redactor.redact(text).encode()
