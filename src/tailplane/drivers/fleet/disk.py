"""A runner's own disk: whether a flight has room on it, and the mirrors that would fill it."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock

from tailplane.facts.ages import parse_age
from tailplane.forges.git.mirrors import drop_mirror, mirrors_unused_since
from tailplane.reports.wording import counted
from tailplane.settings import KEEP_FOR_EVER

_log = logging.getLogger(__name__)
LEAST_MEGABYTES = 64
# A mirror is asked for when a lease begins, and read until it ends.
_MIRROR_GRACE = timedelta(days=1)
_OWN_PREFIX, _HELD = "tailplane-runner-", "held"


class Disk:
    def __init__(self, mirror_folder: Path, retention: str) -> None:
        self._mirrors, self._retention = mirror_folder, retention
        self._places = (Path(tempfile.gettempdir()), mirror_folder)
        self._short: Path | None = None

    def is_full(self) -> bool:
        """Whether the disk is too full to take a flight. A change of answer is logged."""
        was, self._short = self._short, next(filter(_is_short, self._places), None)
        if self._short and self._short != was:
            _log.warning("%s has under %d MB free, so no flight is taken: free some.", self._short, LEAST_MEGABYTES)
        elif was and not self._short:
            _log.info("There is room again, so flights are taken.")
        return self._short is not None

    def prune(self) -> None:
        if self._retention == KEEP_FOR_EVER:
            return
        since = datetime.now(UTC) - max(parse_age(self._retention), _MIRROR_GRACE)
        try:
            sizes = [drop_mirror(one, since, dry_run=False) for one in mirrors_unused_since(self._mirrors, since)]
        except OSError as error:
            _log.warning("The mirrors in %s will be pruned later (%s).", self._mirrors, error.strerror)
            return
        if dropped := sum(size is not None for size in sizes):
            _log.info("Pruned %s.", counted(dropped, "unused mirror"))


@contextmanager
def own_temporary_folder() -> Iterator[None]:
    """Keeps this runner's temporary files in one locked folder, and removes those that killed runners left."""
    shared = tempfile.tempdir
    for marker in Path(tempfile.gettempdir()).glob(f"{_OWN_PREFIX}*/{_HELD}"):
        # Taking the lock fails if that runner is alive, or belongs to another user.
        with suppress(OSError), FileLock(marker.with_name("lock"), timeout=0):
            shutil.rmtree(marker.parent, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix=_OWN_PREFIX, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, "lock")),
    ):
        # Only now, so that no other runner sweeps a folder whose lock is yet to be taken.
        Path(folder, _HELD).touch()
        tempfile.tempdir = folder
        try:
            yield
        finally:
            tempfile.tempdir = shared


def _is_short(place: Path) -> bool:
    existing = next(folder for folder in (place, *place.parents) if folder.exists())
    return shutil.disk_usage(existing).free < LEAST_MEGABYTES * 10**6
