"""Which change a flight is about: a pull request, a range, a branch, or what is checked out."""

import re

from tailplane.code.checkout import Checkout
from tailplane.code.git import GitRepository
from tailplane.code.program import run_git
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.flights.intents.builds import pin_head
from tailplane.forges.git.mirrors import Mirror
from tailplane.forges.items.names import Link, parse_name

_RANGE = re.compile(r"(?=[\w./~^-]+\Z)(?P<base>\w[\w./~^-]*?)(?P<dots>\.\.\.?)(?P<head>\w[\w./~^-]*)?")
_HOW = "give a range such as main..fix, a branch, or a pull request's URL."


def change_intent(text: str, checkout: Checkout | None) -> tuple[Intent, PinnedRepository]:
    """Pin the change's head. The intent's base is the merge base."""
    pinned = pin_head(checkout)
    if not (checkout and pinned and pinned.commit):
        raise BadInput("A change is read from a checkout with commits: run this in one, or add --repo.")
    words = [word.strip("()<>`'\",;:?!") for word in text.split()]
    key, ends = None, _range_in(words, checkout)
    if links := [name for name in map(parse_name, words) if isinstance(name, Link)]:
        key, ends = _pull_among(links, checkout) or (None, ends)
        if ends is None and len(words) == 1:
            raise BadInput(f"That is not a pull request on a configured forge, so it was not fetched: {_HOW}")
    if ends is None:
        head = (checkout.resolve(words[0]) if len(words) == 1 else None) or pinned.commit
        ends = GitRepository(checkout.root, head).at_default_branch().commit, head
    head, base = ends[1], run_git(checkout.root, "merge-base", *ends).text.strip()
    if not base:
        raise BadInput("The change and its base have no common ancestor here: run `git fetch --unshallow`.")
    if base == head:
        raise BadInput(f"Commit {head[:12]} adds nothing to its base, so there is no change: {_HOW}")
    notice = checkout.uncommitted_notice() if head == pinned.commit else None
    intent = Intent(text=text, key=key, base=base, caveats=(notice,) if notice else ())
    return intent, pinned.model_copy(update={"commit": head})


def _range_in(words: list[str], checkout: Checkout) -> tuple[str, str] | None:
    for word in words:
        if not (found := _RANGE.fullmatch(word)):
            continue
        names = found["base"], (found["head"] or "HEAD").rstrip(".")
        base, head = map(checkout.resolve, names)
        if base and head:
            return base, head
        # Other dots are an ellipsis.
        if found["head"] and (base or head or found["dots"] == ".."):
            raise BadInput(f"{names[bool(base)]!r} is not a commit here: check it, or fetch it with `git fetch`.")
    return None


def _pull_among(links: list[Link], checkout: Checkout) -> tuple[str, tuple[str, str]] | None:
    from tailplane.forges.git.pull_commits import pull_commits

    if (pull := next(filter(None, map(pull_commits, links)), None)) is None:
        return None
    if isinstance(checkout, Mirror):
        checkout.obtain(pull.head, pull.ref)
        checkout.obtain(pull.base)
    if not (checkout.resolve(pull.base) and checkout.resolve(pull.head)):
        raise BadInput(
            f"This checkout lacks the pull request's commits: run `git fetch origin {pull.base} {pull.ref}`."
        )
    return pull.key, (pull.base, pull.head)
