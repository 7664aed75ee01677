"""A diagnosis in words. The terminal, Markdown and HTML only lay these out and escape them.

To say something new of a cause, add a `Row` in `_background`. A proof's words and every verdict are in `proofs.py`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tailplane.facts.diagnosis import SURE_ENOUGH, Citation, Diagnosis, Failure, LeftOut, Seen
from tailplane.facts.loop import Diagnosed
from tailplane.facts.proof import Proof
from tailplane.reports.proofs import is_proved, is_sure_or_proved, outdates_the_guess, proof_rows, verdict_of
from tailplane.reports.wording import (
    LOGGED,
    NO_EVIDENCE,
    NOT_KNOWN,
    Row,
    Tone,
    counted,
    found_elsewhere,
    more_causes,
    place,
    shortened,
    totals,
)

FIRST_PASS = "First pass, no model"


class Room(NamedTuple):
    """How much a form of the report has room for. None is no limit, and whatever is left out is counted or marked."""

    causes: int | None = None
    reasons: int | None = None
    """Sentences on whose change it is. Twice as many changed lines are shown."""
    proof_items: int | None = None
    """A proof's hunks or packages. Twice as many lines of each hunk are shown."""
    quotes_under_a_proof: bool = True
    summary_chars: int | None = None
    names: int = 20
    name_chars: int | None = None
    details: bool = True
    """Whether to give places, jobs, fingerprints, dropped quotes, and all of each later cause."""


FULL = Room()
COMMENT = Room(causes=5, proof_items=5, names=3, name_chars=200, details=False)
SCREEN = Room(causes=3, reasons=3, proof_items=3, quotes_under_a_proof=False, summary_chars=240, names=3, details=False)


class Cause(NamedTuple):
    heading: str
    number: int | None = None
    """Set where there are several causes."""
    verdict: str = ""
    tone: Tone = "warn"
    label: str = ""
    """What introduces a heading that is not tailplane's own finding."""
    scope: str = ""
    """The test that it fails, or how many, to tell it from the other causes."""
    job: str = ""
    """Set where it is not the first cause's job."""
    confidence: str = ""
    """Its category, and how far it can be trusted."""
    first_pass: bool = False
    preface: Sequence[Row] = ()
    """What to read before the evidence."""
    evidence: Sequence[Citation] = ()
    rows: Sequence[Row] = ()
    details: Sequence[Row] = ()
    """Names to look up, which a short form may leave out."""
    proof: Proof | None = None
    """For its runs, which the rows only sum up."""


class Explanation(NamedTuple):
    """In reading order."""

    first: Cause
    in_all: Row | None
    models: Cause | None
    """A model's cause, where it is in doubt or follows a proof. `first` is then the log's own failure."""
    unused_quotes: Sequence[Row]
    others: Sequence[Cause]
    unlisted: Row | None


def explain(
    diagnosed: Diagnosed,
    overruling: Diagnosis | None,
    doubts: Sequence[str],
    failures: Sequence[Failure],
    failed_tests: int,
    left_out: LeftOut | None,
    room: Room,
) -> Explanation:
    """`overruling` is the first pass, where a model's diagnosis must come second."""
    first_pass = diagnosed.first_pass or overruling is not None
    others = failures[1 : room.causes]
    several = len(failures) > 1 or failed_tests > 1
    more = more_causes(failures[1 + len(others) :], left_out)
    return Explanation(
        first=_first_cause(overruling or diagnosed.diagnosis, first_pass, failures, room),
        in_all=Row("In all:", f"{totals(failed_tests, failures, left_out)}.") if failures and several else None,
        models=_models_cause(diagnosed.diagnosis, doubts) if overruling else None,
        unused_quotes=list(_unused_quotes(diagnosed, room)),
        others=[_later_cause(failure, failures[:above], room) for above, failure in enumerate(others, 1)],
        unlisted=Row(text=f"And {more}.", tone="muted") if more else None,
    )


