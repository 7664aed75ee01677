"""The one place that runs a repository's code. Only a flight whose envelope `may_run_code` is given it."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

from tailplane.agent.running import Packages, Ran
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput
from tailplane.facts.proof import Package
from tailplane.facts.testing import Running
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.rules.secret_files import is_secret_file
from tailplane.runner.hidden import HiddenFiles
from tailplane.settings import home
from tailplane.working_copy import WorkingCopy

if TYPE_CHECKING:
    from tailplane.runner.dependencies.environments import Environments
    from tailplane.sandbox.process import Finished
    from tailplane.sandbox.pythons import Python
    from tailplane.sandbox.run import Extras

_LONE_RETURNS = re.compile(rb"\r(?!\n)")
_EXPERIMENT_BYTES = 32 << 20
_MAY_RUN_GO = r"\b(?:go|gotestsum|golangci-lint|make|just|task|sh|bash)\b"


@dataclass(frozen=True)
class WorkingCopyCommands:
    """Implements `Commands`: in the sandbox, unless the flight was opened with `--unsandboxed`."""

    claim: Claim
    working_copy: WorkingCopy
    files: HiddenFiles
    installed: Path
    """The checkout whose installed dependencies the code runs with."""
    redactor: Redactor
    lifetime: ExitStack
    """It removes the copies of the environment, and Go's build cache."""
    with_repository: bool = False
    """Whether a run whose changes are not kept gets a repository of one commit, as an experiment does."""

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
        from tailplane.runner.dependencies.declared import satisfy
        from tailplane.sandbox.limits import Limits
        from tailplane.sandbox.relocated import Relocated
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
        if self.with_repository and not keep_changes:
            self.working_copy.add_repository(project.withholds, project.is_secret)
            project = replace(
                project, is_hidden=_not_in_git(project.is_hidden), is_secret=_not_in_git(project.is_secret)
            )
        limits = Limits(seconds=self.claim.envelope.loop.budget.wall_clock, kept=output_bytes or Limits.kept)
        sandboxed = not self.claim.running.unsandboxed
        copy, environments = self.working_copy, self._environments
        stand_ins, packages = satisfy(copy, tree or copy.tree, environments, as_built, self.files.is_hidden, check)
        packages = Packages(*(tuple(map(self.redactor.redact, texts)) for texts in packages))
        with TemporaryDirectory(prefix="tailplane-moved-", ignore_cleanup_errors=True) as folder:
            is_moved = stand_ins and not sandboxed
            outside = Relocated(project, environments.python, Path(folder).resolve(), False) if is_moved else None
            finished = run(
                project,
                script,
                arguments,
                limits=limits,
                sandboxed=sandboxed,
                check=check,
                stand_ins=stand_ins,
                outside=outside,
                go_cache=self._go_cache_for(" ".join([script, *arguments]), project.tree, tree or copy.tree, check),
            )
        output = _cleaned(finished.output, self.redactor)
        if finished.exceeded:
            return Ran(False, f"stopped at the limit of {finished.exceeded}", output, stopped=True, packages=packages)
        changed = self.working_copy.absorb(project.withholds) if keep_changes else ()
        return Ran(finished.passed, f"exit status {finished.status}", output, changed, project.tree, packages=packages)

    @cached_property
    def _environments(self) -> "Environments":
        from tailplane.runner.dependencies.environments import Environments

        return self.lifetime.enter_context(Environments(self.installed.resolve(), is_hidden=self.files.is_ruled_out))

    def _go_cache_for(self, command: str, folder: Path, tree: str, check: Callable[[], object]) -> Path | None:
        """Go's standard packages, made ready for the first command that may need them."""
        from tailplane.sandbox.go_cache import seed_go_cache

        if not re.search(_MAY_RUN_GO, command):
            return None
        files = (path for path, entry in self.working_copy.entries(tree).items() if entry.is_file)
        if not (sources := [folder / path for path in files if path.endswith(".go")]):
            return None
        if not any(self._go_cache.iterdir()):
            seconds = self.claim.envelope.loop.budget.wall_clock
            seed_go_cache(self._go_cache, sources, command, seconds, check, is_trusted=False)
        return self._go_cache

    @cached_property
    def _go_cache(self) -> Path:
        return Path(self.lifetime.enter_context(TemporaryDirectory(prefix="tailplane-go-")))

    def _check_out(self, tree: str | None) -> Path:
        current = self.working_copy.tree
        self.working_copy.tree = tree or current
        try:
            return self.working_copy.checkout().resolve()
        finally:
            self.working_copy.tree = current


