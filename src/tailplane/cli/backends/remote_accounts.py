"""A server's users and runners, with the same methods as the store's own."""

from collections.abc import Sequence

from tailplane.cli.backends.client import Client
from tailplane.store.accounts import Account, Kind, Token
from tailplane.web.api.shapes import Issued, ListedAccount, Revoked


class RemoteAccounts:
    def __init__(self) -> None:
        self._client = Client()

    def add(self, kind: Kind, name: str, roles: tuple[str, ...] = (), environments: Sequence[str] = ()) -> str:
        return self._client.post(Issued, f"/accounts/{kind}", name=name, roles=roles, environments=environments).token

    def set_roles(self, name: str, roles: tuple[str, ...]) -> None:
        self._client.send("POST", "/accounts/user/roles", json={"name": name, "roles": roles})

    def remove(self, kind: Kind, name: str) -> None:
        self._client.send("POST", f"/accounts/{kind}/remove", json={"name": name})

    def issue(self, kind: Kind, name: str) -> str:
        return self._client.post(Issued, f"/accounts/{kind}/token", name=name).token

    def revoke(self, kind: Kind, name: str, only: str | None = None) -> int:
        return self._client.post(Revoked, f"/accounts/{kind}/revoke", name=name, only=only).revoked

    def listed(self, kind: Kind) -> dict[Account, list[Token]]:
        return {
            Account(one.name, one.kind, one.roles, one.added_at, one.environments): list(one.tokens)
            for one in self._client.get(list[ListedAccount], f"/accounts/{kind}")
        }
