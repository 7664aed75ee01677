"""What a person opens a flight for, resolved to an intent and a pinned repository."""

import os
from collections.abc import Sequence
from pathlib import Path

from tailplane.code.checkout import Checkout, from_root
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.loop import DESCRIPTION_CHARS
from tailplane.flights.intents.builds import BuildRequest, checkout_at, pin_head, resolve_build, resolve_run
from tailplane.flights.intents.changes import change_intent
from tailplane.flights.intents.tickets import (
    TICKET_SUFFIXES,
    address_of,
    file_intent,
    name_in,
    names_a_file,
    not_read,
    text_intent,
    tracker_intent,
)
from tailplane.flights.opening import envelope_of
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.forges.addresses import RunAddress, parse_run_address
from tailplane.forges.items.names import Link, links_in, parse_name
from tailplane.logs.redaction import Redactor
from tailplane.store.blobs import Blobs
from tailplane.store.home import Store

Accepts = Sequence[str] | None


def resolve_intent(
    store: Store,
    written: str,
    repo: Path | None,
    redactor: Redactor,
    kind: str | None = None,
    paths: Sequence[str] = (),
) -> tuple[Intent, PinnedRepository | None]:
    """What the work kind accepts decides whether a file is a log or a ticket."""
    check_written(written)
    accepts, checkout = envelope_of(rules_in_force(store), kind).accepts, checkout_at(repo)
    if not means_a_file(written, accepts):
        return resolve_words(written, checkout, accepts, paths, store.blobs, redactor)
    if is_a_ticket(os.path.realpath(written), accepts):
        return at_head(file_intent(written, store.blobs, redactor), checkout, paths)
    refuse_for_a_build(paths)
    return resolve_build(BuildRequest(written, repo), store.blobs, redactor)


def check_written(written: str) -> None:
    if not written.strip():
        raise BadInput("Say what the flight is for: some text, a ticket, a log file or a run's URL.")
    if len(written) > DESCRIPTION_CHARS:
        raise BadInput(f"An intent holds {DESCRIPTION_CHARS:,} characters at most: shorten it, or name a file.")


def build_to_compare(
    written: str, repo: Path | None, paths: Sequence[str], base: str | None, baseline: str | None, accepts: Accepts
) -> BuildRequest:
    """The failed build that an intent must be, if it comes with a last good commit or a passing log."""
    check_written(written)
    is_a_log = means_a_file(written, accepts) and not is_a_ticket(os.path.realpath(written), accepts)
    if not (is_a_log or run_linked(written, accepts)):
        raise BadInput("--base and --baseline are compared with a failed build: name its log or its run's URL.")
    refuse_for_a_build(paths)
    return BuildRequest(written, repo, base, baseline)


def means_a_file(written: str, accepts: Accepts) -> bool:
    return not name_in(written) and names_a_file(written) and set(accepts or ()) != {"change"}


def is_a_ticket(file_name: str, accepts: Accepts) -> bool:
    return _takes(accepts, "tracker") and (not _takes(accepts, "log") or file_name.lower().endswith(TICKET_SUFFIXES))


def resolve_words(
    written: str, checkout: Checkout | None, accepts: Accepts, paths: Sequence[str], blobs: Blobs, redactor: Redactor
) -> tuple[Intent, PinnedRepository | None]:
    """Text, a link or a work item's name. It is never taken for a path."""
    name = parse_name(written)
    text = redactor.redact(written.strip().encode(errors="replace").decode())
    if accepts and "change" in accepts and (len(accepts) == 1 or not name):
        intent, head = change_intent(text, checkout)
        return intent.model_copy(update={"paths": _folders(checkout, paths)}), head
    if name and (address := address_of(name, checkout)):
        return at_head(tracker_intent(address, checkout, blobs, redactor), checkout, paths)
    if not isinstance(name, Link):
        intent = text_intent(text, checkout, blobs, redactor) if _takes(accepts, "tracker") else Intent(text=text)
        caveats = intent.caveats + _unread_runs(text, accepts)
        return at_head(intent.model_copy(update={"caveats": caveats}), checkout, paths)
    if run := run_linked(written, accepts):
        refuse_for_a_build(paths)
        intent, repository, _ = resolve_run(run, checkout, wait=False)
        return intent, repository
    return at_head(Intent(text=text, key=name.key, caveats=(not_read(name),)), checkout, paths)


def _unread_runs(text: str, accepts: Accepts) -> tuple[str, ...]:
    """A task is done on the newest commit, so a run that it only mentions is not followed to an older one."""
    runs = filter(None, map(parse_run_address, links_in(text)))
    if not any(run.run_id or run.job_id for run in runs):
        return ()
    remedy = "give its link alone to work from its log" if _takes(accepts, "ci-run") else "diagnose it to read its log"
    return (f"The linked run was not read: {remedy}.",)


def run_linked(written: str, accepts: Accepts) -> RunAddress | None:
    name = parse_name(written)
    if not (isinstance(name, Link) and _takes(accepts, "ci-run")):
        return None
    # A kind that takes no plain link is better told how to configure the run's forge.
    return parse_run_address(written) if _is_on_ci_forge(name) or not _takes(accepts, "repository") else None


def at_head(intent: Intent, checkout: Checkout | None, paths: Sequence[str]) -> tuple[Intent, PinnedRepository | None]:
    pinned = pin_head(checkout)
    caveats = intent.caveats
    if checkout and not pinned:
        caveats += ("The checkout has no commits, and only a commit is read.",)
    elif checkout and (notice := checkout.uncommitted_notice()):
        caveats += (notice,)
    return intent.model_copy(update={"paths": _folders(checkout, paths), "caveats": caveats}), pinned


def _folders(checkout: Checkout | None, paths: Sequence[str]) -> tuple[str, ...]:
    return from_root(checkout.root, paths) if checkout else tuple(paths)


def refuse_for_a_build(paths: Sequence[str]) -> None:
    if paths:
        raise BadInput("--path narrows a ticket or a question, not a log or a CI run: leave it out.")


def _is_on_ci_forge(link: Link) -> bool:
    from tailplane.forges.registry import site_of

    site = site_of(link)
    return site is not None and site.name in ("github", "gitlab")


def _takes(accepts: Accepts, subject: str) -> bool:
    return accepts is None or subject in accepts
