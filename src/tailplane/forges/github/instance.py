"""The GitHub that the environment names: its address, its token, and what its HTTP errors mean."""

import re
import shutil
import subprocess
import time
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from tailplane.facts.errors import BadInput, ServiceError, TailplaneError
from tailplane.facts.people import Credential
from tailplane.forges.addresses import host_of
from tailplane.forges.credentials import checked_token, token_in, url_in
from tailplane.forges.http import Missing, segment
from tailplane.forges.refusals import UNSTATED_WAIT, duration, rate_limited, retry_after, until_reset

_GH_SECONDS = 10
SIGN_IN = "set GITHUB_TOKEN or run `gh auth login`"
_FOR_RUNS = "Actions, Contents and Pull requests"
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


class Instance(NamedTuple):
    host: str
    api_url: str
    answers_for: frozenset[str]
    """The hosts whose URLs are looked up at `api_url`. They are never contacted themselves."""

    @property
    def graphql_url(self) -> str:
        return f"{self.api_url.removesuffix('/v3')}/graphql"


def configured_instance() -> Instance:
    server_url, api_url = url_in("GITHUB_SERVER_URL"), url_in("GITHUB_API_URL")
    host = host_of(urlsplit(server_url or api_url or "https://github.com"))
    hosted = host == "github.com" or host.endswith(".ghe.com")
    api_url = api_url or (f"https://api.{host}" if hosted else f"{server_url}/api/v3")
    hosts = {host, host_of(urlsplit(api_url))}
    # An API address alone that is not shaped like an Enterprise one is a proxy or a stand-in for github.com.
    if not (server_url or hosted or api_url.endswith("/api/v3")):
        hosts.add("github.com")
    return Instance(host, api_url, frozenset(hosts))


def find_token(host: str) -> Credential | None:
    if token := token_in("GITHUB_TOKEN", "GH_TOKEN"):
        return token
    secret = _ask_gh(host)
    return checked_token("`gh auth token`", secret) if secret else None


def _ask_gh(host: str) -> str:
    if not (gh := shutil.which("gh")):
        return ""
    command = [gh, "auth", "token", "--hostname", host]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_GH_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""


def repository_path(name: str) -> str:
    if not re.fullmatch(r"[^/]+/[^/]+", name):
        raise BadInput(f"{name!r} is not a GitHub repository; name it as owner/repo.")
    return "/repos/" + "/".join(map(segment, name.split("/")))


def explain(token: Credential | None, response: httpx.Response, what: str, needs: str = _FOR_RUNS) -> TailplaneError:
    status = response.status_code
    if status in (403, 429) and (wait := _rate_limit_wait(response)) is not None:
        return _rate_limited(token, wait)
    if status in (401, 403):
        return _denied(token, response, what, needs)
    if status == 404:
        access = f"that the token from {token.name} can read it" if token else SIGN_IN
        return Missing(f"GitHub did not find {what}; check the name and, if the repository is private, {access}.")
    if status == 410:
        return BadInput(f"GitHub no longer has {what}, which expired or was deleted; rerun the job for a fresh one.")
    if status in (409, 422):
        return Missing(f"GitHub could not resolve {what}; check that it exists and has been pushed.")
    return ServiceError(f"GitHub answered {status} when asked for {what}; check GITHUB_API_URL and try again.")


def explain_issue(token: Credential | None, response: httpx.Response, what: str) -> TailplaneError:
    if response.status_code == 410:
        return Missing(f"GitHub no longer has {what}: it was deleted, or the repository's issues are turned off.")
    return explain(token, response, what, "Issues")


def _denied(token: Credential | None, response: httpx.Response, what: str, needs: str) -> ServiceError:
    if not token:
        return ServiceError(f"GitHub needs a token to give {what}, even in a public repository; {SIGN_IN}.")
    if response.status_code == 401:
        return ServiceError(f"GitHub rejected the token from {token.name} as wrong or expired; replace it.")
    if "x-github-sso" in response.headers:
        return ServiceError(f"The token from {token.name} needs single sign-on for {what}; authorise it on GitHub.")
    return ServiceError(f"The token from {token.name} may not read {what}; give it read access to {needs} there.")


def _rate_limit_wait(response: httpx.Response) -> float | None:
    spent = response.headers.get("x-ratelimit-remaining") == "0"
    if (wait := retry_after(response)) is not None:
        return wait
    if spent and (wait := until_reset(response, "x-ratelimit-reset")):
        return wait
    limited = spent or response.status_code == 429 or "rate limit" in response.text.lower()
    return UNSTATED_WAIT if limited else None


def _rate_limited(token: Credential | None, wait: float) -> ServiceError:
    reset = datetime.fromtimestamp(time.time() + wait, UTC)
    advice = "try again then" if token else f"{SIGN_IN} for a higher limit"
    message = f"GitHub's rate limit is used up and resets in {duration(wait)}, at {reset:%H:%M} UTC; {advice}."
    return rate_limited(message, wait)
