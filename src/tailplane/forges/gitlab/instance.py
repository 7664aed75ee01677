"""The GitLab that the environment names: its address, its API's paging, and what its HTTP errors mean."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

import httpx

from tailplane.facts.errors import BadInput, ServiceError, TailplaneError
from tailplane.facts.people import Credential
from tailplane.forges.addresses import host_of, project_in
from tailplane.forges.credentials import url_in
from tailplane.forges.http import PAGE_SIZE, Api, Missing, Query, segment
from tailplane.forges.refusals import UNSTATED_WAIT, duration, rate_limited, retry_after, until_reset

Item = TypeVar("Item")

SIGN_IN = "set GITLAB_TOKEN to an access token with the read_api scope"
_MOST_PAGES = 300
_AT_ONCE = 8
_API = "/api/v4"


class Instance(NamedTuple):
    host: str
    api_url: str
    prefix: str
    """The folder that the instance is served from, such as `gitlab/`, or nothing."""

    def project_in(self, path: str) -> str:
        return project_in(path, self.prefix)


def configured_instance() -> Instance:
    """GITLAB_URL, or else glab's GITLAB_HOST, or else the instance that runs this job, or else gitlab.com."""
    web_url, api_url = url_in("GITLAB_URL") or _glab_url(), None
    if not web_url:
        api_url = url_in("CI_API_V4_URL")
        web_url = url_in("CI_SERVER_URL") or api_url or "https://gitlab.com"
    web_url = web_url.removesuffix(_API)
    url = urlsplit(web_url)
    return Instance(host_of(url), api_url or web_url + _API, f"{url.path}/".lstrip("/"))


def _glab_url() -> str | None:
    """glab reads GITLAB_TOKEN too, so with this set the token is not one for gitlab.com."""
    host = os.environ.get("GITLAB_HOST", "").strip().rstrip("/")
    return f"https://{host}" if re.fullmatch(r"[\w.-]+(:\d{1,4})?(/[\w.-]+)*", host) else url_in("GITLAB_HOST")


def open_api(instance: Instance, token: Credential | None) -> Api:
    """The token goes as a bearer. GitLab's own PRIVATE-TOKEN header would follow a redirect to another host."""
    return Api(instance.api_url, token, {}, partial(explain, token))


def project_path(name: str) -> str:
    """`name` is a project's full path or its number."""
    return f"/projects/{segment(name)}"


def explain(token: Credential | None, response: httpx.Response, what: str) -> TailplaneError:
    status = response.status_code
    if status == 429:
        return _rate_limited(token, response)
    if status in (401, 403):
        return ServiceError(_denial(token, response, what))
    if status == 404:
        access = f"that the token from {token.name} can read it" if token else SIGN_IN
        return Missing(f"GitLab did not find {what}; check the name and, if the project is private, {access}.")
    if status in (400, 422):
        return Missing(f"GitLab could not resolve {what}; check that it exists and has been pushed.")
    return ServiceError(f"GitLab answered {status} when asked for {what}; check GITLAB_URL and try again.")


def _denial(token: Credential | None, response: httpx.Response, what: str) -> str:
    if not token:
        return f"GitLab needs a token to give {what}, and a job's own CI_JOB_TOKEN will not do; {SIGN_IN}."
    if response.status_code == 401:
        return f"GitLab rejected the token from {token.name} as wrong, expired or a job token; {SIGN_IN}."
    if "insufficient_scope" in response.text:
        return f"The token from {token.name} lacks the scope for {what}; give it read_api to read, or api to post."
    return f"The token from {token.name} has no access to {what}; give it the Reporter role or higher in the project."


def _rate_limited(token: Credential | None, response: httpx.Response) -> ServiceError:
    if (wait := retry_after(response)) is None:
        wait = until_reset(response, "ratelimit-reset") or UNSTATED_WAIT
    advice = "try again then" if token else f"for a higher limit {SIGN_IN}"
    return rate_limited(f"GitLab's rate limit is used up and resets in {duration(wait)}; {advice}.", wait)


def notes(api: Api, shape: type[list[Item]], path: str, what: str) -> Iterator[Item]:
    """Oldest first. Notes that the token may not see are taken out after paging, so only an empty page is the end."""
    return api.until_empty(shape, path, what, {"order_by": "created_at", "sort": "asc", "per_page": PAGE_SIZE})


def every(api: Api, shape: type[list[Item]], path: str, what: str, query: Query | None = None) -> list[Item]:
    """Fetch a whole list, in growing batches of pages. Long lists come with no total, so a short page ends it."""

    def page(number: int) -> list[Item]:
        return api.fetch(shape, path, what, {**(query or {}), "per_page": PAGE_SIZE, "page": number})

    pages = [page(1)]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        while len(pages[-1]) == PAGE_SIZE:
            if (done := len(pages)) >= _MOST_PAGES:
                raise BadInput(
                    f"GitLab lists {_MOST_PAGES * PAGE_SIZE:,} entries or more as {what}, too many to read; "
                    "give a checkout with --repo, or a log file."
                )
            pages += pool.map(page, range(done + 1, min(done + min(done, _AT_ONCE), _MOST_PAGES) + 1))
    return [item for items in pages for item in items]