def _cause(failure: Failure, number: int | None, room: Room, earlier: Sequence[Failure] = ()) -> Cause:
    tests, proof = failure.tests if number else (), failure.proof
    proved, found = is_proved(failure), proof_rows(proof, room.proof_items, earlier) if proof else []
    attribution = proof.attribution if proof and outdates_the_guess(failure) else failure.attribution
    return Cause(
        heading=failure.summary,
        number=number,
        verdict=verdict_of(failure),
        tone="bad" if attribution == "this-change" else "warn",
        scope=(counted(failure.count, "test") if failure.count > 1 else shortened(tests[0], 60)) if tests else "",
        preface=found if proved else [],
        evidence=failure.evidence if room.quotes_under_a_proof or not proved else (),
        rows=[*_guesses(failure, room), *([] if proved else found), *_background(failure, room)],
        proof=proof if proof and proof.runs else None,
        details=[row for row in _details(failure, room) if row.names],
    )


def _first_cause(diagnosis: Diagnosis, first_pass: bool, failures: Sequence[Failure], room: Room) -> Cause:
    top = failures[0] if failures else None
    cause = _cause(top, 1 if failures[1:] else None, room) if top else Cause("")
    if top and top.proof and top.proof.confirmed:
        # "Mend that edit" would only repeat the proof. A linter says how.
        is_plain = (top.proof.verdict, top.attribution) == ("commit", "this-change") and top.category != "lint"
        remedy = [Row("Fix:", diagnosis.fix, tone="good")] if diagnosis.fix and not is_plain else []
        heading = _fitted(top.summary, room.summary_chars)
        return cause._replace(heading=heading, rows=[*cause.rows, *remedy, *_reproduce(top)])
    rivals = [
        Row(names=[_fitted(one.summary, room.summary_chars)], note=f"log {one.line}") for one in diagnosis.candidates
    ]
    # The figure is about the headline, and beside it "inconclusive" would seem to deny it.
    category = "" if first_pass and diagnosis.category == "inconclusive" else f"{diagnosis.category}, "
    unmentioned = top.summary if top and not first_pass and top.summary not in diagnosis.root_cause else ""
    return cause._replace(
        heading=_fitted(diagnosis.root_cause, room.summary_chars if first_pass else None),
        confidence=f"{category}{_sureness(diagnosis, first_pass)}",
        first_pass=first_pass,
        preface=[Row(LOGGED, names=[_fitted(unmentioned, room.summary_chars)])] if unmentioned else [],
        evidence=diagnosis.evidence or cause.evidence,
        rows=[
            *([Row("Or the cause may be:", items=rivals)] if rivals else []),
            *cause.rows,
            *([Row("Fix:", diagnosis.fix, tone="good")] if diagnosis.fix else []),
            *(_reproduce(top) if top else []),
        ],
    )


def _later_cause(failure: Failure, earlier: Sequence[Failure], room: Room) -> Cause:
    cause = _cause(failure, len(earlier) + 1, room._replace(reasons=room.reasons and room.reasons - 1), earlier)
    cause = cause._replace(job=failure.job if failure.job and failure.job != earlier[0].job else "")
    if room.details:
        return cause._replace(rows=[*cause.rows, *_reproduce(failure)])
    return cause._replace(evidence=cause.evidence[:1])


def _models_cause(diagnosis: Diagnosis, doubts: Sequence[str]) -> Cause:
    return Cause(
        heading=diagnosis.root_cause,
        label="The model gives a cause that is in doubt:" if doubts else "The model explains:",
        tone="warn" if doubts else "",
        preface=[Row(text=" ".join(doubts), tone="warn")] if doubts else [],
        evidence=diagnosis.evidence,
        rows=[Row("Its fix:", diagnosis.fix)] if diagnosis.fix else [],
    )


