"""The repair that a proof implies, made with no model: a tool's own fix, a pin, or an undo."""

from collections.abc import Sequence
from typing import NamedTuple

from tailplane.agent.assignment import Assignment
from tailplane.facts.diagnosis import Failure
from tailplane.facts.errors import BadInput
from tailplane.facts.proof import Proof, ProofEnded
from tailplane.reports.wording import counted, some_of
from tailplane.runner.fixing.kept_tests import tests_touched
from tailplane.working_copy import WorkingCopy

_NO_PATCH = {
    "flaky": "The test is flaky, and no undo or pin mends that.",
    "order": "One test breaks another, and only a change to the tests would hide that.",
    "clock": "It fails because of the date, and no undo or pin mends that.",
    "not-reproduced": "The failure does not show here, so no patch could be shown to mend it.",
}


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
        redact = assignment.redactor.redact
        return Repair(copy.patch(), redact(title), tuple(map(redact, sentences)))
    except BadInput as refusal:
        return NoRepair(assignment.redactor.redact(str(refusal)))
    finally:
        copy.tree = current


def _mend(failure: Failure, ended: ProofEnded, assignment: Assignment, copy: WorkingCopy) -> Sequence[str]:
    """Edit the working copy, and give a title and then sentences. Raises `BadInput` to say why there is no repair."""
    proof = ended.proof
    if why := _NO_PATCH.get(proof.verdict):
        raise BadInput(why)
    if not proof.confirmed:
        raise BadInput("The cause is not proved, so no repair follows from it.")
    if proof.new_test:
        raise BadInput("The new test has never passed, and the runs cannot say whether it or the code is wrong.")
    if proof.verdict == "dependency":
        raise BadInput("A changed dependency is the cause: pin it.")
    return _undo(ended, assignment, copy)


def _undo(ended: ProofEnded, assignment: Assignment, copy: WorkingCopy) -> Sequence[str]:
    if not ended.patch:
        raise BadInput("The undo would show a secret or a hidden file, so it is not offered.")
    copy.apply(b"".join(assignment.port.read_blob(ended.patch)))
    old, new = copy.entries(copy.pinned_tree), copy.entries(copy.tree)
    paths = [entry.path for entry in copy.differences(copy.pinned_tree, copy.tree)]
    for path in paths:
        was, now = (
            copy.blob(side[path].blob) if path in side and side[path].mode != "160000" else None for side in (old, new)
        )
        if touched := tests_touched(path, was, now):
            raise BadInput(f"The undo would change {touched}. That could hide the failure, so it is no repair.")
    return _about_the_undo(ended.proof, paths, [path for path in paths if path not in new])


def _about_the_undo(proof: Proof, paths: Sequence[str], deleted: Sequence[str]) -> Sequence[str]:
    places = some_of([f"{hunk.path}:{hunk.first}" for hunk in proof.hunks])
    if proof.commit:
        author = f'commit {proof.commit[:7]} ("{proof.subject}")'
    else:
        author = "the uncommitted work" if proof.uncommitted else "the commits that made them"
    return [
        f"Undo the breaking {'edit' if len(proof.hunks) == 1 else 'edits'} to {some_of(paths, 1)}",
        f"It undoes {counted(len(proof.hunks), 'hunk')}, at {places}.",
        *([f"It deletes {some_of(deleted)}."] if deleted else []),
        f"That gives up whatever those lines did for {author}. Everything else stays.",
    ]
