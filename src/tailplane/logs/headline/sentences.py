"""A line as a headline: without its logger's prefix, and with the rest of its message."""

from tailplane.logs.formats.page import Page, compiled

_LABELS = (
    r"(?:[\u2500-\u259f|\u2570\u25b6\u27a4\u00d7>]+\s*|[\w.-]+ +\| (?=\d{4}|\[)"
    r"|\[(?:[A-Za-z:]{1,12}|[\d:.T Z-]{8,})\]:?\s+"
    r"|\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+Z?\s+|\d\d:\d\d:\d\d(?:[.,]\d+)?\s+|(?:INFO|DEBUG)\s+|<job_\d+>\s+|#\d+ +)*"
)
_INTRODUCES = r"(?i).*(?::|\b(?:error|failed|failures?|because|with)|\[)$"
_NO_CONTINUATION = r"(?:at |File \"|from \S+:\d|Traceback|\W*$|make|npm (?:ERR|error)|Process completed|The command )"
_MOST_LINES = 4
_ENOUGH = 200


def without_labels(text: str) -> str:
    return compiled(_LABELS).sub("", text, count=1).strip(" |\u2502\u2551") or text


def sentence_at(page: Page, at: int) -> str:
    parts = [without_labels(page.text(at))]
    for following in range(at + 1, min(at + _MOST_LINES, len(page))):
        text = without_labels(page.text(following))
        gap = page.lines[following].n - page.lines[following - 1].n
        if sum(map(len, parts)) > _ENOUGH or gap > 2 or compiled(_NO_CONTINUATION).match(text):
            break
        introduces = compiled(_INTRODUCES).match(parts[-1])
        is_listed = len(parts) > 1 and parts[0].endswith(":") and _indent(page, following) > _indent(page, at)
        if not (introduces or (gap == 1 and (is_listed or _is_wrapped(parts[-1], text)))):
            break
        parts.append(text)
    return " ".join(parts).removesuffix(":")


def _is_wrapped(line: str, following: str) -> bool:
    """A long line that stops mid-sentence, and one that does not start another."""
    return len(line) > 50 and bool(compiled(r".*[a-z,]$").match(line) and compiled(r"[a-z]+[ .,]").match(following))


def _indent(page: Page, at: int) -> int:
    return len(page.texts[at]) - len(page.texts[at].lstrip())
