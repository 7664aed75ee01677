"""A flight's change, read from its record and put in a checkout on request."""

from pathlib import Path
from typing import NamedTuple

from tailplane.code.checkout import find_checkout
from tailplane.code.program import run_git
from tailplane.facts.errors import BadInput, NotFound
from tailplane.facts.intent import PinnedRepository
from tailplane.facts.lifecycle import Admitted, Ended
from tailplane.facts.record import attempt_ends, current_attempt, current_patch, newest, opening_of
from tailplane.reports.wording import counted
from tailplane.store.home import Store

# These outrank the user's `apply.*` settings, which could alter the change or put it where it does not fit.
_APPLY = ("apply", "--whitespace=nowarn", "--no-ignore-whitespace")


class Change(NamedTuple):
    flight: int
    repository: PinnedRepository | None
    patch: bytes
    """Empty if no file differs."""
    accepted: bool
    """Whether the work met all that its destination requires."""


def change_of(store: Store, flight: int, attempt: int | None = None) -> Change:
    """As it stands, or as that attempt left it."""
    facts = store.records.facts(flight)
    if attempt is not None:
        ends = attempt_ends(facts)
        if not 1 <= attempt <= len(ends):
            raise NotFound(
                f"Flight {flight} has had {counted(len(ends), 'attempt')}, so there is no attempt {attempt}."
            )
        facts = facts[: ends[attempt - 1]]
    patch = current_patch(facts)
    ended = newest(facts, Ended)
    accepted = bool((ended and ended.ending == "landed") or newest(current_attempt(facts), Admitted))
    return Change(flight, opening_of(facts).repository, b"".join(store.blobs.read(patch)) if patch else b"", accepted)


def apply_change(change: Change, folder: Path) -> tuple[Path, list[str]]:
    """Changes files only, and all of them or none. Gives the checkout's root and the paths."""
    pinned, flight = change.repository, change.flight
    if not (change.patch and pinned and pinned.commit):
        raise BadInput(f"Flight {flight} has no change to apply: `tailplane show {flight}` says what it did.")
    if not (checkout := find_checkout(folder)):
        raise BadInput(f"{folder} is not in a git checkout: pass one of {pinned.name} with --repo.")
    if checkout.name.lower() != pinned.name.lower() and not checkout.resolve(pinned.commit):
        raise BadInput(f"Flight {flight} changed {pinned.name}, not {checkout.name}: pass its checkout with --repo.")
    applied = run_git(checkout.root, *_APPLY, "--numstat", "-z", "--apply", feed=change.patch)
    if applied.status:
        if not run_git(checkout.root, *_APPLY, "--reverse", "--check", feed=change.patch).status:
            raise BadInput(f"Flight {flight}'s change is already in {checkout.root}: there is nothing to do.")
        raise BadInput(
            f"Flight {flight}'s change does not fit ({applied.complaint}), so no file was changed: "
            f"apply it to a clean checkout of {pinned.commit[:12]}."
        )
    # Git lists a file that becomes a link, or the reverse, as deleted and again as added.
    return checkout.root, list(dict.fromkeys(row.split("\t", 2)[2] for row in applied.text.split("\0")[:-1]))
