"""The experiments of an attempt: for each cause in turn, plan, run and record, under one budget."""

import json
import posixpath
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from tailplane.agent.assignment import Assignment
from tailplane.attribution.proved import with_proofs
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure
from tailplane.facts.envelope import DEFAULT_PROOF_SECONDS, DEFAULT_RUNS
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.proof import Established, ExperimentRan, Proof, ProofEnded
from tailplane.facts.reading import proofs_of
from tailplane.facts.record import earlier_attempts, every, newest
from tailplane.logs.commands.targets import target_for
from tailplane.proof.experiments import Case, Experiment, Outcome, Setup
from tailplane.proof.ladder import plan
from tailplane.proof.sharing import Cure, plan_shared
from tailplane.reports.wording import counted
from tailplane.runner.checkouts import Checkouts
from tailplane.runner.journal import Journal
from tailplane.runner.proving import obstacles
from tailplane.runner.proving.cases import opened_case
from tailplane.runner.proving.history import GitHistory
from tailplane.runner.proving.lab import Lab
from tailplane.runner.proving.logged import logged_with
from tailplane.runner.proving.recording import Recordable
from tailplane.runner.proving.searched import Searched, searched
from tailplane.runner.proving.trees import Trees
from tailplane.runner.tool_fixes import calls_in, is_about_layout
from tailplane.runner.verifying.kept_checks import check_touched, scripts_run
from tailplane.runner.verifying.kept_tests import tests_touched
from tailplane.sandbox.bubblewrap import NoSandbox

_SECONDS_BETWEEN_CHECKS = 0.5


class BudgetEnded(BadInput):
    """Its message is the obstacle."""


def with_experiments(assignment: Assignment, journal: Journal, checkouts: Checkouts | None) -> Assignment:
    """Replace the first pass's guesses with proofs. Whatever stops a proof is its `obstacle`, and fails no flight."""
    as_logged = every(journal.facts, FirstPass)
    if as_logged and journal.state_of("prove") not in ("done", "skipped"):
        _prove(as_logged[0], assignment, journal, checkouts)
    return replace(
        assignment,
        context=assignment.context.model_copy(update={"first_pass": newest(journal.facts, FirstPass)}),
        experiments=every([*earlier_attempts(assignment.claim.earlier), *journal.facts], ExperimentRan),
    )


def _prove(as_logged: FirstPass, assignment: Assignment, journal: Journal, checkouts: Checkouts | None) -> None:
    if not as_logged.failures:
        journal.skip("prove", "no failure to prove")
        return
    journal.start("prove")
    results = _Results(as_logged, journal)
    with ExitStack() as stack:
        try:
            source = stack.enter_context(searched(assignment.claim, assignment.context.diff, checkouts))
        except (BadInput, ServiceError) as error:
            proof = Proof(obstacle=assignment.redactor.redact(str(error)))
            results.add(ProofEnded(fingerprint=as_logged.failures[0].fingerprint, proof=proof))
        else:
            results.base = source.base
            _Prover(assignment, journal, source).prove_all(as_logged.failures, results)
    results.record()
    proved = sum(each.proof.confirmed for each in results.ended)
    runs = sum(len(each.proof.runs) for each in results.ended)
    if runs:
        journal.finish("prove", f"{counted(proved, 'cause')} proved, in {counted(runs, 'run')}")
    else:
        journal.skip("prove", "nothing could be run")


@dataclass
class _Results:
    """The proofs that have ended. The first pass is recorded again with them, so whatever reads it has them."""

    as_logged: FirstPass
    journal: Journal
    base: str | None = None
    ended: list[ProofEnded] = field(default_factory=list)

    @property
    def first_pass(self) -> FirstPass:
        return with_proofs(self.as_logged, {each.fingerprint: each.proof for each in self.ended}, self.base)

    def add(self, ended: ProofEnded) -> None:
        # An obstacle that every cause meets is said once.
        if ended.proof.runs or ended.proof.shared_with or all(ended.proof != each.proof for each in self.ended):
            self.ended.append(ended)
        if ended.proof.runs:
            self.record()

    def record(self) -> None:
        if new := [each for each in self.ended if each not in every(self.journal.facts, ProofEnded)]:
            self.journal.report(*new, self.first_pass)


@dataclass
class _Trial:
    """One failure's runs, in the order in which the planner asked for them."""

    failure: Failure
    recorded: list[ExperimentRan]
    """By earlier leases, and not yet asked for again."""
    runs: list[ExperimentRan] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    setups: dict[str, Setup] = field(default_factory=dict)
    proof: Proof = field(default_factory=Proof)


