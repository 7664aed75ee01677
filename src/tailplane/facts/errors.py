"""Errors, typed by who must act. Each message is one sentence that says what to do."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SAYS_NO_ROOM = re.compile(
    r"^(?:fatal|error): .*[:.] (No space left on device|Dis[ck] quota exceeded|Out of diskspace)$", re.MULTILINE
)


class TailplaneError(Exception):
    """An expected failure, shown without a traceback."""

    def sentences(self) -> list[str]:
        """The message as one sentence for each fault."""
        return [str(self)]


class BadInput(TailplaneError):
    """The caller must change what they asked for: a file, a flag, a rule or a tool's argument."""


class NotFound(BadInput):
    """What was named does not exist."""


class Pruned(NotFound):
    """A fact names a blob that pruning has since removed."""


class Forbidden(BadInput):
    """The caller lacks the role or the right to do this."""


class ServiceError(TailplaneError):
    """A forge, a model provider, git or the store refused or did not answer."""


class Damaged(ServiceError):
    """A fact names a blob that is corrupt, or missing although it was never pruned."""


class DiskFull(TailplaneError):
    """The disk is full. This never fails a flight, which stays open until there is room."""

    def __init__(self, place: object, cause: object, advice: str = "free some space") -> None:
        super().__init__(f"There is no room left for {place} ({cause}): {advice}.")
        self.place, self.cause = place, cause


class LeaseLost(TailplaneError):
    """The flight was stopped or taken over, so this runner's facts are no longer accepted."""


@contextmanager
def needing_room(place: object) -> Iterator[None]:
    """Turn an out-of-space `OSError` in the block into `DiskFull`."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise DiskFull(place, error.strerror) from error


def check_room(place: object, errors: str) -> None:
    """Raise `DiskFull` if `errors`, the stderr of a failed git command, says that the disk is full."""
    if found := _SAYS_NO_ROOM.search(errors):
        raise DiskFull(place, found[1])


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into advice to install this extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BadInput(f"That needs {error.name}: install tailplane again with its `[{extra}]` extra.") from error
