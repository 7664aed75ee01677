"""The Jira that the environment names, and how to sign in to its API."""

import os
from base64 import b64encode
from typing import NamedTuple
from urllib.parse import urlsplit

from tailplane.facts.errors import BadInput
from tailplane.facts.people import Credential
from tailplane.forges.addresses import host_of
from tailplane.forges.credentials import url_in
from tailplane.forges.http import Api
from tailplane.forges.refusals import Refusals


class Instance(NamedTuple):
    url: str
    """Includes the folder that Jira is served from, if any."""
    email: str

    @property
    def host(self) -> str:
        return host_of(urlsplit(self.url))

    @property
    def cloud(self) -> bool:
        return bool(self.email) or self.host.endswith(".atlassian.net")

    def login(self, token: Credential) -> Credential:
        """The token as it is sent."""
        if not self.cloud:
            return token
        if not self.email:
            raise BadInput("Jira Cloud takes a token only with its account's address: set JIRA_EMAIL.")
        return Credential(token.name, b64encode(os.fsencode(f"{self.email}:{token.reveal()}")).decode())


def configured_instance() -> Instance | None:
    url = url_in("JIRA_URL")
    return Instance(url, os.environ.get("JIRA_EMAIL", "").strip()) if url else None


def open_api(instance: Instance, token: Credential | None) -> Api:
    headers = {"Accept": "application/json"}
    if token:
        headers["Authorization"] = f"{'Basic' if instance.cloud else 'Bearer'} {instance.login(token).reveal()}"
    sign_in = (
        "set JIRA_EMAIL and JIRA_TOKEN to the address and API token of an account that can browse the project"
        if instance.cloud
        else "set JIRA_TOKEN to a personal access token that can browse the project"
    )
    api_url = f"{instance.url}/rest/api/{3 if instance.cloud else 2}"
    return Api(api_url, None, headers, Refusals("Jira", "JIRA_URL", token, sign_in))
