"""Users and runners, their tokens and their browser sessions. Of each secret, only a hash is kept."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select

from tailplane.facts.errors import BadInput, NotFound
from tailplane.facts.fleet import checked_environments
from tailplane.store.database import Database
from tailplane.store.schema import accounts, sessions, tokens

Kind = Literal["user", "runner"]
_HOLDER = select(accounts).join(tokens).where(tokens.c.hash == bindparam("hash"))
SESSION_LIFE = timedelta(days=14)
ACCOUNTS = "accounts"
"""The lock subject for writes to an account, or to rows that are deleted with it."""
_NAME = re.compile(r"\w[\w.@+-]{0,63}", re.ASCII)
_ID_CHARS = 8


class Account(NamedTuple):
    name: str
    kind: Kind
    roles: tuple[str, ...]
    added_at: datetime
    environments: tuple[str, ...] = ()
    """Those that a runner is limited to, if it is."""


class Token(NamedTuple):
    id: str
    issued_at: datetime


class Session(NamedTuple):
    account: Account | None
    """None when it began with the link that `serve` prints."""


def new_secret() -> str:
    return f"tailplane_{secrets.token_hex(24)}"


def hashed(secret: str) -> str:
    """A plain SHA-256. Secrets are 192 random bits, so a salt or a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def token_id(token: str) -> str:
    return hashed(token)[:_ID_CHARS]


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, kind: Kind, name: str, roles: tuple[str, ...] = (), environments: Sequence[str] = ()) -> str:
        """Returns the account's first token."""
        if not _NAME.fullmatch(name):
            raise BadInput(f"{name!r} cannot be a name: use up to 64 letters, digits and `. @ + - _`.")
        row = {"name": name, "kind": kind, "roles": _joined(kind, roles), "added_at": datetime.now(UTC)}
        row["environments"] = "\n".join(checked_environments(environments)) or None
        with self._database.writing(ACCOUNTS) as connection:
            for other in map(_account, connection.execute(select(accounts)).all()):
                if other.name.lower() == name.lower():
                    raise BadInput(
                        f"There is already a {other.kind} {other.name}: choose another name, "
                        f"or run `tailplane {other.kind}s token {other.name}` for a new token."
                    )
            connection.execute(accounts.insert(), row)
            return _issue(connection, name)

    def set_roles(self, name: str, roles: tuple[str, ...]) -> None:
        with self._database.writing(ACCOUNTS) as connection:
            _check_exists(connection, "user", name)
            connection.execute(accounts.update().where(accounts.c.name == name), {"roles": _joined("user", roles)})

    def remove(self, kind: Kind, name: str) -> None:
        with self._database.writing(ACCOUNTS) as connection:
            _check_exists(connection, kind, name)
            connection.execute(accounts.delete().where(accounts.c.name == name))

    def issue(self, kind: Kind, name: str) -> str:
        with self._database.writing(ACCOUNTS) as connection:
            _check_exists(connection, kind, name)
            return _issue(connection, name)

    def revoke(self, kind: Kind, name: str, only: str | None = None) -> int:
        """Revoke all of the account's tokens, or `only` the one with that id. Returns how many."""
        doomed = tokens.delete().where(tokens.c.account == name)
        with self._database.writing(ACCOUNTS) as connection:
            _check_exists(connection, kind, name)
            if only is not None:
                if only not in [token.id for token in _tokens(connection, name)]:
                    raise NotFound(f"{name} has no token with that id: `tailplane {kind}s list` shows the ids.")
                doomed = doomed.where(tokens.c.hash.startswith(only))
            return connection.execute(doomed).rowcount

    def listed(self, kind: Kind) -> dict[Account, list[Token]]:
        query = select(accounts).where(accounts.c.kind == kind).order_by(accounts.c.name)
        with self._database.reading() as connection:
            return {_account(row): _tokens(connection, row.name) for row in connection.execute(query).all()}

    def has_users(self) -> bool:
        with self._database.reading() as connection:
            return connection.scalar(select(accounts.c.name).where(accounts.c.kind == "user").limit(1)) is not None

    def holder(self, token: str) -> Account | None:
        with self._database.reading() as connection:
            row = connection.execute(_HOLDER, {"hash": hashed(token)}).first()
        return _account(row) if row else None

    def begin_session(self, token: str | None) -> str:
        secret, now = new_secret(), datetime.now(UTC)
        row = {"hash": hashed(secret), "token": token and hashed(token), "expires_at": now + SESSION_LIFE}
        with self._database.writing(ACCOUNTS) as connection:
            connection.execute(sessions.delete().where(sessions.c.expires_at <= now))
            connection.execute(sessions.insert(), row)
        return secret

    def session(self, secret: str) -> Session | None:
        query = (
            select(accounts)
            .select_from(sessions.outerjoin(tokens).outerjoin(accounts))
            .where(sessions.c.hash == hashed(secret), sessions.c.expires_at > datetime.now(UTC))
        )
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        return None if row is None else Session(_account(row) if row.name else None)

    def end_session(self, secret: str) -> None:
        with self._database.writing(ACCOUNTS) as connection:
            connection.execute(sessions.delete().where(sessions.c.hash == hashed(secret)))


def _joined(kind: Kind, roles: tuple[str, ...]) -> str:
    if kind == "user" and not roles:
        raise BadInput("A user needs a role: add --role member, admin, or an approver that the rules name.")
    for role in roles:
        if not role or role != role.strip() or not role.isprintable() or "," in role:
            raise BadInput(f"{role!r} cannot be a role: write it as the rules do, with one --role for each.")
    return ",".join(sorted(set(roles)))


def _account(row: Row[Any]) -> Account:
    roles, environments = filter(None, row.roles.split(",")), (row.environments or "").splitlines()
    return Account(row.name, row.kind, tuple(roles), row.added_at, tuple(environments))


def _check_exists(connection: Connection, kind: Kind, name: str) -> None:
    query = select(accounts.c.kind).where(accounts.c.name == name)
    if not _NAME.fullmatch(name) or connection.scalar(query) != kind:
        raise NotFound(f"There is no {kind} {name!r}: `tailplane {kind}s list` shows who there is.")


def _issue(connection: Connection, name: str) -> str:
    token = new_secret()
    connection.execute(tokens.insert(), {"hash": hashed(token), "account": name, "issued_at": datetime.now(UTC)})
    return token


def _tokens(connection: Connection, name: str) -> list[Token]:
    rows = connection.execute(select(tokens).where(tokens.c.account == name).order_by(tokens.c.issued_at))
    return [Token(row.hash[:_ID_CHARS], row.issued_at) for row in rows]
