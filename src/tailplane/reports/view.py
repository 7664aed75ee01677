"""A flight as `--json` gives it, read from its facts."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from tailplane.facts.base import Frozen
from tailplane.facts.changes import (
    DocumentProposed,
    FlightProposed,
    Landed,
    Manifest,
    Preserved,
    RuleChange,
    RulesProposed,
    WorkItemProposed,
)
from tailplane.facts.ci import CiJob, CiRun
from tailplane.facts.context import DiffRead, FirstPass, JobsLocated
from tailplane.facts.diagnosis import Citation, Diagnosis, Failure, LeftOut, RejectedCitation
from tailplane.facts.findings import Consulted, Disputed, FindingsConsulted, Provenance
from tailplane.facts.intent import RunSubject
from tailplane.facts.ledger import Ledger
from tailplane.facts.lifecycle import (
    Checkpoint,
    Continued,
    Edits,
    Ended,
    Ending,
    Evaluated,
    Held,
    ObligationState,
    Rerun,
    Stage,
    Verdict,
    Waiting,
)
from tailplane.facts.loop import (
    Asked,
    Diagnosed,
    LandingProposed,
    LoopEnded,
    Notice,
    Outcome,
    Phase,
    PhaseChanged,
)
from tailplane.facts.proof import ProofEnded
from tailplane.facts.reading import ledger_of, proofs_of
from tailplane.facts.record import (
    Entry,
    Fact,
    changed_paths,
    current_attempt,
    earlier_edits,
    edits_on_resume,
    every,
    flights_proposed,
    has_edits,
    names_proposed,
    newest,
    opening_of,
    runs_on_resume,
)
from tailplane.facts.repairs import RepairChosen
from tailplane.facts.standing import Standing, awaits_mending
from tailplane.facts.testing import TestsRan
from tailplane.reports.causes import FULL, Explanation, Room, explain
from tailplane.reports.doubts import doubts_about
from tailplane.reports.findings import cautioned, finding_of
from tailplane.reports.ledger import qualified
from tailplane.reports.proofs import is_proved
from tailplane.reports.usage import Usage, usage_by_round
from tailplane.reports.wording import Answer, answers_in
from tailplane.reports.work_items import fields_as_finding, planned_writes


class FlightView(Frozen):
    flight: int
    kind: str | None
    intent: str
    opened_at: datetime
    repository: str | None
    commit: str | None
    has_both_sides: bool = Field(default=False, exclude=True)
    """Whether it has a base, and a checkout on the machine that read the record."""
    can_be_mended: bool = Field(default=False, exclude=True)
    """Whether `fix` could make a patch from its proofs, on the machine that read the record."""
    each_has_a_repair: bool = Field(default=False, exclude=True)
    """Whether it has several causes, each with an undo or a pin. No run has tried those together."""
    reads_notes: bool = Field(default=False, exclude=True)
    """Whether a new attempt would have a model, an outside agent or a person to read a note or a rejection."""
    environment: str | None
    opened_by: str
    model: str | None
    stage: Stage
    ending: Ending | None
    waiting: Waiting | None
    outcome: Outcome | None
    reason: str | None
    """Why it failed, was stopped or waits."""
    checkpoint: Checkpoint | None
    """The stage and the field of the rules that stopped it."""
    phases: dict[Phase, str]
    attempts: int
    may_rerun: bool
    """Whether a new attempt could end otherwise."""
    earlier_edits: Edits | None = None
    """What became of the edits from before this attempt, if there were any."""
    edits_on_resume: Edits | None = None
    """What `resume` would do with the edits as they stand, going by the last verdict on their scope."""
    runs_on_resume: int = 0
    """How many experiments `resume` would carry into a new flight."""
    continues: int | None = None
    """The flight that failed or was stopped, which this one carries on."""
    continued_as: int | None = None
    obligations: dict[str, ObligationState]
    verdicts: dict[str, Verdict]
    questions: tuple[str, ...]
    answers: tuple[Answer | None, ...]
    """One for each question."""
    changed: tuple[str, ...] | None
    tests: TestsRan | None = None
    """The runner's own run, on the final tree."""
    repair: RepairChosen | None = None
    """The patch that followed from the proof, or why there is none."""
    unsandboxed: bool = False
    rule_changes: tuple[RuleChange, ...]
    proposal: LandingProposed | None
    """What the last attempt proposed, whether or not it landed."""
    work_items: tuple[WorkItemProposed, ...] = ()
    """What it would write to a tracker, or did."""
    flights_proposed: tuple[FlightProposed, ...] = ()
    names_proposed: tuple[DocumentProposed, ...] = ()
    ancestors: tuple[int, ...] = ()
    """The flight that proposed this one, then the one that proposed that."""
    note: str = ""
    title: str
    finding: str | None
    provenance: Provenance | None = None
    """Set when later flights can be handed the finding."""
    disputes: tuple[Disputed, ...]
    consulted: tuple[Consulted, ...]
    """The earlier findings that the last attempt was handed."""
    landing: Landed | None
    landing_failed: bool = False
    """The work is accepted and kept, and `reason` says what to mend."""
    preserved: Preserved | None = None
    ledger: Ledger | None
    diagnosis: Diagnosis | None
    first_pass: bool
    """Whether `diagnosis` was worked out with no model."""
    first_pass_diagnosis: Diagnosis | None = None
    """Beside a model's diagnosis, the log's own failure."""
    doubts: tuple[str, ...] = ()
    """What speaks against a model's diagnosis or an agent's answer."""
    rejected_citations: tuple[RejectedCitation, ...]
    set_aside_citations: tuple[Citation, ...] = ()
    """Real quotes that are no evidence."""
    unchecked_citations: int = 0
    """How many quotes the model gave past the limit."""
    failures: tuple[Failure, ...]
    """What may be the change's comes first."""
    failed_tests: int = 0
    """All of them, whether or not `failures` names them."""
    left_out: LeftOut | None = None
    """The causes that `failures` has no room for."""
    run: CiRun | None
    jobs: tuple[CiJob, ...]
    job_notes: dict[str, str]
    """A few words on each job that has no failure listed under its own name."""
    notices: tuple[str, ...]
    usage: Usage
    rounds: tuple[Usage, ...]
    """What each round of the ledger spent."""

    @property
    def overruling(self) -> Diagnosis | None:
        """The first pass, where a model's cause is in doubt and so must come second."""
        return self.first_pass_diagnosis if self.doubts else None

    def explanation(self, room: Room = FULL) -> Explanation | None:
        """The diagnosis in words, if there is one."""
        if self.diagnosis is None:
            return None
        diagnosed = Diagnosed(
            diagnosis=self.diagnosis,
            rejected=self.rejected_citations,
            first_pass=self.first_pass,
            set_aside=self.set_aside_citations,
            unchecked=self.unchecked_citations,
        )
        # "Proved" must never stand before a model's words.
        leading = self.first_pass_diagnosis if any(map(is_proved, self.failures[:1])) else self.overruling
        return explain(diagnosed, leading, self.doubts, self.failures, self.failed_tests, self.left_out, room)


