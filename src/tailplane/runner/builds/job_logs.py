"""One job's window and first pass."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from tailplane.facts.context import FirstPass, LogRead, PassingLog
from tailplane.facts.diagnosis import Citation, Failure
from tailplane.facts.intent import StoredLog
from tailplane.logs.formats.gate import GATE
from tailplane.logs.scan import scan
from tailplane.runner.journal import Journal

# A runner's own set-up and clean-up fit in this, and a build does not.
_GATE_LINES = 100


class JobLog(NamedTuple):
    blob: str
    job: str | None = None
    step: str | None = None
    url: str | None = None
    steps_run: tuple[str, ...] = ()


class Reading(NamedTuple):
    log: LogRead
    first_pass: FirstPass

    @property
    def is_gate(self) -> bool:
        """Whether the job failed only to report that another did, in words or with a bare `exit 1`."""
        failures, is_short = self.first_pass.failures, self.log.line_count <= _GATE_LINES
        return bool(failures) and all(
            failure.summary == GATE or (is_short and failure.command == "exit 1") for failure in failures
        )


def read_log(log: JobLog, baseline: Sequence[StoredLog], journal: Journal) -> Reading:
    scanned = scan(
        journal.read_blob(log.blob),
        chain.from_iterable(journal.read_blob(stored.blob) for stored in baseline) if baseline else None,
        log.step,
        log.steps_run,
    )
    step = log.step or scanned.step
    read = LogRead(
        job=log.job,
        step=step,
        blob=log.blob,
        line_count=scanned.line_count,
        window=tuple(scanned.window()),
        # Of several, none is known to be this job's.
        passing=PassingLog(blob=baseline[0].blob) if len(baseline) == 1 else None,
    )
    found = scanned.first_pass(lambda: journal.read_blob(log.blob))

    def in_job(evidence: Sequence[Citation]) -> tuple[Citation, ...]:
        return tuple(citation.model_copy(update={"job": log.job}) for citation in evidence)

    def placed(failure: Failure) -> Failure:
        update = {
            "job": log.job,
            "step": step if failure.step == scanned.step else failure.step,
            "url": log.url,
            "evidence": in_job(failure.evidence),
            "instances": tuple(
                each.model_copy(update={"evidence": in_job(each.evidence), "url": log.url})
                for each in failure.instances
            ),
        }
        return failure.model_copy(update=update)

    diagnosis = found.diagnosis.model_copy(update={"evidence": in_job(found.diagnosis.evidence)})
    return Reading(
        read,
        found.model_copy(
            update={
                "diagnosis": diagnosis,
                "failures": tuple(map(placed, found.failures)),
                "aside": tuple(map(placed, found.aside)),
            }
        ),
    )
