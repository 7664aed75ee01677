"""A ticket, from a tracker, a file or text, resolved to its text or to an intent."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import webencodings

from tailplane.code.checkout import Checkout, find_checkout
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import Intent, ItemAddress, ItemSubject
from tailplane.facts.loop import TITLE_CHARS
from tailplane.flights.intents.files import STDIN, display_name
from tailplane.forges.items.item import MAX_ITEM_BYTES, WorkItem, too_large
from tailplane.forges.items.names import Link, ShortName, item_key, links_in, parse_name
from tailplane.logs.reading.archives import is_binary
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.reading.limits import BLOCK_BYTES
from tailplane.logs.redaction import Redactor

if TYPE_CHECKING:
    from tailplane.store.blobs import Blobs

MAX_CHARS = 1_000_000
_MIN_SHARE = 2000
TICKET_SUFFIXES = (".md", ".markdown", ".rst", ".adoc", ".org")
_FILE_SUFFIXES = (*TICKET_SUFFIXES, ".txt", ".text", ".log", ".out", ".gz", ".zip", ".html", ".pdf", ".docx", ".eml")
_STARTS_AS_PATH = re.compile(r"(\.{1,2}|~)[/\\]|[A-Za-z]:\\")
_COPIED_PATH = re.compile(r"""["']((?!.*://)[^"'\n]+)["']|(file://\S+)""")
_NOT_TEXT = (b"%PDF", b"PK\x03\x04", b"\x1f\x8b")
_TICKET_PATH = re.compile(r"/(?:issues|work_items)/\d|/browse/\w+-\d")


class Ticket(NamedTuple):
    title: str
    text: str
    caveats: tuple[str, ...] = ()


def from_text(text: str, name: str, redactor: Redactor) -> Ticket:
    if not (cleaned := _cleaned(text, redactor)):
        raise BadInput(f"There is no text in {name}: write what is wrong or wanted.")
    ticket = _fitted([cleaned])
    if "\ufffd" not in cleaned:
        return ticket
    caveat = f"Some characters of {redactor.redact(name)} could not be read: if it is not UTF-8, save it so."
    return ticket._replace(caveats=(*ticket.caveats, caveat))


def from_item(item: WorkItem, redactor: Redactor) -> Ticket:
    if len(item.body) > MAX_ITEM_BYTES:
        raise too_large(item.url)
    labels = f"Labels: {', '.join(item.labels)}" if item.labels else ""
    description = "\n\n".join(filter(None, [f"# {' '.join(item.title.split())}", labels, item.body]))
    comments = (
        f"## Comment by {one.author or 'a deleted user'}, {one.written[:10]}\n\n{one.body}" for one in item.comments
    )
    ticket = _fitted([_cleaned(part, redactor) for part in (description, *comments)])
    if item.body.strip() or item.comments:
        return ticket
    return ticket._replace(caveats=("The ticket has no description and no comments, so only its title was read.",))


def _cleaned(text: str, redactor: Redactor) -> str:
    """Clean and redact the text like a log, because people paste logs into tickets."""
    if "\n" not in text.rstrip():
        # Here a carriage return ends a line. In a log it would overwrite one.
        text = text.replace("\r", "\n")
    content = text.encode(errors="replace")
    blocks = (content[start : start + BLOCK_BYTES] for start in range(0, len(content), BLOCK_BYTES))
    try:
        return b"".join(clean(blocks, redactor)).decode().strip("\n").rstrip()
    except BadInput:
        return ""


def _fitted(parts: list[str]) -> Ticket:
    """Cut the longest parts first, so a pasted log does not crowd out the comments after it."""
    share, room = MAX_CHARS, MAX_CHARS
    for done, length in enumerate(sorted(map(len, parts))):
        if length > (even := room // (len(parts) - done)):
            share = max(even, _MIN_SHARE)
            break
        room -= length
    text = _ends("\n\n".join(_ends(part, share) for part in parts), MAX_CHARS + 2 * len(parts)) + "\n"
    title = text.lstrip().partition("\n")[0].lstrip("#").strip()[:TITLE_CHARS]
    if (whole := sum(map(len, parts))) <= MAX_CHARS:
        return Ticket(title, text)
    caveat = f"The ticket has {whole:,} characters: the middle of its longest text was left out to fit {MAX_CHARS:,}."
    return Ticket(title, text, (caveat,))


def _ends(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text
    half = chars // 2 - 25  # The note takes the rest.
    head, tail = text[:half], text[-half:]
    return f"{head}\n[{len(text) - 2 * half:,} characters left out]\n{tail}"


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
    """The work item or link that the text names. None if a file of that name exists."""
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


def text_intent(text: str, checkout: Checkout | None, blobs: "Blobs", redactor: Redactor) -> Intent:
    """A question or a task, with the first ticket that it links to. It stands without a ticket that cannot be read."""
    links = [link for link in map(parse_name, links_in(text)) if isinstance(link, Link)]
    found = {link: address_of(link, checkout) for link in links}
    caveats = list(
        dict.fromkeys(not_read(link) for link in links if not found[link] and _TICKET_PATH.search(link.path))
    )
    addresses = list(dict.fromkeys(filter(None, found.values())))
    if not addresses:
        return Intent(text=text, caveats=tuple(caveats))
    if addresses[1:]:
        caveats.append(f"Only the first of the {len(addresses)} linked tickets was fetched.")
    try:
        ticket = tracker_intent(addresses[0], checkout, blobs, redactor)
    except (BadInput, ServiceError) as error:
        return Intent(text=text, caveats=(*caveats, redactor.redact(f"The linked ticket was not read. {error}")))
    assert ticket.subject
    subject = ticket.subject.model_copy(update={"address": None})
    return Intent(text=text, subject=subject, caveats=(*caveats, *ticket.caveats))


def file_intent(source: str, blobs: "Blobs", redactor: Redactor) -> Intent:
    name = display_name(source)
    ticket = from_text(read_ticket(source), name, redactor)
    subject = ItemSubject(address=None, title=ticket.title, blob=blobs.put([ticket.text.encode()]))
    # A pipe has no place of its own, so what came through it is its key.
    key = file_key(source) if source != STDIN and Path(source).is_file() else f"text:{subject.blob}"
    return Intent(text=redactor.redact(name), key=redactor.redact(key), subject=subject, caveats=ticket.caveats)


def _fetch(address: ItemAddress, redactor: Redactor) -> tuple[Ticket, str]:
    from tailplane.forges.registry import tracker_of

    tracker = tracker_of(address).tracker()
    item = tracker.read(address)
    # The token may come from `gh`, or be sent encoded, and the environment shows neither.
    own = Redactor(literals=[credential.reveal() for credential in tracker.credentials()])
    comments = [one._replace(body=own.redact(one.body)) for one in item.comments]
    item = item._replace(title=own.redact(item.title), body=own.redact(item.body), comments=comments)
    return from_item(item, redactor), item.url


def names_a_file(written: str) -> bool:
    """Whether it is a file, or can only have been meant as one."""
    # Unlike pathlib, os.path takes a sentence that is too long for a file name.
    if written == STDIN or (os.path.lexists(written) and not os.path.isdir(written)):  # noqa: PTH112
        return True
    words = written.split()
    if not words or "://" in written or "\n" in written.strip():
        return False
    has_suffix = words[-1].lower().endswith(_FILE_SUFFIXES)
    folder = os.path.dirname(written)  # noqa: PTH120
    as_path = bool(_STARTS_AS_PATH.match(written) or (folder.strip("/") and os.path.isdir(folder)))  # noqa: PTH112
    return (has_suffix or as_path) if len(words) == 1 else (has_suffix and as_path)


def is_only_a_file_name(written: str) -> bool:
    """Judged by its spelling alone, so that a server tells nothing of its own files."""
    # A file manager copies a path in quotes, or as a URL.
    if copied := _COPIED_PATH.fullmatch(written):
        return (copied[1] or copied[2]).lower().endswith(_FILE_SUFFIXES)
    as_path, has_suffix = bool(_STARTS_AS_PATH.match(written)), written.lower().endswith(_FILE_SUFFIXES)
    if "://" in written or "\n" in written or parse_name(written):
        return False
    return (has_suffix or as_path) if len(written.split()) == 1 else (has_suffix and as_path)


def read_ticket(source: str) -> str:
    name = display_name(source)
    try:
        with open(sys.stdin.fileno(), "rb", closefd=False) if source == STDIN else Path(source).open("rb") as stream:
            content = stream.read(MAX_ITEM_BYTES + 1)
    except FileNotFoundError:
        raise BadInput(f"There is no file {name}: check the path, or if you meant text, write a sentence.") from None
    except IsADirectoryError:
        raise BadInput(f"{name} is a folder: name the ticket's file.") from None
    except OSError as error:
        raise BadInput(f"Cannot read {name} ({error.strerror}): check the path and its permissions.") from None
    return decode_ticket(content, name)


def decode_ticket(content: bytes, name: str) -> str:
    if len(content) > MAX_ITEM_BYTES:
        raise too_large(name)
    if content.startswith(_NOT_TEXT) or is_binary(content):
        raise BadInput(f"{name} is a binary file: save the ticket as text (UTF-8, or UTF-16 with a byte-order mark).")
    text: str = webencodings.decode(content, "utf-8")[0]
    return text


def file_key(source: str) -> str:
    """A ticket file's intent key. It comes from the path, so it survives edits and is the same in every clone."""
    path = Path(os.path.realpath(source))
    checkout = find_checkout(path.parent)
    if checkout and checkout.origin:
        repository = f"{checkout.origin.host}/{checkout.origin.repository}".lower()
        place = f"{repository}:{path.relative_to(checkout.root).as_posix()}"
    else:
        place = path.as_posix()
    return f"file:{place.encode(errors='backslashreplace').decode()}"
