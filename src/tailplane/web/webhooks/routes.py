"""The addresses that forges deliver to. A secret stands in for signing in."""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from tailplane.facts.base import Frozen
from tailplane.facts.errors import BadInput, ServiceError, TailplaneError
from tailplane.flights.requests import webhooks
from tailplane.flights.requests.webhooks import Delivery
from tailplane.web.guards import bounded
from tailplane.web.site import Here, Site
from tailplane.web.webhooks import github, gitlab

MOST_MEGABYTES = 25
PATIENCE_SECONDS = 2.0
"""Both forges give up on a delivery after ten."""
RETRY_SECONDS = 60.0
# Threads of their own, so that a burst of deliveries and a slow forge cannot hold up the pages.
_openers = ThreadPoolExecutor(8, "webhook")
_log = logging.getLogger(__name__)


class Delivered(Frozen):
    result: Literal["opened", "duplicate", "accepted", "ignored", "refused"]
    flight: int | None = None
    detail: str | None = None


@asynccontextmanager
async def _retrying(app: FastAPI) -> AsyncIterator[None]:
    task = asyncio.create_task(_open_pending(app.state.site))
    try:
        yield
    finally:
        task.cancel()


async def _open_pending(site: Site) -> None:
    """Keep retrying deliveries left by a crash or a forge's error. One still opening just counts as a duplicate."""
    while True:
        try:
            waiting = await run_in_threadpool(webhooks.kept, site.store)
        except ServiceError as error:
            _log.warning("The deliveries that wait could not be read. %s", error)
            waiting = []
        for delivery in waiting:
            # `_open` has logged it.
            with suppress(Exception):
                await asyncio.wrap_future(_openers.submit(_open, site, delivery))
        await asyncio.sleep(RETRY_SECONDS)


_LATE: dict[int | str, dict[str, Any]] = {202: {"model": Delivered, "description": "The flight is still opening"}}
router = APIRouter(prefix="/webhooks", tags=["webhooks"], responses=_LATE, lifespan=_retrying)


@router.post("/github")
async def from_github(request: Request, response: Response, site: Here) -> Delivered:
    """A failed `workflow_run` opens a diagnosis. Signed in `X-Hub-Signature-256`."""
    signature = github.signature_in(request.headers)
    body = await _body(request)
    await run_in_threadpool(github.check_signature, signature, body)
    return await _answer(site, await run_in_threadpool(github.failed_run, request.headers, body), response)


@router.post("/gitlab")
async def from_gitlab(request: Request, response: Response, site: Here) -> Delivered:
    """A failed `Pipeline Hook` opens a diagnosis. The secret is in `X-Gitlab-Token`."""
    gitlab.check_token(request.headers)
    body = await _body(request)
    return await _answer(site, await run_in_threadpool(gitlab.failed_run, request.headers, body), response)


async def _body(request: Request) -> bytes:
    return b"".join([chunk async for chunk in bounded(request, MOST_MEGABYTES, "send only events about runs")])


async def _answer(site: Site, delivery: Delivery | None, response: Response) -> Delivered:
    if delivery is None:
        return Delivered(result="ignored")
    await run_in_threadpool(webhooks.keep, site.store, delivery)
    opening = asyncio.wrap_future(_openers.submit(_open, site, delivery))
    try:
        return await asyncio.wait_for(asyncio.shield(opening), PATIENCE_SECONDS)
    except TimeoutError:
        response.status_code = 202
        return Delivered(result="accepted")


def _open(site: Site, delivery: Delivery) -> Delivered:
    """Open the delivery's flight. Failures are logged, since the forge may have had its reply already."""
    try:
        receipt = site.service(delivery.sender).open_delivered(delivery)
    except Exception as error:
        known, why = isinstance(error, TailplaneError), site.redacted(str(error))
        _log.warning("No flight was opened for %s. %s", delivery.attempt_key, why, exc_info=not known)
        webhooks.drop(site.store, delivery, only_if_old=isinstance(error, ServiceError))
        if not isinstance(error, BadInput):
            raise
        # The delivery itself was sound, and GitLab turns off a webhook that keeps getting errors.
        return Delivered(result="refused", detail=why)
    if receipt is None:
        webhooks.drop(site.store, delivery)
        return Delivered(result="ignored")
    flight, opened = receipt
    site.carrier.attend(flight)
    webhooks.drop(site.store, delivery)
    return Delivered(result="opened" if opened else "duplicate", flight=flight)
