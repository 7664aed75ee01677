"""Fetches a failed build's logs and diff, and runs the first pass on them."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter

from tailplane.attribution.ordering import cut_to_size, led_by, urgency
from tailplane.code.diffs import likeliest_first, summarise
from tailplane.code.relevance import Clues
from tailplane.code.repository import FileChange, Repository
from tailplane.facts.claim import Claim
from tailplane.facts.context import CommitSinceBase, Context, DiffRead, FirstPass
from tailplane.facts.diagnosis import Diagnosis
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import LogSubject, RunSubject, StoredReport
from tailplane.facts.record import newest
from tailplane.facts.text import some_of
from tailplane.logs.redaction import Redactor
from tailplane.reports.wording import counted
from tailplane.runner.builds.comparing import History
from tailplane.runner.builds.explaining import add_team_knowledge, with_real_paths, with_source_quoted
from tailplane.runner.builds.grouping import combine
from tailplane.runner.builds.origins import Build, FileOrigin, Origin
from tailplane.runner.builds.run_jobs import prefixed, prefixed_log
from tailplane.runner.hidden import with_files_hidden
from tailplane.runner.journal import Journal

_MOST_COMMITS = 20
_CAUSES_AS_CLUES = 5
_SET_UP_CATEGORIES = ("dependency", "container", "config", "permission", "network")
NOTHING_FAILED = FirstPass(
    diagnosis=Diagnosis(
        category="inconclusive",
        root_cause="The run ended with no failed job.",
        fix="There is nothing to fix, unless the run's own page shows an error.",
        confidence=0,
        evidence=(),
    ),
    failures=(),
)


def prepare_build(claim: Claim, journal: Journal, redactor: Redactor) -> tuple[Context, Repository | None]:
    journal.start("locate")
    origin = _origin(claim, journal, redactor)
    journal.finish("locate", origin.locate())

    journal.start("context")
    for caveat in claim.intent.caveats:
        journal.notice(caveat)
    builds, repository = origin.read(), with_files_hidden(origin.repository(), claim)
    explained = [
        _explain(build, claim.intent.reports if build is builds[0] else (), repository, journal, redactor)
        for build in builds
    ]
    parts = [found for found, _ in explained]
    first_pass = combine(parts or [NOTHING_FAILED])
    if first_pass.failures:
        first_pass = led_by(first_pass, sorted(first_pass.failures, key=lambda each: urgency(each.attribution)), parts)
    if gap := first_pass.gap:
        jobs = [
            build.prefix + job
            for build in builds
            for one in build.readings
            if one.first_pass.gap and (job := one.log.job)
        ]
        journal.notice(redactor.redact(f"{gap} A cause may be missing{f' from {some_of(jobs)}' if jobs else ''}."))
    causes = first_pass.failures
    first_pass = with_source_quoted(cut_to_size(first_pass), repository, redactor)
    first_pass = add_team_knowledge(first_pass, claim, repository, journal)
    diff = explained[0][1] if explained else None

    # A model is shown only the first few logs, so those with a cause of their own come before their repeats.
    rank = {failure.job: at for at, failure in reversed(list(enumerate(first_pass.failures)))}
    read = (
        build.history.with_versions(prefixed_log(reading.log, build.prefix), first_pass.failures)
        for build in builds
        for reading in build.readings
    )
    logs = tuple(sorted(read, key=lambda log: rank.get(log.job, len(first_pass.failures))))
    origin.account_for_jobs(causes)
    journal.report(*logs, *filter(None, [diff]), first_pass)
    lines = counted(sum(log.line_count for log in logs), "line") + (f" in {len(logs)} logs" if len(logs) > 1 else "")
    journal.finish("context", f"{lines}, and the diff since {diff.base[:7]}" if diff else lines)
    return Context(logs=logs, diff=diff, first_pass=first_pass), repository


def repository_of_build(claim: Claim, journal: Journal, redactor: Redactor) -> Repository | None:
    return with_files_hidden(_origin(claim, journal, redactor).repository(), claim)


def _explain(
    build: Build, reports: Sequence[StoredReport], repository: Repository | None, journal: Journal, redactor: Redactor
) -> tuple[FirstPass, DiffRead | None]:
    first_pass = add_reports(combine([reading.first_pass for reading in build.readings]), reports, journal, redactor)
    if not first_pass.failures:
        return first_pass, None
    first_pass = with_real_paths(first_pass, repository, journal)
    changes = _changes_since_green(build.history, repository, journal, redactor)
    first_pass = build.history.attribute(first_pass, build.readings, repository, changes.files if changes else None)
    return prefixed(first_pass, build.prefix), changes.summarised(first_pass, redactor) if changes else None


def _origin(claim: Claim, journal: Journal, redactor: Redactor) -> Origin:
    match claim.intent.subject:
        case RunSubject() as subject:
            # A log file needs no HTTP client, which takes time to import.
            from tailplane.runner.builds.whole_run import RunOrigin

            return RunOrigin(claim, subject, journal, redactor)
        case subject:
            assert isinstance(subject, LogSubject)
            return FileOrigin(claim, subject, journal, redactor)


def add_reports(
    first_pass: FirstPass, stored: Sequence[StoredReport], journal: Journal, redactor: Redactor
) -> FirstPass:
    if not stored:
        return first_pass
    from tailplane.logs.junit import Report, with_reports

    shape = TypeAdapter(Report)
    reports = [shape.validate_json(b"".join(journal.read_blob(report.blob))) for report in stored]
    return with_reports(first_pass, reports, redactor)


class Changes(NamedTuple):
    base: str
    repository: Repository
    files: list[FileChange]

    def summarised(self, first_pass: FirstPass, redactor: Redactor) -> DiffRead:
        focus = [location for failure in first_pass.failures for location in failure.locations]
        said = (
            text
            for failure in first_pass.failures[:_CAUSES_AS_CLUES]
            for text in (failure.summary, *failure.tests[:3], *(cited.quote for cited in failure.evidence))
        )
        clues = Clues("\n".join(said), first_pass.failures[0].category in _SET_UP_CATEGORIES)
        commits = self._commits(likeliest_first(self.files, focus, clues)[0].path, redactor) if self.files else []
        return DiffRead(
            base=self.base,
            head=self.repository.commit,
            summary=summarise(self.files, focus, clues=clues),
            commits=tuple(commits[:_MOST_COMMITS]),
            has_more_commits=len(commits) > _MOST_COMMITS,
        )

    def _commits(self, suspect: str, redactor: Redactor) -> list[CommitSinceBase]:
        """Those that changed the suspect file first. They only add to a prompt, so the diff stands without them."""
        try:
            commits = self.repository.log(self.base, None, _MOST_COMMITS + 1)
            touching = self.repository.log(self.base, suspect, _MOST_COMMITS) if commits[1:] else []
        except (BadInput, ServiceError):
            return []
        return [
            CommitSinceBase(
                id=commit.id,
                date=commit.date,
                author=redactor.redact(commit.author),
                subject=redactor.redact(commit.subject),
                touches=redactor.redact(suspect) if commit in touching else None,
            )
            for commit in dict.fromkeys([*touching, *commits])
        ]


def read_change(base: str, repository: Repository, journal: Journal, redactor: Redactor) -> DiffRead:
    """Read the diff for a flight about a change, such as a review, once for each attempt."""
    if (diff := newest(journal.facts, DiffRead)) is None:
        files = [change._replace(patch=redactor.redact(change.patch)) for change in repository.changes(base)]
        journal.report(diff := DiffRead(base=base, head=repository.commit, summary=summarise(files, [])))
    return diff


def _changes_since_green(
    history: History, repository: Repository | None, journal: Journal, redactor: Redactor
) -> Changes | None:
    if repository is None:
        return None
    try:
        base = history.last_good_commit()
        if base is None:
            return None
        changes = repository.changes(base)
    except (BadInput, ServiceError) as error:
        journal.notice(f"The diff from the last good commit could not be read. {error}")
        return None
    # Redacted before it is cut to size, since half a secret matches no pattern.
    redacted = [change._replace(patch=redactor.redact(change.patch)) for change in changes]
    return Changes(base, repository, redacted)
