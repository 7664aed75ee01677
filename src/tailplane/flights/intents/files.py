"""Logs and test reports that the user hands over: files, folders, or standard input."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, BinaryIO, Protocol

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from tailplane.facts.errors import BadInput
from tailplane.facts.intent import StoredReport
from tailplane.facts.text import some_of
from tailplane.logs.reading import limits
from tailplane.logs.reading.archives import MOST_FILES, RawLog, logs_among, open_logs, too_many_files
from tailplane.logs.reading.members import PACKED_SUFFIXES, Member
from tailplane.logs.redaction import Redactor

if TYPE_CHECKING:
    from tailplane.logs.junit.reading import Case

STDIN = "-"
MOST_REPORTS = 10_000
_LOG_ENDINGS = tuple(kind + packed for kind in (".log", ".txt", ".out") for packed in ("", *PACKED_SUFFIXES))


def display_name(*sources: str) -> str:
    return ", ".join("standard input" if each == STDIN else each.encode(errors="replace").decode() for each in sources)


@contextmanager
def opened_logs(*sources: str) -> Iterator[list[RawLog]]:
    """Of several sources, each log is a job that is named after its source."""
    distinct = list(dict.fromkeys(sources))
    with ExitStack() as stack:
        opened = {display_name(source): stack.enter_context(_opened(source)) for source in distinct}
        yield [
            log._replace(job=f"{name}: {log.job}" if log.job else name) if len(distinct) > 1 else log
            for name, logs in opened.items()
            for log in logs
        ]


@contextmanager
def _opened(source: str) -> Iterator[list[RawLog]]:
    name = display_name(source)
    if source != STDIN and os.path.isdir(source):  # noqa: PTH112
        yield _within_limit(logs_among(_logs_under(Path(source), name), name), name)
        return
    with _open(source, name) as stream:
        if stream.seekable():
            yield open_logs(stream, name)
            return
        # A zip is read from its end, so a pipe is copied first.
        with TemporaryFile() as copy:
            while copy.tell() <= limits.MAX_LOG_BYTES and (chunk := stream.read(1 << 20)):
                copy.write(chunk)
            copy.seek(0)
            yield open_logs(copy, name)


def _logs_under(folder: Path, name: str) -> list[Member]:
    """A folder's logs. Hidden files, links and the rest are skipped: what is read is stored and may go to a model."""

    def refuse(error: OSError) -> None:
        raise BadInput(f"Cannot read {display_name(error.filename)} ({error.strerror}): check its permissions.")

    members, seen = [], 0
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        if (seen := seen + len(folders) + len(files)) > MOST_FILES:
            raise too_many_files(name)
        for path in (Path(parent, each) for each in sorted(files) if not each.startswith(".")):
            if path.name.lower().endswith(_LOG_ENDINGS) and path.is_file() and not path.is_symlink():
                inside = display_name(path.relative_to(folder).as_posix())
                members.append(Member(inside, path.stat().st_size, partial(_chunks_of, path)))
    if not members:
        raise BadInput(f"{name} is a folder with no .log, .txt or .out file: name the log itself.")
    return members


def _chunks_of(path: Path, chunk_bytes: int) -> Iterator[bytes]:
    name = display_name(str(path))
    with _open(str(path), name) as stream:
        if path.suffix.lower() in PACKED_SUFFIXES:
            for log in open_logs(stream, name):
                yield from log.chunks
        else:
            yield from iter(lambda: stream.read(chunk_bytes), b"")


def _within_limit(logs: list[RawLog], name: str) -> list[RawLog]:
    """The limit is on a folder's logs together, and the size of a compressed one shows only as it is read."""
    total = 0

    def counted(chunks: Iterator[bytes]) -> Iterator[bytes]:
        nonlocal total
        for chunk in chunks:
            if (total := total + len(chunk)) > limits.MAX_LOG_BYTES:
                raise limits.too_large(name)
            yield chunk

    return [log._replace(chunks=counted(log.chunks)) for log in logs]


def _open(source: str, name: str) -> BinaryIO:
    if source == STDIN:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    path = Path(source)
    try:
        return path.open("rb")
    except FileNotFoundError:
        raise BadInput(f"There is no file {name}: check the path.") from None
    except OSError as error:
        raise BadInput(f"Cannot read {name} ({error.strerror}): check the path and its permissions.") from error


class BlobWriter(Protocol):
    """The store's blobs, or memory for a command that sends them to a server."""

    def put(self, blocks: Iterable[bytes]) -> str: ...


def store_reports(
    sources: Sequence[str], blobs: BlobWriter, redactor: Redactor
) -> tuple[tuple[StoredReport, ...], list[str]]:
    """The reports that hold a failure, and a sentence for each folder with files that were left out."""
    stored: list[StoredReport | None] = []
    caveats = []
    for source in map(Path, sources):
        if not source.is_dir():
            stored.append(_store(source, blobs, redactor))
            continue
        files, left_out = _xml_files(source), []
        for file in files:
            try:
                stored.append(_store(file, blobs, redactor))
            except BadInput:
                left_out.append(display_name(str(file)))
        if len(left_out) == len(files):
            raise BadInput(f"{display_name(str(source))} holds no JUnit report: name the folder that the tests wrote.")
        if left_out:
            caveats.append(f"Left out, as not readable as JUnit reports: {some_of(left_out)}.")
    return tuple(dict.fromkeys(filter(None, stored))), caveats


def _xml_files(folder: Path) -> list[Path]:
    files = sorted(islice(filter(Path.is_file, folder.rglob("*.[xX][mM][lL]")), MOST_REPORTS + 1))
    if len(files) > MOST_REPORTS:
        raise BadInput(
            f"{display_name(str(folder))} holds over {MOST_REPORTS:,} XML files: name the reports' own folder."
        )
    return files


def _store(path: Path, blobs: BlobWriter, redactor: Redactor) -> StoredReport | None:
    from tailplane.logs.junit import MAX_REPORT_BYTES

    name = redactor.redact(display_name(str(path)))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_REPORT_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read the test report {name} ({error.strerror}): check the path.") from None
    return _store_xml(data, name, blobs, redactor)


def _store_xml(data: bytes, name: str, blobs: BlobWriter, redactor: Redactor) -> StoredReport | None:
    """Store a JUnit report's failed cases. None if no case failed."""
    from tailplane.logs.junit import read_report

    # Parsed first, since XML's escapes would hide a secret from the patterns.
    return _store_cases(read_report(data, name).cases, name, blobs, redactor)


def store_sent_report(data: bytes, name: str, blobs: BlobWriter, redactor: Redactor) -> StoredReport | None:
    """XML, or a report in its stored form, which is how the command sends one that it has redacted."""
    from tailplane.logs.junit import Report

    try:
        cases = TypeAdapter(Report).validate_json(data).cases
    except ValidationError:
        return _store_xml(data, name, blobs, redactor)
    return _store_cases(cases, name, blobs, redactor)


def _store_cases(failed: Iterable["Case"], name: str, blobs: BlobWriter, redactor: Redactor) -> StoredReport | None:
    from tailplane.logs.junit import Report
    from tailplane.logs.junit.cases import redacted

    cases = tuple(redacted(case, redactor) for case in failed)
    return StoredReport(blob=blobs.put([to_json(Report(name, cases))]), name=name) if cases else None
