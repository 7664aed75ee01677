"""`users` and `runners`: who may use a server."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from tailplane.cli.options import Json, server_url
from tailplane.cli.output import print_json

if TYPE_CHECKING:
    from tailplane.cli.backends.remote import RemoteAccounts
    from tailplane.store.accounts import Accounts, Kind

app = typer.Typer()
users = typer.Typer(no_args_is_help=True, help="Register the people who may use the server, with roles and tokens.")
runners = typer.Typer(no_args_is_help=True, help="Register the machines that may work for the server.")
app.add_typer(users, name="users")
app.add_typer(runners, name="runners")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Roles = Annotated[
    list[str] | None,
    typer.Option("--role", metavar="ROLE", help="member, admin, or an approver that the rules name. May be repeated."),
]
Environments = Annotated[
    list[str] | None,
    typer.Option("--environment", metavar="NAME", help="Let it take only this environment's flights. May be repeated."),
]


@users.command("add")
def add_user(name: Name, roles: Roles = None, as_json: Json = False) -> None:
    """Register a user, and print their first token."""
    _show_token(name, _accounts().add("user", name, tuple(roles or ())), as_json)


@runners.command("add")
def add_runner(name: Name, environments: Environments = None, as_json: Json = False) -> None:
    """Register a runner, and print its first token."""
    _show_token(name, _accounts().add("runner", name, environments=environments or ()), as_json)


@users.command("roles")
def set_roles(name: Name, roles: Roles = None, as_json: Json = False) -> None:
    """Replace a user's roles. Their tokens stay."""
    held = sorted(set(roles or ()))
    _accounts().set_roles(name, tuple(held))
    _say({"name": name, "roles": held}, f"{name} now holds {', '.join(held)}.", as_json)


def _add_shared_commands(group: typer.Typer, kind: "Kind") -> None:
    @group.command("list", help=f"List the {kind}s, and the ids of their tokens.")
    def list_them(as_json: Json = False) -> None:
        listed = _accounts().listed(kind)
        rows = [
            {
                "name": account.name,
                "roles": account.roles,
                **({"environments": account.environments or None} if kind == "runner" else {}),
                "tokens": [{"id": token.id, "issued_at": token.issued_at.isoformat()} for token in tokens],
            }
            for account, tokens in listed.items()
        ]
        lines = []
        for account, tokens in listed.items():
            limit = f"only {', '.join(account.environments)}" if account.environments else ""
            lines.append(f"{account.name}  {', '.join(account.roles) or limit}".rstrip())
            lines += [f"  token {one.id}, issued {one.issued_at:%Y-%m-%d}" for one in tokens] or ["  no token"]
        _say(rows, "\n".join(lines) or f"There are no {kind}s: `tailplane {kind}s add` registers one.", as_json)

    @group.command(help=f"Print a new token for a {kind}. Earlier ones still work.")
    def token(name: Name, as_json: Json = False) -> None:
        _show_token(name, _accounts().issue(kind, name), as_json)

    @group.command(help=f"Revoke a {kind}'s tokens, and end the browser sessions that began with them.")
    def revoke(
        name: Name,
        only: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this one, as `list` shows it.")] = None,
        as_json: Json = False,
    ) -> None:
        from tailplane.reports.wording import counted

        count = _accounts().revoke(kind, name, only)
        _say({"name": name, "revoked": count}, f"Revoked {counted(count, 'token')} of {name}'s.", as_json)

    @group.command(help=f"Remove a {kind}, with every token. The record keeps the name.")
    def remove(name: Name, as_json: Json = False) -> None:
        _accounts().remove(kind, name)
        _say({"name": name, "removed": True}, f"Removed {name}.", as_json)


_add_shared_commands(users, "user")
_add_shared_commands(runners, "runner")


def _accounts() -> "Accounts | RemoteAccounts":
    if server_url():
        from tailplane.cli.backends.remote import RemoteAccounts

        return RemoteAccounts()
    from tailplane.settings import home
    from tailplane.store.home import Store

    return Store(home()).accounts


def _show_token(name: str, token: str, as_json: bool) -> None:
    from tailplane.store.accounts import token_id

    if not as_json:
        print(f"This token of {name}'s is shown only once:", file=sys.stderr)
    _say({"name": name, "id": token_id(token), "token": token}, token, as_json)


def _say(value: object, text: str, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        print(text)
