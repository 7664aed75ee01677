"""The CLI's requests to the server that TAILPLANE_URL names."""

import os
import re
import weakref
from collections.abc import Mapping
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from tailplane.cli.options import server_url
from tailplane.drivers.server_client import ServerClient, refusal_detail
from tailplane.facts.errors import BadInput, Damaged, Pruned, ServiceError, TailplaneError

Shape = TypeVar("Shape")

# Opening a flight may wait on a forge, and storing a large log on the disk.
_TIMEOUT = httpx.Timeout(300, connect=5)
_TOKEN = re.compile(r"[!-~]+")


class Refused(BadInput):
    def sentences(self) -> list[str]:
        return str(self).split("\n")


class Client(ServerClient):
    def __init__(self) -> None:
        url, token = credentials("users")
        super().__init__(url, "/api", token, _TIMEOUT)
        weakref.finalize(self, self.http.close)

    def get(self, shape: type[Shape], path: str, **query: object) -> Shape:
        return self.parse(shape, self.send("GET", path, query))

    def post(self, shape: type[Shape], path: str, **body: object) -> Shape:
        return self.parse(shape, self.send("POST", path, json=body))

    def send(self, method: str, path: str, query: Mapping[str, Any] = {}, **content: Any) -> bytes:
        params = {name: value for name, value in query.items() if value is not None}
        try:
            response = self.http.request(method, path, params=params, **content)
        except (UnicodeEncodeError, httpx.InvalidURL):
            raise BadInput("An argument is too long, or is not UTF-8 text: check what you typed.") from None
        except httpx.RequestError as error:
            raise ServiceError(self.no_answer(error)) from None
        if not response.is_success:
            raise self._refusal(response)
        return response.content

    def parse(self, shape: type[Shape], content: bytes) -> Shape:
        try:
            return TypeAdapter(shape).validate_json(content)
        except ValidationError:
            raise ServiceError(self.unexpected_reply()) from None

    def _refusal(self, response: httpx.Response) -> TailplaneError:
        status = response.status_code
        if status == httpx.codes.UNAUTHORIZED:
            return BadInput(f"{self.url} does not accept TAILPLANE_TOKEN: check it, or ask an admin for a new one.")
        if httpx.codes.is_redirect(status):
            return BadInput(f"{self.url} redirects, and the token is not sent on: set TAILPLANE_URL to where it leads.")
        detail = refusal_detail(response)
        # These mean that the address is wrong, not that the request was refused.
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
