"""Which run a CI job was started for, read from its runner's variables."""

import os
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from tailplane.facts.ci import CiRun
from tailplane.facts.errors import BadInput
from tailplane.forges.github import replies
from tailplane.forges.github.actions import GitHubActions
from tailplane.forges.github.instance import configured_instance, find_token


class Trigger(NamedTuple):
    url: str
    ended: CiRun | None = None
    """The run as a `workflow_run` event gives it. None is this job's own run, which is still going."""


class _Event(BaseModel):
    workflow_run: replies.Run


def read_trigger() -> Trigger:
    if os.environ.get("GITLAB_CI"):
        return Trigger(_variable("CI_PIPELINE_URL"))
    if not os.environ.get("GITHUB_ACTIONS"):
        raise BadInput("This is not a GitHub Actions or GitLab CI job: elsewhere, use `tailplane diagnose`.")
    repository = _variable("GITHUB_REPOSITORY")
    runs = f"{_variable('GITHUB_SERVER_URL').rstrip('/')}/{repository}/actions/runs"
    if _variable("GITHUB_EVENT_NAME") != "workflow_run":
        return Trigger(f"{runs}/{_variable('GITHUB_RUN_ID')}/attempts/{_variable('GITHUB_RUN_ATTEMPT')}")
    instance = configured_instance()
    run = _event().workflow_run.as_fact(instance.host, repository)
    forge = GitHubActions(instance, find_token(instance.host))
    # The event lists no pull request for a fork's run, and calls a run that timed out cancelled.
    run = forge.with_pull_request(forge.settled(run))
    return Trigger(f"{runs}/{run.id}/attempts/{run.attempt}", run)


def _event() -> _Event:
    path = _variable("GITHUB_EVENT_PATH")
    try:
        return _Event.model_validate_json(Path(path).read_bytes())
    except (OSError, ValidationError):
        raise BadInput(f"{path} does not hold a workflow_run event: leave GITHUB_EVENT_PATH as it was set.") from None


def _variable(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise BadInput(f"{name} is not set: pass the runner's own variables on to tailplane.")
