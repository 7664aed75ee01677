"""TAILPLANE_DATABASE_URL, read by libpq itself, so that it means what it does to psql."""

import re
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tailplane.facts.errors import BadInput
from tailplane.store.database import BUSY_SECONDS

# With these, a lost connection is noticed in half a minute instead of two hours.
_DEFAULTS = {
    "fallback_application_name": "tailplane",
    "connect_timeout": 5,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_SESSION = {
    "tcp_keepalives_idle": 15,
    "tcp_keepalives_interval": 5,
    "tcp_keepalives_count": 3,
    "lock_timeout": BUSY_SECONDS * 1000,
    # A process that is paused in mid-write must not keep its locks.
    "idle_in_transaction_session_timeout": BUSY_SECONDS * 1000,
    # A cost must come back as the very number that was stored.
    "extra_float_digits": 3,
}


class Address:
    def __init__(self, url: str) -> None:
        if not url.startswith(("postgresql://", "postgres://")) or not (parts := _parts(url)):
            # Neither the URL nor libpq's complaint is shown, since either may hold the password.
            raise BadInput(
                "TAILPLANE_DATABASE_URL cannot be read: write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with any @ / % or space in the password percent-encoded."
            )
        self._parts = parts

    def __str__(self) -> str:
        user, host, port, name = (self._parts.get(part) for part in ("user", "host", "port", "dbname"))
        return f"postgresql://{f'{user}@' if user else ''}{host or ''}{f':{port}' if port else ''}/{name or ''}"

    def connect(self) -> psycopg.Connection:
        options: dict[str, Any] = {**_DEFAULTS, **self._parts, "client_encoding": "UTF8"}
        connection = psycopg.connect(autocommit=True, **options)
        connection.execute("; ".join(f"SET {name} = {value}" for name, value in _SESSION.items()))
        return connection


def _parts(url: str) -> dict[str, Any] | None:
    with suppress(psycopg.Error, UnicodeError):
        parts = conninfo_to_dict(url)
        # A bare @ or / in a password spills the rest of it into the parts that are shown.
        is_spilt = any("@" in str(parts.get(name, "")) for name in ("host", "dbname"))
        if not is_spilt and re.fullmatch("[0-9,]*", str(parts.get("port", ""))):
            return parts
    return None
