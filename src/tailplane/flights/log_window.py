"""The window of a log that the user hands over."""

from collections.abc import Iterator

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Line
from tailplane.flights.intents.files import opened_logs
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan


def window_of(source: str, baseline: str | None, chars: int, redactor: Redactor) -> tuple[str | None, list[Line]]:
    """The job and its window. Of the jobs in a zip, the one with the clearest failure."""

    def passing_blocks(source: str, job: str | None) -> Iterator[bytes]:
        with opened_logs(source) as logs:
            for log in [log for log in logs if log.job == job] or logs:
                yield from clean(log.chunks, redactor)

    with opened_logs(source) as logs:
        scans = (
            (log.job, scan(clean(log.chunks, redactor), passing_blocks(baseline, log.job) if baseline else None))
            for log in logs
        )
        job, best = next(scans) if len(logs) == 1 else max(scans, key=lambda scanned: _clarity(scanned[1].first_pass()))
    return job, best.window(chars)


def _clarity(first_pass: FirstPass) -> float:
    return first_pass.diagnosis.confidence if first_pass.failures else -1
