"""Python: pytest, unittest and bare tracebacks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from tailplane.facts.diagnosis import Category
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import PATH, file_name, places
from tailplane.logs.sightings.sighting import RerunRecipe, Sighting, message_at, paragraph
from tailplane.logs.sightings.wording import outside_cause

_TRACEBACK = r"(?:[+|] )?(?:Exception Group )?Traceback \(most recent call last\):"
_CHAINED = r"During handling of the above|The above exception was"
_PYTEST_HEAD = r"_+ (?:ERROR (?:at \w+ of|collecting) )?(?!_ )(\S.*?) _+$"
_PYTEST_ERROR = r"E +(?:[\w.]+(?:Error|Exception)\b|assert |[\w.]*[A-Z]\w+: )"
_PYTEST_OPTIONS = r"(?:-c|-p|--ds|--rootdir|--import-mode|-W)[ =]\S+|--doctest-modules"
_COLLECTING = "ERROR collecting"
_VALUE_WIDTH = 90

_Listed = dict[str, list[tuple[int, str, str]]]
"""The position, test and message of each line in pytest's short summary, by the title of its section."""


def read(page: Page) -> Iterator[Sighting]:
    yield from _pytest(page)
    yield from _conftest(page)
    yield from _crashed_workers(page)
    yield from _stopped(page)
    yield from _doctests(page)
    yield from _unittest(page)
    yield from _tracebacks(page)


def _pytest(page: Page) -> Iterator[Sighting]:
    listed = _short_summary(page)
    heads = {at: found[1] for at, found in page.find("_ ", _PYTEST_HEAD)}
    files = _files_as_listed({at: title for at, title in heads.items() if _COLLECTING in page.text(at)}, listed)
    for at, title in heads.items():
        entries = listed.get(files.get(at, title).removeprefix("[doctest] ").replace("::", "."))
        if sighting := _pytest_section(page, at, title, entries[0][:2] if entries else None):
            del (entries or [])[:1]
            yield sighting
    crashed = {each.test for each in _crashed_workers(page)}
    # These have no section, under --tb=no or because the region starts after it.
    rest = sorted(entry for entries in listed.values() for entry in entries if entry[1] not in crashed)
    failed = [entry for entry in rest if page.text(entry[0]).startswith("FAILED ")]
    if (lines := _one_line_reports(page)) and len(failed) in (0, len(lines)):
        for sighting, entry in zip_longest(lines, failed):
            if entry:
                sighting = sighting._replace(test=entry[1], also=(entry[0],), rerun=_pytest_rerun(page, entry[1]))
                rest.remove(entry)
            yield sighting
    for at, test, message in rest:
        message, path = message or f"{test} failed", test.partition("::")[0]
        yield Sighting("pytest", "test", message, at, range(at, at + 1), test, (path,), rerun=_pytest_rerun(page, test))


def _short_summary(page: Page) -> _Listed:
    listed: _Listed = {}
    for word in ("FAILED ", "ERROR "):
        for at, found in page.find(word, rf"{word}({PATH}\.\w+(?:::[^\s\[]+(?:\[.*?\])?)?)(?: - (.*))?$"):
            if "::" in found[1] or found[1].endswith(".py"):
                listed.setdefault(_title_of(found[1]), []).append((at, found[1], found[2] or ""))
    return listed


def _title_of(test: str) -> str:
    return (test.partition("::")[2] or test).replace("::", ".")


def _files_as_listed(heads: dict[int, str], listed: _Listed) -> dict[int, str]:
    """The short summary's path for each file that was not collected.

    A section's head gives the path from pytest's rootdir, and the summary from the working folder, in the same order.
    """
    if all(path in listed for path in heads.values() if path.endswith(".py")):
        return {}
    unclaimed: dict[str, list[str]] = {}
    for _, path, _ in sorted(entry for entries in listed.values() for entry in entries if "::" not in entry[1]):
        unclaimed.setdefault(file_name(path), []).append(path)
    files = {}
    for at, title in heads.items():
        namesakes = unclaimed.get(file_name(title), [])
        if own := next((path for path in namesakes if _may_be_one_file(title, path)), None):
            namesakes.remove(own)
            files[at] = own
    return files


