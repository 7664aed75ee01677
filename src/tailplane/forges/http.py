"""A forge's API: retries, redirects, streaming and checked replies."""

import os
import ssl
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from tailplane.facts.errors import BadInput, ServiceError, TailplaneError
from tailplane.facts.people import Credential
from tailplane.forges.proxies import direct_mounts

Shape = TypeVar("Shape")
Query = Mapping[str, str | int | None]
Explain = Callable[[httpx.Response, str], TailplaneError]
"""Makes the error for a refused request, given the reply and the name of what was asked for."""

PAGE_SIZE = 100
ATTEMPTS = 3
BACKOFF = wait_random_exponential(multiplier=0.5, max=4)
TIMEOUT = httpx.Timeout(20, connect=5, pool=None)
_adapter = cache(TypeAdapter)
_STAYS = "tailplane.stays"


class Reply(BaseModel):
    """The base of every reply's model. Its validator is built on first use, to keep imports fast."""

    model_config = ConfigDict(defer_build=True)


class Transient(ServiceError):
    """A failure that is worth retrying, after `wait` seconds if the service named a time."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Missing(BadInput):
    """The forge says that there is no such thing, or will not admit that there is."""


class Forbidden(ServiceError):
    """The token may not make this change."""


def look_then_write(step: Callable[[], Shape]) -> Shape:
    """Repeat a step that first looks at what is there, because a write that got no answer may have happened."""
    return _retrying()(step)


def segment(text: str) -> str:
    """Text as exactly one step of a URL's path."""
    if text in ("", ".", "..") or not text.isprintable():
        raise BadInput(f"{text!r} cannot be part of a path or a revision; give a plain name.")
    return quote(text, safe="")


