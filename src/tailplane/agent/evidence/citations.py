"""Checks a quote against the source that it names, and the words that an agent's sentences put in quotation marks."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import re2
from pydantic import BaseModel

from tailplane.agent.evidence.results import ToolResult
from tailplane.agent.evidence.sources import Sources
from tailplane.facts.context import LogRead
from tailplane.facts.diagnosis import NAMED_SOURCES, PASSING_LOG, Citation, Line, RejectedCitation, source_for_path
from tailplane.facts.errors import BadInput
from tailplane.facts.text import clip
from tailplane.logs.redaction import MARKER
from tailplane.logs.routine import is_routine

# In letters and digits. "error" is found almost anywhere, but "Killed" alone on its line is real evidence.
_SHORTEST_QUOTE = 8
_SHORTEST_LINE = 3
LONGEST_QUOTE = 500
LONGEST_STORED = 1500
_MOST_HITS = 2000
_MOST_PLACES = 20
_SLACK = 20
_LINE_NUMBER = re.compile(r"^ *\d+\| ?", re.MULTILINE)
# These tools only show lines of a source, and a quote of them is recorded as that source's.
_SHOWN_BY = {
    "read_log": ("log", PASSING_LOG),
    "search_log": ("log", PASSING_LOG),
    "read_ticket": ("ticket",),
    "search_ticket": ("ticket",),
}


class DraftCitation(BaseModel):
    """A citation as an agent gives it, before it is checked."""

    source: str
    first: int
    last: int
    quote: str


def check_citation(cited: DraftCitation, sources: Sources) -> Citation | RejectedCitation:
    """Return a real quote in its source's own words and at its true lines, or else reject it."""
    source = _source_name(cited.source, sources)
    quote = sources.redact(cited.quote)[:LONGEST_QUOTE]
    wordings = dict.fromkeys([quote, _LINE_NUMBER.sub("", quote)])
    try:
        for wording in wordings:
            if found := _find(source, wording, cited.first, sources):
                return sources.marked(found)
        trivial = _substance(_LINE_NUMBER.sub("", quote)) < _SHORTEST_QUOTE
        reason = "The quote is too short to show anything." if trivial else "The quote is not in this source."
    except BadInput as error:
        reason = clip(sources.redact(str(error)), 300)
    if source not in NAMED_SOURCES and not results_named(source, sources):
        # A line that the file once had is recorded as the tool's, since the commit does not hold it.
        earlier = results_named("git_show", sources) + results_named("git_diff", sources)
        for wording in (wording for wording in wordings if _substance(wording) >= _SHORTEST_LINE):
            if found := _find_in_results(earlier, wording, cited.first, sources):
                return found
    return RejectedCitation(source=clip(sources.redact(source), 200), quote=quote, reason=reason)


def results_named(name: str, sources: Sources) -> list[ToolResult]:
    """The results that a source's name means: one by its id, or all of a tool's."""
    return [
        result
        for result in sources.results()
        if name in (result.id, result.tool, result.source, f"{result.id} {result.tool}")
    ]


def is_no_evidence(cited: Citation, sources: Sources) -> bool:
    """Whether a real quote holds only lines of the log that say nothing of why it failed."""
    first_pass = sources.assignment.context.first_pass
    summary = first_pass.failures[0].summary if first_pass and first_pass.failures else ""
    return cited.source == "log" and all(is_routine(line, summary) for line in cited.quote.split("\n"))


def holds(source: str, words: str, sources: Sources) -> bool:
    """Whether the words are anywhere in a source, whatever their spacing and case."""
    pattern = f"(?i){_pattern(words)}"

    def among(lines: Sequence[Line]) -> bool:
        return re2.search(pattern, "\n".join(line.text for line in lines)) is not None

    try:
        if source in ("log", PASSING_LOG):
            return any(among(log.window) or sources.search_log(log, pattern, 1) for log in _logs(source, sources))
        if results := results_named(source, sources):
            return any(among(result.lines()) for result in results)
        if source == "ticket":
            return among(sources.ticket_lines())
        return among(sources.diff_lines() if source == "diff" else sources.file_lines(source))
    except BadInput:
        return False


