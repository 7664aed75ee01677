"""Test reports that the user hands over: files, or folders of them."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from tailplane.facts.errors import BadInput
from tailplane.facts.intent import StoredReport
from tailplane.flights.intents.files import display_name
from tailplane.logs.redaction import Redactor
from tailplane.reports.wording import some_of

if TYPE_CHECKING:
    from tailplane.logs.junit.reading import Case

MOST_FILES = 10_000


class Shelf(Protocol):
    def put(self, blocks: Iterable[bytes]) -> str: ...


def store_reports(
    sources: Sequence[str], blobs: Shelf, redactor: Redactor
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
    files = sorted(islice(filter(Path.is_file, folder.rglob("*.[xX][mM][lL]")), MOST_FILES + 1))
    if len(files) > MOST_FILES:
        raise BadInput(
            f"{display_name(str(folder))} holds over {MOST_FILES:,} XML files: name the reports' own folder."
        )
    return files


def _store(path: Path, blobs: Shelf, redactor: Redactor) -> StoredReport | None:
    from tailplane.logs.junit import MAX_REPORT_BYTES

    name = redactor.redact(display_name(str(path)))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_REPORT_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read the test report {name} ({error.strerror}): check the path.") from None
    return store_report(data, name, blobs, redactor)


def store_report(data: bytes, name: str, blobs: Shelf, redactor: Redactor) -> StoredReport | None:
    """None where no case failed."""
    from tailplane.logs.junit import read_report

    # Parsed first, since XML's escapes would hide a secret from the patterns.
    return _store_cases(read_report(data, name).cases, name, blobs, redactor)


def store_sent_report(data: bytes, name: str, blobs: Shelf, redactor: Redactor) -> StoredReport | None:
    """XML, or a report in its stored form, which is how the command sends one that it has redacted."""
    from tailplane.logs.junit import Report

    try:
        cases = TypeAdapter(Report).validate_json(data).cases
    except ValidationError:
        return store_report(data, name, blobs, redactor)
    return _store_cases(cases, name, blobs, redactor)


def _store_cases(failed: Iterable["Case"], name: str, blobs: Shelf, redactor: Redactor) -> StoredReport | None:
    from tailplane.logs.junit import Report
    from tailplane.logs.junit.cases import redacted

    cases = tuple(redacted(case, redactor) for case in failed)
    return StoredReport(blob=blobs.put([to_json(Report(name, cases))]), name=name) if cases else None
