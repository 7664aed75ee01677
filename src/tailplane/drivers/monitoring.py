"""The socket that a server or a runner listens on, and what both say to whatever watches them."""

import errno
import os
import socket
from collections.abc import Mapping
from hmac import compare_digest
from ipaddress import IPv4Address, IPv6Address, ip_address

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from tailplane.facts.errors import BadInput
from tailplane.settings import metrics_token

LIVE, READY, METRICS = "/health", "/health/ready", "/metrics"
CHECK_SECONDS = 3


class _Read:
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families


def process_registry() -> CollectorRegistry:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    return registry


def readiness(is_ready: bool) -> Response:
    """Anyone may ask, so it does not say what is down."""
    return JSONResponse({"status": "ok" if is_ready else "unavailable"}, 200 if is_ready else 503)


def exposition(registry: CollectorRegistry, services: Mapping[str, bool], *more: Metric) -> Response:
    up = GaugeMetricFamily("tailplane_service_up", "Whether a service that this needs answers.", labels=["service"])
    for service, answers in services.items():
        up.add_metric([service], answers)
    return Response(generate_latest(_Read([up, *more, *registry.collect()])), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def is_from_the_scraper(request: Request) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    token = metrics_token()
    return token is not None and scheme.lower() == "bearer" and compare_digest(given.strip().encode(), token.encode())


def address_of(host: str, flags: str = "--") -> IPv4Address | IPv6Address:
    """`flags` is what comes before `host` and `port` in the names of the command's options."""
    try:
        return ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError as error:
        raise BadInput(
            f"{flags}host takes an IP address, such as 127.0.0.1 or 0.0.0.0, and {host!r} is not one."
        ) from error


def listen(address: IPv4Address | IPv6Address, port: int, flags: str = "--") -> socket.socket:
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(address), port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BadInput(f"Port {port} is in use: stop what is on it, or choose another with {flags}port.") from error
        cause = os.strerror(error.errno or 0)
        raise BadInput(
            f"Cannot listen on {address}, port {port} ({cause}): change {flags}host or {flags}port."
        ) from error
    # Connections inherit it. Without it, a small response waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