def _source_name(name: str, sources: Sources) -> str:
    if name.strip().lower() in NAMED_SOURCES:
        return name.strip().lower()
    if results_named(name.strip(), sources):
        return name.strip()
    path = posixpath.normpath(name.strip())
    return f"./{path}" if results_named(path, sources) else source_for_path(path)


def _logs(source: str, sources: Sources) -> Sequence[LogRead]:
    return sources.logs if source == "log" else list(sources.passing_logs.values())


def _find(source: str, quote: str, near: int, sources: Sources) -> Citation | None:
    if _substance(quote) < _SHORTEST_LINE:
        return None
    if results := results_named(source, sources):
        return _find_in_results(results, quote, near, sources)
    if source in ("log", PASSING_LOG):
        found = [c for log in _logs(source, sources) if (c := _find_in_log(source, log, quote, near, sources))]
    elif source == "ticket":
        found = list(islice(_occurrences(source, quote, sources.ticket_lines()), _MOST_HITS))
    else:
        lines = sources.diff_lines() if source == "diff" else sources.file_lines(source)
        found = list(_occurrences(source, quote, lines))
    if not found and source == "diff":
        # The summary holds only part of the change.
        return _find_in_results(results_named("git_diff", sources), quote, near, sources)
    return min(found, key=lambda citation: abs(citation.first - near), default=None)


def _find_in_results(results: Sequence[ToolResult], quote: str, near: int, sources: Sources) -> Citation | None:
    for result in results:
        lines = result.lines()
        bare = [Line(n, _LINE_NUMBER.sub("", text)) for n, text in lines]
        if not (found := next(_occurrences(result.source, quote, bare), None)):
            continue
        for source in _SHOWN_BY.get(result.tool, ()):
            # The tool numbered the line, which tells it from others with the same text.
            number = lines[found.first - lines[0].n].text.partition("|")[0]
            if original := _find(source, quote, int(number) if number.isdecimal() else near, sources):
                return original
        as_returned = "\n".join(text for n, text in lines if found.first <= n <= found.last)
        return found.model_copy(update={"quote": as_returned}) if len(as_returned) <= 2 * LONGEST_STORED else found
    return None


def _find_in_log(source: str, log: LogRead, quote: str, near: int, sources: Sources) -> Citation | None:
    reach = quote.count("\n") + _SLACK
    for place in _places(log, quote, near, sources):
        lines = sources.log_lines(log, max(place - reach, 1), place + reach)
        if found := list(_occurrences(source, quote, lines)):
            best = min(found, key=lambda citation: abs(citation.first - near))
            return best.model_copy(update={"job": log.job if len(sources.logs) > 1 else None})
    return None


def _places(log: LogRead, quote: str, near: int, sources: Sources) -> Iterator[int]:
    """Where to look, the likeliest first, since a log may be too large to hold: as cited, as shown, then anywhere."""
    if 1 <= near <= log.line_count:
        yield near
    pattern = _pattern(max(quote.split("\n"), key=_substance))
    shown = [line for line in log.window if re2.search(pattern, line.text)]
    yield from _nearest(shown, near)
    yield from _nearest(sources.search_log(log, pattern, _MOST_HITS), near)


def _nearest(lines: Sequence[Line], near: int) -> list[int]:
    return sorted((line.n for line in lines), key=lambda n: abs(n - near))[:_MOST_PLACES]


def _occurrences(source: str, quote: str, lines: Sequence[Line]) -> Iterator[Citation]:
    text = "\n".join(line.text for line in lines)
    must_be_whole = _substance(quote) < _SHORTEST_QUOTE
    row = counted_to = 0
    for match in re2.finditer(_pattern(quote), text):
        row += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        matched = match.group()
        whole = "\n".join(line.text for line in lines[row : row + matched.count("\n") + 1])
        if must_be_whole and whole.strip() != matched:
            continue
        kept = whole if len(whole) <= LONGEST_STORED else matched[:LONGEST_STORED]
        yield Citation(source=source, first=lines[row].n, last=lines[row + kept.count("\n")].n, quote=kept)


def _pattern(quote: str) -> str:
    """Match a quote with any spacing, where `…` stands for a cut inside one line."""
    pieces = (r"[\s\pZ]+".join(map(re2.escape, piece.split())) for piece in quote.split("…"))
    return r"[^\n]*?\s*".join(piece for piece in pieces if piece)