def view_flight(flight: int, entries: Sequence[Entry]) -> FlightView:
    view, finding = view_facts(flight, entries[0].at, [entry.fact for entry in entries]), finding_of(flight, entries)
    return view.model_copy(update={"provenance": finding.provenance}) if finding else view


def view_facts(flight: int, opened_at: datetime, facts: Sequence[Fact]) -> FlightView:
    opened, standing = opening_of(facts), Standing.of(flight, opened_at, facts)
    attempt = current_attempt(facts)
    results = () if standing.ending == "grounded" else attempt
    first_pass = None if standing.ending == "grounded" else newest(facts, FirstPass)
    diagnosed, proposal = newest(results, Diagnosed), newest(results, LandingProposed)
    # An agent's answer may be its proposal, which the first pass must not displace.
    if diagnosed is None and proposal is None and first_pass and opened.envelope.loop.executor != "host":
        diagnosed = Diagnosed(diagnosis=first_pass.diagnosis, first_pass=True)
    evaluated, manifest, jobs = newest(attempt, Evaluated), newest(attempt, Manifest), newest(facts, JobsLocated)
    verdicts = evaluated.obligations if evaluated else {}
    ledger, by_model = ledger_of(facts), diagnosed and not diagnosed.first_pass
    landed, continued = newest(facts, Landed), newest(facts, Continued)
    found = fields_as_finding(landed.fields) if landed and landed.fields else proposal and cautioned(proposal)
    halt = newest(facts, Ended) or (facts[-1] if isinstance(facts[-1], Held) else _awaiting_runner(standing))
    obstacles = [one.proof.obstacle for one in first_pass.failures[:1] if one.proof] if first_pass else []
    caveats = [*opened.intent.caveats, *(one.text for one in every(facts, Notice) if one.caveat)]
    endings = [] if opened.envelope.repairs else every(results, ProofEnded)
    repairable = {one.fingerprint for one in endings if one.has_a_repair}
    causes = {one.fingerprint for one in first_pass.failures} if first_pass and not first_pass.left_out else set()
    return FlightView(
        **{name: value for name, value in vars(standing).items() if name in FlightView.model_fields},
        commit=opened.repository.commit if opened.repository else None,
        has_both_sides=bool(opened.repository and opened.repository.path and newest(facts, DiffRead)),
        can_be_mended=any(one.can_be_mended for one in endings),
        each_has_a_repair=len(causes) > 1 and causes <= repairable,
        reads_notes=reads_notes(facts),
        landing=landed,
        landing_failed=awaits_mending(facts),
        preserved=newest(attempt, Preserved),
        reason=halt.reason or None if halt else None,
        checkpoint=halt.checkpoint if halt else None,
        attempts=1 + len(every(facts, Rerun)),
        verdicts=verdicts,
        questions=tuple(asked.question for asked in every(facts, Asked)),
        answers=answers_in(facts),
        may_rerun=standing.ending is None and rerun_obstacle(facts) is None,
        earlier_edits=earlier_edits(facts),
        edits_on_resume=None if standing.ending == "landed" or continued else edits_on_resume(facts),
        runs_on_resume=0 if continued else len(runs_on_resume(facts)),
        continues=opened.continues.flight if opened.continues else None,
        continued_as=continued.flight if continued else None,
        changed=changed_paths(facts) if manifest else None,
        tests=newest(attempt, TestsRan),
        repair=newest(attempt, RepairChosen),
        unsandboxed=opened.running.unsandboxed,
        rule_changes=rules.changes if (rules := newest(results, RulesProposed)) else (),
        proposal=proposal,
        flights_proposed=flights_proposed(results),
        names_proposed=names_proposed(facts) if results else (),
        ancestors=opened.ancestors,
        note=opened.note,
        work_items=planned_writes(facts) if results else (),
        phases={change.phase: change.state for change in every(attempt, PhaseChanged)},
        obligations={name: verdict.state for name, verdict in verdicts.items()},
        finding=qualified(found, ledger) if found and standing.ending == "landed" else None,
        disputes=tuple(every(facts, Disputed)),
        consulted=told.findings if (told := newest(attempt, FindingsConsulted)) else (),
        diagnosis=diagnosed.diagnosis if diagnosed else None,
        first_pass=bool(diagnosed and diagnosed.first_pass),
        first_pass_diagnosis=first_pass.diagnosis if by_model and first_pass and first_pass.failures else None,
        doubts=doubts_about(diagnosed, first_pass) if diagnosed else proposal.doubts if proposal else (),
        set_aside_citations=diagnosed.set_aside if diagnosed else (),
        unchecked_citations=diagnosed.unchecked if diagnosed else 0,
        rejected_citations=diagnosed.rejected if diagnosed else (),
        failures=_with_proofs_so_far(first_pass.failures, attempt) if first_pass else (),
        failed_tests=first_pass.test_count if first_pass else 0,
        left_out=first_pass.left_out if first_pass else None,
        run=opened.intent.subject.run if isinstance(opened.intent.subject, RunSubject) else None,
        jobs=jobs.jobs if jobs else (),
        job_notes=jobs.notes if jobs else {},
        notices=tuple(dict.fromkeys(one for one in caveats if one not in obstacles)),
        ledger=ledger,
        usage=Usage.of(facts),
        rounds=usage_by_round(facts),
    )


