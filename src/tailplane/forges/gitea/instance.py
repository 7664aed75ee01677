"""Which Gitea or Forgejo the environment names, the token for it, and its API."""

import os
from typing import NamedTuple
from urllib.parse import urlsplit

from tailplane.facts.people import Credential
from tailplane.forges.addresses import host_of
from tailplane.forges.github.instance import _credential, _url_in
from tailplane.forges.http import Api, Refusals

_API = "/api/v1"


class Instance(NamedTuple):
    product: str
    url: str
    """With the folder that it is served from."""

    @property
    def host(self) -> str:
        return host_of(urlsplit(self.url))

    @property
    def token_variable(self) -> str:
        return f"{self.product.upper()}_TOKEN"


def configured_instance() -> Instance | None:
    """There is no default host, so a token with no URL goes nowhere."""
    for product in ("Gitea", "Forgejo"):
        if url := _url_in(f"{product.upper()}_URL"):
            return Instance(product, url.removesuffix(_API))
    return None


def find_token(instance: Instance) -> Credential | None:
    secret = os.environ.get(instance.token_variable, "").strip()
    return _credential(instance.token_variable, secret) if secret else None


def open_api(instance: Instance, token: Credential | None) -> Api:
    sign_in = f"set {instance.token_variable} to an access token with the read:issue scope"
    return Api(
        instance.url + _API, token, {}, Refusals(instance.product, f"{instance.product.upper()}_URL", token, sign_in)
    )