def _substance(quote: str) -> int:
    """Measure the longest uncut piece, so that scraps joined by cuts do not add up to a quote."""
    return max(sum(map(str.isalnum, piece)) for piece in quote.replace(MARKER, "").split("…"))


# In letters and digits. Anything shorter is a name or a value, unless it is given as the log's.
_SHORTEST = 8
_LEAD_CHARS = 80
_QUOTATION = re.compile(
    r"`([^`\n]{1,700})`|\"([^\"\n]{1,700})\"|“([^”\n]{1,700})”|«([^»\n]{1,700})»"
    r"|(?<!\w)['\u2018]((?:[^'\u2019\n]|(?<=\w)['\u2019](?=\w)){1,700})['\u2019](?!\w)"
)
_SAYS = r"(?:says?|said|shows?|showed|reads?|prints?|printed|reports?|reported|states?|has|contains?|ends with)"
_LOG_BEFORE = re.compile(
    rf"(?i)(?:\blogs?(?: \w+){{0,2}} {_SAYS}(?: an?| the)?(?: error| line| message)?|\b(?:in|from|to) the logs?)[:, ]+$"
)
_LOG_AFTER = re.compile(r"(?i)(?: \w+){0,2} (?:in|from) the (?:\w+ )?logs?\b")
_PASSING = r"\b(?:passing|green|baseline)[ -]logs?\b"
_PASSING_BEFORE = re.compile(rf"(?i){_PASSING}(?:(?!\blog)[\w :,])*$")
_REPORTED = re.compile(
    rf"(?i)\b(?:{_SAYS}|(?:fail|die|exit|abort|crash|stop)\w* with|logged|error|message)(?<!has)[: ]+$"
)


def misquoted_in_cause(cause: str, cited: Sequence[Citation], sources: Sources) -> tuple[str, ...]:
    """Find false quotes. Words given as the log's must be in it; others may be in any source."""
    invented = list(misquoted_from_log(cause, sources))
    for words, found in _quotations(cause):
        # Backticks mostly mark code, and the code that a cause names may well be missing.
        is_code = found[1] is not None and not _REPORTED.search(_lead(found))
        if is_code or sum(map(str.isalnum, words)) < _SHORTEST or _in_log(words, sources):
            continue
        files = (*(one.source for one in cited), *(path for path in sources.paths() if path in cause))
        others = ("diff", "ticket", *files, PASSING_LOG, *(result.tool for result in sources.results()))
        if not any(holds(source, words, sources) for source in dict.fromkeys(others)):
            invented.append(words)
    return tuple(dict.fromkeys(invented))


def misquoted_from_log(text: str, sources: Sources) -> tuple[str, ...]:
    """What a text gives as the log's words, and the log does not hold."""
    claimed = dict.fromkeys(
        words
        for words, found in _quotations(text if sources.logs else "")
        if _LOG_BEFORE.search(_lead(found)) or _LOG_AFTER.match(text, found.end())
        if not (_is_given_as_passing(found) and holds(PASSING_LOG, words, sources))
    )
    return tuple(words for words in claimed if not _in_log(words, sources))


def _quotations(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    for found in _QUOTATION.finditer(text):
        words = found[found.lastindex or 0].replace("...", "…").replace('\\"', '"').strip(" .,;:…`")
        if any(map(str.isalnum, words)):
            yield words, found


def _lead(found: re.Match[str]) -> str:
    return found.string[max(found.start() - _LEAD_CHARS, 0) : found.start()]


def _is_given_as_passing(found: re.Match[str]) -> bool:
    said = _LOG_AFTER.match(found.string, found.end())
    return bool(_PASSING_BEFORE.search(_lead(found)) or (said and re.search(_PASSING, said[0], re.IGNORECASE)))


def _in_log(words: str, sources: Sources) -> bool:
    """Whether the log has the words. A failure's summary counts, though it may join several lines."""
    first_pass = sources.assignment.context.first_pass
    summarised = first_pass is not None and any(words in failure.summary for failure in first_pass.failures)
    return summarised or holds("log", words, sources)