def _from_working_folder(test: str, printed: Sequence[str]) -> str:
    """A file or test that is named from pytest's rootdir, as one of `printed` names it, if any does."""
    path = test.partition("::")[0]
    alike = (each for each in printed if _may_be_one_file(path, each.partition("::")[0]))
    return test if test in printed else next(alike, test)


def _may_be_one_file(one: str, other: str) -> bool:
    """Whether two relative paths could lead to one file from two folders."""
    backwards = ([part for part in compiled(r"[/\\]").split(path)[::-1] if part != ".."] for path in (one, other))
    return not compiled(r"[/\\]|[A-Za-z]:").match(other) and all(a == b for a, b in zip(*backwards, strict=False))


def _one_line_reports(page: Page) -> list[Sighting]:
    """Those of --tb=line. They are in the order of the short summary, which cuts their messages."""
    sightings = []
    for head, _ in page.find("= FAILURES =", r"=+ FAILURES =+$"):
        span, start = page.block(head, r"={3,} .* ={3,}$", 3000), head + 1
        if page.first(_PYTEST_HEAD, span):
            continue
        for at, found in page.matches(rf"({PATH}\.py:\d+): (.+)", span):
            sightings.append(Sighting("pytest", "test", found[2], at, range(start, at + 1), locations=(found[1],)))
            start = at + 1
    return sightings


def _pytest_section(page: Page, head: int, title: str, listed: tuple[int, str] | None) -> Sighting | None:
    span = page.block(head, rf"{_PYTEST_HEAD}|={{3,}} .* ={{3,}}$", 3000)
    trace = page.block(head, r"-{3,} Captured ", len(span))
    headline = None
    marked = [at for at, _ in page.matches(r"E(?: {3}|$)", trace)]
    if marked:
        # Of chained exceptions, the last is the one that reached pytest.
        starts = [at for before, at in pairwise([-2, *marked]) if at > before + 1]
        named = (page.first(_PYTEST_ERROR, page.block(start, r"(?!E\b)", 60)) for start in reversed(starts))
        at = next(filter(None, named), starts[0])
        message = page.text(at)[1:].strip()
        if message.endswith(":") and at + 1 in marked:
            message = " ".join([message, *(page.text(more)[1:].strip() for more in marked if at < more <= at + 2)])
    elif (native := page.first(_TRACEBACK, trace)) and (raised := _raised(page, native)) and listed:
        at, message = raised, page.text(raised)
    elif title.startswith("[doctest] ") and (wrong := page.first(r"Expected(?::| nothing)|UNEXPECTED EXC", trace)):
        at, message = wrong, paragraph(page, page.block(wrong, r"Traceback|\S+:\d+: ", 6))
        headline = f"{title}: {_compared(page, range(wrong, trace.stop)) or message}"
    else:
        return None
    frames = [found for _, found in page.matches(rf"({PATH}\.py):\d+:(?: in (\w+))?", trace)]
    collecting = _COLLECTING in page.text(head)
    if listed:
        test = listed[1]
    elif collecting and title.endswith(".py"):
        test = _from_working_folder(title, [found[1] for found in frames])
    else:
        test = _node_id(title, frames[0][1] if frames else None)
    frame = page.first(rf"_ _ _|{_CHAINED}", range(at, head, -1)) or head
    source = page.first(r"> ", range(at, head, -1))
    return Sighting(
        "pytest",
        _category(message, "test") if collecting else "test",
        message,
        at,
        span,
        test,
        places(page, trace, deepest_last=True) or (test.partition("::")[0],),
        tuple(line for line in (listed[0] if listed else head, source) if line is not None),
        origin=(frames[-1][2] if frames else None) or page.capture(r"(?:async )?def (\w+)", range(frame, at)),
        rerun=_pytest_rerun(page, test),
        headline=headline or _with_detail(page, message, at, marked, title),
        test_from_root=title if collecting and title.endswith(".py") else None,
    )


