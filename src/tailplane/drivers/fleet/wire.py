"""What a runner and its server say to each other."""

import struct
from collections.abc import Iterable, Iterator
from typing import IO, Annotated

from pydantic import Field

from tailplane.facts.base import Body, Frozen
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput
from tailplane.facts.fleet import Advert
from tailplane.facts.record import RunnerFact

_LENGTH = struct.Struct(">I")
_Id = Annotated[str, Field(pattern=r"^[\w-]{1,100}$")]


class Welcome(Frozen):
    fleet: str
    """Names the server's task queues."""
    namespace: str
    model: str | None = None
    """The one that a flight gets unless it names another."""
    limited: bool = False
    """Whether the token keeps the runner from the flights that name no environment."""


class Turn(Frozen):
    """One attempt at the activity that carries a flight. Temporal has one current at a time."""

    run: _Id
    activity: _Id
    attempt: int


class Wanted(Body):
    runner: Advert
    turn: Turn


class Grant(Frozen):
    """A claim, with those of the server's settings that hold wherever the flight runs."""

    claim: Claim
    redact: tuple[str, ...]
    input_price: float | None
    output_price: float | None


class Report(Frozen):
    after: int = Field(ge=0, description="How many facts this lease has sent, so that a repeat is stored once.")
    facts: tuple[Annotated[RunnerFact, Field(discriminator="kind")], ...]


class Stored(Frozen):
    blob: str


class Fingerprints(Body):
    fingerprints: tuple[Annotated[str, Field(pattern=r"^[!-~]{1,200}$")], ...] = Field(max_length=10_000)


def framed(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Prefix each block with its length, since a blob's readers rely on the blocks' boundaries."""
    for block in blocks:
        yield _LENGTH.pack(len(block)) + block


def unframed(file: IO[bytes]) -> Iterator[bytes]:
    while header := file.read(_LENGTH.size):
        length = _LENGTH.unpack(header)[0] if len(header) == _LENGTH.size else None
        if length is None or len(block := file.read(length)) < length:
            raise BadInput("The blob is cut short: send each block behind its length, as four big-endian bytes.")
        yield block
