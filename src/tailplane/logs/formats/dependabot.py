"""Dependabot's closing table of errors, and the reason that its updater logged for each."""

from collections.abc import Iterator

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.sighting import Sighting

_LOGGED = r"(?:updater \| )?(?:\S+ \S+ )?(INFO|WARN|ERROR) <job_\d+> (.+)"
_ERROR_TYPE = r"[a-z]+(?:_[a-z]+)+"
_REASON = (
    r"(?i)already exists|latest possible version|earliest fixed|can(?:'t|not) |no longer vulnerable|conflicting dep"
    r"|requires \S+ via|not (?:found|supported|possible|resolvable)|were ignored|could(?: not|n't)|unable to"
    r"|Handled error"
)
_NO_REASON = r"Error processing |\S+\.rb:\d+|/|Error during file"
_LOOKED_BACK = 12


def read(page: Page) -> Iterator[Sighting]:
    heads = [at for at, _ in page.find("Dependabot encountered '", r"(?:updater \| )?Dependabot encountered '\d+' err")]
    for head in heads[-1:]:
        table = page.block(head, r"(?!(?:updater \| )?[+|])", 2000)
        for at in table[1:]:
            cells = [cell.strip() for cell in page.text(at).removeprefix("updater | ").split("|")[1:-1]]
            kinds = [cell for cell in cells[:2] if compiled(_ERROR_TYPE).fullmatch(cell)]
            if kinds:
                package = cells[0] if cells[0] != kinds[-1] else ""
                yield _error(page, range(head, table.stop + 1), at, kinds[-1], package)


def _error(page: Page, table: range, row: int, kind: str, package: str) -> Sighting:
    message = f"Dependabot: {kind}{f' for {package}' if package else ''}"
    reasons = _reasons(page, table.start, package)
    headline = f"{message}: {' '.join(text.rstrip('.:') + '.' for _, text in reasons)}" if reasons else None
    also = tuple(at for at, _ in reasons)
    return Sighting("dependabot", "dependency", message, row, table, also=also, headline=headline)


def _reasons(page: Page, table: int, package: str) -> list[tuple[int, str]]:
    """What the updater said just before it recorded the error. Of several packages, each is named there."""
    logged = [(at, found[1], found[2]) for at, found in page.find(" <job_", _LOGGED) if at < table]
    said = [(at, level, text) for at, level, text in logged if not compiled(_NO_REASON).match(text)]
    if package:
        failed = next((at for at, _, text in logged if text.startswith(f"Error processing {package} ")), table)
        if raised := [(at, text) for at, level, text in said if at > failed and level == "ERROR"]:
            return raised[:1]
        return [(at, text) for at, _, text in said if package in text and compiled(_REASON).search(text)][-1:]
    last = said[-_LOOKED_BACK:]
    reasons = [(at, text) for at, level, text in last if level == "ERROR" or compiled(_REASON).search(text)]
    return [(at, _with_conflict(page, at, text)) for at, text in reasons[:2]]


def _with_conflict(page: Page, at: int, text: str) -> str:
    """The packages that hold a version back are listed below the sentence that introduces them."""
    first = page.capture(r"(?:updater \| +)?(\S+ requires .+)", range(at + 1, at + 4)) if text.endswith(":") else None
    return f"{text} {first}" if first else text
