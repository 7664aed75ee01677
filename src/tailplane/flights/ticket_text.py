"""A ticket as the text that is stored, ranked and shown: cleaned, redacted and of a bounded length."""

from typing import NamedTuple

from tailplane.facts.errors import BadInput
from tailplane.forges.items.item import MAX_ITEM_BYTES, WorkItem, too_large
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.reading.limits import BLOCK_BYTES
from tailplane.logs.redaction import Redactor

MAX_CHARS = 1_000_000
_TITLE_CHARS = 200
_MIN_SHARE = 2000


class Ticket(NamedTuple):
    title: str
    text: str
    caveats: tuple[str, ...] = ()


def from_text(text: str, name: str, redactor: Redactor) -> Ticket:
    if not (cleaned := _cleaned(text, redactor)):
        raise BadInput(f"There is no text in {name}: write what is wrong or wanted.")
    return _fitted([cleaned])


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
    """As a log is, since that is what people paste."""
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
    """The longest parts give way first, so a pasted log does not crowd out the comments after it."""
    share, room = MAX_CHARS, MAX_CHARS
    for done, length in enumerate(sorted(map(len, parts))):
        if length > (even := room // (len(parts) - done)):
            share = max(even, _MIN_SHARE)
            break
        room -= length
    text = _ends("\n\n".join(_ends(part, share) for part in parts), MAX_CHARS + 2 * len(parts)) + "\n"
    title = text.lstrip().partition("\n")[0].lstrip("#").strip()[:_TITLE_CHARS]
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
