"""The logs, the diff and the repository, as the model sees them. Tools and citation checks both read through this."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from tailplane.agent.assignment import Assignment
from tailplane.agent.evidence.results import ToolResult, results_in, results_shown
from tailplane.agent.progress import Progress
from tailplane.agent.prompting.text import split_lines
from tailplane.code.repository import Repository
from tailplane.code.staleness import shows
from tailplane.facts.changes import FlightProposed
from tailplane.facts.context import LogRead
from tailplane.facts.diagnosis import Citation, Line
from tailplane.facts.errors import BadInput
from tailplane.ledger import Investigation
from tailplane.logs import lookup
from tailplane.working_copy import WorkingCopy


class Sources:
    def __init__(
        self,
        assignment: Assignment,
        progress: Progress | None = None,
        *,
        shown: Iterable[str] = (),
        ledger: Investigation | None = None,
    ) -> None:
        """With no `progress`, tools' results can be cited from the texts that were `shown`, and from a `ledger`."""
        self._shown, self._ledger = list(results_shown(shown)), ledger
        self.assignment = assignment
        self.logs = assignment.context.logs
        self.has_ticket = bool(assignment.ticket)
        self.redact = assignment.redactor.redact
        self._progress = progress
        self.checkout = assignment.claim.repository.path if assignment.claim.repository else None
        self.hidden = assignment.claim.envelope.hidden
        self.takes_reports = assignment.claim.envelope.loop.executor == "host"
        """A host's agent has tools of its own, so it can see what tailplane cannot."""

    @property
    def ledger(self) -> Investigation:
        if self._progress is None or self._progress.ledger is None:
            raise BadInput("This flight keeps no ledger.")
        return self._progress.ledger

    @property
    def work_items_proposed(self) -> int:
        return self._progress.work_items if self._progress else 0

    @property
    def flights_proposed(self) -> Sequence[FlightProposed]:
        return self._progress.flights if self._progress else ()

    def blob_text(self, digest: str) -> str:
        return b"".join(self.assignment.port.read_blob(digest)).decode()

    @property
    def repository(self) -> Repository:
        if self.assignment.repository is None:
            raise BadInput("This flight has no repository to read.")
        return self.assignment.repository

    @property
    def working_copy(self) -> WorkingCopy:
        if self.assignment.working_copy is None:
            raise BadInput("This flight has no working copy to change or run code in.")
        return self.assignment.working_copy

    @property
    def change_under_test(self) -> str | None:
        diff = self.assignment.context.diff
        return f"{diff.base}..{diff.head}" if diff else None

    def paths(self) -> Sequence[str]:
        return self.assignment.repository.paths() if self.assignment.repository else ()

    def log(self, job: str | None) -> LogRead:
        for log in self.logs:
            if job in (None, log.job) or len(self.logs) == 1:
                return log
        raise BadInput(f"No log has that job's name; use one of: {', '.join(str(log.job) for log in self.logs)}.")

    @cached_property
    def passing_logs(self) -> dict[str | None, LogRead]:
        """By job. They have no window."""
        passing = {log.job: log.passing.blob for log in self.logs if log.passing}
        sizes = {blob: lookup.count_lines(self.assignment.port.read_blob(blob)) for blob in set(passing.values())}
        return {job: LogRead(job=job, blob=blob, line_count=sizes[blob], window=()) for job, blob in passing.items()}

    def passing_log(self, job: str | None) -> LogRead:
        if log := self.passing_logs.get(self.log(job).job):
            return log
        raise BadInput("This job has no passing log.")

    def results(self) -> list[ToolResult]:
        """What tools have returned as evidence, the newest first."""
        ledger = self._progress.ledger if self._progress else self._ledger
        found = [*(results_in(ledger, self.blob_text) if ledger else ()), *self._shown]
        return list({result.id: result for result in found}.values())[::-1]

    def log_lines(self, log: LogRead, first: int, last: int) -> list[Line]:
        return lookup.read_lines(self.assignment.port.read_blob(log.blob), first, last)

    def search_log(self, log: LogRead, pattern: str, limit: int) -> list[Line]:
        return lookup.search(self.assignment.port.read_blob(log.blob), pattern, limit)

    def ticket_lines(self) -> Sequence[Line]:
        if not self.has_ticket:
            raise BadInput("This flight has no ticket.")
        return self.assignment.ticket

    def diff_lines(self) -> list[Line]:
        diff = self.assignment.context.diff
        return split_lines(self.redact(diff.summary)) if diff else []

    def file_lines(self, path: str, rev: str | None = None) -> list[Line]:
        """Read a file, redacting it whole: a few lines from the middle of a private key do not look like one."""
        return split_lines(self.redact(self.repository.read(path, rev)))

    def marked(self, cited: Citation) -> Citation:
        """Mark a citation as edited if its lines are the flight's own work, and so not at its commit."""
        working_copy = self.assignment.working_copy
        if not (cited.is_of_a_file and working_copy and working_copy.tree != working_copy.pinned_tree):
            return cited
        try:
            before = self.file_lines(cited.source, working_copy.commit)[cited.first - 1 : cited.last]
        except BadInput:
            before = []
        return cited.model_copy(update={"edited": not shows(cited.quote, [line.text for line in before])})
