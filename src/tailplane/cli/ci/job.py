"""One CI job's work: diagnose a red run, resolve a green one, and leave any other alone."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from tailplane.drivers.embedded import carry
from tailplane.facts.ci import CiJob, CiRun, Result
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.lifecycle import Admitted
from tailplane.flights.access import local_person
from tailplane.flights.intents.builds import BuildRequest
from tailplane.flights.opening import Options
from tailplane.flights.service import LocalService
from tailplane.forges.addresses import parse_run_address
from tailplane.forges.github import replies
from tailplane.forges.github.actions import GitHubActions
from tailplane.forges.github.instance import configured_instance, find_token
from tailplane.forges.registry import connect
from tailplane.forges.writing import poster_for
from tailplane.reports.escaping import markdown_text
from tailplane.reports.markdown import flight_as_markdown
from tailplane.reports.view import FlightView, view_flight
from tailplane.runner.equipment import equip
from tailplane.runner.landing.check_run import resolve_check_run
from tailplane.settings import NO_MODEL, Settings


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


KIND = "diagnose-check"
_LEFT_ALONE = {
    "cancelled": "The run was cancelled",
    "skipped": "No job of the run was run",
    "running": "No job has failed and some are still going",
}


def do_job(settings: Settings) -> Iterator[str]:
    """Yield what there is to tell, as Markdown."""
    trigger = read_trigger()
    run, result, own_job = _standing(trigger)
    if result in _LEFT_ALONE:
        yield f"{_LEFT_ALONE[result]}, so nothing was posted."
    elif _superseded(run):
        yield "A later run has superseded this one, so nothing was posted."
    elif result == "passed":
        yield "The run passed."
        yield markdown_text(resolve_check_run(run).summary)
    else:
        yield from _diagnose(trigger.url, own_job, settings)


def _standing(trigger: Trigger) -> tuple[CiRun, Result, int | None]:
    """The run, how it has gone, and this job's id if it is all that the run still waits for."""
    if trigger.ended:
        return trigger.ended, trigger.ended.result, None
    if not (address := parse_run_address(trigger.url)):
        raise BadInput("The runner's variables do not name a run: leave them as the runner set them.")
    forge = connect(address.host)
    run = forge.find_run(address)
    jobs = forge.jobs(run)
    running = [job.id for job in jobs if job.result == "running"]
    return run, _result_so_far(jobs), running[0] if len(running) == 1 else None


def _result_so_far(jobs: Sequence[CiJob]) -> Result:
    """One of the running jobs is this one."""
    results = [job.result for job in jobs if job.result == "running" or not job.allowed_to_fail]
    if "failed" in results:
        return "failed"
    if results.count("running") > 1:
        return "running"
    if "cancelled" in results:
        return "cancelled"
    return "passed" if "passed" in results else "skipped"


def _superseded(run: CiRun) -> bool:
    # Not knowing must not cost the diagnosis. The landing asks again, and reports the refusal.
    with suppress(BadInput, ServiceError):
        return poster_for(run).superseded()
    return False


def _diagnose(url: str, own_job: int | None, settings: Settings) -> Iterator[str]:
    equipment, service = equip(settings), LocalService(lambda: settings, local_person())
    intent, repository = service.resolve_build(BuildRequest(url))
    if intent.subject and own_job:
        intent = intent.model_copy(update={"subject": intent.subject.model_copy(update={"own_job": own_job})})

    def fly(model: str | None) -> tuple[FlightView, bool]:
        flight = service.open_resolved(Options(KIND, model), intent, repository)
        carry(service.store, flight, equipment)
        entries = service.entries(flight)
        return view_flight(flight, entries), any(isinstance(entry.fact, Admitted) for entry in entries)

    try:
        view, admitted = fly(None)
        # A fork's job gets no key, and a provider can be down. The first pass is still worth posting.
        trouble = view.reason if view.model and view.diagnosis and not admitted and view.ending != "grounded" else None
    except BadInput as error:
        if settings.model is None:
            raise
        trouble = str(error)
    if trouble:
        yield f"The model gave no diagnosis, so this is the first pass. {markdown_text(trouble)}"
        view, _ = fly(NO_MODEL)
    yield flight_as_markdown(view)
    if view.landing:
        yield markdown_text(view.landing.summary)