def _with_detail(page: Page, message: str, at: int, marked: list[int], title: str) -> str | None:
    """An error that says next to nothing gets the lines that pytest explains it with, or else the test's name."""
    if not compiled(r"(?:AssertionError: )?assert (?:False|None|not True|0)$|[\w.]+:?$").match(message):
        return None
    more = [page.text(line)[1:].strip(" +") for line in marked if at < line <= at + 3]
    said = " ".join(filter(None, [message, *more, f"(in {title})"]))
    return compiled(r" at 0x[0-9a-f]+>").sub(">", said)


def _compared(page: Page, span: range) -> str | None:
    """A doctest's two outputs, each cut so that neither hides the other."""
    got = page.first(r"Got(?::| nothing)", span)
    if got is None:
        return None
    parts = paragraph(page, range(span.start, got)), paragraph(page, page.block(got, r"$|\*{20}|\S+:\d+: ", 6))
    return " ".join(part if len(part) <= _VALUE_WIDTH else f"{part[:_VALUE_WIDTH]}…" for part in parts)


def _doctests(page: Page) -> Iterator[Sighting]:
    """The reports of `python -m doctest` and of Sphinx's doctest builder."""
    for example, _ in page.find("Failed example:", r"Failed example:$"):
        for head, found in page.matches(r'File "(.+)", line (\d+|\?), in (\S+)$', range(example - 1, example)):
            span = page.block(head, r"\*{20}", 80)
            at = page.first(r"Expected(?::| nothing)", span)
            if trace := page.first(_TRACEBACK, span) if at is None else None:
                at = _raised(page, trace)
            if at is not None:
                message = _compared(page, range(at, span.stop)) or page.text(at)
                where, test = (f"{found[1]}:{found[2]}".removesuffix(":?"),), found[3]
                headline = f"[doctest] {test}: {message}"
                yield Sighting("doctest", "test", message, at, span, test, where, (head,), headline=headline)


def _crashed_workers(page: Page) -> Iterator[Sighting]:
    """pytest-xdist names the test that a worker died in. The interpreter may have said why."""
    fatal = next((at for at, _ in page.find("Fatal Python error: ", "Fatal Python error: ")), None)
    listed = _short_summary(page) if page.has("crashed while running") else {}
    for at, found in page.find(
        "crashed while running", r"(?:\[gw\d+\] )?[Ww]orker '?gw\d+'? crashed while running '(.+)'$"
    ):
        test = _from_working_folder(found[1], [entry[1] for entry in listed.get(_title_of(found[1]), ())])
        message = page.text(at)
        yield Sighting(
            "pytest",
            "test",
            message,
            at,
            range(at, at + 1),
            test,
            (test.partition("::")[0],),
            () if fatal is None else (fatal,),
            rerun=_pytest_rerun(page, test),
            headline=None if fatal is None else f"{message} ({page.text(fatal)})",
            test_from_root=found[1],
        )


def _stopped(page: Page) -> Iterator[Sighting]:
    """pytest ended before it had run its tests."""
    internal = [at for at, _ in page.find("INTERNALERROR> ", r"INTERNALERROR> [\w.]+(?:Error|Exception)\b")]
    for at in internal[-1:]:
        span = range(page.first(r"(?!INTERNALERROR>)", range(at, -1, -1)) or 0, at + 1)[1:]
        where = places(page, span, deepest_last=True)
        yield Sighting("pytest", _category(page.text(at), "test"), page.text(at), at, span, locations=where)
    for at, found in page.find("Exit: ", r"!+ (_pytest\.outcomes\.Exit: .+?) !+$"):
        yield Sighting("pytest", "test", found[1], at, range(at, at + 1), firm=False)
    for word, pattern in (
        ("error: unrecognized arguments", r"(?:py\.?test|__main__\.py): error: .+"),
        ("not found: ", r"ERROR: (?:file or directory )?not found: .+"),
    ):
        for at, _ in page.find(word, pattern):
            yield Sighting("pytest", "config", page.text(at), at, range(at, at + 1))


