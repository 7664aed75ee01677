"""The failing steps as a test command, and the runs that show a patch to mend them."""

import math
import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from tailplane.agent.assignment import Assignment
from tailplane.attribution.sameness import twin_among
from tailplane.facts.claim import Claim, RecordPort
from tailplane.facts.diagnosis import Failure
from tailplane.facts.errors import BadInput
from tailplane.facts.loop import LoopEnded, Notice
from tailplane.facts.proof import Proof
from tailplane.facts.record import newest
from tailplane.facts.testing import TestsRan
from tailplane.logs.commands.scripts import Read
from tailplane.logs.commands.targets import Ended, Target, target_for
from tailplane.logs.outcomes import NAMING_VARIABLES, read_results
from tailplane.logs.scan import scan
from tailplane.runner.commands import WorkingCopyCommands
from tailplane.runner.journal import Journal
from tailplane.runner.proving.logged import logged_with
from tailplane.runner.verifying.test_runs import run_final_tests
from tailplane.working_copy import WorkingCopy

_MOST_LUCK = 0.01


class Step(NamedTuple):
    """The step that one failure is in, as its experiments ran it."""

    failure: Failure
    target: Target
    folder: str
    read: Read
    """Gives a file of the pinned commit, by its path from the folder."""

    def script(self, whole: bool = True) -> str:
        """Shell text, from the repository's root. The test runs add the variables that only name the tests."""
        variables = [
            f"{name}={shlex.quote(value)}"
            for name, value in self.target.variables.items()
            if not (name in NAMING_VARIABLES and value.startswith(NAMING_VARIABLES[name]))
        ]
        parts = [
            f"cd ./{shlex.quote(self.folder)} || exit" if self.folder else "",
            f"export {' '.join(variables)}" if variables else "",
            self.target.script(whole),
        ]
        return "; ".join(filter(None, parts))


def steps_of(failures: Iterable[Failure], assignment: Assignment, copy: WorkingCopy) -> list[Step]:
    """One for each failure whose command is known."""
    running, from_the_root = assignment.claim.running, copy.files_of(copy.pinned_tree)
    folder = running.own_job.folder if running.own_job else ""

    def read(path: str) -> bytes | None:
        return from_the_root(posixpath.normpath(posixpath.join(folder, path)))

    steps = []
    for failure in failures:
        try:
            target = target_for(failure, running.tests, read, logged_with(failure, assignment).variables)
        except BadInput:
            continue
        steps.append(Step(failure, target, folder, read))
    return steps


def _command_for(steps: Sequence[Step]) -> str:
    """Every step runs even if an earlier one fails, so that each is seen red."""
    scripts = list(dict.fromkeys(step.script() for step in steps))
    if len(scripts) == 1:
        return scripts[0]
    return "\n".join(["red=0", *(f"({script}\n) || red=1" for script in scripts), "exit $red"])


def not_found(program: str) -> str:
    return f"`{program}` cannot be found where patches are tested: install it in the checkout."


def runs_against_luck(flake: Proof) -> int:
    """How many passes in a row a flake that is still there would give less than once in a hundred."""
    rate = flake.with_cause.failed / flake.with_cause.total
    return math.floor(math.log(_MOST_LUCK) / math.log(1 - rate) + 1e-9) + 1


def as_in_the_proof(assignment: Assignment) -> Assignment:
    """Experiments have a repository, so a step that calls git needs one here too."""
    if not isinstance(commands := assignment.commands, WorkingCopyCommands):
        return assignment
    return replace(assignment, commands=replace(commands, with_repository=True))


def with_command(assignment: Assignment, steps: Sequence[Step]) -> Assignment:
    """The assignment with these steps as its test command, run as in the proof. A hang gets only a short wait."""
    claim, commands = assignment.claim, as_in_the_proof(assignment).commands
    claim = claim.model_copy(update={"running": claim.running.model_copy(update={"tests": _command_for(steps)})})
    if isinstance(commands, WorkingCopyCommands) and any(step.target.is_hang for step in steps):
        runs = (run for step in steps if step.failure.proof for run in step.failure.proof.runs)
        slowest = max((run.seconds for run in runs if run.whole and run.result == "passed"), default=60)
        seconds = len({step.script() for step in steps}) * math.ceil(5 * slowest + 15)
        commands = replace(commands, claim=_with_wall_clock(claim, seconds))
    return replace(assignment, claim=claim, commands=commands)


