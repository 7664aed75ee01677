"""What every request passes first: its Host, its Origin and its size. Every response gets the security headers."""

import re
from asyncio import CancelledError
from collections.abc import AsyncIterator
from typing import NamedTuple

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tailplane.drivers.monitoring import LIVE, METRICS, READY
from tailplane.web.errors import SECURITY_HEADERS, refusal

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
RUNNERS = "/api/runner/"
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d{1,5})?")


class BodyLimit(NamedTuple):
    """The limit on a request's body. A route that needs more reads its body through `bounded`."""

    megabytes: int = 1
    advice: str = "send less"

    def check(self, size: float) -> None:
        if size > self.megabytes << 20:
            raise HTTPException(413, f"That is over this server's limit of {self.megabytes} MB: {self.advice}.")


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        started = False

        async def send_guarded(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        if objection := _objection(request):
            return await refusal(request, *objection)(scope, receive, send_guarded)
        try:
            return await self._app(scope, _limited(request, receive), send_guarded)
        except CancelledError:
            # uvicorn cancels a request that outlasts its shutdown. Uncaught, that gives a 500 and a traceback.
            if not started:
                await refusal(request, 503, "The server is stopping: try again shortly.")(scope, receive, send_guarded)


async def bounded(request: Request, megabytes: int, advice: str) -> AsyncIterator[bytes]:
    """Stream the body under this limit. Too great a Content-Length is refused before anything is read."""
    request.state.body_limit = BodyLimit(megabytes, advice)
    try:
        async for chunk in request.stream():
            yield chunk
    except ClientDisconnect:
        raise HTTPException(400, "The connection closed before the whole body arrived: send it again.") from None


def _objection(request: Request) -> tuple[int, str] | None:
    public: str | None = request.app.state.site.settings.public_url
    host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
    local = f"http://{host}" if _LOOPBACK.fullmatch(host) else None
    known = local or (public and _without_port(host) == _without_port(public.partition("://")[2]))
    # A load balancer, Prometheus and runners ask by an inner address. A page that rebinds a name has no token.
    path = request.scope["path"]
    if not (known or path in (LIVE, READY, METRICS) or path.startswith(RUNNERS)):
        return 400, "The Host header does not name this server: use its own address, or set its public-url."
    if request.method not in SAFE_METHODS and origin not in (None, public, local):
        return 403, "The Origin header names another site: send this from tailplane's own pages."
    return None


def _without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host)


def _limited(request: Request, receive: Receive) -> Receive:
    declared, received = request.headers.get("content-length", ""), 0
    request.state.body_limit = BodyLimit()

    async def receive_limited() -> Message:
        nonlocal received
        limit = request.state.body_limit
        limit.check(float(declared) if declared.isdecimal() else 0)
        message = await receive()
        received += len(message.get("body", b""))
        limit.check(received)
        return message

    return receive_limited
