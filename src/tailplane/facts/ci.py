"""A CI run and its jobs, in the same words for every forge."""

from datetime import datetime
from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from tailplane.facts.base import Frozen

Result = Literal["passed", "failed", "cancelled", "skipped", "running"]


class PullRequest(Frozen):
    number: int
    url: str
    base_branch: str


class Merge(Frozen):
    """The commit that a forge makes up to test a pull request together with its base branch."""

    commit: str
    base_commit: str


class CiRun(Frozen):
    host: str
    """The forge's web host, with its port if it has one."""
    repository: str
    id: int
    attempt: int = 1
    url: str
    workflow: str
    workflow_id: str
    branch: str | None
    fork: str | None = None
    """The repository that holds the branch, when it is another one."""
    commit: str
    """The branch's head, on which checks are posted. CI may have built a `Merge` of it."""
    pull_request: PullRequest | None = None
    event: str
    result: Result
    created_at: datetime


class CiJob(Frozen):
    id: int
    name: str
    url: str | None
    result: Result
    """A job that ran out of time is `failed` where the forge says so, and `running` includes a queued one."""
    attempt: int = 1
    allowed_to_fail: bool = False
    failed_step: str | None = None
    steps_run: SkipJsonSchema[tuple[str, ...]] = Field(default=(), exclude=True, repr=False)
    """In order, for finding the failed step in a log that does not name it. They are never recorded."""
    ending: str | None = Field(default=None, exclude_if=lambda ending: ending is None)
    """Why the forge ended it, where no step's own failure did: a time-out, a lost runner, a billing block."""
    started_at: datetime | None = None
    finished_at: datetime | None = None
