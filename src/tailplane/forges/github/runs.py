"""Finding a run on GitHub Actions: its pull request, the merge that it built, and the runs to compare it with."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

from pydantic import AliasPath, AwareDatetime, Field

from tailplane.facts.ci import CiRun, Merge, PullRequest
from tailplane.facts.errors import BadInput, TailplaneError
from tailplane.forges.addresses import RunAddress
from tailplane.forges.github import replies
from tailplane.forges.github.instance import repository_path
from tailplane.forges.github.repository import default_branch
from tailplane.forges.http import PAGE_SIZE, Api, Missing, Query, Reply, segment

# Runs from forks share branch names with the repository's own, so the newest may not be the one.
_CANDIDATES = 30
_PAGES_OF_COMMIT = 10
# Each cancelled run takes several requests to tell from one that ran out of time.
_CANCELLED_ASKED = 10


class Runs:
    def __init__(self, api: Api, host: str, settled: Callable[[CiRun], CiRun]) -> None:
        self._settled = settled
        self._api = api
        self._host = host
        self._default_branch = cache(lambda name: default_branch(api, name))

    def find(self, address: RunAddress) -> CiRun:
        name = address.repository
        if address.job_id is not None:
            return self.with_pull_request(self._settled(self._of_job(name, address.job_id)))
        if address.run_id is not None:
            return self.with_pull_request(self._settled(self._not_passed(name, address.run_id, address.attempt)))
        if address.pull_request is not None:
            return self._of_pull_request(name, address.pull_request)
        if run := self._latest_failed(name, address.branch):
            return self.with_pull_request(run)
        where = f" on branch {address.branch!r}" if address.branch else ""
        raise BadInput(f"{name} has no failed run{where}; give a run's URL or a log file.")

    def fetch(self, name: str, run_id: int, attempt: int | None = None) -> replies.Run:
        path, what = f"{repository_path(name)}/actions/runs/{run_id}", f"run {run_id} of {name}"
        if attempt is not None:
            path, what = f"{path}/attempts/{attempt}", f"attempt {attempt} of {what}"
        return self._api.fetch(replies.Run, path, what)

    def of_commit(self, run: CiRun) -> list[CiRun]:
        return [
            _on(one, run.pull_request)
            if (one.branch, one.fork) == (run.branch, run.fork) and not one.pull_request
            else one
            for one in self._with_newest_settled(self._every_run_of(run.repository, run.commit), run)
        ]

    def _with_newest_settled(self, runs: list[CiRun], but: CiRun) -> list[CiRun]:
        newest = {run.workflow_id: run.id for run in reversed(runs)}
        return [self._settled(run) if newest[run.workflow_id] == run.id else run for run in runs if run.id != but.id]

    def _latest_failed(self, name: str, branch: str | None) -> CiRun | None:
        failed = self._list(name, "runs", {"status": "failure", "branch": branch, "per_page": 1})
        cancelled = self._list(name, "runs", {"status": "cancelled", "branch": branch, "per_page": _CANCELLED_ASKED})
        runs = map(self._settled, sorted([*failed, *cancelled], key=_age, reverse=True))
        return next((run for run in runs if run.result == "failed"), None)

    def last_green(self, run: CiRun) -> CiRun | None:
        own = self._earlier(run, run.branch, run.fork, "success") if run.branch else []
        return next(iter(own or self.on_base(run, "success")), None)

    def on_base(self, run: CiRun, status: str | None = None) -> list[CiRun]:
        base = run.pull_request.base_branch if run.pull_request else self._default_branch(run.repository)
        return [_on(one, None) for one in self._earlier(run, base, None, status) if not started_by_pull_request(one)]

    def _earlier(self, run: CiRun, branch: str, fork: str | None, status: str | None) -> list[CiRun]:
        created = f"<={run.created_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        query: Query = {"status": status, "branch": branch, "created": created, "per_page": _CANDIDATES}
        runs = self._list(run.repository, f"workflows/{run.workflow_id}/runs", query)
        return [one for one in runs if one.fork == fork and one.id != run.id and _age(one) < _age(run)]

    def _every_run_of(self, name: str, commit: str) -> list[CiRun]:
        runs: dict[int, CiRun] = {}
        for page in range(1, _PAGES_OF_COMMIT + 1):
            found = self._list(name, "runs", {"head_sha": commit, "per_page": PAGE_SIZE, "page": page})
            runs |= {run.id: run for run in found}
            if len(found) < PAGE_SIZE:
                return sorted(runs.values(), key=_age, reverse=True)
        raise BadInput(f"Commit {commit[:7]} of {name} has more runs than GitHub lists: give the failed run's URL.")

    def _list(self, name: str, path: str, query: Query) -> list[CiRun]:
        reply = self._api.fetch(replies.Runs, f"{repository_path(name)}/actions/{path}", f"the runs of {name}", query)
        return sorted((run.as_fact(self._host, name) for run in reply.workflow_runs), key=_age, reverse=True)

    def with_pull_request(self, run: CiRun) -> CiRun:
        # A token that may not read pull requests still gets its diagnosis.
        with suppress(TailplaneError):
            if started_by_pull_request(run):
                if not run.pull_request and (pull := search_pull(self._api, run)):
                    return _on(run, pull.as_fact())
            elif run.pull_request and run.branch == self._default_branch(run.repository):
                # A push to the default branch is not part of a pull request that happens to start from it.
                return _on(run, None)
        return run

    def _not_passed(self, name: str, run_id: int, attempt: int | None) -> CiRun:
        run = self.fetch(name, run_id, attempt).as_fact(self._host, name)
        if run.result == "passed" and run.attempt > 1:
            raise BadInput(
                f"Run {run.id} of {name} passed on attempt {run.attempt}; "
                f"to diagnose the attempt before, end its URL with /attempts/{run.attempt - 1}."
            )
        if run.result in ("passed", "skipped"):
            state = "passed" if run.result == "passed" else "was skipped or awaits approval"
            raise BadInput(f"Run {run.id} of {name} {state}, so there is nothing to diagnose; give a run that failed.")
        return run

    def _of_job(self, name: str, job_id: int) -> CiRun:
        """The job's own attempt, which its URL does not name. A run can pass with a job that is allowed to fail."""
        job = self._api.fetch(replies.Job, f"{repository_path(name)}/actions/jobs/{job_id}", f"job {job_id} of {name}")
        if job.result in ("passed", "skipped"):
            state = "passed" if job.result == "passed" else "was skipped"
            raise BadInput(f"Job {job.name!r} {state}, so there is nothing to diagnose; give a failed job or its run.")
        return self.fetch(name, job.run_id, job.run_attempt).as_fact(self._host, name)

    def _of_pull_request(self, name: str, number: int) -> CiRun:
        pull = fetch_pull(self._api, name, number)
        # An edit or a label can start a workflow again on the same commit, and the newer run is the one that counts.
        current: dict[tuple[str, str], CiRun] = {}
        for run in self._every_run_of(name, pull.commit):
            if run.branch == pull.branch and run.result != "skipped":
                current.setdefault((run.workflow_id, run.event), run)
        standing = [self._settled(run) for run in current.values()]
        for result in ("failed", "running"):
            if found := next((run for run in standing if run.result == result), None):
                return _on(found, pull.as_fact())
        state = "no failed run" if current else "no run yet, or none that is approved,"
        raise BadInput(
            f"Pull request {number} of {name} has {state} on its latest commit {pull.commit[:7]}; "
            "to diagnose another run, give its URL."
        )


