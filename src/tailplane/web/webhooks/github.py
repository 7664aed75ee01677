"""GitHub's `workflow_run` deliveries."""

import hmac
from collections.abc import Mapping
from urllib.parse import parse_qs

from fastapi import HTTPException
from pydantic import BaseModel

from tailplane.flights.requests.webhooks import Delivery
from tailplane.forges.addresses import RunAddress
from tailplane.forges.github.instance import configured_instance
from tailplane.web.webhooks.payloads import Number, ProjectName, event_in, matches, parsed, secret_in

SECRET = "TAILPLANE_GITHUB_WEBHOOK_SECRET"
# A run whose job ran out of time is delivered as cancelled, and only the API tells the two apart.
_MAY_HAVE_FAILED = ("failure", "timed_out", "startup_failure", "cancelled")


class _Run(BaseModel):
    id: Number
    run_attempt: Number = 1
    conclusion: str | None = None


class _Repository(BaseModel):
    full_name: ProjectName


class _Event(BaseModel):
    action: str
    workflow_run: _Run
    repository: _Repository


def signature_in(headers: Mapping[str, str]) -> str:
    """The delivery's signature. A missing secret or signature is refused before the body is read."""
    secret_in(SECRET)
    if not (signature := headers.get("x-hub-signature-256")):
        raise HTTPException(401, "The delivery has no X-Hub-Signature-256: give the webhook a secret on GitHub.")
    return signature


def check_signature(signature: str, body: bytes) -> None:
    if not matches(signature, b"sha256=" + hmac.digest(secret_in(SECRET), body, "sha256").hex().encode()):
        raise HTTPException(401, f"The signature does not match the body: give the webhook the secret in {SECRET}.")


def failed_run(headers: Mapping[str, str], body: bytes) -> Delivery | None:
    if event_in(headers, "X-GitHub-Event") != "workflow_run":
        return None
    # A form is the content type that GitHub offers first.
    if body.startswith(b"payload="):
        body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
    event = parsed(_Event, body)
    run = event.workflow_run
    if event.action != "completed" or run.conclusion not in _MAY_HAVE_FAILED:
        return None
    address = RunAddress(configured_instance().host, event.repository.full_name, run.id, run.run_attempt)
    return Delivery("github", headers.get("x-github-delivery"), address, run.run_attempt)
