"""The lines that viewer.js asks for. A source is named as a citation names it, never by a blob or a local path."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from tailplane.facts.diagnosis import Citation
from tailplane.web.site import Here
from tailplane.web.viewer.cited_text import source_of
from tailplane.web.viewer.source_text import Source

router = APIRouter(prefix="/flights/{flight}/source")

MOST_LINES = 500
LineNumber = Annotated[int, Query(ge=1, le=2**31)]


def _cited_source(
    site: Here,
    flight: int,
    source: Annotated[str, Query(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")],
    first: LineNumber = 1,
    last: LineNumber = 1,
    job: str | None = None,
    edited: bool = False,
) -> Source:
    facts = site.store.records.facts(flight)
    cited = Citation(source=source, first=first, last=last, quote="", job=job, edited=edited)
    return source_of(site.store.blobs, site.equipment.redactor, facts, cited)


Cited = Annotated[Source, Depends(_cited_source)]


@router.get("")
def lines(cited: Cited, start: LineNumber = 1, count: Annotated[int, Query(ge=1, le=MOST_LINES)] = 200) -> object:
    return cited.excerpt(start, start + count - 1)


@router.get("/find")
def find(
    cited: Cited,
    words: Annotated[str, Query(min_length=1, max_length=200)],
    start: Annotated[int, Query(ge=0, le=2**31)] = 1,
    backwards: bool = False,
) -> object:
    line, text = cited.find(words, start, backwards) or (None, None)
    return {"line": line, "text": text}
