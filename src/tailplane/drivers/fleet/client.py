"""A runner's requests to its server, each of which is safe to repeat while the server or its store restarts."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event, Lock
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_delay,
    stop_when_event_set,
    wait_exponential,
    wait_random,
)

from tailplane.drivers.fleet.wire import Fingerprints, Grant, Report, Stored, Turn, Wanted, Welcome, framed, unframed
from tailplane.drivers.server_client import ServerClient, refusal_detail
from tailplane.facts.claim import Claim
from tailplane.facts.diagnosis import Seen
from tailplane.facts.errors import BadInput, LeaseLost, TailplaneError
from tailplane.facts.fleet import Advert
from tailplane.facts.record import RunnerFact

Answer = TypeVar("Answer")

_log = logging.getLogger(__name__)
_PATIENCE_SECONDS = 300
# A report that ends the work may wait while the server reads a repository's rules.
_TIMEOUT = httpx.Timeout(120, connect=5)
_SERVERS_MEDIA = ("application/json", "application/octet-stream")
_GRANT: TypeAdapter[Grant | None] = TypeAdapter(Grant | None)
# Work asks twice a second whether it was stopped. A landing's question is a fence, and always goes to the server.
_TRUSTED_SECONDS = 2
_SEEN = TypeAdapter(dict[str, Seen])


class Unreachable(LeaseLost):
    """The server did not answer. A `ServiceError` would fail the flight, which another runner may finish."""


class TokenRefused(TailplaneError):
    """The server refused the runner's token, so the runner must exit."""


class RunnerClient(ServerClient):
    def __init__(self, url: str, token: str) -> None:
        super().__init__(url, "/api/runner", token, _TIMEOUT)

    def advertise(self, advert: Advert) -> Welcome:
        try:
            return Welcome.model_validate_json(self.once(lambda: self.post("/adverts", advert, timeout=5)))
        except ValidationError:
            raise BadInput(self.unexpected_reply()) from None

    def leave(self, advert: Advert) -> None:
        with suppress(TailplaneError):
            self.once(lambda: self.post("/departures", advert, timeout=2))

    def claim(self, flight: int, advert: Advert, turn: Turn, given_up: Event) -> Grant | None:
        wanted = Wanted(runner=advert, turn=turn)
        return _GRANT.validate_json(self.with_retries(lambda: self.post(f"/flights/{flight}/leases", wanted), given_up))

    def post(self, path: str, body: BaseModel, **options: Any) -> bytes:
        headers = {"Content-Type": "application/json"}
        return self.checked(self.http.post(path, content=body.model_dump_json(), headers=headers, **options)).content

    def once(self, request: Callable[[], Answer]) -> Answer:
        try:
            return request()
        except httpx.RequestError as error:
            raise Unreachable(self.no_answer(error)) from None

    def with_retries(self, request: Callable[[], Answer], given_up: Event) -> Answer:
        retrying = Retrying(
            retry=retry_if_exception_type(Unreachable),
            stop=stop_after_delay(_PATIENCE_SECONDS) | stop_when_event_set(given_up),
            wait=wait_exponential(multiplier=0.2, max=2) + wait_random(0, 0.2),
            before_sleep=_mention,
            reraise=True,
        )
        return retrying(lambda: self.once(request))

    def checked(self, response: httpx.Response) -> httpx.Response:
        status, media = response.status_code, response.headers.get("content-type", "")
        if status == httpx.codes.NO_CONTENT or (response.is_success and media.startswith(_SERVERS_MEDIA)):
            return response
        detail = refusal_detail(response)
        if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE and not detail:
            raise BadInput(f"A proxy in front of {self.url} refused a request as too large: raise its limit on bodies.")
        if not detail:
            # Such as a proxy's 404 while the server restarts, which is no verdict on the flight or the token.
            raise Unreachable(
                f"{self.url} answered {status}, but not as tailplane does: check the server, any proxy in front of "
                "it, and TAILPLANE_URL."
            )
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise TokenRefused(f"{self.url} does not accept TAILPLANE_TOKEN for this runner. {detail}")
        if status == httpx.codes.CONFLICT:
            raise LeaseLost(detail)
        if response.is_server_error or status == httpx.codes.TOO_MANY_REQUESTS:
            raise Unreachable(f"{self.url} answered {status}. {detail}")
        raise BadInput(detail)


class HttpPort:
    def __init__(self, client: RunnerClient, claim: Claim, given_up: Event, cache: Path) -> None:
        """`cache` is a folder in which the lease's blobs are cached, since an agent reads a log many times."""
        self._client, self._given_up, self._cache = client, given_up, cache
        self._lease = f"/flights/{claim.flight}/leases/{claim.generation}"
        self._trusted_for = _TRUSTED_SECONDS if claim.task == "work" else 0
        self._confirmed_at = time.monotonic()
        self._sent = 0
        self._sending = Lock()

    def report(self, *facts: RunnerFact) -> None:
        with self._sending:
            self._post(facts)

    def check_lease(self) -> None:
        with self._sending:
            if self._given_up.is_set() or time.monotonic() - self._confirmed_at >= self._trusted_for:
                self._post(())
                # A runner that was paused while it waited has an answer that may have outlived its lease.
                if time.monotonic() - self._confirmed_at > _TRUSTED_SECONDS:
                    self._post(())

    def put_blob(self, blocks: Iterable[bytes]) -> str:
        spooled = self._spool(framed(blocks))

        def upload() -> bytes:
            with spooled.open("rb") as file:
                return self._client.checked(self._client.http.post(f"{self._lease}/blobs", content=file)).content

        digest = Stored.model_validate_json(self._client.with_retries(upload, self._given_up)).blob
        spooled.replace(self._cache / digest)
        return digest

    def read_blob(self, digest: str) -> Iterator[bytes]:
        def download() -> Path:
            with self._client.http.stream("GET", f"{self._lease}/blobs/{digest}") as response:
                return self._spool(self._client.checked(response).iter_bytes())

        if not (cached := self._cache / Path(digest).name).exists():
            self._client.with_retries(download, self._given_up).replace(cached)
        with cached.open("rb") as file:
            yield from unframed(file)

    def recall(self, fingerprints: Sequence[str]) -> dict[str, Seen]:
        asked = Fingerprints(fingerprints=tuple(fingerprints))
        answer = self._client.with_retries(lambda: self._client.post(f"{self._lease}/recall", asked), self._given_up)
        return _SEEN.validate_json(answer)

    def hand_back(self) -> None:
        """Release the lease if the server answers. If not, the next runner takes it over anyway."""
        with suppress(TailplaneError):
            self._client.once(lambda: self._client.http.delete(self._lease, timeout=2))

    def _post(self, facts: tuple[RunnerFact, ...]) -> None:
        """With no facts, the server only checks the lease."""
        if self._given_up.is_set():
            raise LeaseLost("This runner has given the flight up.")
        report, asked_at = Report.model_construct(after=self._sent, facts=facts), time.monotonic()
        self._client.with_retries(lambda: self._client.post(f"{self._lease}/facts", report), self._given_up)
        self._sent, self._confirmed_at = self._sent + len(facts), asked_at

    def _spool(self, chunks: Iterable[bytes]) -> Path:
        with NamedTemporaryFile(dir=self._cache, delete=False) as file:
            file.writelines(chunks)
        return Path(file.name)


def _mention(state: RetryCallState) -> None:
    if state.attempt_number == 1 and state.outcome:
        _log.warning("%s It will be tried again.", state.outcome.exception())