def _sureness(diagnosis: Diagnosis, first_pass: bool) -> str:
    """Only the first pass's figure is measured. What a model says of its own confidence is never shown."""
    if first_pass:
        return f"{diagnosis.confidence:.0%} sure" if diagnosis.confidence >= SURE_ENOUGH else "not sure"
    return "supported by the model's reading" if diagnosis.evidence else "not supported"


def _guesses(failure: Failure, room: Room) -> Iterator[Row]:
    if outdates_the_guess(failure):
        return
    if changed := failure.changed_lines[: room.reasons and 2 * room.reasons]:
        more = len(failure.changed_lines) - len(changed) + failure.more_changed_lines
        yield Row(diff=changed, more=f"… and {counted(more, 'more changed line')}" if more else "", tone="muted")
    if reasons := failure.because[: room.reasons]:
        label = NOT_KNOWN if failure.attribution == "unknown" else ""
        yield Row(label, " ".join([*reasons, *["…"] * (reasons != failure.because)]))


def _background(failure: Failure, room: Room) -> Iterator[Row]:
    if failure.owners:
        yield _listing("Owner:", failure.owners, room)
    if failure.seen:
        yield Row(text=_history(failure.seen, is_sure=is_sure_or_proved(failure)))
    if failure.advice:
        yield Row("Known failure:", failure.advice.text)
        if runbook := failure.advice.runbook:
            yield Row("Runbook:", names=[runbook], url=runbook, to_copy=True)


def _reproduce(failure: Failure) -> list[Row]:
    return [Row("Reproduce:", names=[failure.reproduce], to_copy=True)] if failure.reproduce else []


def _details(failure: Failure, room: Room) -> Iterator[Row]:
    yield _listing(f"{counted(failure.count, 'test')}:", failure.tests, room, failure.count)
    if room.details:
        yield _listing("Where:", failure.locations, room, len(failure.locations) + failure.more_locations)
        jobs = (failure.job, *failure.other_jobs) if failure.job else ()
        yield _listing("Jobs:" if failure.other_jobs else "Job:", jobs, room)._replace(url=failure.url or "")
        yield Row("Step:", names=[failure.step] if failure.step else [])
        yield Row("Fingerprint:", names=[failure.fingerprint])


def _history(seen: Seen, *, is_sure: bool) -> str:
    builds = f"{counted(seen.builds, 'other build')} since {seen.first_at:%Y-%m-%d}"
    if not is_sure:
        return f"The same guess was made for {builds}, as in flight {seen.flight}. The real causes may differ."
    by_a_model = seen.found and f"flight {seen.flight} found: {seen.found}"
    then = by_a_model or found_elsewhere(seen.flight, seen.attribution, seen.proved)
    return f"Seen in {builds}; {then}" if then else f"Seen in {builds}, last in flight {seen.flight}."


def _unused_quotes(diagnosed: Diagnosed, room: Room) -> Iterator[Row]:
    if aside := diagnosed.set_aside:
        places = ", ".join(map(place, aside))
        yield Row(text=f"{counted(len(aside), 'quote')} set aside ({places}): {NO_EVIDENCE.lower()}", tone="muted")
    if diagnosed.unchecked:
        quotes = counted(diagnosed.unchecked, "quote")
        yield Row(text=f"The model gave {quotes} past the limit, neither checked nor shown.", tone="muted")
    if rejected := diagnosed.rejected:
        each = [Row(text=f"{one.source}:", names=[one.quote], note=one.reason) for one in rejected if room.details]
        yield Row(text=f"{counted(len(rejected), 'quote')} dropped: not in the source named.", tone="warn", items=each)


def _listing(label: str, names: Sequence[str], room: Room, total: int = 0) -> Row:
    shown = [_fitted(name, room.name_chars) for name in names[: room.names]]
    rest = max(total, len(names)) - len(shown)
    return Row(label, names=shown, more=f"and {rest:,} more" if rest else "")


def _fitted(text: str, most: int | None) -> str:
    return shortened(text, most) if most else text
