"""Another workflow's jobs, under names that cannot be mistaken for the first one's."""

from collections.abc import Sequence

from tailplane.facts.context import FirstPass, LogRead
from tailplane.facts.diagnosis import Citation, Failure
from tailplane.runner.builds.job_logs import Reading


def prefixed_reading(reading: Reading, prefix: str) -> Reading:
    return Reading(prefixed_log(reading.log, prefix), prefixed(reading.first_pass, prefix))


def prefixed_log(log: LogRead, prefix: str) -> LogRead:
    return log.model_copy(update={"job": log.job and prefix + log.job})


def prefixed(first_pass: FirstPass, prefix: str) -> FirstPass:
    def cited(evidence: Sequence[Citation]) -> tuple[Citation, ...]:
        return tuple(each.model_copy(update={"job": each.job and prefix + each.job}) for each in evidence)

    def renamed(failure: Failure) -> Failure:
        job, others = failure.job and prefix + failure.job, tuple(prefix + job for job in failure.other_jobs)
        return failure.model_copy(update={"job": job, "other_jobs": others, "evidence": cited(failure.evidence)})

    diagnosis = first_pass.diagnosis.model_copy(update={"evidence": cited(first_pass.diagnosis.evidence)})
    return first_pass.model_copy(update={"diagnosis": diagnosis, "failures": tuple(map(renamed, first_pass.failures))})
