"""The Jira that the environment names, and how to sign in to its API."""

import os
from base64 import b64encode
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from tailplane.facts.errors import BadInput, TailplaneError
from tailplane.facts.people import Credential
from tailplane.forges.addresses import host_of
from tailplane.forges.credentials import url_in
from tailplane.forges.http import Api
from tailplane.forges.refusals import Refusals


class Instance(NamedTuple):
    url: str
    """Includes the folder that Jira is served from, if any."""
    email: str
    gateway: str | None = None
    """Where the API is, if not at `url`. A token with scopes is accepted only at Atlassian's gateway."""

    @property
    def host(self) -> str:
        return host_of(urlsplit(self.url))

    @property
    def cloud(self) -> bool:
        return bool(self.email or self.gateway) or self.host.endswith(".atlassian.net")

    def login(self, token: Credential) -> Credential:
        """The token as it is sent."""
        if not self.cloud:
            return token
        if not self.email:
            raise BadInput("Jira Cloud takes a token only with its account's address: set JIRA_EMAIL.")
        return Credential(token.name, b64encode(os.fsencode(f"{self.email}:{token.reveal()}")).decode())


def configured_instance() -> Instance | None:
    if not (url := url_in("JIRA_URL")):
        return None
    return Instance(url, os.environ.get("JIRA_EMAIL", "").strip(), url_in("JIRA_API_URL"))


def open_api(instance: Instance, token: Credential | None) -> Api:
    headers = {"Accept": "application/json"}
    if token:
        headers["Authorization"] = f"{'Basic' if instance.cloud else 'Bearer'} {instance.login(token).reveal()}"
    sign_in = (
        "set JIRA_EMAIL and JIRA_TOKEN to the address and API token of an account that can browse the project"
        if instance.cloud
        else "set JIRA_TOKEN to a personal access token that can browse the project"
    )
    refusals = Refusals("Jira", "JIRA_API_URL" if instance.gateway else "JIRA_URL", token, sign_in)

    def explain(response: httpx.Response, what: str) -> TailplaneError:
        error = refusals(response, what)
        if token and instance.cloud and (advice := _scope_advice(instance, response.status_code)):
            return type(error)(f"{error} {advice}")
        return error

    return Api(f"{instance.gateway or instance.url}/rest/api/{3 if instance.cloud else 2}", None, headers, explain)


def _scope_advice(instance: Instance, status: int) -> str | None:
    """The gateway answers 401 for a missing scope. A site takes a scoped token for no login, and hides its tickets."""
    if instance.gateway:
        scopes = "It needs the scopes read:jira-work, read:jira-user and, to write, write:jira-work."
        return scopes if status == 401 else None
    if status not in (401, 403, 404):
        return None
    return (
        "For a token with scopes, set JIRA_API_URL to https://api.atlassian.com/ex/jira/ID, "
        f"with the ID that {instance.url}/_edge/tenant_info shows."
    )