def _with_wall_clock(claim: Claim, seconds: int) -> Claim:
    loop = claim.envelope.loop
    budget = loop.budget.model_copy(update={"wall_clock": min(seconds, loop.budget.wall_clock)})
    envelope = claim.envelope.model_copy(update={"loop": loop.model_copy(update={"budget": budget})})
    return claim.model_copy(update={"envelope": envelope})


def run_before_and_after(assignment: Assignment, journal: Journal, tries: int = 1) -> TestsRan:
    """A flake may pass on the pinned commit, so it gets more `tries` to fail there."""
    while True:
        tries, start = tries - 1, len(journal.facts)
        run_final_tests(assignment, journal, LoopEnded(outcome="completed"))
        if not (ran := newest(journal.facts[start:], TestsRan)):
            raise BadInput("The tests could not be run, so no patch is shown to work.")
        is_green_twice = ran.passed and ran.comparison and ran.comparison.before.passed
        if not (is_green_twice and tries and assignment.seconds_left > 0):
            return ran


def unlike_the_log(ran: TestsRan, steps: Sequence[Step], assignment: Assignment) -> str | None:
    """Sentences, if the run without the patch showed none of these failures. The run with it then says nothing."""
    assert ran.comparison
    before = ran.comparison.before
    output = b"".join(assignment.port.read_blob(before.blob))
    status = re.match(r"exit status (-?\d+)", before.summary)
    ended = Ended(int(status[1]) if status else 1, output.decode(errors="replace"), timed_out=not status)
    seen = scan([output]).first_pass().failures if output.strip() and not before.passed else ()
    if any(step.target.judge(ended, True).result == "failed" or twin_among(seen, step.failure) for step in steps):
        return None
    result = "passes" if before.passed else f"fails in another way ({before.summary})"
    said = f"the step does not run here as it did in the log. Even without the patch it {result}."
    if assignment.claim.running.own_job:
        said += (
            ' A repair runs without your shell\'s variables: set any that it needs, as in --tests "NAME=value COMMAND".'
        )
    return said


def leaves_only(ran: TestsRan, others: Sequence[Failure], mended: Sequence[Failure], port: RecordPort) -> bool:
    """Whether a step that is still red has lost the `mended` failures, and has none but the `others`."""
    assert ran.comparison
    outputs = [b"".join(port.read_blob(blob)) for blob in (ran.comparison.before.blob, ran.blob)]
    if not (others and all(output.strip() for output in outputs)):
        return False
    was, now = (read_results(output.decode()).tests for output in outputs)
    before, after = (scan([output]).first_pass().failures for output in outputs)
    tests_pass = any(outcome == "failed" and now.get(test) == "passed" for test, outcome in was.items())
    return (
        (tests_pass or any(twin_among(before, failure) for failure in mended if not failure.tests))
        and bool(after)
        and all(was.get(test) == "failed" for test, outcome in now.items() if outcome == "failed")
        and all(twin_among(others, each) and not twin_among(mended, each) for each in after)
    )


def outlast_flake(step: Step, assignment: Assignment) -> int:
    """Repeat the runs that its rate was measured with, and say how often. Raises `BadInput` unless all pass."""
    proof, port = step.failure.proof, assignment.port
    assert proof
    needed, head = runs_against_luck(proof), proof.runs[0].commit
    failed = [run for run in proof.runs if run.result == "failed" and run.commit == head]
    script = step.script(whole=any(run.whole or run.varied for run in failed))
    port.report(Notice(text=f"Running the flaky test {needed} times on the final tree."))
    for done in range(needed):
        if assignment.seconds_left <= 0:
            raise BadInput(f"The time ran out after {done} of the {needed} runs that the flake needs.")
        if not assignment.require_commands().run(script, check=port.check_lease).passed:
            raise BadInput(f"With its change the flaky test still failed, in run {done + 1} of {needed}.")
    return needed
