"""One report of a failure, and the table rules that find those which fit on a line."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tailplane.facts.diagnosis import Category
from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.places import places


class RerunRecipe(NamedTuple):
    """How to run only what failed."""

    default: str
    """The command to use when the step's own does not name the tool."""
    runner: str
    """A pattern for the tool's name in the step's command."""
    arguments: tuple[str, ...] = ()
    keep: str | None = None
    """A pattern for the step's options that change the result."""


class Sighting(NamedTuple):
    """One failure as a tool's reader found it in the log."""

    tool: str
    category: Category
    message: str
    at: int
    """The position of the error line."""
    span: range
    """The whole report."""
    test: str | None = None
    locations: tuple[str, ...] = ()
    also: tuple[int, ...] = ()
    """Further lines worth citing, such as the one that names the test."""
    rule: str | None = None
    """Sightings of one rule are one failure, whatever their messages."""
    origin: str | None = None
    """The function that raised the error."""
    rerun: RerunRecipe | None = None
    firm: bool = True
    """False where a passing build may print the same, as with a stack trace."""
    outline: bool = False
    """True where it names what failed but not why, so that a fuller report replaces it."""
    headline: str | None = None
    """What to show, where that says more than `message`. Only `message` goes into the fingerprint."""
    header: str | None = None
    """The header that the compiler says to include."""
    test_from_root: str | None = None
    """The test's name from the project's root, where `test` is from the working folder. The fingerprint takes this."""

    @property
    def shown(self) -> str:
        return self.headline or self.message

    @property
    def is_full(self) -> bool:
        """Whether it is a tool's verdict that says both what failed and why."""
        return self.firm and not self.outline


class Rule(NamedTuple):
    """A one-line report. The pattern's optional groups are `message`, `path`, `line`, `rule` and `test`."""

    tool: str
    category: Category
    keyword: str
    pattern: str
    reach: int = 1
    """How many lines the report takes."""
    firm: bool = True
    says: str | None = None
    """The message of a check whose lines give only a file's name."""


def apply_rules(page: Page, rules: Iterable[Rule]) -> Iterator[Sighting]:
    for rule in rules:
        for at, found in page.find(rule.keyword, rule.pattern):
            groups = found.groupdict()
            span = range(at, min(at + rule.reach, len(page)))
            path, line = groups.get("path"), groups.get("line")
            yield Sighting(
                rule.tool,
                rule.category,
                rule.says or (groups.get("message") or page.text(at)).strip(),
                at,
                span,
                test=groups.get("test"),
                locations=(f"{path}:{line}" if line else path,) if path else places(page, span),
                rule=rule.says or groups.get("rule"),
                firm=rule.firm,
                outline="test" in groups and "message" not in groups,
            )


def failed_test(
    page: Page, tool: str, test: str, span: range, at: int | None, rerun: RerunRecipe | None = None, message: str = ""
) -> Sighting:
    """A test's report, headed by its name, whose error line is `at` if it has one."""
    message = message or (f"{test} failed" if at is None else message_at(page, at, span))
    line = span.start if at is None else at
    return Sighting(
        tool, "test", message, line, span, test, places(page, span), (span.start,), rerun=rerun, outline=at is None
    )


def message_at(page: Page, at: int, span: range) -> str:
    """An error line, joined to what follows when it only introduces it."""
    text = page.text(at)
    if text.endswith(":"):
        detail = page.capture(r"(?!at |File \")(\S.*)", range(at + 1, min(at + 3, span.stop)))
        return f"{text} {detail}" if detail else text.removesuffix(":")
    return text


def with_values(page: Page, message: str, pattern: str, span: range) -> str:
    """An assertion's message with the expected and actual values that are printed below it."""
    values = [" ".join(found[0].split()) for _, found in page.matches(pattern, span)][:2]
    return f"{message} ({', '.join(values)})" if values else message


def paragraph(page: Page, span: range) -> str:
    """A message that the tool wrapped over several lines."""
    return " ".join(filter(None, map(page.text, span)))
