"""Merges many jobs' failures into one list of causes, with a note on each job that leads no cause."""

from collections.abc import Iterable, Sequence

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure
from tailplane.logs.advice import suggest_fix
from tailplane.logs.failures import joined
from tailplane.runner.builds.job_logs import Reading


def worth_showing(readings: Sequence[Reading], asked_for: str | None = None) -> list[Reading]:
    """Keep the jobs with their own cause, the one asked for first, then the clearest. If none has one, keep one job."""
    failed = [reading for reading in readings if reading.first_pass.failures]
    own = [reading for reading in failed if not reading.is_gate]
    own.sort(key=lambda reading: (reading.log.job != asked_for, -reading.first_pass.diagnosis.confidence))
    return own or failed[:1] or list(readings[:1])


def combine(first_passes: Sequence[FirstPass]) -> FirstPass:
    by_cause: dict[str, Failure] = {}
    for failure in (failure for first_pass in first_passes for failure in first_pass.failures):
        known = by_cause.get(failure.fingerprint)
        by_cause[failure.fingerprint] = _joined(known, failure) if known else failure
    first, failures = first_passes[0], tuple(by_cause.values())
    diagnosis = first.diagnosis
    if first.failures and first.failures[0].attribution != failures[0].attribution:
        # The advice was for a verdict that no longer stands.
        diagnosis = diagnosis.model_copy(update={"fix": suggest_fix(failures[0])})
    return FirstPass(
        diagnosis=diagnosis,
        failures=failures,
        # Jobs may run the same tests, so only the largest count is certain.
        unnamed_tests=max(each.unnamed_tests for each in first_passes),
        unread_lines=sum(each.unread_lines for each in first_passes),
    )


def notes_on(readings: Iterable[Reading], failures: Sequence[Failure]) -> dict[str, str]:
    leads = {failure.fingerprint: failure.job for failure in failures}
    notes = {}
    for reading in readings:
        job, own = reading.log.job, reading.first_pass.failures
        if job is None or job in leads.values():
            continue
        others = list(dict.fromkeys(filter(None, (leads.get(failure.fingerprint) for failure in own))))
        if reading.is_gate:
            notes[job] = "only reports another job's failure"
        elif others:
            which = "" if others == [failures[0].job] else f" as {', '.join(others)}"
            notes[job] = f"same cause{'s' if len(own) > 1 else ''}{which}"
        else:
            notes[job] = own[0].summary if own else "no cause found in its log"
    return notes


def _joined(known: Failure, other: Failure) -> Failure:
    jobs = dict.fromkeys((*known.other_jobs, other.job, *other.other_jobs))
    update: dict[str, object] = {"other_jobs": tuple(job for job in jobs if job and job != known.job)}
    # Two workflows were compared apart. "Not your change" stands only if both say so.
    if known.attribution not in (other.attribution, "this-change"):
        if other.attribution == "this-change":
            update |= other.model_dump(include={"attribution", "because", "changed_lines", "more_changed_lines"})
        elif known.attribution != "unknown":
            doubt = f"That does not explain the same failure in {other.job}."
            update |= {"attribution": "unknown", "because": (*known.because, doubt)}
    return joined(known, other).model_copy(update=update)