def _with_proofs_so_far(failures: Sequence[Failure], attempt: Sequence[Fact]) -> tuple[Failure, ...]:
    """A proof that has ended is in the first pass already, which is recorded again with it."""
    proofs = proofs_of(attempt)
    return tuple(
        each.model_copy(update={"proof": proofs[each.fingerprint]}) if each.fingerprint in proofs else each
        for each in failures
    )


def reads_notes(facts: Sequence[Fact]) -> bool:
    opened = opening_of(facts)
    return bool(opened.model or opened.envelope.loop.executor in ("host", "human")) and not rerun_obstacle(facts)


def rerun_obstacle(facts: Sequence[Fact]) -> str | None:
    if (proposal := newest(facts, RulesProposed)) and not proposal.by_agent:
        return "is a rule change with no work to do again: stop it, and apply the mended rules"
    ended = newest(facts, LoopEnded)
    if ended and ended.spent in ("tokens", "cost"):
        then = "then resume it to carry its edits into a new flight" if has_edits(facts) else "and open another"
        return f"has spent its `{ended.spent}` budget, which spans every attempt: stop it, {then}"
    return None


def _awaiting_runner(standing: Standing) -> Held | None:
    if standing.waiting != "runner":
        return None
    reason = "Its work is accepted, and has yet to land. " if standing.stage == "evaluated" else ""
    if standing.environment is None:
        return Held(waiting="runner", reason=reason.strip())
    reason += f"Only a runner that advertises environment={standing.environment} may take it."
    return Held(waiting="runner", reason=reason, checkpoint=Checkpoint(stage=standing.stage, field="environments"))


def entry_as_json(entry: Entry) -> dict[str, object]:
    return {**entry.fact.model_dump(mode="json"), "seq": entry.seq, "at": entry.at.isoformat(), "hash": entry.hash}
