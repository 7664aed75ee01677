"""Requests to the server that TAILPLANE_URL names. No redirect is followed, so the token goes nowhere else."""

import os
import re
import weakref
from collections.abc import Mapping
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from tailplane.cli.backends import server_url
from tailplane.facts.errors import BadInput, Damaged, Pruned, ServiceError, TailplaneError
from tailplane.forges.http import server_client, trouble

Shape = TypeVar("Shape")

# Opening a flight may wait on a forge, and storing a large log on the disk.
_TIMEOUT = httpx.Timeout(300, connect=5)
_TOKEN = re.compile(r"[!-~]+")


class _Problem(BaseModel):
    detail: str


class Refused(BadInput):
    def sentences(self) -> list[str]:
        return str(self).split("\n")


class Client:
    def __init__(self) -> None:
        self.url, token = credentials("users")
        self._http = server_client(self.url, "/api", token, _TIMEOUT)
        weakref.finalize(self, self._http.close)

    def get(self, shape: type[Shape], path: str, **query: object) -> Shape:
        return self.parse(shape, self.send("GET", path, query))

    def post(self, shape: type[Shape], path: str, **body: object) -> Shape:
        return self.parse(shape, self.send("POST", path, json=body))

    def send(self, method: str, path: str, query: Mapping[str, Any] = {}, **content: Any) -> bytes:
        params = {name: value for name, value in query.items() if value is not None}
        try:
            response = self._http.request(method, path, params=params, **content)
        except (UnicodeEncodeError, httpx.InvalidURL):
            raise BadInput("An argument is too long, or is not UTF-8 text: check what you typed.") from None
        except httpx.RequestError as error:
            raise ServiceError(f"No answer from TAILPLANE_URL, {self.url}: {trouble(error)}.") from None
        if not response.is_success:
            raise self._refusal(response)
        return response.content

    def parse(self, shape: type[Shape], content: bytes) -> Shape:
        try:
            return TypeAdapter(shape).validate_json(content)
        except ValidationError:
            raise ServiceError(
                f"The reply from {self.url} is not in the expected form: "
                "check TAILPLANE_URL, and that the server runs the same version of tailplane."
            ) from None

    def _refusal(self, response: httpx.Response) -> TailplaneError:
        status = response.status_code
        if status == httpx.codes.UNAUTHORIZED:
            return BadInput(f"{self.url} does not accept TAILPLANE_TOKEN: check it, or ask an admin for a new one.")
        if httpx.codes.is_redirect(status):
            return BadInput(f"{self.url} redirects, and the token is not sent on: set TAILPLANE_URL to where it leads.")
        try:
            detail = _Problem.model_validate_json(response.content).detail
        except ValidationError:
            detail = ""
        # These are about the address, where a refusal is about what was asked.
        if detail in ("", response.reason_phrase) or detail.startswith("There is nothing at this address"):
            return ServiceError(f"{self.url} answered {status}: check TAILPLANE_URL, and the server's log.")
        if status == httpx.codes.GONE:
            return Pruned(detail)
        if response.headers.get("Tailplane-Fault") == "damaged":
            return Damaged(detail)
        return ServiceError(detail) if response.is_server_error else Refused(detail)


def credentials(accounts: str) -> tuple[str, str]:
    """The server's address and the token. `accounts` is the command that issues the kind of token needed."""
    url = _checked_url()
    if not _TOKEN.fullmatch(token := os.environ.get("TAILPLANE_TOKEN", "").strip()):
        raise BadInput(f"{url} needs a token: set TAILPLANE_TOKEN to one from `tailplane {accounts} add`.")
    return url, token


def _checked_url() -> str:
    try:
        url = httpx.URL(server_url())
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    # It is not quoted, as it may be a sign-in link or hold a password.
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise BadInput("Set TAILPLANE_URL to a server's plain address, such as https://tailplane.example.com.")
    return str(url).rstrip("/")
