"""Tickets that the user hands over: a file, or standard input."""

import os
import re
import sys
from pathlib import Path

import webencodings

from tailplane.code.checkout import find_checkout
from tailplane.facts.errors import BadInput
from tailplane.flights.intents.files import STDIN, display_name
from tailplane.forges.items.item import MAX_ITEM_BYTES, too_large
from tailplane.logs.reading.archives import is_binary

TICKET_SUFFIXES = (".md", ".markdown", ".rst", ".adoc", ".org")
_FILE_SUFFIXES = (*TICKET_SUFFIXES, ".txt", ".text", ".log", ".out", ".gz", ".zip", ".html", ".pdf", ".docx", ".eml")
_STARTS_AS_PATH = re.compile(r"(\.{1,2}|~)[/\\]|[A-Za-z]:\\")
_NOT_TEXT = (b"%PDF", b"PK\x03\x04", b"\x1f\x8b")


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
    """By where the file is, so that edits keep it and every clone of a repository shares it."""
    path = Path(os.path.realpath(source))
    checkout = find_checkout(path.parent)
    if checkout and checkout.origin:
        repository = f"{checkout.origin.host}/{checkout.origin.repository}".lower()
        place = f"{repository}:{path.relative_to(checkout.root).as_posix()}"
    else:
        place = path.as_posix()
    return f"file:{place.encode(errors='backslashreplace').decode()}"