def _conftest(page: Page) -> Iterator[Sighting]:
    """pytest calls any error in a conftest.py an ImportError, and runs nothing."""
    for head, _ in page.find("while loading conftest", r"ImportError while loading conftest "):
        if at := page.first(_PYTEST_ERROR, range(head, head + 200)):
            span, message = range(head, at + 1), page.text(at)[1:].strip()
            locations = places(page, span, deepest_last=True)
            yield Sighting("pytest", _category(message, "test"), message, at, span, locations=locations)


def _node_id(title: str, path: str | None) -> str:
    if path is None or title.endswith(".py"):
        return title
    name, bracket, parameters = title.partition("[")
    return f"{path}::{name.replace('.', '::')}{bracket}{parameters}"


def _pytest_rerun(page: Page, test: str) -> RerunRecipe | None:
    # Make, tox and nox echo what they run. Only `python -m` puts the checkout on the import path.
    echo = next(
        page.find("-m pytest", r"(?:\S+: commands\[\d+\]> |nox > )?(?:\S*/)?(python3?)[\d.]* -m pytest\b"), None
    )
    start = f"{echo[1][1]} -m pytest" if echo else "pytest"
    return RerunRecipe(start, r"py\.?test", (test,), _PYTEST_OPTIONS) if "::" in test or test.endswith(".py") else None


def _unittest(page: Page) -> Iterator[Sighting]:
    for rule, _ in page.find("=" * 70, r"={70}$"):
        found = compiled(r"(?:FAIL|ERROR): (\S+)(?: \(([\w.]+)\))?").match(page.text(rule + 1))
        span = page.block(rule + 1, r"={70}$|Ran \d+ tests? in", 1000)
        starts = [at for at, _ in page.matches(_TRACEBACK, span)]
        if not found or not starts or (at := _raised(page, starts[-1])) is None:
            continue
        name, owner = found[1], found[2]
        unloaded = owner is None or "_FailedTest" in owner
        test = name if unloaded else owner if owner.endswith(f".{name}") else f"{owner}.{name}"
        message = message_at(page, at, span)
        yield Sighting(
            "unittest",
            _category(message, "test") if unloaded else "test",
            message,
            at,
            span,
            test,
            places(page, range(starts[-1], at), deepest_last=True),
            (span.start,),
            origin=page.capture(r"File .*, in (\w+)$", range(at, starts[-1], -1)),
            rerun=RerunRecipe(
                "python -m unittest", r"unittest|manage\.py test|nosetests", (test,), r"--settings[ =]\S+"
            ),
        )


def _tracebacks(page: Page) -> Iterator[Sighting]:
    unparsable: Sighting | None = None
    for start, _ in page.find("Traceback (most", _TRACEBACK):
        at = _raised(page, start)
        if at is None:
            continue
        span = range(start, at + 1)
        message = message_at(page, at, range(at, at + 2))
        locations = places(page, span, deepest_last=True)
        frame = page.first(r"File \"", span[::-1])
        also = () if frame is None else (frame,)
        category = _category(message, "inconclusive")
        sighting = Sighting("python", category, message, at, span, None, locations, also, firm=False)
        # The last exception of a chain speaks for it, unless the chain began with code that does not parse.
        if page.first(_CHAINED, range(at + 1, at + 4)):
            unparsable = unparsable or (sighting if category == "compile" else None)
        else:
            yield unparsable._replace(span=range(unparsable.span.start, span.stop)) if unparsable else sighting
            unparsable = None


def _raised(page: Page, start: int) -> int | None:
    """The exception's line, which is the first to come back to the traceback's own indentation."""
    margin = len(page.texts[start]) - len(page.texts[start].lstrip())
    named = page.matches(r"[A-Za-z_][\w.]*(?::|$)", range(start + 1, start + 400))
    return next((at for at, _ in named if not page.texts[at][margin : margin + 1].isspace()), None)


def _category(message: str, otherwise: Category) -> Category:
    if message.startswith(("SyntaxError", "IndentationError", "TabError")):
        return "compile"
    if "No module named" in message:
        return "dependency"
    return outside_cause(message) or otherwise