class _Prover:
    """A later lease plans from the start again, and is answered from the record for as far as that goes."""

    def __init__(self, assignment: Assignment, journal: Journal, source: Searched) -> None:
        self._assignment, self._claim, self._journal, self._source = assignment, assignment.claim, journal, source
        self._recordable = Recordable(assignment.redactor, source.files)
        budget = self._claim.envelope.loop.budget
        self._seconds = min(budget.proof_time or DEFAULT_PROOF_SECONDS, budget.wall_clock)
        self._runs_left = self._claim.running.runs or DEFAULT_RUNS
        self._checked_at = time.monotonic()
        self._cures: dict[object, Cure] = {}
        """By the step that each made pass."""
        self._spent: str | None = None
        """Why no more can be run."""

    def prove_all(self, failures: Sequence[Failure], results: _Results) -> None:
        untried = 0
        for failure in failures:
            if ended := self._prove(failure):
                results.add(ended)
            else:
                untried += 1
        if untried:
            self._journal.notice(f"The budget ended with {counted(untried, 'more cause')} not tried by experiment.")

    def _prove(self, failure: Failure) -> ProofEnded | None:
        """None if the budget ended before its turn."""
        trees, was_spent = self._source.trees, self._spent
        earlier = [
            each for each in every(self._claim.earlier, ExperimentRan) if each.fingerprint == failure.fingerprint
        ]
        trial, has_formatter, stand_in = _Trial(failure, earlier), False, None
        scripts: set[str] = set()
        try:
            logged = logged_with(failure, self._assignment)
            target = target_for(failure, self._claim.running.tests, self._read, logged.variables)
            step = (target.script(whole=True), tuple(sorted(target.variables.items())))
            stand_in = target.stand_in
            has_formatter = any(call.fixer.formats for call in calls_in(step[0], self._read))
            job = self._claim.running.own_job
            scripts = scripts_run(step[0], self._read, job.folder if job else "")
            if was_spent and step not in self._cures:
                return None
            if was_spent and not earlier and (shared := plan_shared(Case(trees.head, None), self._cures[step], ())):
                trial.proof = shared.proof
                raise BudgetEnded(was_spent)
            opening = opened_case(self._assignment, self._source, target, logged, self._runs_left, self._check_lease)
            with opening as (lab, cases):
                self._search(trial, lab, cases, self._cures.get(step))
            doubt = None if trial.proof.confirmed else next(iter(lab.doubts), None)
            obstacle = doubt or obstacles.dead_end(
                trial.proof, self._claim, self._at_the_head(trial), self._source.lack
            )
            if not trial.proof.confirmed:
                obstacle = obstacles.without_large_files(obstacle, lab.too_large)
            if cure := _cure_in(trial, trees.head):
                self._cures.setdefault(step, cure)
        except BudgetEnded as ending:
            self._spent = str(ending)
            obstacle = trial.proof.obstacle or self._spent
        except NoSandbox as lack:
            obstacle = obstacles.no_sandbox(lack)
        except (BadInput, ServiceError) as error:
            obstacle = self._source.explaining(error)
        runs = tuple(each.run for each in trial.runs)
        closing = {"obstacle": obstacle, "runs": runs, "stand_in": stand_in if runs else None}
        proof = self._recordable.proof(trial.proof.model_copy(update=closing))
        self._announce(trial)
        undo = self._recordable.undo(trees, trial.proof.hunks) if proof.confirmed else None
        patch = self._journal.put_blob([undo]) if undo else None
        return ProofEnded(
            fingerprint=failure.fingerprint,
            proof=proof,
            patch=patch,
            undo_mends=bool(patch) and _undo_mends(failure, trial.proof, trees, scripts),
            formatter_mends=has_formatter and is_about_layout(failure) and proof.with_cause.failed > 0,
        )

    def _read(self, path: str) -> bytes | None:
        """A file of the head, from the folder where the command starts."""
        trees, job = self._source.trees, self._claim.running.own_job
        return trees.read(trees.head, posixpath.join(job.folder if job else "", path))

    def _search(self, trial: _Trial, lab: Lab, cases: Callable[[bool], Case], cure: Cure | None) -> None:
        source = self._source
        history = GitHistory(source.trees, source.base, trial.failure, source.uncommitted, source.unvaried)
        while True:
            case = cases(any(each.run.commit == source.base and each.run.result == "failed" for each in trial.runs))
            shared = plan_shared(case, cure, trial.outcomes) if cure else None
            experiments, trial.proof = shared or plan(case, history, trial.outcomes)
            if not experiments:
                return
            if len(experiments) > self._runs_left:
                raise BudgetEnded(obstacles.out_of_runs(self._claim))
            trial.setups |= {each.setup.key: each.setup for each in experiments}
            if due := [each for each in experiments if not self._replay(trial, each)]:
                self._announce(trial)
                self._run(trial, lab, due)

    def _replay(self, trial: _Trial, experiment: Experiment) -> bool:
        if not (ran := next((each for each in trial.recorded if each.key == experiment.setup.key), None)):
            return False
        trial.recorded.remove(ran)
        before = tuple(json.loads(b"".join(self._journal.read_blob(ran.body)))) if ran.body else ()
        outcome = Outcome(ran.key, ran.run.result, ran.missing, ran.others_failed, before, ran.also_failed)
        self._note(trial, ran, outcome)
        return True

    def _run(self, trial: _Trial, lab: Lab, experiments: Sequence[Experiment]) -> None:
        journal, wanted = self._journal, len(trial.runs) + len(experiments)
        if (seconds := self._assignment.clock_started + self._seconds - time.monotonic()) > 0:
            self._source.trees.git.fetch([each.setup.commit for each in experiments])
            for ran in lab.run(experiments, seconds=seconds, check=self._check_lease):
                outcome = ran.outcome
                fact = ExperimentRan(
                    fingerprint=trial.failure.fingerprint,
                    run=self._recordable.run(ran.run),
                    blob=journal.put_blob([ran.output]),
                    why=self._recordable.text(ran.why),
                    key=outcome.key,
                    missing=outcome.missing,
                    others_failed=outcome.others_failed,
                    also_failed=outcome.also_failed,
                    body=journal.put_blob([json.dumps(outcome.ran_before).encode()]) if outcome.ran_before else None,
                )
                journal.report(fact)
                self._note(trial, fact, outcome)
        if len(trial.runs) < wanted:
            raise BudgetEnded(obstacles.out_of_time(self._claim, self._seconds))

    def _check_lease(self) -> None:
        """The lab asks many times a second, and on a fleet each check is a request."""
        if time.monotonic() >= self._checked_at + _SECONDS_BETWEEN_CHECKS:
            self._journal.check_lease()
            self._checked_at = time.monotonic()

    def _note(self, trial: _Trial, ran: ExperimentRan, outcome: Outcome) -> None:
        trial.runs.append(ran)
        trial.outcomes.append(outcome)
        self._runs_left -= 1

    def _announce(self, trial: _Trial) -> None:
        """Record the findings that the record lacks. One that the planner has taken back starts the list afresh."""
        fingerprint = trial.failure.fingerprint
        said = proofs_of(self._journal.facts).get(fingerprint, Proof()).established
        known = tuple(map(self._recordable.text, trial.proof.established))
        afresh = known[: len(said)] != said
        if new := known if afresh else known[len(said) :]:
            facts = (Established(fingerprint=fingerprint, text=text, afresh=afresh and text == new[0]) for text in new)
            self._journal.report(*facts)

    def _at_the_head(self, trial: _Trial) -> list[str]:
        firsts = [each for each in trial.runs if each.run.step == "reproduce" and each.run.result != "passed"]
        if trial.proof.confirmed:
            return []
        outputs = (b"".join(self._journal.read_blob(each.blob)).decode(errors="replace") for each in firsts)
        return [*(each.why for each in firsts), *outputs]


