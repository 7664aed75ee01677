"""Turns a service's HTTP errors into one sentence to act on. None quotes the reply, which could echo the token."""

import time
from dataclasses import dataclass
from math import ceil

import httpx

from tailplane.facts.errors import ServiceError, TailplaneError
from tailplane.facts.people import Credential
from tailplane.forges.http import Explain, Forbidden, Missing, Transient

# In seconds. GitHub asks for this when a secondary limit names no time, and most of GitLab's limits go by the minute.
UNSTATED_WAIT = 60
_SHORT_WAIT = 10


def retry_after(response: httpx.Response) -> float | None:
    after = response.headers.get("retry-after", "")
    return int(after) if after.isdecimal() and len(after) < 8 else None


def until_reset(response: httpx.Response, header: str) -> float | None:
    """The seconds until the Unix time that the header gives."""
    reset = response.headers.get(header, "")
    return max(int(reset) - time.time(), 1) if reset.isdecimal() and len(reset) < 11 else None


def duration(seconds: float) -> str:
    return f"{ceil(seconds)} s" if seconds < 120 else f"{ceil(seconds / 60)} min"


def rate_limited(message: str, wait: float) -> ServiceError:
    """A rate limit that ends soon is waited out."""
    return Transient(message, wait) if wait <= _SHORT_WAIT else ServiceError(message)


@dataclass(frozen=True)
class Refusals:
    """An `Explain` for a service that needs no wording of its own."""

    service: str
    url_variable: str
    token: Credential | None
    sign_in: str
    """The advice that says which variable to set, and to what kind of token."""

    def __call__(self, response: httpx.Response, what: str) -> TailplaneError:
        status, service, token = response.status_code, self.service, self.token
        if status == 429:
            wait = UNSTATED_WAIT if (after := retry_after(response)) is None else after
            return rate_limited(f"{service}'s rate limit is used up; try again in {wait} s.", wait)
        if status == 404:
            access = f"that the token from {token.name} is valid and can read it" if token else self.sign_in
            return Missing(f"{service} did not find {what}; check the name and, if it is private, {access}.")
        if status not in (401, 403):
            return ServiceError(f"{service} answered {status} when asked for {what}; check {self.url_variable}.")
        if not token:
            return ServiceError(f"{service} needs a token to give {what}; {self.sign_in}.")
        if status == 401:
            return ServiceError(f"{service} rejected the token from {token.name} as wrong or expired; {self.sign_in}.")
        return ServiceError(f"The token from {token.name} has no access to {what}; {self.sign_in}.")


def write_refusals(explain: Explain, token: Credential | None, needs: str, project: str, if_invalid: str) -> Explain:
    """Wrap `explain`, so that a refused write names the token and the access that it `needs`."""

    def explained(response: httpx.Response, what: str) -> TailplaneError:
        status, headers, writing = response.status_code, response.headers, response.request.method != "GET"
        if "retry-after" in headers or "x-github-sso" in headers or "rate limit" in response.text.lower():
            return explain(response, what)
        if status == 403 and "not permitted to create" in response.text:
            return Forbidden("This repository does not let GitHub Actions create pull requests; allow it in Settings.")
        # A forge answers 404 where it will not admit that there is something to write to.
        if token and (status == 403 or (writing and status == 404)):
            verb = "write" if writing else "read"
            where = "" if what.endswith(f" {project}") else f" in {project}"
            return Forbidden(f"The token from {token.name} may not {verb} {what}{where}; give it {needs}.")
        if writing and status in (400, 409, 422):
            return ServiceError(f"{response.request.url.host} rejected {what} as invalid ({status}); {if_invalid}.")
        return explain(response, what)

    return explained