def _age(run: CiRun) -> tuple[float, int]:
    return run.created_at.timestamp(), run.id


def _on(run: CiRun, pull_request: PullRequest | None) -> CiRun:
    return run.model_copy(update={"pull_request": pull_request})


class Pull(Reply):
    number: int
    html_url: str
    created_at: AwareDatetime
    closed_at: AwareDatetime | None = None
    merge_commit_sha: str | None = None
    branch: str = Field(validation_alias=AliasPath("head", "ref"))
    commit: str = Field(validation_alias=AliasPath("head", "sha"))
    base_branch: str = Field(validation_alias=AliasPath("base", "ref"))

    def was_open_at(self, moment: datetime) -> bool:
        return self.created_at <= moment <= (self.closed_at or moment)

    def as_fact(self) -> PullRequest:
        return PullRequest(number=self.number, url=self.html_url, base_branch=self.base_branch)


def started_by_pull_request(run: CiRun) -> bool:
    return run.event.startswith("pull_request")


def fetch_pull(api: Api, name: str, number: int) -> Pull:
    return api.fetch(Pull, f"{repository_path(name)}/pulls/{number}", f"pull request {number} of {name}")


def search_pull(api: Api, run: CiRun) -> Pull | None:
    """Search for the pull request of a run that lists none: a fork's run, or one whose pull request has closed."""
    if not run.branch:
        return None
    # A fork's commit is not among the repository's own, so the branch gives the candidates and the commit picks one.
    owner = (run.fork or run.repository).partition("/")[0]
    query: Query = {"head": f"{owner}:{run.branch}", "state": "all", "per_page": PAGE_SIZE}
    pulls = api.fetch(
        list[Pull], f"{repository_path(run.repository)}/pulls", f"the pull request of run {run.id}", query
    )
    candidates = [pull for pull in pulls if pull.was_open_at(run.created_at)] or [
        pull for pull in pulls if pull.commit == run.commit
    ]
    return max(candidates, key=lambda pull: pull.commit == run.commit, default=None)


# The merge commit that a pull request's run built. GitHub's API names only the head, and today's merge.


_CHECKOUT_BYTES = 1 << 20
_MOST_CHECKOUTS = 3
# What actions/checkout prints, for the merge and then for any commit.
_CHECKED_OUT = re.compile(
    rb"HEAD is now at ([0-9a-f]{7,40}) Merge [0-9a-f]{40} into [0-9a-f]{40}"
    rb"|log -1 --format='?%H'?\r?\n(?:\S{1,40} )?'?([0-9a-f]{40})\b"
)


class _Parent(Reply):
    sha: str


class _Commit(Reply):
    sha: str
    parents: list[_Parent]
    made_at: AwareDatetime | None = Field(None, validation_alias=AliasPath("commit", "committer", "date"))


def checked_out(log: Iterable[bytes]) -> list[str]:
    """The first commits that a job's log says it checked out, some abbreviated. The rest of the log is not read."""
    start = bytearray()
    for chunk in log:
        start += chunk
        if len(start) >= _CHECKOUT_BYTES:
            break
    return [(merge or commit).decode() for merge, commit in _CHECKED_OUT.findall(start)[:_MOST_CHECKOUTS]]


def confirm_merge(api: Api, run: CiRun, commit: str, made_by: datetime | None = None) -> Merge | None:
    """`commit`, if it merges the run's head into something, and was not made later than `made_by`."""
    path, what = f"{repository_path(run.repository)}/commits/{segment(commit)}", f"the merge that run {run.id} built"
    try:
        found = api.fetch(_Commit, path, what, {"per_page": 1})
    except Missing:
        return None
    parents = [parent.sha for parent in found.parents]
    in_time = made_by is None or (found.made_at is not None and found.made_at <= made_by)
    return Merge(commit=found.sha, base_commit=parents[0]) if in_time and parents[1:] == [run.commit] else None
