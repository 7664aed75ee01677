"""Who is asking, and a credential that cannot end up in the record."""

from typing import NamedTuple, NoReturn

ADMIN = "admin"


class Person(NamedTuple):
    name: str
    roles: frozenset[str] | None = None
    """None for the local user of a store where nobody is registered, who holds every role."""

    @property
    def registered(self) -> bool:
        return self.roles is not None

    def holds(self, role: str) -> bool:
        return self.roles is None or not self.roles.isdisjoint({role, ADMIN})


class Credential:
    """A secret that cannot be printed, pickled or declared as a field of a pydantic model."""

    __slots__ = ("_secret", "name")

    def __init__(self, name: str, secret: str) -> None:
        self.name = name
        self._secret = secret

    def reveal(self) -> str:
        return self._secret

    def __repr__(self) -> str:
        return f"<credential from {self.name}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A credential cannot be serialised.")
