"""The repair that a proof implies, made with no model: a tool's own fix, a pin, or an undo."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tailplane.agent.assignment import Assignment
from tailplane.agent.running import Ran
from tailplane.facts.diagnosis import Failure
from tailplane.facts.errors import BadInput
from tailplane.facts.proof import FileEdit, Proof, ProofEnded
from tailplane.facts.text import some_of
from tailplane.logs.commands.targets import Ended
from tailplane.reports.wording import counted
from tailplane.runner.commands import WorkingCopyCommands
from tailplane.runner.fixing.pins import Pinner
from tailplane.runner.fixing.steps import Step, as_in_the_proof, not_found, steps_of
from tailplane.runner.proving.obstacles import not_installed
from tailplane.runner.tool_fixes import Call, apply_fix, calls_in, is_about_layout
from tailplane.runner.verifying.kept_checks import check_touched, scripts_run
from tailplane.runner.verifying.kept_tests import tests_touched
from tailplane.sandbox.dependencies import installed_in
from tailplane.sandbox.pythons import find_python
from tailplane.working_copy import WorkingCopy
from tailplane.working_copy.private_git import SUBMODULE

_NO_PATCH = {
    "flaky": "The test is flaky, and no undo or pin mends that.",
    "order": "One test breaks another, and no undo of the code was found that ends that.",
    "clock": "It fails because of the date, and no undo or pin mends that.",
    "not-reproduced": "The failure does not show here, so no patch could be shown to mend it.",
}
_UNDOES: dict[FileEdit, str] = {
    "deleted": "It restores {}.",
    "renamed": "It restores {}.",
    "made-executable": "It takes away the permission to execute {}.",
    "made-not-executable": "It makes {} executable again.",
    "made-link": "It puts the file {} back in place of the link.",
    "made-file": "It makes {} a symbolic link again.",
}
# A repair's words become a gate's and a pull request's, whose readers have no command to add a flag to.
_TERMINAL_REMEDY = re.compile(r": (?:add --|run `git )[^:]*$")


class Repair(NamedTuple):
    patch: bytes
    """Against the flight's commit."""
    title: str
    sentences: tuple[str, ...]
    """What it does, and what it gives up."""


class NoRepair(NamedTuple):
    why: str


def repair_for(failure: Failure, ended: ProofEnded, assignment: Assignment) -> Repair | NoRepair:
    """The assignment's working copy is left as it was. The caller must still see the whole step pass."""
    copy = assignment.working_copy
    assert copy, "A flight that repairs has a working copy."
    current, copy.tree = copy.tree, copy.pinned_tree
    try:
        title, *sentences = _mend(failure, ended, assignment, copy)
        if ended.proof.is_in_doubt and not ended.formatter_mends:
            doubt = _TERMINAL_REMEDY.sub(".", ended.proof.obstacle or "")
            sentences.append(f"It may not be the right repair. {doubt}")
        redact = assignment.redactor.redact
        return Repair(copy.patch(), redact(title), tuple(map(redact, sentences)))
    except BadInput as refusal:
        return NoRepair(assignment.redactor.redact(str(refusal)))
    finally:
        copy.tree = current


def _mend(failure: Failure, ended: ProofEnded, assignment: Assignment, copy: WorkingCopy) -> Sequence[str]:
    """Edit the working copy, and give a title and then sentences. Raises `BadInput` to say why there is no repair."""
    proof = ended.proof
    if not proof.with_undo and (why := _NO_PATCH.get(proof.verdict)):
        raise BadInput(why)
    # A tool's fix is an experiment of its own, so it needs only a failure that shows here.
    for step in steps_of([failure], assignment, copy) if proof.with_cause.failed and not failure.tests else ():
        if said := _fix_with_tools(step, assignment, copy):
            return said
    if not proof.confirmed:
        raise BadInput("The cause is not proved, so no repair follows from it.")
    if proof.new_test:
        raise BadInput("The new test has never passed, and the runs cannot say whether it or the code is wrong.")
    if proof.verdict == "dependency":
        return _pin(proof, assignment, copy)
    if is_about_layout(failure):
        raise BadInput(
            "The formatter did not mend it here, and a change is not undone for its layout: format the files."
        )
    return _undo(failure, ended, assignment, copy)


def _fix_with_tools(step: Step, assignment: Assignment, copy: WorkingCopy) -> Sequence[str]:
    """Nothing, with the working copy as it was, unless the step's own tools make this failure go away."""
    calls = list(calls_in(step.target.script(whole=True), step.read))
    assignment = as_in_the_proof(assignment)

    def run(script: str, keep_changes: bool = False) -> Ran:
        ran = assignment.require_commands().run(
            f"cd ./{shlex.quote(step.folder)} || exit\n{script}",
            check=assignment.port.check_lease,
            keep_changes=keep_changes,
            as_built=assignment.guilty_packages,
        )
        printed = "" if ran.passed else ran.output.decode()
        if (missing := not_installed(printed)) and missing in (call.command.name for call in calls):
            raise BadInput(not_found(missing))
        return ran

    # A linter's fix may need formatting.
    ordered = sorted(calls, key=lambda call: call.fixer.formats)
    if fixed := [(call, paths) for call in ordered if (paths := apply_fix(call, copy, run))]:
        ran = run(step._replace(folder="").script())
        if (
            not ran.stopped
            and step.target.judge(Ended(int(not ran.passed), ran.output.decode()), True).result == "passed"
        ):
            return _about_the_fixes(fixed)
    copy.tree = copy.pinned_tree
    return ()


