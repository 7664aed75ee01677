"""Which requests may go through a proxy. One would read a token sent over plain HTTP, and has its own loopback."""

import os
from ipaddress import ip_address
from threading import Lock
from urllib.parse import urlsplit
from urllib.request import getproxies

_EDITING = Lock()


def is_direct(url: str) -> bool:
    """Whether a request to this address must bypass every proxy."""
    parts = urlsplit(url)
    try:
        loopback = ip_address(parts.hostname or "").is_loopback
    except ValueError:
        loopback = parts.hostname == "localhost"
    return loopback or parts.scheme == "http"


def direct_mounts(url: str) -> dict[str, None]:
    """For httpx's `mounts`, in a client whose requests start at `url` and may be redirected."""
    host = urlsplit(url).netloc.rpartition("@")[2]
    return dict.fromkeys(["http://", *([f"all://{host}"] if is_direct(url) else [])])


def exempt_from_proxies(url: str) -> None:
    """For the clients that a library builds from now on, which only `no_proxy` can steer."""
    with _EDITING:
        proxies, host = getproxies(), urlsplit(url).hostname
        exempt = [name.strip() for name in proxies.get("no", "").split(",") if name.strip()]
        if not (host and is_direct(url) and proxies.keys() & {"http", "https", "all"}) or {host, "*"} & {*exempt}:
            return
        if "https" in proxies:
            # On macOS and Windows it may be the system's, which any proxy variable would switch off.
            os.environ.setdefault("HTTPS_PROXY", proxies["https"])
        os.environ["no_proxy"] = ",".join([*exempt, host])
