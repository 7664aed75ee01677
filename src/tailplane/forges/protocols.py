"""The clients that a service implements: for reading runs, posting results and opening pull requests."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from tailplane.code.repository import Repository
from tailplane.facts.ci import CiJob, CiRun, Merge
from tailplane.facts.people import Credential
from tailplane.forges.addresses import RunAddress


class CiForge(Protocol):
    """Reads CI runs, from any thread. Every failure is a `BadInput` or a `ServiceError`."""

    def credentials(self) -> Sequence[Credential]:
        """The secrets in use, so that they can be redacted."""

    def check_access(self) -> str:
        """Say which token works where, or raise."""

    def find_run(self, address: RunAddress) -> CiRun:
        """The attempt that the address means, with its pull request. One with nothing to diagnose is `BadInput`.

        A pull request means the latest failed run of its head commit, or else one that is still going.
        """

    def merge_built(self, run: CiRun) -> Merge | None:
        """What the run built in place of `run.commit`. None if it built that commit, or nothing shows which."""

    def jobs(self, run: CiRun) -> list[CiJob]:
        """Every job of the run's attempt, as it stands now. It is polled while any is running."""

    def other_attempts(self, run: CiRun) -> list[CiJob]:
        """The jobs of the run's earlier and later attempts. Any that `jobs` also gives is ignored."""

    def job_log(self, run: CiRun, job: CiJob) -> Iterator[bytes]:
        """The raw log, fetched as it is iterated."""

    def runs_of_commit(self, run: CiRun) -> list[CiRun]:
        """The other runs of the same head commit, of any workflow and in any state, newest first."""

    def last_green_run(self, run: CiRun) -> CiRun | None:
        """The workflow's latest earlier pass on the same branch, or else on the base branch."""

    def base_runs(self, run: CiRun) -> list[CiRun]:
        """A page of the workflow's other runs on the base branch, in any state, newest first.

        The base branch is the pull request's, or else the default one. Runs of forks and pull requests are left
        out, and so are those created after `run`.
        """

    def repository(self, name: str, commit: str) -> Repository:
        """The source with no checkout. Nothing is fetched until it is asked for."""


class Annotation(NamedTuple):
    path: str
    first: int
    last: int
    message: str


class Check(NamedTuple):
    title: str
    summary: str
    """Markdown."""
    annotations: tuple[Annotation, ...] = ()


class Target(NamedTuple):
    """Where a check goes."""

    repository: str
    commit: str
    name: str
    identity: str
    """Tells this check from others of the same name."""
    url: str | None = None


class Posted(NamedTuple):
    what: str
    url: str | None


class Comment(NamedTuple):
    id: int
    body: str
    url: str | None


class Thread(Protocol):
    """One pull or merge request's comments. Each write is sent once: use `look_then_write`."""

    def own_comments(self) -> list[Comment]:
        """Those written by the token's own account, oldest first."""

    def add(self, body: str) -> None: ...

    def edit(self, comment: Comment, body: str) -> None: ...

    def delete(self, comment: Comment) -> None:
        """Remove a duplicate, even after the lease is lost. A comment that is already gone is no error."""


class Poster(Protocol):
    """Writes about one run. Every failure is a `BadInput` or a `ServiceError`."""

    def superseded(self) -> bool:
        """Whether a later attempt, or a later run of the same workflow, event and branch, has taken its place."""

    def post_check(self, check: Check) -> Posted | None:
        """Mark the commit, once and never in red. None where the forge has no harmless way to."""

    def retire_check(self, check: Check) -> Posted | None:
        """Replace what an earlier attempt left on the commit, if it left anything."""

    def thread(self, number: int) -> Thread: ...


class Proposal(NamedTuple):
    branch: str
    base: str
    title: str
    body: str


class Proposed(NamedTuple):
    name: str
    """As the forge's users say it: `pull request #3`, or `merge request !3`."""
    url: str
    commit: str | None
    is_open: bool


class Proposals(Protocol):
    def of_branch(self, branch: str, since: datetime) -> list[Proposed]:
        """The pull requests from the branch, open or not, and not a fork's. Any before `since` may be missed."""

    def open(self, proposal: Proposal) -> Proposed:
        """Open a pull request. The write is not retried, so use `look_then_write`."""
