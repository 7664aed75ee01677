"""Checks a quote against the source that it names, and the words that an agent's sentences put in quotation marks."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import re2
from pydantic import BaseModel

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import clip
from tailplane.facts.context import LogRead
from tailplane.facts.diagnosis import NAMED_SOURCES, Citation, Line, RejectedCitation
from tailplane.facts.errors import BadInput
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


class DraftCitation(BaseModel):
    """A citation as an agent gives it, before it is checked."""

    source: str
    first: int
    last: int
    quote: str


def check_citation(cited: DraftCitation, sources: Sources) -> Citation | RejectedCitation:
    """Return a real quote in its source's own words and at its true lines, or else reject it."""
    source = _source_name(cited.source)
    quote = sources.redact(cited.quote)[:LONGEST_QUOTE]
    try:
        for wording in dict.fromkeys([quote, _LINE_NUMBER.sub("", quote)]):
            if found := _find(source, wording, cited.first, sources):
                return sources.marked(found)
        trivial = _substance(_LINE_NUMBER.sub("", quote)) < _SHORTEST_QUOTE
        reason = "The quote is too short to show anything." if trivial else "The quote is not in this source."
    except BadInput as error:
        reason = clip(sources.redact(str(error)), 300)
    return RejectedCitation(source=clip(sources.redact(source), 200), quote=quote, reason=reason)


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
        if source == "log":
            return any(among(log.window) or sources.search_log(log, pattern, 1) for log in sources.logs)
        if source == "ticket":
            return among(sources.ticket_lines())
        return among(sources.diff_lines() if source == "diff" else sources.file_lines(source))
    except BadInput:
        return False


def _source_name(name: str) -> str:
    if name.strip().lower() in NAMED_SOURCES:
        return name.strip().lower()
    path = posixpath.normpath(name.strip())
    return f"./{path}" if path in NAMED_SOURCES else path


def _find(source: str, quote: str, near: int, sources: Sources) -> Citation | None:
    if _substance(quote) < _SHORTEST_LINE:
        return None
    if source == "log":
        found = [c for log in sources.logs if (c := _find_in_log(log, quote, near, sources))]
    elif source == "ticket":
        found = list(islice(_occurrences(source, quote, sources.ticket_lines()), _MOST_HITS))
    else:
        lines = sources.diff_lines() if source == "diff" else sources.file_lines(source)
        found = list(_occurrences(source, quote, lines))
    return min(found, key=lambda citation: abs(citation.first - near), default=None)


def _find_in_log(log: LogRead, quote: str, near: int, sources: Sources) -> Citation | None:
    reach = quote.count("\n") + _SLACK
    for place in _places(log, quote, near, sources):
        lines = sources.log_lines(log, max(place - reach, 1), place + reach)
        if found := list(_occurrences("log", quote, lines)):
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
    return max(sum(map(str.isalnum, piece)) for piece in quote.replace("[redacted]", "").split("…"))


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
_REPORTED = re.compile(
    rf"(?i)\b(?:{_SAYS}|(?:fail|die|exit|abort|crash|stop)\w* with|logged|error|message)(?<!has)[: ]+$"
)


def misquoted_in_cause(cause: str, cited: Sequence[Citation], sources: Sources) -> tuple[str, ...]:
    """Find false quotes. Words given as the log's must be in it; others may be in the diff or a named file."""
    invented = list(misquoted_from_log(cause, sources))
    for words, found in _quotations(cause):
        # Backticks mostly mark code, and the code that a cause names may well be missing.
        is_code = found[1] is not None and not _REPORTED.search(_lead(found))
        if is_code or sum(map(str.isalnum, words)) < _SHORTEST or _in_log(words, sources):
            continue
        files = (*(one.source for one in cited), *(path for path in sources.paths() if path in cause))
        if not any(holds(source, words, sources) for source in dict.fromkeys(("diff", "ticket", *files))):
            invented.append(words)
    return tuple(dict.fromkeys(invented))


def misquoted_from_log(text: str, sources: Sources) -> tuple[str, ...]:
    """What a text gives as the log's words, and the log does not hold."""
    claimed = dict.fromkeys(
        words
        for words, found in _quotations(text if sources.logs else "")
        if _LOG_BEFORE.search(_lead(found)) or _LOG_AFTER.match(text, found.end())
    )
    return tuple(words for words in claimed if not _in_log(words, sources))


def _quotations(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    for found in _QUOTATION.finditer(text):
        words = found[found.lastindex or 0].replace("...", "…").replace('\\"', '"').strip(" .,;:…`")
        if any(map(str.isalnum, words)):
            yield words, found


def _lead(found: re.Match[str]) -> str:
    return found.string[max(found.start() - _LEAD_CHARS, 0) : found.start()]


def _in_log(words: str, sources: Sources) -> bool:
    """Whether the log has the words. A failure's summary counts, though it may join several lines."""
    first_pass = sources.assignment.context.first_pass
    summarised = first_pass is not None and any(words in failure.summary for failure in first_pass.failures)
    return summarised or holds("log", words, sources)
