"""Reads a service's address and token from the environment, and checks that they are safe to send."""

import os
import re
from urllib.parse import urlsplit

from tailplane.facts.errors import BadInput
from tailplane.facts.people import Credential
from tailplane.forges.addresses import host_of


def url_in(variable: str) -> str | None:
    """The variable's URL with no trailing slash, or None if it is not set."""
    if not (value := os.environ.get(variable, "").strip().rstrip("/")):
        return None
    try:
        host_of(url := urlsplit(value))
        usable = not (url.username or url.password or url.query or url.fragment or re.search(r"\s", value))
    except ValueError:
        usable = False
    if not usable:
        raise BadInput(f"Set {variable} to a plain URL such as https://github.example.com, with no login or query.")
    return value


def token_in(*variables: str) -> Credential | None:
    """The token in the first of these variables that is set."""
    for name in variables:
        if secret := os.environ.get(name, "").strip():
            return checked_token(name, secret)
    return None


def checked_token(name: str, secret: str) -> Credential:
    # The HTTP library would refuse such a header with an error that quotes it.
    if not re.fullmatch(r"[!-~]+", secret):
        raise BadInput(f"The token from {name} holds a space or a character that no token has; copy it again.")
    return Credential(name, secret)
