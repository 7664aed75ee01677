"""Whether two reports of an error are of one statement, on whatever line it now stands."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tailplane.facts.diagnosis import Failure
from tailplane.logs.commands.messages import agree
from tailplane.logs.commands.scripts import Read, text_of
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import file_name, is_library
from tailplane.logs.sightings.sighting import Sighting

_ASSERTION = r"(?:[\w.]*Assertion\w*|assert|Failed|(?:Error: )?expect)\b"
# These say which name or syntax is wrong, and that is one fault whichever statement meets it.
_NAMES_ITS_CAUSE = r"(?:Import|ModuleNotFound|Name|Reference|Syntax|Indentation|Tab)Error\b|Cannot find module"
_MARK = ">  "
_MOST_FRAMES = 40
_WIDTH = 200


class Frame(NamedTuple):
    file: str
    statement: str


class Logged(NamedTuple):
    """The statements of the log's failure, as far as they are known."""

    marked: str | None = None
    """The one that pytest marked, if the log's quotes have it."""
    frames: tuple[Frame, ...] = ()
    """The project's own, from the deepest out."""
    reports: int = 1
    """How many reports the frames are from. The deepest of each comes first."""


class Compared(NamedTuple):
    is_same: bool | None
    """None where the statements shown do not tell."""
    statement: str = ""
    """The run's, where it is another."""


def logged_statements(failure: Failure, read: Read, folders: Iterable[str | None]) -> Logged:
    """A failure keeps few of the log's lines, so its statements are read from the head at the places that it names."""
    marked = next((each.quote[1:].strip() for each in failure.evidence if each.quote.startswith(_MARK)), None)
    first = next((each for each in failure.instances if each.evidence[:1] == failure.evidence[:1]), None)
    places = first.locations if first else failure.locations
    own, starts = _own(places)[:_MOST_FRAMES], list(dict.fromkeys([*folders, None]))
    sources = {path: _source(path, read, starts) for path in {path for path, _ in own}}
    frames = [Frame(file_name(path), "".join(sources[path][line - 1 : line]).strip()) for path, line in own]
    # A log of another commit than the head has other line numbers.
    has_moved = not all(each.statement for each in frames[:1]) or (
        marked and not any(map(is_library, places)) and not _is_among(marked, frames)
    )
    known = () if has_moved else tuple(each for each in frames if each.statement)
    return Logged(marked, known, 1 if first else failure.count)


def compare(logged: Logged, sighting: Sighting, page: Page) -> Compared:
    """A failure is known by its statements in the test or script, and an assertion by the one that asserts as well."""
    if compiled(_NAMES_ITS_CAUSE).match(sighting.message):
        return Compared(None)
    asserts = compiled(_ASSERTION).match(sighting.message) is not None
    marked = next((page.text(at)[1:].strip() for at in sighting.also if page.text(at).startswith(_MARK)), None)
    is_marked_alike = _agree(logged.marked, marked) if logged.marked and marked and _is_legible(marked) else None
    if marked and asserts and is_marked_alike is False:
        return Compared(False, marked)
    seen = _frames(sighting, page)
    if not seen or not logged.frames:
        return Compared(True if is_marked_alike and marked and _is_whole(marked) else None)
    if asserts and not _is_among(seen[0].statement, logged.frames[: logged.reports]):
        return Compared(False, seen[0].statement)
    ours, theirs = ([each for each in frames if each.file == seen[-1].file] for frames in (seen, logged.frames))
    new = [each for each in ours if not _is_among(each.statement, theirs)]
    # One style of traceback shows more callers than another, so each side must have a statement that the other lacks.
    if new and not all(_is_among(each.statement, ours) for each in theirs):
        return Compared(False, new[0].statement)
    telling = seen[0] if asserts else ours[0]
    return Compared(True if _is_whole(telling.statement) and _is_among(telling.statement, logged.frames) else None)


def _own(places: Iterable[str]) -> list[tuple[str, int]]:
    found = (compiled(r"(.+):([1-9]\d{0,8})").fullmatch(place) for place in places if not is_library(place))
    return [(each[1], int(each[2])) for each in found if each]


def _source(path: str, read: Read, folders: Sequence[str | None]) -> list[str]:
    """The lines of the head's file that the longest end of a logged path names."""
    parts = [part for part in compiled(r"[/\\]").split(path) if part]
    texts = (text_of(read, folder, "/".join(parts[at:])) for at in range(len(parts)) for folder in folders)
    return next(filter(None, texts), "").split("\n")


def _frames(sighting: Sighting, page: Page) -> list[Frame]:
    """The project's frames from the deepest out, if the report shows the source of the deepest."""
    own = [(file_name(path), line) for path, line in _own(sighting.locations)]
    shown = dict(_python_frames(page, sighting.span))
    if own and sighting.tool in ("jest", "vitest", "playwright"):
        # These print the numbered lines around the deepest.
        shown[own[0]] = page.capture(rf"(?:> +)?{own[0][1]} ?\|(.*)", sighting.span) or ""
    frames = [Frame(file, shown.get((file, line), "").strip()) for file, line in own]
    return [each for each in frames if _is_legible(each.statement)] if own and _is_legible(frames[0].statement) else []


def _python_frames(page: Page, span: range) -> Iterator[tuple[tuple[str, int], str]]:
    """Python and pytest's short style put a statement below its place, and pytest's long style marks it above."""
    marked = ""
    for at in span:
        text = page.text(at)
        if text.startswith(_MARK):
            marked = text[1:]
        elif found := compiled(r'[| ]*File "(.+)", line (\d{1,9})|(\S+\.py):(\d{1,9}): in \S').match(text):
            is_source = at + 1 in span and _margin(page.texts[at + 1]) > _margin(page.texts[at])
            place = file_name(found[1] or found[3]), int(found[2] or found[4])
            yield place, page.text(at + 1).lstrip("| ") if is_source else ""
        elif found := compiled(r"(\S+\.py):(\d{1,9}):(?: \w+)?$").match(text):
            yield (file_name(found[1]), int(found[2])), marked
            marked = ""


def _margin(text: str) -> int:
    return len(text) - len(text.lstrip("| \t"))


def _is_legible(statement: str) -> bool:
    """pytest prints question marks for source that it cannot find, and a secret is masked in output alone."""
    return statement not in ("", "???") and not compiled(r"(?i)\[redacted|\*\*\*").search(statement)


def _is_whole(statement: str) -> bool:
    """The first of several lines, such as `assert (`, may begin any statement."""
    return sum(map(statement.count, "([{")) <= sum(map(statement.count, ")]}")) and not statement.endswith("\\")


def _is_among(statement: str, frames: Iterable[Frame]) -> bool:
    return any(_agree(statement, each.statement) for each in frames)


def _agree(one: str, other: str) -> bool:
    return agree(_unformatted(one), _unformatted(other))


def _unformatted(statement: str) -> str:
    """A line without its comment and what a formatter may change. One that is cut ends in an ellipsis."""
    tokens = compiled(r""""[^"]*"|'[^']*'|# .*|(?<=;) *//.*|\S""").findall(statement[:_WIDTH])
    code = "".join(each for each in tokens if not each.lstrip().startswith(("# ", "//")))
    code = code.replace('"', "'").rstrip(";")
    return code if len(statement) <= _WIDTH else f"{code}…"