class Api:
    """Failed reads are repeated, and writes are not. httpx drops the token when a redirect leaves its origin."""

    def __init__(self, url: str, token: Credential | None, headers: Mapping[str, str], explain: Explain) -> None:
        headers = {"User-Agent": "tailplane", **headers}
        if token:
            headers["Authorization"] = f"Bearer {token.reveal()}"
        try:
            trust = _trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
            self._client = httpx.Client(
                base_url=url,
                headers=headers,
                timeout=TIMEOUT,
                follow_redirects=True,
                verify=trust,
                mounts=direct_mounts(url),
                event_hooks={"response": [_refuse_to_leave]},
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            raise BadInput(
                f"No connection to {url} can be set up ({type(error).__name__}); "
                "check that address, SSL_CERT_FILE and the proxy variables."
            ) from None
        weakref.finalize(self, self._client.close)
        self._url = url
        self.explain = explain
        self.before_write: Callable[[], None] = lambda: None
        """May raise, to stop a runner that has lost its lease."""

    def fetch(self, shape: type[Shape], path: str, what: str, query: Query | None = None, body: Any = None) -> Shape:
        """A JSON reply as `shape`. `what` names the thing in errors, and a `body` makes the request a POST."""
        for attempt in _retrying():
            with attempt, self._open(path, what, query, body, stays=True) as response:
                content = response.read()
        return self._parse(shape, content, what)

    def every_page(self, shape: type[list[Shape]], path: str, what: str, query: Query | None = None) -> Iterator[Shape]:
        """A list whose pages are all full but the last."""
        for number in count(1):
            page = self.fetch(shape, path, what, {**(query or {}), "per_page": PAGE_SIZE, "page": number})
            yield from page
            if len(page) < PAGE_SIZE:
                return

    def until_empty(self, shape: type[list[Shape]], path: str, what: str, query: Query) -> Iterator[Shape]:
        """A list in which any page may be short, because the server caps its size or leaves entries out of it."""
        for number in count(1):
            if not (page := self.fetch(shape, path, what, {**query, "page": number})):
                return
            yield from page

    def write(self, shape: type[Shape], method: str, path: str, what: str, body: Any = None) -> Shape:
        """Send a change once, from a step given to `look_then_write`. An empty reply is read as null."""
        self.before_write()
        response = self._send(method, path, what, body)
        if not response.is_success:
            raise self._refusal(response, what)
        return self._parse(shape, response.content or b"null", what)

    def take_back(self, method: str, path: str, what: str, body: Any = None) -> None:
        """Undo a duplicate write. The lease is not checked, as a runner that wrote one has usually lost it."""
        response = self._send(method, path, what, body)
        # The other writer may have taken it back first.
        if not response.is_success and response.status_code != httpx.codes.NOT_FOUND:
            raise self._refusal(response, what)

    def _send(self, method: str, path: str, what: str, body: Any) -> httpx.Response:
        try:
            # Following a redirect would turn the write into a read that succeeds.
            return self._client.request(method, path, json=body, follow_redirects=False)
        except httpx.RequestError as error:
            raise Transient(f"Could not write {what} to {self._url}: {trouble(error)}.") from None

    def _parse(self, shape: type[Shape], content: bytes, what: str) -> Shape:
        try:
            reply: Shape = _adapter(shape).validate_json(content)  # type: ignore[arg-type]
        except ValidationError as error:
            fault = "not JSON" if error.errors()[0]["type"] == "json_invalid" else "not in the expected form"
            raise ServiceError(
                f"The reply from {self._url} about {what} is {fault}; "
                "check that this is the API's address and that no proxy or sign-in page is in the way."
            ) from None
        return reply

    def download(self, path: str, what: str, query: Query | None = None) -> Iterator[bytes]:
        """Stream something that does not change. A download that breaks off goes on from where it was."""
        delivered = 0
        for attempt in _retrying():
            with attempt, self._open(path, what, query) as response:
                position = 0
                for chunk in response.iter_bytes():
                    position += len(chunk)
                    if position > delivered:
                        yield chunk[delivered - position :]
                        delivered = position

    @contextmanager
    def _open(
        self, path: str, what: str, query: Query | None = None, body: Any = None, *, stays: bool = False
    ) -> Iterator[httpx.Response]:
        params = {name: value for name, value in (query or {}).items() if value is not None}
        method = "POST" if body else "GET"
        try:
            with self._client.stream(method, path, params=params, json=body, extensions={_STAYS: stays}) as response:
                if not response.is_success:
                    raise self._refusal(response, what)
                yield response
        except (httpx.InvalidURL, UnicodeEncodeError):
            raise BadInput("That name is too long or too odd to ask a forge about; give a plain one.") from None
        except httpx.RequestError as error:
            # httpx's own text is left out, as it can quote a signed URL or whatever the server sent.
            host = error.request.url.netloc.decode()
            raise Transient(f"Could not get {what} from {host}: {trouble(error)}.") from None

    def _refusal(self, response: httpx.Response, what: str) -> TailplaneError:
        status, host = response.status_code, response.url.netloc.decode()
        redirected_away = response.url.netloc != self._client.base_url.netloc
        # A signed URL lasts a minute, and asking again gets a new one.
        if response.is_server_error or (redirected_away and status not in (404, 410)):
            return Transient(f"{host} answered {status} when asked for {what}; try again in a few minutes.")
        response.read()
        return self.explain(response, what)


def _refuse_to_leave(response: httpx.Response) -> None:
    """Only a download may be sent to another host, as forges keep logs and archives in object storage."""
    if response.has_redirect_location and response.request.extensions.get(_STAYS):
        here, there = response.url.netloc, response.url.join(response.headers["location"]).netloc
        if there != here:
            raise ServiceError(
                f"{here.decode()} redirects to {there.decode()}, which is not configured, so it was not contacted; "
                "check that this is the API's address and that no proxy or sign-in page is in the way."
            )


@cache
def _trust(*_variables: str | None) -> ssl.SSLContext:
    """Loading certificates is most of what a client costs, so it is done once for each setting of their variables."""
    return httpx.create_ssl_context()


def trouble(error: httpx.RequestError) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not trusted, so set SSL_CERT_FILE to your organisation's certificates"
    if isinstance(error, httpx.TimeoutException):
        return "it did not answer in time, so check your network and try again"
    if isinstance(error, httpx.ConnectError | httpx.ProxyError):
        return "it cannot be reached, so check the address, your network and any proxy"
    return "the reply broke off or was garbled, so try again"


def _retrying() -> Retrying:
    def wait(state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        return error.wait if isinstance(error, Transient) and error.wait is not None else BACKOFF(state)

    return Retrying(
        retry=retry_if_exception_type(Transient), stop=stop_after_attempt(ATTEMPTS), wait=wait, reraise=True
    )
