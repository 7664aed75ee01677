"""Checks what an agent's own sentences put in quotation marks."""

import re
from collections.abc import Iterator, Sequence

from tailplane.agent.evidence.citations import holds
from tailplane.agent.evidence.sources import Sources
from tailplane.facts.diagnosis import Citation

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
    """Words given as the log's must be in it. Other quoted words may be in the diff, or a file cited or named."""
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
    """A failure's summary may join words from several lines, and the agent was shown it."""
    first_pass = sources.assignment.context.first_pass
    summarised = first_pass is not None and any(words in failure.summary for failure in first_pass.failures)
    return summarised or holds("log", words, sources)
