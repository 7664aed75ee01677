"""Where the flights are: in this machine's store, or on the server that TAILPLANE_URL names."""

import os
from typing import TYPE_CHECKING

from tailplane.facts.errors import BadInput

if TYPE_CHECKING:
    from tailplane.cli.backends.protocol import Plane


def server_url() -> str:
    return os.environ.get("TAILPLANE_URL", "").strip()


def require_local(what: str) -> None:
    if server_url():
        raise BadInput(f"`{what}` works only on this machine's own store: unset TAILPLANE_URL to use it.")


def control_plane(redact: list[str] | None = None) -> "Plane":
    if server_url():
        from tailplane.cli.backends.remote import RemotePlane

        return RemotePlane(redact)
    from tailplane.cli.backends.local import LocalPlane

    return LocalPlane(redact)
