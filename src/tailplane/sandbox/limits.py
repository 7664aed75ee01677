"""What one run may use, and how its use is measured."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

MIB = 1 << 20
_SECONDS_BETWEEN_WALKS = 0.5


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: int = field(default_factory=lambda: min(8192 * MIB, psutil.virtual_memory().total // 2))
    processes: int = 512
    disk: int = 8192 * MIB
    """Beyond what the folders held at the start."""
    output: int = 1024 * MIB
    kept: int = 2 * MIB
    """Of the output: half from its start, and half from its end."""


class Meter:
    def __init__(self, limits: Limits, folders: Sequence[Path]) -> None:
        self._limits, self._folders = limits, folders
        self._disk_before = _disk_use(folders)
        self._deadline = time.monotonic() + limits.seconds
        self._next_walk = time.monotonic() + _SECONDS_BETWEEN_WALKS

    def exceeded(self, pid: int, printed: int) -> str | None:
        """The limit that the process and its descendants have passed."""
        limits, family = self._limits, descendants(pid)
        if time.monotonic() >= self._deadline:
            return f"{limits.seconds:,.0f} s"
        if len(family) > limits.processes:
            return f"{limits.processes:,} processes"
        if sum(map(_resident, family)) > limits.memory:
            return f"{limits.memory // MIB:,} MiB of memory"
        if printed > limits.output:
            return f"{limits.output // MIB:,} MiB of output"
        return self.disk_exceeded() if time.monotonic() >= self._next_walk else None

    def disk_exceeded(self) -> str | None:
        started = time.monotonic()
        grown = _disk_use(self._folders) - self._disk_before
        # A large tree is walked less often, so that watching takes a tenth of a core at most.
        self._next_walk = started + max(_SECONDS_BETWEEN_WALKS, 10 * (time.monotonic() - started))
        return f"{self._limits.disk // MIB:,} MiB of disk" if grown >= self._limits.disk else None


def descendants(pid: int) -> list[psutil.Process]:
    """The process and all its descendants."""
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def _disk_use(folders: Sequence[Path]) -> int:
    total, pending = 0, list(map(str, folders))
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    total += max(entry.stat(follow_symlinks=False).st_blocks, 1) * 512
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
    return total
