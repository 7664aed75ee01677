"""What one failure's experiments need: a lab to run in, and the case for the planner."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

from tailplane.agent.assignment import Assignment
from tailplane.facts.diagnosis import Failure
from tailplane.facts.testing import Running
from tailplane.logs.commands.targets import Target
from tailplane.logs.sightings.places import is_library
from tailplane.proof.experiments import Case
from tailplane.runner.commands import Site
from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.proving.declarations import Declarations
from tailplane.runner.proving.installed_copies import InstalledCopies
from tailplane.runner.proving.lab import Lab
from tailplane.runner.proving.logged import Logged
from tailplane.runner.proving.packages import differences, stated
from tailplane.runner.proving.searched import Searched

_ABSOLUTE_PATH = re.compile(r"(?<![\w.:/~])(?:/[\w.@+-]+){2,}")


@contextmanager
def opened_case(
    assignment: Assignment,
    source: Searched,
    target: Target,
    logged: Logged,
    most_runs: int,
    check: Callable[[], object],
) -> Iterator[tuple[Lab, Callable[[bool], Case]]]:
    """The case is given by whether the base has failed: only then are the versions that it allows fetched."""
    running, failing = assignment.claim.running, logged.failing
    trees, files, job = source.trees, source.files, running.own_job
    where = _where(running)
    site = Site(source.installed, where, assignment.redactor, files.is_ruled_out, files.is_secret)
    site = replace(site, folder=job.folder) if job else site
    with (
        Environments(source.installed, active=where == "own", is_hidden=files.is_ruled_out) as environments,
        Lab(trees, target, site, environments, logged.passed_at or source.base_date) as lab,
    ):
        copies = InstalledCopies(trees, source.unvaried.fork, source.installed, environments)

        @cache
        def case(has_failing_base: bool) -> Case:
            declared, allowed = None, None
            if has_failing_base:
                installed = environments.versions | stated(failing)
                declared = Declarations(trees, source.unvaried.fork, environments, installed)
                allowed = declared.versions_of_the_base(check)
            found = differences(environments, target.failure, failing, logged.passing, trees, source.base, allowed)
            return Case(
                head=trees.head,
                base=source.base,
                may_flake=target.may_flake,
                can_select=target.can_select,
                uncommitted=source.uncommitted,
                packages=found.packages,
                unlike_the_log=found.unlike_the_log,
                can_set_clock=lab.can_set_clock,
                edits_ci=source.edits_ci,
                chosen=tuple(declared.chosen()) if declared else (),
                added=tuple(declared.added()) if declared else (),
                ignored=source.ignored,
                shared_path=_path_outside(source.installed, target.failure) if job or running.unsandboxed else None,
                doubt_of_the_install=copies.doubt if has_failing_base else None,
                tests=target.failure.tests,
                is_in_the_bases_log=target.failure.attribution == "base-broken",
                most_runs=most_runs,
            )

        yield lab, case


def _path_outside(checkout: Path, failure: Failure) -> str | None:
    named = (Path(found.rstrip(".")) for found in _ABSOLUTE_PATH.findall(failure.summary))
    outside = (path for path in named if not (path.is_relative_to(checkout) or is_library(str(path))))
    # The folder must exist, since a URL's path looks the same.
    return next((str(path) for path in outside if os.path.isdir(path.parent)), None)  # noqa: PTH112 (`is_dir` may raise)


def _where(running: Running) -> Literal["sandbox", "unsandboxed", "own"]:
    """A log is untrusted, so a command that is built from one never leaves the sandbox."""
    if not running.tests:
        return "sandbox"
    if running.own_job and not running.own_job.is_over:
        return "own"
    return "unsandboxed" if running.unsandboxed else "sandbox"
