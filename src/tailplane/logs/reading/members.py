"""Which files in a zip, a tar archive or a folder make up each job's log.

GitHub stores a job as `0_build.txt`, and often again step by step, as `build/1_Set up job.txt`.
Its `build/system.txt` only tells of the wait for a runner. Any other file is one log.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from tailplane.facts.errors import BadInput

PACKED_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_MOST_JOBS = 2000
_NUMBERED = re.compile(r"(-?\d{1,10})_(.+)\.txt")


class Member(NamedTuple):
    name: str
    size: int
    chunks: Callable[[int], Iterator[bytes]]
    """Reads it from its start, about so many bytes at a time."""


def files_by_job(members: list[Member], name: str) -> list[tuple[str, list[Member]]]:
    """Each job's name, with its files in reading order."""
    jobs: list[tuple[str, list[Member]]] = []
    steps: dict[str, list[Member]] = defaultdict(list)
    others: list[tuple[PurePosixPath, Member]] = []
    for path, member in sorted(_files(members), key=lambda file: _number(file[0])):
        numbered = _NUMBERED.fullmatch(path.name)
        if not numbered:
            others.append((path, member))
        elif len(path.parts) == 1:
            jobs.append((numbered[2], [member]))
        else:
            steps[str(path.parent)].append(member)
    if jobs or steps:
        others = [(path, member) for path, member in others if path.name != "system.txt"]
    if max(len(jobs), len(steps)) + len(others) > _MOST_JOBS:
        raise BadInput(f"{name} holds over {_MOST_JOBS:,} jobs: pass only the failed job's log.")
    whole = {_letters(job) for job, _ in jobs}
    # A job's two names can be cut short at different lengths.
    renamed = whole - set(map(_letters, steps))
    for folder, files in steps.items():
        own = _letters(folder)
        if own not in whole and not any(own.startswith(job) or job.startswith(own) for job in renamed):
            jobs.append((folder, files))
    return jobs + [(_job_name(path), [member]) for path, member in others]


def _files(members: list[Member]) -> list[tuple[PurePosixPath, Member]]:
    """The non-empty files, without the extra top folder that unpacking and zipping again adds."""
    files = [(PurePosixPath(member.name.replace("\\", "/")), member) for member in members if member.size]
    files = [(path, member) for path, member in files if path.name and not path.name.startswith(("._", ".DS_"))]
    depths = {len(path.parts) for path, _ in files}
    if len({path.parts[0] for path, _ in files}) == 1 and min(depths) > 1 and max(depths) > 2:
        return [(PurePosixPath(*path.parts[1:]), member) for path, member in files]
    return files


def _job_name(path: PurePosixPath) -> str:
    return str((path.with_suffix("") if path.suffix in PACKED_SUFFIXES else path).with_suffix(""))


def _number(path: PurePosixPath) -> int:
    numbered = _NUMBERED.fullmatch(path.name)
    return int(numbered[1]) if numbered else 0


def _letters(job: str) -> str:
    return "".join(filter(str.isalnum, job))
