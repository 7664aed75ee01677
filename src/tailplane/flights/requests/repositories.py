"""The repositories that a request can reach: those that the operator offered, and those on a configured forge."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tailplane.code.checkout import Checkout, find_checkout
from tailplane.facts.base import Frozen
from tailplane.facts.errors import BadInput
from tailplane.forges.git.mirrors import CheckoutAt, Mirror
from tailplane.forges.items.names import STEP, ShortName
from tailplane.settings import Settings

Line = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]+$", max_length=300)]
Revision = Annotated[str, Field(pattern=r"^[^\x00-\x20\x7f:-][^\x00-\x20\x7f:]*$", max_length=300)]


class RequestedRepository(Frozen):
    """A name, never a path or a URL."""

    name: Line = Field(description="`owner/name`, or the name of a checkout that the server offers.")
    host: str | None = Field(
        None,
        pattern=r"^([A-Za-z0-9_.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?$",
        max_length=260,
        description="A configured forge. Default: an offered checkout of that name, or else the server's forge.",
    )
    commit: str | None = Field(None, pattern=r"^[0-9a-f]{7,64}$", description="Default: the branch's tip.")
    branch: Revision | None = Field(None, description="Default: the default branch, or an offered checkout's own.")


def offering(settings: Settings, folders: Sequence[Path]) -> Settings:
    """Adds `folders` to those that the settings offer, and checks them all."""
    roots: dict[str, Path] = {}
    for folder in (*folders, *map(Path, settings.repos)):
        if not (checkout := _checkout_in(folder)):
            raise BadInput(f"{folder} is not a git checkout: correct --repo or the repos setting.")
        if (first := roots.setdefault(checkout.name.lower(), checkout.root)) != checkout.root:
            raise BadInput(f"{first} and {checkout.root} are both named {checkout.name}: offer only one.")
    return settings.model_copy(update={"repos": tuple(map(str, roots.values()))})


def offered_checkouts(settings: Settings) -> list[Checkout]:
    """One that has gone since the server started is left out, and so is any checkout that was around it."""
    found = {folder: _checkout_in(Path(folder)) for folder in settings.repos}
    return [checkout for folder, checkout in found.items() if checkout and checkout.root == Path(folder)]


def _checkout_in(folder: Path) -> Checkout | None:
    folder = folder.expanduser()
    return find_checkout(folder) if folder.is_dir() else None


def offered_as(settings: Settings, host: str | None, name: str) -> Checkout | None:
    for checkout in offered_checkouts(settings):
        on_host = host is None or (checkout.origin and checkout.origin.host == host.lower())
        if on_host and checkout.name.lower() == name.lower():
            return checkout
    return None


def checkout_for(wanted: RequestedRepository, settings: Settings, home: Path) -> Checkout:
    offered = offered_as(settings, wanted.host, wanted.name)
    if offered and not (revision := wanted.commit or wanted.branch):
        return offered
    if offered and revision and (commit := offered.resolve(revision)):
        return CheckoutAt(offered.root, commit, wanted.branch)
    if offered and not offered.origin:
        raise BadInput(f"The server's checkout of {offered.name} has no {revision}: name a commit that it has.")
    host = offered.origin.host if offered and offered.origin else wanted.host
    return Mirror.of(_forge_url(host, wanted.name), home / "repositories", wanted.commit, wanted.branch)


def _forge_url(host: str | None, name: str) -> str:
    """Made from the configuration, so that a request chooses only the path."""
    from tailplane.flights.intents.tickets import address_of
    from tailplane.forges.registry import hosted_at

    if not re.fullmatch(rf"{STEP}(/{STEP})+", name, re.ASCII):
        raise BadInput(f"The server offers no repository {name!r}: give OWNER/NAME, or start it with --repo.")
    if host is None and (usual := address_of(ShortName(None, name, ""), None)):
        host = usual.host
    if not (hosted := hosted_at(f"https://{host}/{name}")):
        raise BadInput(
            f"{host} is not a configured forge, so it was not contacted: on the server, set GITHUB_SERVER_URL, "
            "GITLAB_URL or GITEA_URL to it, with its token."
        )
    return hosted.url
