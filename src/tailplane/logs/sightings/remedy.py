"""What a tool itself says to do about its error."""

from collections.abc import Sequence

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.sighting import Sighting

_ADVICE = (
    r"(?i:\b(?:help|hint): (?!for further|see |to override|make sure your test|this usually indicates)\S.*|\b(?:did you"
    r"|perhaps you) mean[t ].*)"
    r"|^To \w+ .*\b(?:call|run|use|try|execute):(?: .*)?$"
    r"|(?<![Tt]o )(?<!not )(?<!hile )(?<!rror )(?<!hen )"
    r"\b(?:(?:[Pp]lease|[Tt]ry|[Yy]ou (?:can|should|may need to|need to)) )?(?:[Rr]e-?run|[Rr]un(?:ning)?) [`'\"]\w.*"
    r"|\bRun \w+ with --\w.*|\b[Pp]lease (?:update|upgrade|install|run|set) .*|\b[Tt]o (?:fix|update|add) (?:it"
    r"|this)\b.*"
    r"|(?<=; )to add(?: it)?:$|(?<!\d)(?<!0 errors and )(?!0 errors)\d+ .*fixable with .*"
    r"|\bFix the upstream dependency conflict.*"
    r"|(?<=: note: )(?:include (?:the header )?\W?<|\S+ is defined in header ).*"
)
_NOT_ADVICE = (
    r"(?i)warning:|npm (?:warn|audit|fund)|notice|--explain|--verbose|backtrace|for (?:more )?(?:details|information)"
    r"|was included because|\bhelp\b(?!:)"
)
_TRAILER = 8


def is_advice(text: str) -> bool:
    return compiled(_ADVICE).match(text) is not None


def remedy(page: Page, sightings: Sequence[Sighting]) -> str | None:
    """Advice inside the first report or, from tools that sum up, just after the last."""
    first, last = sightings[0], sightings[-1]
    lines = [first.at] if first.test else list(first.span[:60])
    if first.category in ("lint", "dependency", "config") and not first.test:
        lines += range(last.span.stop, last.span.stop + _TRAILER)
    for at in lines:
        text = _unframed(page, at)
        if (found := compiled(_ADVICE).search(text)) and not compiled(_NOT_ADVICE).search(text):
            advice = found[0]
            goes_on = advice.endswith((":", ",", "this?", "or retry"))
            rest = next(filter(None, (_unframed(page, at + ahead) for ahead in (1, 2))), "")
            return f"{advice} {rest}".strip() if goes_on else advice
    return None


def _unframed(page: Page, at: int) -> str:
    """A line without the box or the prefix that a tool draws around it."""
    return compiled(r"^npm (?:ERR!|error) ").sub("", page.text(at)).strip("║│ ")
