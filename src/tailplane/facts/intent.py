"""What a flight was opened for, resolved and pinned."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from tailplane.facts.base import Frozen
from tailplane.facts.ci import CiRun, Merge


class StoredLog(Frozen):
    blob: str
    job: str | None = None
    at: datetime | None = Field(default=None, exclude_if=lambda at: at is None)
    """The first time that it states, if it does near its start. Cleaning removes the times."""


class StoredReport(Frozen):
    """A test report's failed cases, redacted, as JSON."""

    blob: str
    name: str


class LogSubject(Frozen):
    type: Literal["log"] = "log"
    logs: tuple[StoredLog, ...]


class RunSubject(Frozen):
    type: Literal["ci-run"] = "ci-run"
    run: CiRun
    job_id: int | None = None
    merge: Merge | None = None
    other_runs: tuple[CiRun, ...] = ()
    """For a pull request, the runs of its other workflows that failed or were still going."""
    wait: bool = False
    own_job: int | None = None
    """The job that tailplane runs in, when the run waits for nothing else."""


class ItemAddress(Frozen):
    """Where a tracker keeps a work item."""

    tracker: Literal["github", "gitlab", "gitea", "jira"]
    host: str
    project: str
    """A repository's path, or a Jira project's key."""
    id: str
    """A number, or a Jira key."""


class ItemSubject(Frozen):
    type: Literal["tracker"] = "tracker"
    address: ItemAddress | None
    """None for a file, and for a ticket that is only mentioned, which is read and never written to."""
    title: str
    url: str | None = None
    blob: str
    """The whole item with its comments, redacted, as it was when the flight opened."""

    @property
    def is_mentioned(self) -> bool:
        """Whether the intent is a question or a task that links to the ticket, and not the ticket itself."""
        return self.address is None and self.url is not None


class Intent(Frozen):
    text: str
    key: str | None = None
    """Shared by every spelling of one item. Plain text has none."""
    subject: LogSubject | RunSubject | ItemSubject | None = None
    paths: tuple[str, ...] = ()
    """The folders of a monorepo that the first pass looks in."""
    base: str | None = None
    """The last good commit, where the user named one. With no subject, the base of the change that this is about."""
    baseline: tuple[StoredLog, ...] = ()
    """Passing logs that the user handed over."""
    base_logs: tuple[StoredLog, ...] = ()
    """Logs of the base branch that the user handed over."""
    reports: tuple[StoredReport, ...] = ()
    caveats: tuple[str, ...] = ()
    """What was noticed while resolving it, to be shown with the result."""
    is_remark: bool = Field(default=False, exclude_if=lambda is_remark: not is_remark)
    """Whether the text is a person's words about a build, and not only the build's name."""

    def with_remark(self, words: str) -> Self:
        return self.model_copy(update={"text": words, "is_remark": True}) if words else self

    @property
    def headline(self) -> str:
        """A ticket's title, or else what was asked."""
        if isinstance(self.subject, ItemSubject) and not self.subject.is_mentioned:
            return self.subject.title or self.text
        return self.text

    @property
    def item(self) -> ItemAddress | None:
        return self.subject.address if isinstance(self.subject, ItemSubject) else None


class PinnedRepository(Frozen):
    name: str
    commit: str | None
    """None for a repository that the rules supplied, of which there is nothing to read."""
    path: str | None = None
    """A checkout that holds the commit. With none, the source is read from the forge."""
    origin: str | None = None
    """Where it is fetched from and pushed to, without any credential."""
    branch: str | None = None
    """The branch that a change to this commit is proposed against."""
    nearby: str | None = Field(default=None, exclude_if=lambda nearby: nearby is None)
    """A checkout of the repository that lacks the commit. Experiments fetch that, and use its dependencies."""


def log_key(digests: Sequence[str]) -> str:
    return "log:" + (
        digests[0] if len(digests) == 1 else hashlib.sha256(" ".join(sorted(digests)).encode()).hexdigest()
    )


def rule_change_prefix(repository: str = "") -> str:
    """How the key starts of a change to this repository's narrowings, or with none, to root and the work kinds."""
    return f"rules:{repository.lower()}:"


def run_key(host: str, repository: str, run_id: int) -> str:
    return f"run:{host}/{repository}/{run_id}".lower()
