"""The list of flights: one narrow row for each, so that a search which matches nothing still reads little."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple
from zlib import crc32

from sqlalchemy import ColumnElement, Connection, select

from tailplane.facts.standing import Standing
from tailplane.store.indexes.sightings import builds_with
from tailplane.store.schema import TRIGRAM_COLUMNS, flights, listing

_BITS_A_COLUMN = 63
SEARCHED_CHARS = 500
"""How much of a flight's intent is searched."""


class Wanted(NamedTuple):
    words: Sequence[str] = ()
    states: Sequence[str] = ()
    """Each an ending, whom a flight waits on, or `running`."""
    kind: str = ""
    repository: str = ""
    opened_by: str = ""
    cause: str = ""
    """Only the builds that are counted for this recurring failure, from the day `since`."""
    since: date | None = None


def index_listing(connection: Connection, before: Standing, after: Standing) -> None:
    if before.stage == "created":
        connection.execute(listing.insert(), listing_row(after))
    elif _described(after) != _described(before):
        connection.execute(listing.update().where(listing.c.flight == after.flight), listing_row(after))


def listing_row(standing: Standing) -> dict[str, object]:
    row = _described(standing)
    return row | _trigram_bits(str(row["words"]))


def _described(standing: Standing) -> dict[str, object]:
    texts = (standing.intent[:SEARCHED_CHARS], standing.title, standing.repository, standing.kind, standing.opened_by)
    return {
        "flight": standing.flight,
        "state": standing.ending or standing.waiting or "running",
        "kind": standing.kind,
        "repository": standing.repository.lower() if standing.repository else None,
        "opened_by": standing.opened_by,
        "words": _folded(" ".join(filter(None, texts))),
    }


def _trigram_bits(text: str) -> dict[str, int]:
    """A Bloom filter of the text's trigrams, as whole numbers that any database can test before it reads the text.

    If a word is part of a text, the text has every bit that the word has.
    """
    bits = 0
    for word in set(text.encode(errors="replace").split()):
        for start in range(len(word) - 2):
            bits |= 1 << crc32(word[start : start + 3]) % (_BITS_A_COLUMN * len(TRIGRAM_COLUMNS))
    return {name: bits >> n * _BITS_A_COLUMN & (2**_BITS_A_COLUMN - 1) for n, name in enumerate(TRIGRAM_COLUMNS)}


def _folded(text: str) -> str:
    """Fold case in Python, since databases differ on letters outside ASCII."""
    return text.casefold().replace("\0", " ")


def matching(
    connection: Connection, wanted: Wanted, limit: int, *, before: int | None = None, after: int | None = None
) -> list[int]:
    """The flights that match, nearest to `before` or `after` first, or else newest first."""
    query = select(listing.c.flight).where(*_conditions(wanted)).limit(limit)
    if after is not None:
        return list(connection.scalars(query.where(listing.c.flight > after).order_by(listing.c.flight)))
    if before is not None:
        query = query.where(listing.c.flight < before)
    return list(connection.scalars(query.order_by(listing.c.flight.desc())))


def _conditions(wanted: Wanted) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    if wanted.states:
        conditions.append(listing.c.state.in_(wanted.states))
    if wanted.kind:
        conditions.append(listing.c.kind == wanted.kind)
    if wanted.repository:
        conditions.append(listing.c.repository == wanted.repository.lower())
    if wanted.opened_by:
        conditions.append(listing.c.opened_by == wanted.opened_by)
    if wanted.cause:
        conditions.append(listing.c.flight.in_(builds_with(wanted.cause, wanted.since)))
    # The longest word is the likeliest to rule a row out.
    words = sorted(set(map(_folded, wanted.words)), key=len, reverse=True)
    for name, bits in _trigram_bits(" ".join(words)).items():
        if bits:
            conditions.append(listing.c[name].bitwise_and(bits) == bits)
    return conditions + [listing.c.words.contains(word, autoescape=True) for word in words]


def values_of(connection: Connection, field: str, limit: int) -> list[str]:
    """The kinds, repositories or openers that have flights, found by hopping along their index."""
    column = flights.c[field]
    first = select(column).order_by(column).limit(1)
    hops = select(first.where(column.is_not(None)).scalar_subquery().label("value")).cte(recursive=True)
    following = first.where(column > hops.c.value).correlate(hops).scalar_subquery()
    hops = hops.union_all(select(following).where(hops.c.value.is_not(None)))
    return list(connection.scalars(select(hops.c.value).where(hops.c.value.is_not(None)).limit(limit)))
