"""Reads the tests that failed out of a JUnit XML report, whichever tool wrote it."""

import re
from collections.abc import Iterator
from io import StringIO
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import webencodings
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from tailplane.facts.errors import BadInput

MAX_REPORT_BYTES = 50_000_000
_PIECE_CHARS = 1 << 20
# A declaration that can be read a byte at a time is not in UTF-16, whatever it says.
_DECLARED = re.compile(rb"""\s*<\?xml[^>]{1,40}encoding=["'](?!(?i:utf-16))([\w-]+)""")
_FAILED = ("failure", "error")
_FAILED_THEN_PASSED = ("flakyFailure", "flakyError")


class Case(NamedTuple):
    """A test that failed at least once."""

    suite: str
    classname: str
    name: str
    file: str
    type: str
    message: str
    text: str
    passed_on_rerun: bool


class Report(NamedTuple):
    name: str
    cases: tuple[Case, ...]


def read_report(data: bytes, name: str) -> Report:
    if len(data) > MAX_REPORT_BYTES:
        raise BadInput(f"{name} is too large, at over 50 MB: write the report without the tests' captured output.")
    if not data.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"):
        raise BadInput(f"{name} is empty: check that the test run lasted long enough to write its report.")
    try:
        return Report(name, tuple(_cases(_text(data), name)))
    except DefusedXmlException:
        raise BadInput(
            f"{name} declares XML entities, which are not read: pass the test runner's own report."
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        raise BadInput(f"{name} is not well-formed XML ({error}): pass the whole JUnit report.") from None


def _text(data: bytes) -> str:
    """Decode a report. A byte-order mark outranks the XML declaration, which re-saving leaves unchanged."""
    declared = _DECLARED.match(data)
    text: str = webencodings.decode(data, declared[1].decode() if declared else "utf-8")[0]
    return text.lstrip()


def _cases(text: str, name: str) -> Iterator[Case]:
    events = iterparse(_InLargePieces(text), events=("start", "end"))
    _, root = next(events)
    if _tag(root) not in ("testsuites", "testsuite"):
        raise BadInput(f"{name} is not a JUnit report, as its root is <{_tag(root)[:40]}>: pass one with <testsuite>.")
    suites = [_Suite(root.get("name", ""))]
    for event, element in events:
        if (tag := _tag(element)) == "testsuite" and event == "start":
            suites.append(_Suite(element.get("name", "")))
        elif event == "end" and tag == "testcase":
            suites[-1].add(element)
            element.clear()
        elif event == "end" and (tag == "testsuite" or element is root):
            yield from suites.pop().cases.values()


class _InLargePieces(StringIO):
    """Feeds the parser large pieces: it rereads an unfinished tag with each, and one can fill megabytes."""

    def read(self, size: int | None = -1, /) -> str:
        return super().read(_PIECE_CHARS)


class _Suite:
    def __init__(self, name: str) -> None:
        self.name = name
        self.cases: dict[tuple[str, str], Case] = {}
        self._last_blank: tuple[str, str] | None = None

    def add(self, test: Element) -> None:
        key = test.get("classname", ""), test.get("name", "")
        children = {_tag(child): child for child in reversed(test)}
        failed = next((children[tag] for tag in _FAILED if tag in children), None)
        flaked = next((children[tag] for tag in _FAILED_THEN_PASSED if tag in children), None)
        problem = flaked if failed is None else failed
        if problem is not None:
            if key not in self.cases or self.cases[key].passed_on_rerun:
                self.cases[key] = self._case(test, problem, passed=failed is None)
        elif "skipped" in children:
            if key in self.cases and self.cases[key].passed_on_rerun:
                del self.cases[key]
        elif self.name == "pytest" and key == self._last_blank and key not in self.cases:
            # pytest-rerunfailures leaves an empty entry for each failed try. Other tools let tests share a name.
            self.cases[key] = self._case(test, Element("rerun"), passed=True)
        self._last_blank = key if problem is None else None

    def _case(self, test: Element, problem: Element, *, passed: bool) -> Case:
        text = problem.findtext("{*}stackTrace") or (problem.text or "").strip() or test.findtext("{*}system-err") or ""
        return Case(
            self.name,
            test.get("classname", ""),
            test.get("name", ""),
            test.get("file", ""),
            problem.get("type", ""),
            problem.get("message", ""),
            text,
            passed,
        )


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
