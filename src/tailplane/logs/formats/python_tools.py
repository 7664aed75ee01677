"""Python's type checkers, linters and package managers."""

from collections.abc import Iterator

from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.places import PATH
from tailplane.logs.sightings.sighting import Rule, Sighting, apply_rules, paragraph

_AT = rf"(?P<path>{PATH}\.(?:pyi?|ipynb)):(?P<line>\d+)(?::\d+)?"
_ROOM = 240
_RULES = (
    Rule("mypy", "typecheck", ": error: ", rf"{_AT}: error: (?P<message>.+)", reach=2),
    Rule("pyright", "typecheck", " - error: ", rf"{_AT} - error: (?P<message>.+)"),
    Rule("flake8", "lint", ".py:", rf"{_AT}: (?P<message>\[?(?P<rule>[A-Z]+\d{{3,4}})\b.+)"),
    Rule("black", "lint", "ould reformat", r"[Ww]ould reformat:? (?P<path>\S+)$", says="Files would be reformatted"),
    Rule("isort", "lint", "Imports are incorrectly", r"ERROR: (?P<path>\S+) (?P<message>Imports are incorrectly.*)"),
    Rule("pip", "dependency", "ould not find a version", r"(?:ERROR: )?(?P<message>Could not find a version[^(]+)", 2),
    Rule(
        "pip", "dependency", "ERROR: ", r"ERROR: (?P<message>Cannot install .*|Package '.* requires a different .*)", 12
    ),
    Rule(
        "pip", "dependency", "ERROR: ", r"ERROR: (?P<message>Could not (?:install|open req).*|THESE PACKAGES DO NOT.*)"
    ),
    Rule(
        "pip", "dependency", "Failed building wheel", r"(?:ERROR: )?(?P<message>Failed building wheel .*)", firm=False
    ),
    Rule("uv", "dependency", "needs to be updated", r"(?:error: )?(?P<message>The lockfile at .*)"),
    Rule("poetry", "dependency", "pyproject.toml changed", r"(?:Error: )?(?P<message>pyproject.toml changed.*)"),
    Rule("poetry", "dependency", "version solving failed", r".*version solving failed"),
    Rule("coverage", "test", "overage", r"(?:FAIL Required test coverage|Coverage failure:) .*", firm=False),
)


def read(page: Page) -> Iterator[Sighting]:
    yield from (_with_reason(page, _with_conflict(page, sighting)) for sighting in apply_rules(page, _RULES))
    for arrow, place in page.find("--> ", rf"--> {_AT}$"):
        for at, found in page.matches(
            r"([A-Z]+\d+|[a-z-]+:|error\[[a-z-]+\]:) (?:\[\*\] )?(.+)", range(arrow - 1, arrow)
        ):
            span = page.block(at, r"[A-Z]+\d+ |Found \d+|error\[", 25)
            where, message = (f"{place['path']}:{place['line']}",), f"{found[1]} {found[2]}"
            if found[1].startswith("error["):
                yield Sighting("ty", "typecheck", message, at, span, locations=where)
            else:
                named = f"{place['path']} would be reformatted" if found[1] == "unformatted:" else None
                yield Sighting("ruff", "lint", message, at, span, locations=where, rule=found[1], headline=named)
    for at, _ in page.find("\u00d7 ", r"\u00d7 (?:No solution found|Failed to (?:build|download))"):
        span = page.block(at, r"help:|hint:|\[std|$", 6)
        message = paragraph(page, span).translate(dict.fromkeys(map(ord, "\u00d7├╰─▶│"))).strip()
        if not page.first(r"\[std(?:err|out)\]", range(span.stop, span.stop + 3)):
            # The resolver's reason is what matters, and may take all the room.
            reason = message.partition("Because ")[2]
            headline = f"No solution found: Because {reason}" if reason and len(message) > _ROOM else None
            yield Sighting("uv", "dependency", message, at, range(at, span.stop + 3), headline=headline)
        else:
            yield Sighting("uv", "dependency", message, at, range(at, span.stop + 3), outline=True)


def _with_reason(page: Page, sighting: Sighting) -> Sighting:
    """Poetry's verdict ends a chain of reasons that is wrapped over several lines."""
    if sighting.tool != "poetry" or sighting.message.startswith(("Because", "pyproject")):
        return sighting
    above = range(sighting.at, sighting.at - 12, -1)
    start = page.first(r"Because |The current project's ", above)
    if start is None:
        return sighting
    span = range(start, sighting.at + 1)
    return sighting._replace(span=span, also=(start,), headline=paragraph(page, span))


def _with_conflict(page: Page, sighting: Sighting) -> Sighting:
    """pip's headline may name only a line of a requirements file. The demands that clash are listed below it."""
    head = page.first("The conflict is caused by:", sighting.span) if sighting.tool == "pip" else None
    demands = [at for at, _ in page.matches(r"The user requested |\S+ \S+ depends on ", sighting.span)]
    if head is None or not demands:
        return sighting
    return sighting._replace(
        message=f"Conflicting dependencies: {'; '.join(map(page.text, demands))}", also=(*demands,)
    )
