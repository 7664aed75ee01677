"""A line as a headline: without its logger's prefix, and with the rest of its message."""

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.remedy import is_advice
from tailplane.logs.sightings.wording import outside_cause, states_error

_LABELS = (
    r"(?:[\u2500-\u259f|\u2570\u25b6\u27a4\u00d7>]+\s*|[\w.-]+ +\| (?=\d{4}|\[)"
    r"|\[(?:[A-Za-z:]{1,12}|[\d:.T Z-]{8,})\]:?\s+"
    r"|\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+Z?\s+|\d\d:\d\d:\d\d(?:[.,]\d+)?\s+"
    r"|(?:INFO|DEBUG)\s+|<job_\d+>\s+|#+\d* +|\d+\.\d\d +(?=#))*"
)
_INTRODUCES = r".*(?::|\[| because| with| for|\b(?:ERROR|FAILED))$|(?i:(?:\S+ ){0,3}(?:error|failed|failures?))$"
_NO_CONTINUATION = (
    r"at |File \"|from \S+:\d|Traceback|\W*$|g?make|npm (?:ERR|error)|Process completed|The command |Execution halted"
)
_MOST_LINES = 4
_ENOUGH = 200


def without_labels(text: str) -> str:
    return compiled(_LABELS).sub("", text, count=1).strip(" |\u2502\u2551") or text


def sentence_at(page: Page, at: int) -> str:
    parts = [without_labels(page.text(at))]
    if is_advice(parts[0]) and _gap(page, at) == 1 and _is_prose(before := without_labels(page.text(at - 1))):
        # Advice follows the sentence that says what is wrong.
        return f"{before} {parts[0]}" if len(before) < _ENOUGH // 2 else parts[0]
    for following in range(at + 1, min(at + _MOST_LINES, len(page))):
        text, gap = without_labels(page.text(following)), _gap(page, following)
        if sum(map(len, parts)) > _ENOUGH or gap > 2 or text in parts or compiled(_NO_CONTINUATION).match(text):
            break
        is_listed = len(parts) > 1 and parts[0].endswith(":") and _indent(page, following) > _indent(page, at)
        gives_the_reason = (
            len(parts) == 1 and states_error(parts[0]) and outside_cause(text) and not outside_cause(parts[0])
        )
        goes_on = gap == 1 and (is_listed or gives_the_reason or _is_wrapped(parts[-1], text))
        if not (goes_on or compiled(_INTRODUCES).match(parts[-1])):
            break
        parts.append(text)
    return " ".join(parts).removesuffix(":")


def _is_wrapped(line: str, following: str) -> bool:
    """Whether a long line stops mid-sentence and the next one continues it."""
    stops_short = len(line) > 50 and compiled(r".* [a-z]+,?$").match(line)
    return bool(stops_short and compiled(r"[a-z]+[ .,]").match(following)) and line[:8] != following[:8]


def _is_prose(text: str) -> bool:
    return compiled(r"[A-Z][a-z]* .* [a-z]+ ").match(text) is not None


def _gap(page: Page, at: int) -> int:
    """1 where the line follows the one before with no blank line between."""
    return page.lines[at].n - page.lines[at - 1].n if at else 0


def _indent(page: Page, at: int) -> int:
    return len(page.texts[at]) - len(page.texts[at].lstrip())