def _about_the_fixes(fixed: Sequence[tuple[Call, list[str]]]) -> Sequence[str]:
    only_formats = all(call.fixer.formats for call, _ in fixed)
    files = some_of(list(dict.fromkeys(path for _, paths in fixed for path in paths)), 1)
    tools = " and ".join(dict.fromkeys(call.name for call, _ in fixed))
    return [
        f"Format {files} with {tools}" if only_formats else f"Apply the fixes of {tools} to {files}",
        *(
            f"This is what `{call.name}` {'writes' if call.fixer.formats else 'offers as a fix'} for {some_of(paths)}."
            for call, paths in fixed
        ),
        "Nothing of the change is undone.",
    ]


def _pin(proof: Proof, assignment: Assignment, copy: WorkingCopy) -> Sequence[str]:
    # A run's commit may have been fetched, while its dependencies are in the user's checkout.
    commands = assignment.commands
    checkout = commands.installed.resolve() if isinstance(commands, WorkingCopyCommands) else copy.source
    installed = installed_in(checkout, assignment.is_hidden)

    def is_hidden(path: str) -> bool:
        return assignment.is_hidden(path) or assignment.is_secret(path)

    python = find_python(checkout, installed, prefer_active=False)
    return Pinner(copy, is_hidden, python, assignment.port.check_lease).pin(proof)


def _undo(failure: Failure, ended: ProofEnded, assignment: Assignment, copy: WorkingCopy) -> Sequence[str]:
    if not ended.patch:
        raise BadInput("The undo would show a secret or a hidden file, so it is not offered.")
    copy.apply(b"".join(assignment.port.read_blob(ended.patch)))
    steps = steps_of([failure], assignment, copy)
    scripts = {path for step in steps for path in scripts_run(step.target.script(whole=True), step.read, step.folder)}
    paths, new = [], copy.entries(copy.tree)
    for path, was, now in changed_files(copy):
        paths.append(path)
        if touched := tests_touched(path, was, now) or check_touched(failure, scripts, path, was, now):
            raise BadInput(f"The undo would change {touched}. That could hide the failure, so it is no repair.")
    deleted = [path for path in paths if path not in new]
    if deleted and failure.category == "lint":
        raise BadInput(f"The linter has no safe fix, and the undo would delete {some_of(deleted)}: mend it by hand.")
    return _about_the_undo(ended.proof, paths, deleted)


def changed_files(copy: WorkingCopy) -> Iterator[tuple[str, bytes | None, bytes | None]]:
    """Each path that differs from the pinned commit, with its content there and now."""
    old, new = copy.entries(copy.pinned_tree), copy.entries(copy.tree)
    for path in (entry.path for entry in copy.differences(copy.pinned_tree, copy.tree)):
        was, now = (
            copy.blob(side[path].blob) if path in side and side[path].mode != SUBMODULE else None for side in (old, new)
        )
        yield path, was, now


def _about_the_undo(proof: Proof, paths: Sequence[str], deleted: Sequence[str]) -> Sequence[str]:
    places = [hunk.start for hunk in proof.hunks if not hunk.file_edit]
    whole = {edit: [hunk.path for hunk in proof.hunks if hunk.file_edit == edit] for edit in _UNDOES}
    left = [hunk.renamed_to for hunk in proof.hunks if hunk.renamed_to and hunk.renamed_to not in deleted]
    lost = "those lines" if len(places) == len(proof.hunks) else "those edits" if proof.hunks[1:] else "that edit"
    if proof.commit:
        author = f'commit {proof.commit[:7]} ("{proof.subject}")'
    else:
        author = "the uncommitted work" if proof.uncommitted else "the commits that made them"
    author += " and others" if proof.by_other_commits else ""
    return [
        f"Undo the breaking {'edit' if len(proof.hunks) == 1 else 'edits'} to {some_of(paths, 1)}",
        *([f"It undoes {counted(len(places), 'hunk')}, at {some_of(places)}."] if places else []),
        *(_UNDOES[edit].format(some_of(files)) for edit, files in whole.items() if files),
        *([f"It leaves {some_of(left)} in place, so the old name and the new both exist."] if left else []),
        *([f"It deletes {some_of(deleted)}."] if deleted else []),
        f"That gives up whatever {lost} did for {author}.",
    ]
