"""A package whose build or install script failed inside pip, uv, Poetry, npm, Yarn, pnpm or RubyGems."""

from collections.abc import Iterator

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import places
from tailplane.logs.sightings.sighting import Sighting
from tailplane.logs.sightings.underlying import DIAGNOSTIC, innermost, unwrapped

_NPM = r"npm (?:ERR!|error)"
_PACKAGE = r".*node_modules[/\\]((?:@[\w.-]+[/\\])?[\w.-]+)"
_LONGEST = 5000


def read(page: Page) -> Iterator[Sighting]:
    for reader in (_pip, _uv, _poetry, _npm, _yarn, _pnpm, _gem):
        done = 0
        for tool, package, span in reader(page):
            at = innermost(page, span) if span.start >= done else None
            done = span.stop
            # A compiler's diagnostic has a reader of its own.
            if at is not None and not compiled(DIAGNOSTIC).match(page.text(at)):
                yield _failed_build(page, tool, package, span, at)


def _failed_build(page: Page, tool: str, package: str | None, span: range, at: int) -> Sighting:
    message = unwrapped(page.text(at))
    if message.endswith(":"):
        message = f"{message} {unwrapped(page.text(at + 1))}".strip()
    trace = page.first(r"Traceback \(most", range(at, span.start, -1))
    locations = places(page, range(trace, at + 1), deepest_last=True) if trace else ()
    headline = f"{message} (building {package})" if package and package not in message else None
    # An optional dependency may fail to build, and pip may go on to build a package another way.
    went_on = any(done > at for done, _ in page.find("Successfully installed", "Successfully installed"))
    return Sighting(
        tool, "dependency", message, at, span, None, locations, (span.start,), firm=not went_on, headline=headline
    )


_Builds = Iterator[tuple[str, str | None, range]]


def _pip(page: Page) -> _Builds:
    named = r"(?:Collecting|Building (?:wheel|editable) for|Running setup\.py install for) ([\w.\[\]=<>~-]+)"
    for head, _ in page.find(" lines of output]", r"╰─> \[\d+ lines of output\]"):
        package = page.capture(named, range(head, head - 30, -1))
        yield "pip", package, page.block(head, r"note: This error originates|╰─> \[", _LONGEST)


def _uv(page: Page) -> _Builds:
    for head, found in page.find("Failed to ", r"(?:\u00d7|error:) Failed to (?:download and )?build:? `([^` ]+)"):
        span = page.block(head, r"hint: This|help: |\u00d7 |(?:Error: )?Process completed", _LONGEST)
        if page.first(r"\[std(?:err|out)\]|--- std(?:err|out)", span):
            yield "uv", found[1], span


def _poetry(page: Page) -> _Builds:
    for head, _ in page.find("Backend subprocess exited", r"Backend subprocess exited"):
        span = page.block(head, r"Note: This error originates|at \S+chef\.py", _LONGEST)
        note = r"Note: This error originates .* but (?:with|one of the following issues with) (\S+ \(\S+\))"
        yield "poetry", page.capture(note, range(span.stop, span.stop + 20)), span


def _npm(page: Page) -> _Builds:
    for head, _ in page.find(" command failed", rf"{_NPM} command failed$"):
        if package := page.capture(rf"{_NPM} path {_PACKAGE}$", range(head - 1, head)):
            yield "npm", package, page.block(head + 1, rf"(?!{_NPM})\S|{_NPM} code ", _LONGEST)


def _yarn(page: Page) -> _Builds:
    for head, found in page.find(": Command failed.", rf"error {_PACKAGE}: Command failed\.$"):
        if output := page.first(r"Output:", range(head, head + 8)):
            yield (
                "yarn",
                found[1],
                page.block(output, r"info Visit |error \S+: Command failed|(?:Error: )?Process completed", _LONGEST),
            )


def _pnpm(page: Page) -> _Builds:
    for end, found in page.find("install: Failed", r"(\S*?([\w.@-]+) (?:pre|post)?install): Failed$"):
        before = range(end, max(end - _LONGEST, -1), -1)
        if (start := next((at for at in before if page.text(at).startswith(f"{found[1]}$")), None)) is not None:
            yield "pnpm", found[2], range(start, end + 1)


def _gem(page: Page) -> _Builds:
    for head, _ in page.find("Failed to build gem native", r".*ERROR: Failed to build gem native extension"):
        span = page.block(head, r"An error occurred while installing|Gem files will remain", 400)
        yield "bundler", page.capture(r"current directory: .*/gems/([\w.-]+)/ext", span), span