@dataclass(frozen=True)
class Site:
    """Where experiments run, and what they must not see or show."""

    checkout: Path
    """The root of the checkout whose installed dependencies they run with. Its path holds no symbolic link."""
    where: Literal["sandbox", "unsandboxed", "own"]
    """`own` is the user's environment, with no sandbox. It is only for a command that the user typed."""
    redactor: Redactor
    is_hidden: Callable[[str], bool] = lambda _: False
    is_secret: Callable[[str], bool] = is_secret_file
    folder: str = ""
    """Where commands start, from the checkout's root."""


class ExperimentCommands:
    """Runs a lab's commands. `folder` is the lab's own, and takes what is shared between runs."""

    def __init__(self, site: Site, python: "Python | None", folder: Path) -> None:
        from tailplane.sandbox.relocated import Relocated
        from tailplane.sandbox.run import Project, Sandbox

        project = Project(folder, site.checkout, (home().resolve(),), site.is_hidden, site.is_secret)
        self._site, self.withholds = site, project.withholds
        inherits = site.where == "own"
        self._place = Sandbox(project) if site.where == "sandbox" else Relocated(project, python, folder, inherits)
        self.too_large = self._place.too_large if isinstance(self._place, Relocated) else []
        # Go keys its cache by content, so runs can share it.
        self._go_cache = folder / "go-build"
        self._go_cache.mkdir()
        self._is_warm = False

    def warm_up(
        self, tree: Path, files: Iterable[str], script: str, seconds: float, check: Callable[[], object]
    ) -> None:
        """Call it before a run, with the tree's regular files. It runs none of the repository's code."""
        from tailplane.sandbox.go_cache import seed_go_cache

        is_own = self._site.where == "own"
        if not self._is_warm and (is_own or re.search(_MAY_RUN_GO, script)):
            self._is_warm = True
            if sources := [tree / path for path in files if path.endswith(".go")]:
                seed_go_cache(self._go_cache, sources, script, seconds, check, is_trusted=is_own)

    def run(
        self,
        tree: Path,
        script: str,
        variables: Mapping[str, str],
        extras: "Extras",
        seconds: float,
        check: Callable[[], object],
    ) -> "Finished":
        """`variables` are the command's own. The output is raw."""
        from tailplane.logs.outcomes import NAMING_VARIABLES
        from tailplane.sandbox.limits import Limits
        from tailplane.sandbox.run import shell

        merged = dict(variables)
        if self._site.where == "own":
            options = (name for name in NAMING_VARIABLES if name in merged and os.environ.get(name))
            merged |= {name: f"{os.environ[name]} {merged[name]}" for name in options}
        if paths := [each["PYTHONPATH"] for each in (extras.variables, merged) if "PYTHONPATH" in each]:
            extras = replace(extras, variables={**extras.variables, "PYTHONPATH": os.pathsep.join(paths)})
        merged["GOCACHE"] = str(self._go_cache)
        extras = replace(extras, writable=(*extras.writable, self._go_cache))
        if self._site.folder:
            script = f"cd ./{shlex.quote(self._site.folder)} || exit\n{script}"
        extras = replace(extras, variables=merged | dict(extras.variables))
        return self._place.run(tree, shell(script), Limits(seconds, kept=_EXPERIMENT_BYTES), check, extras)

    def cleaned(self, output: bytes) -> bytes:
        return _cleaned(output, self._site.redactor)


def with_sandbox_required(claim: Claim) -> Claim:
    """Drop `--unsandboxed` on a fleet's runner, as it covers only the opener's machine, and check for a sandbox."""
    from tailplane.sandbox.bubblewrap import NoSandbox, check_sandbox

    if claim.running.tests and claim.envelope.runs_tests:
        try:
            check_sandbox()
        except NoSandbox as lack:
            refusal = f"This runner has no sandbox to run the tests in, because {lack.why}: {lack.remedy}."
            raise BadInput(refusal) from None
    return claim.model_copy(update={"running": Running(tests=claim.running.tests, runs=claim.running.runs)})


def _not_in_git(matches: Callable[[str], bool]) -> Callable[[str], bool]:
    """A pattern that is meant for the project's files may also fit those of the repository that was made for a run."""
    return lambda path: not path.startswith(".git/") and matches(path)


def _cleaned(output: bytes, redactor: Redactor) -> bytes:
    """Clean and redact output. Unlike a log, it may be empty, binary or all on one line."""
    try:
        return b"".join(clean([output], redactor))
    except BadInput:
        text = _LONE_RETURNS.sub(b"\n", output).replace(b"\0", b"").decode(errors="replace")
        return redactor.redact(text).encode()