def _undo_mends(failure: Failure, proof: Proof, trees: Trees, scripts: set[str]) -> bool:
    if proof.verdict not in ("commit", "order") or proof.new_test or is_about_layout(failure):
        return False
    undone = trees.tree_of(Setup(trees.head, undone=proof.hunks))
    paths = {hunk.path for hunk in proof.hunks}
    if paths & {test.partition("::")[0] for test in failure.tests}:
        return False
    edits = ((path, trees.read(trees.head, path), trees.read(undone, path)) for path in paths)
    return not any(tests_touched(*edit) or check_touched(failure, scripts, *edit) for edit in edits)


def _cure_in(trial: _Trial, head: str) -> Cure | None:
    """What made the whole step pass. A new test's undo only takes the test away."""
    proof = trial.proof
    if not (proof.confirmed and proof.whole_step_passed) or proof.new_test or proof.verdict == "order":
        return None
    passed = (trial.setups[each.key] for each in reversed(trial.outcomes) if each.result == "passed")

    def varies_only_the_cause(setup: Setup) -> bool:
        varied = setup.undone, {pin.name for pin in setup.pins}, setup.earlier_clock
        undone = proof.hunks if proof.verdict == "commit" else ()
        return varied == (undone, {each.name for each in proof.packages}, proof.verdict == "clock")

    cures = (setup for setup in passed if setup.whole and setup.commit == head and varies_only_the_cause(setup))
    return next((Cure(trial.failure.fingerprint, proof, setup) for setup in cures), None)
