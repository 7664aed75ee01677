"""Sets a run's clock with libfaketime. Statically linked programs, such as Go's, do not heed it."""

import shutil
import time
from datetime import datetime
from pathlib import Path

_UNDER_A_PREFIX = ("lib*/faketime/libfaketime.so.1", "lib/*-linux-*/faketime/libfaketime.so.1")


def find_libfaketime() -> Path | None:
    beside = [Path(program).resolve().parent.parent] if (program := shutil.which("faketime")) else []
    prefixes = [*beside, Path("/usr/local"), Path("/usr")]
    return next((file for prefix in prefixes for pattern in _UNDER_A_PREFIX for file in prefix.glob(pattern)), None)


def clock_variables(library: Path, date: datetime) -> dict[str, str]:
    """An offset, so that the clock keeps running from one process to the next. Timers and files' times stay real."""
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME": f"{date.timestamp() - time.time():+.0f}",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
    }
