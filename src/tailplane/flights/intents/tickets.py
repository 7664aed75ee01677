"""A ticket, from a tracker, a file or text, resolved to its text or to an intent."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tailplane.code.checkout import Checkout, find_checkout
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, ItemAddress, ItemSubject
from tailplane.flights.intents.files import STDIN, display_name
from tailplane.flights.ticket_files import file_key, names_a_file, read_ticket
from tailplane.flights.ticket_text import Ticket, from_item, from_text
from tailplane.forges.items.names import Link, ShortName, item_key, parse_name
from tailplane.logs.redaction import Redactor

if TYPE_CHECKING:
    from tailplane.store.blobs import Blobs


def item_text(written: str, repo: Path | None, redactor: Redactor) -> str:
    """The redacted text of a file, `-`, plain text or a work item. Only the last loads an HTTP client."""
    name = name_in(written)
    if name and (address := address_of(name, find_checkout(repo or Path.cwd()))):
        return _fetch(address, redactor)[0].text
    if isinstance(name, Link):
        raise BadInput(not_read(name))
    if names_a_file(written):
        return from_text(read_ticket(written), display_name(written), redactor).text
    return from_text(written, "the ticket", redactor).text


def name_in(written: str) -> ShortName | Link | None:
    """A file that exists comes before a name of the same spelling."""
    name = parse_name(written)
    # Unlike pathlib, os.path takes a name that is too long for a file.
    return None if name and os.path.isfile(written) else name  # noqa: PTH113


def address_of(name: ShortName | Link, checkout: Checkout | None) -> ItemAddress | None:
    from tailplane.forges.items.addresses import find_address

    return find_address(name, checkout.origin if checkout else None)


def not_read(link: Link) -> str:
    from tailplane.forges.items.addresses import advice_for

    return f"The link was not fetched: {advice_for(link)}."


def tracker_intent(address: ItemAddress, checkout: Checkout | None, blobs: "Blobs", redactor: Redactor) -> Intent:
    ticket, url = _fetch(address, redactor)
    subject = ItemSubject(address=address, title=ticket.title, url=url, blob=blobs.put([ticket.text.encode()]))
    caveats = ticket.caveats
    if address.tracker != "jira" and checkout and checkout.origin:
        here = checkout.origin.repository
        if not f"/{here}".lower().endswith(f"/{address.project}".lower()):
            caveats += (f"The ticket is in {address.project}, but the code that is read is that of {here}.",)
    return Intent(text=url, key=item_key(address), subject=subject, caveats=caveats)


def file_intent(source: str, blobs: "Blobs", redactor: Redactor) -> Intent:
    name = display_name(source)
    ticket = from_text(read_ticket(source), name, redactor)
    subject = ItemSubject(address=None, title=ticket.title, blob=blobs.put([ticket.text.encode()]))
    # A pipe has no place of its own, so what came through it is its key.
    key = file_key(source) if source != STDIN and Path(source).is_file() else f"text:{subject.blob}"
    return Intent(text=redactor.redact(name), key=redactor.redact(key), subject=subject, caveats=ticket.caveats)


def _fetch(address: ItemAddress, redactor: Redactor) -> tuple[Ticket, str]:
    from tailplane.forges.trackers import tracker_for

    tracker = tracker_for(address)
    item = tracker.read(address)
    # The token may come from `gh`, or be sent encoded, and the environment shows neither.
    own = Redactor(literals=[credential.reveal() for credential in tracker.credentials()])
    comments = [one._replace(body=own.redact(one.body)) for one in item.comments]
    item = item._replace(title=own.redact(item.title), body=own.redact(item.body), comments=comments)
    return from_item(item, redactor), item.url
