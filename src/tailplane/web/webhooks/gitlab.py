"""GitLab's `Pipeline Hook` deliveries."""

from collections.abc import Mapping

from fastapi import HTTPException
from pydantic import BaseModel

from tailplane.flights.requests.webhooks import Delivery
from tailplane.forges.addresses import RunAddress
from tailplane.forges.gitlab.instance import configured_instance
from tailplane.web.webhooks.payloads import Number, ProjectName, event_in, matches, parsed, secret_in

SECRET = "TAILPLANE_GITLAB_WEBHOOK_SECRET"


class _Work(BaseModel):
    id: Number
    status: str


class _Project(BaseModel):
    path_with_namespace: ProjectName


class _Event(BaseModel):
    object_attributes: _Work
    project: _Project
    builds: list[_Work] = []


def check_token(headers: Mapping[str, str]) -> None:
    secret = secret_in(SECRET)
    if not (token := headers.get("x-gitlab-token")):
        raise HTTPException(401, "The delivery has no X-Gitlab-Token: give the webhook a secret token on GitLab.")
    if not matches(token, secret):
        raise HTTPException(401, f"The X-Gitlab-Token does not match: give the webhook the secret in {SECRET}.")


def failed_run(headers: Mapping[str, str], body: bytes) -> Delivery | None:
    if event_in(headers, "X-Gitlab-Event") != "Pipeline Hook":
        return None
    event, instance = parsed(_Event, body), configured_instance()
    if event.object_attributes.status != "failed":
        return None
    address = RunAddress(instance.host, instance.prefix + event.project.path_with_namespace, event.object_attributes.id)
    # A pipeline keeps its number when it is retried, and only its jobs get new ones.
    attempt = max((job.id for job in event.builds if job.status == "failed"), default=0)
    # Not X-Gitlab-Event-UUID, which is shared by every event that one webhook sets off.
    return Delivery("gitlab", headers.get("idempotency-key"), address, attempt)
