"""A connection for writing, whose refusals name the credential and what it lacks."""

from collections.abc import Callable

import httpx

from tailplane.facts.errors import ServiceError, TailplaneError
from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.http import Api, Forbidden
from tailplane.forges.trackers import tracker_for

Explain = Callable[[httpx.Response, str], TailplaneError]


def api_for_writing(place: ItemAddress, needs: str, before_write: Callable[[], None]) -> tuple[Api, Credential]:
    tracker = tracker_for(place)
    if not (credentials := tracker.credentials()):
        variable = f"{place.tracker.upper()}_TOKEN"
        raise ServiceError(f"Writing to {place.host} needs a token with {needs}; set {variable}.")
    api, token = tracker.api, credentials[0]
    remedy = "check each value, and the fields that the project requires"
    api.explain, api.before_write = write_refusals(api.explain, token, needs, place.project, remedy), before_write
    return api, token


def write_refusals(explain: Explain, token: Credential | None, needs: str, project: str, if_invalid: str) -> Explain:
    """A forge's own refusals, but for those that mean something else when writing."""

    def explained(response: httpx.Response, what: str) -> TailplaneError:
        status, headers, writing = response.status_code, response.headers, response.request.method != "GET"
        if "retry-after" in headers or "x-github-sso" in headers or "rate limit" in response.text.lower():
            return explain(response, what)
        if status == 403 and "not permitted to create" in response.text:
            return Forbidden("This repository does not let GitHub Actions create pull requests; allow it in Settings.")
        # A forge answers 404 where it will not admit that there is something to write to.
        if token and (status == 403 or (writing and status == 404)):
            verb = "write" if writing else "read"
            return Forbidden(f"The token from {token.name} may not {verb} {what} in {project}; give it {needs}.")
        if writing and status in (400, 409, 422):
            return ServiceError(f"{response.request.url.host} rejected {what} as invalid ({status}); {if_invalid}.")
        return explain(response, what)

    return explained
