"""Where the flights are: in this machine's store, or on the server that TAILPLANE_URL names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tailplane.cli.options import server_url

if TYPE_CHECKING:
    from tailplane.cli.backends.local import LocalBackend
    from tailplane.cli.backends.remote import RemoteBackend

    # mypy checks each call of a command against both, so neither can lack an operation that is used.
    Backend = LocalBackend | RemoteBackend


def current_backend(redact: list[str] | None = None) -> Backend:
    if server_url():
        from tailplane.cli.backends.remote import RemoteBackend

        return RemoteBackend(redact)
    from tailplane.cli.backends.local import LocalBackend

    return LocalBackend(redact)
