"""The runner's own runs of the tests, on the pinned commit and the final tree. They alone decide `tests-pass`."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tailplane.agent.assignment import Assignment
from tailplane.agent.running import Ran
from tailplane.facts.diagnosis import Failure
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.loop import LoopEnded, Notice
from tailplane.facts.testing import Comparison, Counts, RunBefore, TestsRan
from tailplane.facts.text import clip
from tailplane.logs.scan import scan
from tailplane.runner.journal import Journal
from tailplane.working_copy import WorkingCopy

if TYPE_CHECKING:
    from tailplane.logs.outcomes import Results
    from tailplane.runner.verifying.edited_tests import Edit
    from tailplane.runner.verifying.red_green import Run

# Room for a line or two on each of a hundred thousand tests.
_KEPT_BYTES = 32 << 20
_REPORT_BYTES = 200 << 20


def run_final_tests(assignment: Assignment, journal: Journal, ended: LoopEnded) -> None:
    """Run the tests that an obligation demands. If they cannot run, no result is recorded, so the flight halts."""
    claim, working_copy, redact = assignment.claim, assignment.working_copy, assignment.redactor.redact
    command = claim.running.tests
    if not (command and claim.envelope.demands_tests and working_copy and ended.outcome == "completed"):
        return
    from tailplane.runner.verifying.red_green import compare

    try:
        after = before = _run(assignment, working_copy, command, working_copy.tree, "the final tree")
        if working_copy.tree != working_copy.pinned_tree:
            before = _run(assignment, working_copy, command, working_copy.pinned_tree, "the pinned commit")
    except (BadInput, ServiceError) as error:
        journal.notice(f"The tests could not be run. {redact(str(error))}")
        return
    build, edits = assignment.context.first_pass, _edits(assignment, working_copy)
    holds, why, concerns = compare(before, after, build, edits, command, lambda: _passing_results(assignment))
    earlier = RunBefore(
        passed=before.ran.passed,
        summary=_summary(before),
        blob=journal.put_blob([before.ran.output]),
        counts=_counts(before),
    )
    result = TestsRan(
        command=redact(command),
        passed=after.ran.passed,
        summary=_summary(after),
        blob=journal.put_blob([after.ran.output]),
        tree=working_copy.tree,
        sandboxed=not claim.running.unsandboxed,
        counts=_counts(after),
        comparison=Comparison(before=earlier, holds=holds, why=why, concerns=concerns),
    )
    journal.report(result)


def _run(assignment: Assignment, working_copy: WorkingCopy, command: str, tree: str, called: str) -> "Run":
    from tailplane.logs.commands.scripts import manifest
    from tailplane.logs.outcomes import NAMING_VARIABLES, naming_tests, read_results
    from tailplane.runner.verifying.red_green import Run

    redact = assignment.redactor.redact
    command = naming_tests(command, manifest(working_copy.files_of(tree), None, "scripts"))
    assignment.port.report(Notice(text=f"Running the tests on {called}: {redact(command)}"))
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in NAMING_VARIABLES.items())
    ran = assignment.require_commands().run(
        f"export {variables}; {command}",
        check=assignment.port.check_lease,
        tree=tree,
        output_bytes=_KEPT_BYTES,
        as_built=assignment.guilty_packages,
    )
    reports = _reports(assignment, ran.folder, set(working_copy.entries(tree))) if ran.folder else {}
    results = read_results(ran.output.decode(), reports)
    if reports:
        results = replace(results, tests={redact(name): outcome for name, outcome in results.tests.items()})
    return Run(ran, results, _failures(ran))


def _passing_results(assignment: Assignment) -> "Iterator[Results]":
    """A log that is too long to hold is passed over, and so explains no skip."""
    from tailplane.logs.outcomes import read_results

    for blob in {log.passing.blob for log in assignment.context.logs if log.passing}:
        if sum(map(len, assignment.port.read_blob(blob))) <= _KEPT_BYTES:
            yield read_results(b"".join(assignment.port.read_blob(blob)).decode(errors="replace"))


def _reports(assignment: Assignment, folder: Path, tracked: set[str]) -> dict[str, bytes]:
    """Read the test reports that the run wrote, and not those that the tree already held."""
    from tailplane.logs.outcomes import REPORT_FILES
    from tailplane.sandbox.secret_values import masked, values_in

    reports, room = {}, _REPORT_BYTES
    for parent, _, files in os.walk(folder):
        for file in (Path(parent, name) for name in files if name.endswith(".xml")):
            path = file.relative_to(folder).as_posix()
            if not REPORT_FILES.search(path) or path in tracked or file.is_symlink() or not os.access(file, os.R_OK):
                continue
            if file.is_file():
                if (room := room - file.stat().st_size) < 0:
                    raise BadInput("Their reports pass 200 MiB: have them written without the tests' output.")
                reports[path] = file.read_bytes()
    secrets = values_in(folder, assignment.is_secret) if reports else None
    return {path: masked(data, secrets) for path, data in reports.items()} if secrets else reports


def _edits(assignment: Assignment, working_copy: WorkingCopy) -> "list[Edit]":
    from tailplane.runner.verifying.edited_tests import Edit

    old, new = working_copy.entries(working_copy.pinned_tree), working_copy.entries(working_copy.tree)

    def lines(path: str, blob: str | None) -> list[str]:
        data = (
            working_copy.blob(blob) if blob and not (assignment.is_secret(path) or assignment.is_hidden(path)) else b""
        )
        return [] if b"\0" in data else assignment.redactor.redact(data.decode(errors="replace")).splitlines()

    return [
        Edit(
            assignment.redactor.redact(path),
            lines(path, old[path].blob if path in old else None),
            lines(path, new[path].blob if path in new else None),
            deleted=path not in new,
        )
        for path in (entry.path for entry in working_copy.differences(working_copy.pinned_tree, working_copy.tree))
    ]


def _failures(ran: Ran) -> tuple[Failure, ...]:
    return () if ran.passed or not ran.output.strip() else scan([ran.output]).first_pass().failures


def _counts(run: "Run") -> Counts | None:
    counts = run.results.counts
    # A red run may have ended in a way that its runner's reader does not know, and zero would then be a guess.
    is_unread = not counts["failed"] and (not counts.total() or any(failure.tests for failure in run.failures))
    if not run.results.runners or (is_unread and not run.ran.passed):
        return None
    return Counts(passed=counts["passed"], failed=counts["failed"], skipped=counts["skipped"])


def _summary(run: "Run") -> str:
    if not run.failures:
        return run.ran.summary
    first = run.failures[0]
    return clip("; ".join([run.ran.summary, ": ".join([*first.tests[:1], first.summary])]), 300)
