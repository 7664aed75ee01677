"""A folder of labelled failures, checked in full before any of them is flown."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import re2
from pydantic import AfterValidator, BeforeValidator

from tailplane.code.checkout import Checkout, find_checkout
from tailplane.facts.diagnosis import Category, Citation
from tailplane.facts.errors import BadInput
from tailplane.flights.intents.files import opened_logs
from tailplane.logs.lookup import search
from tailplane.logs.reading.cleaning import clean, visible
from tailplane.logs.redaction import Redactor
from tailplane.rules.loading.problems import Problem, Problems, quoted
from tailplane.rules.loading.reading import MAX_DOCUMENT_BYTES, Source, decode_document
from tailplane.rules.sections import Section
from tailplane.rules.values import Several, Text

SHIPPED = Path(__file__).with_name("shipped")
MOST_COPIES = 50
_MATCHED_CHARS = 200
LABEL_FILE = "label.yaml"
DEFAULT_LOG = "ci.log"


def _lines(written: object) -> list[str]:
    items = written if isinstance(written, list) else [written]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("write `cause: |`, and paste the log's lines below it, indented, so that they stay text")
    lines = [line.strip() for item in items for line in str(item).split("\n") if line.strip()]
    if not lines:
        raise ValueError("paste at least one line of the log")
    return lines


def _some(categories: tuple[Category, ...]) -> tuple[Category, ...]:
    if not categories:
        raise ValueError("name at least one category")
    return categories


class Label(Section):
    category: Annotated[Several[Category], AfterValidator(_some)]
    """Any of these is right."""
    cause: Annotated[tuple[str, ...], BeforeValidator(_lines)]
    """Each is a line of the log, or part of one."""
    log: Text = DEFAULT_LOG
    baseline: Text | None = None
    repository: Text | None = None
    commit: Text | None = None
    base: Text | None = None
    note: str = ""


@dataclass(frozen=True)
class Build:
    """All that a flight may know of a case."""

    log: Path
    baseline: Path | None
    checkout: Checkout | None
    commit: str | None
    base: str | None


@dataclass(frozen=True)
class Case:
    name: str
    build: Build
    categories: tuple[Category, ...]
    cause: frozenset[tuple[str | None, int]]
    """Each labelled line's job, where the log has several, and its number."""

    def is_cited_by(self, citation: Citation) -> bool:
        return citation.source == "log" and any(
            job in (None, citation.job) and citation.first <= n <= citation.last for job, n in self.cause
        )


def load_cases(folder: Path, names: list[str], redactor: Redactor) -> list[Case]:
    """Load the named cases, or all of them. Raises `Problems` with the faults of every one."""
    folders = {one.name: one for one in _case_folders(folder)}
    if unknown := [name for name in names if name not in folders]:
        raise BadInput(f"There is no case {quoted(unknown[0])}: the cases are {', '.join(folders)}.")
    cases, problems = [], list[Problem]()
    for name in dict.fromkeys(names or folders):
        try:
            cases.append(_Reader(folders[name], redactor).case())
        except Problems as faults:
            problems += faults.problems
    if problems:
        raise Problems(problems)
    return cases


def _case_folders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder: name the one that holds your cases.")
    if (folder / LABEL_FILE).exists():
        return [folder.resolve()]
    # One whose label is missing or misnamed is reported, so that no case drops out of a score unseen.
    found = sorted({file.parent for pattern in ("*/[Ll]abel*", "*/*.log") for file in folder.glob(pattern)})
    if not found:
        raise BadInput(
            f"{folder} holds no cases: give each failure a folder in it, with {DEFAULT_LOG} and {LABEL_FILE}."
        )
    return found


class _Reader:
    def __init__(self, folder: Path, redactor: Redactor) -> None:
        self._folder, self._redactor = folder, redactor
        file = str(folder / LABEL_FILE)
        try:
            with (folder / LABEL_FILE).open("rb") as stream:
                text = decode_document(stream.read(MAX_DOCUMENT_BYTES + 1), file)
        except OSError as error:
            advice = "each case needs this file, with its `category` and `cause`"
            raise Problems([Problem(file, 1, f"{error.strerror}: {advice}.")]) from None
        self._source = Source(text, file, Label)
        self._label = self._source.checked()

    def case(self) -> Case:
        label, checkout, commit, base = self._label, None, None, None
        cause: frozenset[tuple[str | None, int]] = frozenset()
        with self._blaming("log"):
            cause = self._labelled_lines()
        if label.baseline:
            with self._blaming("baseline"):
                self._cleaned(label.baseline)
        with self._blaming("repository"):
            checkout = self._checkout()
            with self._blaming("commit"):
                commit = _resolve(checkout, label.commit or ("HEAD" if checkout else None))
            with self._blaming("base"):
                base = _resolve(checkout, label.base)
        self._source.checked()
        baseline = self._path(label.baseline) if label.baseline else None
        build = Build(self._path(label.log), baseline, checkout, commit, base)
        return Case(self._folder.name, build, label.category, cause)

    @contextmanager
    def _blaming(self, field: str) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            self._source.complain((field,), str(error))

    def _path(self, written: str) -> Path:
        if not written.isprintable():
            raise BadInput(f"{quoted(written)} is not a path: write one, from this file's folder.")
        return (self._folder / written).absolute()

    def _cleaned(self, written: str) -> list[tuple[str | None, list[bytes]]]:
        with opened_logs(str(self._path(written))) as logs:
            jobs = [log.job and self._redactor.redact(log.job) for log in logs] if len(logs) > 1 else [None]
            return [(job, list(clean(log.chunks, self._redactor))) for job, log in zip(jobs, logs, strict=True)]

    def _labelled_lines(self) -> frozenset[tuple[str | None, int]]:
        logs, labelled = self._cleaned(self._label.log), set()
        for text in self._label.cause:
            pattern = self._pattern(text)
            found = [(job, line.n) for job, blocks in logs for line in search(blocks, pattern, MOST_COPIES + 1)]
            if not found:
                self._source.complain(("cause", text), f"No line of the log holds {quoted(text)}: paste it from there.")
            elif len(found) > MOST_COPIES:
                said = f"Over {MOST_COPIES} lines of the log hold {quoted(text)}: give text that only the cause has."
                self._source.complain(("cause", text), said)
            labelled.update(found)
        return frozenset(labelled)

    def _pattern(self, text: str) -> str:
        """A pattern for a labelled line, cleaned as the log is: it may hold a time stamp, colours or a secret."""
        shown = visible(b"".join(clean([text.encode()], self._redactor)).decode())
        return r"[\t\p{Zs}]+".join(map(re2.escape, shown.strip()[:_MATCHED_CHARS].split()))

    def _checkout(self) -> Checkout | None:
        if not self._label.repository:
            return None
        path = self._path(self._label.repository).resolve()
        checkout = find_checkout(path)
        if not checkout or checkout.root != path:
            raise BadInput(f"{path} is not the top of a git checkout: name one, or leave `repository` out.")
        return checkout


def _resolve(checkout: Checkout | None, revision: str | None) -> str | None:
    if revision is None:
        return None
    if checkout is None:
        raise BadInput("A commit needs its repository: add `repository`, with the path of a checkout.")
    if commit := checkout.resolve(revision):
        return commit
    raise BadInput(checkout.lacks(quoted(revision)))
