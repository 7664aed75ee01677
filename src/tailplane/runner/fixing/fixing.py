"""From the proofs to the patch that a flight offers: the one made with no model, or an agent's that does better."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tailplane.agent.assignment import Assignment
from tailplane.agent.edit_checks import screened_changes
from tailplane.agent.evidence.sources import Sources
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.loop import DESCRIPTION_CHARS, TITLE_CHARS, Diagnosed, LandingProposed, LoopEnded
from tailplane.facts.proof import ProofEnded, Tally
from tailplane.facts.record import RunnerFact, earlier_attempts, every, newest, touched_paths
from tailplane.facts.repairs import RepairChosen, RepairTried
from tailplane.facts.testing import TestsRan
from tailplane.facts.text import clip, some_of
from tailplane.reports.markdown import diagnosis_as_finding
from tailplane.reports.proofs import is_proved, proof_in_brief
from tailplane.reports.wording import counted, more_causes
from tailplane.rules.scopes import covers
from tailplane.runner.fixing.repairs import NoRepair, Repair, changed_files, repair_for
from tailplane.runner.fixing.steps import (
    Step,
    leaves_only,
    not_found,
    outlast_flake,
    run_before_and_after,
    runs_against_luck,
    steps_of,
    unlike_the_log,
    with_command,
)
from tailplane.runner.journal import Journal
from tailplane.runner.proving.obstacles import not_installed
from tailplane.runner.verifying.kept_checks import assertion_touched
from tailplane.runner.verifying.red_green import LOSES_TESTS, MAY_WEAKEN_TESTS, NOT_AS_DECLARED, WEAKENS_TESTS

_NAMING_CHARS = 200
_NO_SUCH_PROGRAM = re.compile(r"^exit status 127|python[\d.]*: No module named ")


class AgentsWork(NamedTuple):
    tests: TestsRan | None = None
    """Set if its change is accepted."""
    notes: tuple[str, ...] = ()
    """Why it is not, or else how its flakes were shown to be gone."""
    asks: bool = False


class Fixer:
    """A later lease takes what was tried or chosen from the record."""

    def __init__(self, assignment: Assignment, journal: Journal) -> None:
        first_pass, copy = assignment.context.first_pass, assignment.working_copy
        if not (first_pass and copy):
            raise BadInput("A repair starts from a failed build and its checkout: give a log or a run, and --repo.")
        self._assignment, self._journal, self._copy = assignment, journal, copy
        self._first_pass: FirstPass = first_pass
        self._steps = steps_of(first_pass.failures, assignment, copy)
        self._proved = [step for step in self._steps if is_proved(step.failure)]

    def try_without_a_model(self) -> RepairTried:
        """The working copy is left as it was."""
        journal, copy = self._journal, self._copy
        if tried := newest(journal.facts, RepairTried):
            return tried
        journal.start("repair")
        edited, copy.tree = copy.tree, copy.pinned_tree
        try:
            tried = self._apply_and_test()
        except (BadInput, ServiceError) as error:
            tried = RepairTried(why_not=self._assignment.redactor.redact(str(error)))
        copy.tree = edited
        journal.report(tried)
        if tried.patch:
            journal.finish("repair", tried.title)
        else:
            journal.skip("repair", "no patch yet, so the model is asked" if self._may_ask_the_agent() else "no patch")
        return tried

    def _apply_and_test(self) -> RepairTried:
        repairs, mended = self._apply_repairs()
        screened_changes(Sources(self._assignment), self._copy.pinned_tree)
        tested = self._test(mended)
        if objection := self._objection(tested, mended):
            return RepairTried(why_not=f"{repairs[0].title}: tried, but {objection}", tests=tested)
        others = f", and {counted(len(repairs) - 1, 'more repair')}" if repairs[1:] else ""
        return RepairTried(
            patch=self._journal.put_blob([self._copy.patch()]),
            title=repairs[0].title + others,
            sentences=tuple(sentence for repair in repairs for sentence in repair.sentences),
            mends=tuple(step.failure.fingerprint for step in mended),
            tests=tested,
        )

    def _apply_repairs(self) -> tuple[list[Repair], list[Step]]:
        """Gives those that were applied, and the steps that they are for. Raises `BadInput` if there are none."""
        if not self._first_pass.failures:
            raise BadInput("No failure was found in the log, so there is nothing to mend.")
        endings = {each.fingerprint: each for each in every(self._journal.facts, ProofEnded)}
        applied: dict[bytes, Repair] = {}
        pins: dict[object, Repair | NoRepair] = {}
        mended, refusals = [], []
        for step in sorted(self._steps, key=lambda step: not is_proved(step.failure)):
            if not (ended := endings.get(step.failure.fingerprint)):
                continue
            # One package can break many tests, and its lock file need be refreshed only once.
            packages = ended.proof.packages if ended.proof.confirmed and step.failure.tests else ()
            repair = pins.get(packages) or repair_for(step.failure, ended, self._assignment)
            pins |= {packages: repair} if packages else {}
            if isinstance(repair, NoRepair):
                refusals.append(repair.why)
                continue
            if repair.patch not in applied:
                try:
                    self._copy.apply(repair.patch)
                except BadInput:
                    # It overlaps an earlier repair. The tests say whether that one is enough.
                    continue
                applied[repair.patch] = repair
            mended.append(step)
        if self._copy.tree == self._copy.pinned_tree:
            raise BadInput(next(iter(refusals), "The cause is not proved, so no repair follows from it."))
        return list(applied.values()), mended

    def _objection(self, fact: TestsRan, mended: Sequence[Step]) -> str | None:
        """A step may stay red only with the build's other failures, which the offer then names."""
        if lost := _concern_among(fact, LOSES_TESTS):
            return f"it would cost a test ({lost})."
        # A formatter may lay a test out anew, but it is run only for a failure that is no test's.
        if all(step.failure.tests for step in mended) and (changed := _concern_among(fact, WEAKENS_TESTS)):
            return f"it would change a test ({changed})."
        if fact.accepted:
            return None
        unlike = unlike_the_log(fact, mended, self._assignment)
        unjudged = unlike and f"it cannot be judged, since {unlike}"
        why = fact.comparison.why if fact.comparison else ""
        if fact.passed or why.startswith(NOT_AS_DECLARED):
            return unjudged or f"the tests do not show it to work. {why}".strip()
        ours = [step.failure for step in mended]
        others = [failure for failure in self._first_pass.failures if failure not in ours]
        if leaves_only(fact, others, ours, self._journal):
            return None
        printed = b"".join(self._journal.read_blob(fact.blob)).decode(errors="replace")
        if _NO_SUCH_PROGRAM.search(fact.summary) and (missing := not_installed(printed)):
            return not_found(missing)
        return unjudged or f"the step still fails with it ({fact.summary})."

    def _may_ask_the_agent(self) -> bool:
        claim = self._assignment.claim
        return bool(claim.envelope.loop.executor == "frontier" and claim.model and self._proved)

    def ask_the_agent(self, tried: RepairTried) -> AgentsWork:
        assignment = self._assignment
        if not self._may_ask_the_agent() or newest(self._journal.facts, RepairChosen):
            return AgentsWork()
        from tailplane.agent.loop import run_loop

        context = assignment.context.model_copy(update={"repair": tried})
        try:
            ended = run_loop(replace(with_command(assignment, self._proved), context=context))
            if ended.outcome == "blocked":
                return AgentsWork(asks=True)
            if ended.outcome != "completed":
                raise BadInput(ended.reason)
            return self._judge_the_agents_change(tried)
        except (BadInput, ServiceError) as error:
            self._journal.fail_current_phase(why := assignment.redactor.redact(str(error)))
            return AgentsWork(notes=(f"The model gave no repair that could be used. {why}",))

    def _judge_the_agents_change(self, tried: RepairTried) -> AgentsWork:
        """Raises `BadInput` with what speaks against it."""
        assignment, copy, journal = self._assignment, self._copy, self._journal
        if copy.tree == copy.pinned_tree:
            raise BadInput("It changed no file.")
        if tried.patch and copy.patch() == b"".join(journal.read_blob(tried.patch)):
            raise BadInput("It found nothing better.")
        scope = assignment.claim.envelope.scope
        if tried.patch and (outside := [path for path in self._touched() if not covers(scope, path)]):
            raise BadInput(f"It changed files outside the scope `{scope}`: {some_of(outside)}.")
        proofs = [(step, proof) for step in self._proved if (proof := step.failure.proof)]
        flakes = [(step, proof) for step, proof in proofs if proof.verdict == "flaky"]
        tries = max((runs_against_luck(proof) for _, proof in flakes), default=1)
        fact = self._test(self._proved, tries)
        # A flake or a polluter is often mended in the tests' own code. The gate lists those edits.
        in_the_tests = any(proof.verdict in ("flaky", "order") for _, proof in proofs)
        if weakened := _concern_among(
            fact, [*LOSES_TESTS, *WEAKENS_TESTS, *(() if in_the_tests else MAY_WEAKEN_TESTS)]
        ):
            raise BadInput(f"Its change may weaken the tests ({weakened}).")
        for edit in () if in_the_tests else changed_files(copy):
            for step in self._proved:
                if touched := assertion_touched(step.failure, *edit):
                    raise BadInput(f"Its change may weaken the tests (it alters {touched}).")
        if not fact.accepted:
            if not flakes and (unlike := unlike_the_log(fact, self._proved, assignment)):
                raise BadInput(f"Its change cannot be judged, since {unlike}")
            why = fact.comparison.why if fact.passed and fact.comparison else f"({fact.summary})."
            raise BadInput(f"The tests do not pass with its change{'.' if fact.passed else ''} {why}")
        return AgentsWork(fact, tuple(self._outlast_the_flake(step, proof.with_cause) for step, proof in flakes))

    def _outlast_the_flake(self, step: Step, tally: Tally) -> str:
        runs = outlast_flake(step, with_command(self._assignment, [step]))
        return (
            f"{_named(step.failure)} failed {tally.failed} of {tally.total} runs before, and passed {runs} of {runs} "
            "with this patch. At that rate, luck would do so less than once in 100."
        )

    def choose(self, tried: RepairTried, work: AgentsWork) -> LoopEnded:
        if work.asks:
            return LoopEnded(outcome="blocked")
        if not (chosen := newest(self._journal.facts, RepairChosen)):
            diagnosed = Diagnosed(diagnosis=self._first_pass.diagnosis, first_pass=True)
            if work.tests:
                chosen, facts = self._the_agents(work)
            elif tried.patch:
                chosen, facts = self._the_model_free(tried, work)
            else:
                chosen = RepairChosen(why_not=" ".join([tried.why_not, *work.notes]))
                facts = [diagnosis_as_finding(diagnosed, self._first_pass)]
            self._journal.report(diagnosed, chosen, *facts)
        return LoopEnded(outcome="completed") if chosen.patch else LoopEnded(outcome="failed", reason=chosen.why_not)

    def _the_agents(self, work: AgentsWork) -> tuple[RepairChosen, list[RunnerFact]]:
        chosen = RepairChosen(
            patch=self._journal.put_blob([self._copy.patch()]),
            paths=self._touched(),
            by_model=True,
            proofs=_proofs(self._proved),
            notes=("A model wrote this patch.", *work.notes),
            remaining=self._remaining(self._proved, is_green=True),
        )
        if newest(self._journal.facts, LandingProposed):
            return chosen, []
        title = clip(f"Mend {_named(self._proved[0].failure)}", TITLE_CHARS)
        return chosen, [LandingProposed(title=title, description="The agent gave no description.")]

    def _the_model_free(self, tried: RepairTried, work: AgentsWork) -> tuple[RepairChosen, list[RunnerFact]]:
        copy = self._copy
        assert tried.patch
        assert tried.tests
        copy.tree = copy.pinned_tree
        copy.apply(b"".join(self._journal.read_blob(tried.patch)))
        mended = [step for step in self._steps if step.failure.fingerprint in tried.mends]
        chosen = RepairChosen(
            patch=tried.patch,
            paths=tuple(entry.path for entry in copy.differences(copy.pinned_tree, copy.tree)),
            proofs=_proofs(mended),
            notes=(*work.notes, "This patch was made with no model."),
            remaining=self._remaining(mended, is_green=tried.tests.accepted),
        )
        description = clip(" ".join(tried.sentences), DESCRIPTION_CHARS)
        proposal = LandingProposed(title=clip(tried.title, TITLE_CHARS), description=description)
        # `tests-pass` judges the newest run, which must be that of the patch on offer.
        return chosen, [*([tried.tests] if work.notes else []), proposal]

    def _remaining(self, mended: Sequence[Step], *, is_green: bool) -> tuple[str, ...]:
        """A step that now passes has lost its other failures too, but for a flake."""
        green = {step.script() for step in mended} if is_green else set()
        gone = [step.failure for step in mended] + [
            step.failure
            for step in self._steps
            if step.script() in green and not (step.failure.proof and step.failure.proof.verdict == "flaky")
        ]
        named = [_named(failure) for failure in self._first_pass.failures if failure not in gone]
        return (*named, *filter(None, [more_causes((), self._first_pass.left_out)]))

    def _test(self, steps: Sequence[Step], tries: int = 1) -> TestsRan:
        return run_before_and_after(with_command(self._assignment, steps), self._journal, tries)

    def _touched(self) -> tuple[str, ...]:
        return touched_paths([*earlier_attempts(self._assignment.claim.earlier), *self._journal.facts])


def _concern_among(tests: TestsRan, headings: Sequence[str]) -> str | None:
    concerns = tests.comparison.concerns if tests.comparison else ()
    found = (each for each in concerns if each.heading in headings)
    return next((f"{each.heading.lower()}: {some_of([item.name for item in each.items])}" for each in found), None)


def _named(failure: Failure) -> str:
    name = some_of(failure.tests, 1, total=failure.count) if failure.tests else failure.summary
    return clip(name, _NAMING_CHARS) + (f" in {failure.job}" if failure.job else "")


def _proofs(steps: Sequence[Step]) -> tuple[str, ...]:
    proved = (step.failure for step in steps if is_proved(step.failure))
    return tuple(f"{_named(failure)}: {proof_in_brief(failure.proof)}" for failure in proved if failure.proof)
