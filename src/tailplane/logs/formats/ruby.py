"""Ruby: RSpec, Minitest, RuboCop and Bundler."""

from collections.abc import Iterator

from tailplane.facts.diagnosis import Category
from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.places import PATH, places
from tailplane.logs.sightings.sighting import (
    RerunRecipe,
    Rule,
    Sighting,
    apply_rules,
    failed_test,
    message_at,
    with_values,
)

_OFFENCE = rf"(?P<path>{PATH}):(?P<line>\d+):\d+: \w: (?:\[Correctable\] )?(?P<message>(?P<rule>\w+/[\w/]+)?.+)"
_RULES = (
    *(Rule("rubocop", "lint", f": {severity}: ", _OFFENCE, 3) for severity in "CWEF"),
    Rule(
        "bundler", "dependency", "Could not find ", r"Could not find (?:gem '|compatible versions|\S+-\d\S* in ).*", 3
    ),
    Rule(
        "bundler", "dependency", "Bundler ", r"Bundler (?:could not find compatible|cannot continue).*", 8, firm=False
    ),
    Rule("bundler", "dependency", "Your ", r"Your (?:Ruby version is|bundle (?:is locked|only supports)).*", 4),
    Rule("bundler", "dependency", "while installing", r"An error occurred while installing .*", 3),
    Rule("bundler", "dependency", "requires ruby", r"\S+ requires ruby version .*", 2),
    Rule("bundler", "dependency", "frozen mode is set", r".*frozen mode is set", 8),
    Rule("ruby", "dependency", "cannot load such file", r".*?(?P<message>cannot load such file -- \S+)", 4, firm=False),
    Rule("ruby", "inconclusive", ":in ", r"\S+:\d+:in [`'][^']+': (?P<message>.+ \([\w:]+\))$", 6, firm=False),
)


def read(page: Page) -> Iterator[Sighting]:
    yield from _rspec(page)
    yield from _outside_examples(page)
    yield from _minitest(page)
    yield from apply_rules(page, _RULES)


def _rspec(page: Page) -> Iterator[Sighting]:
    listed = {found[2]: (at, found[1]) for at, found in page.find("rspec ", r"rspec '?(\S+?)'? # (.+)")}
    for failure, _ in page.find("Failure/Error:", r"Failure/Error:"):
        head = page.first(r"\d+\) \S", range(failure, failure - 4, -1))
        name = "" if head is None else page.text(head).partition(") ")[2]
        # A pending example is printed like a failure, under a comment that gives the reason.
        if head is None or page.text(failure - 1).startswith("# "):
            continue
        span = page.block(head, r"\d+\) \S|Finished in ")
        body = range(failure + 1, page.first(r"# \S+:\d+", span) or span.stop)
        at = page.first(r"[A-Z][\w:]+:$", body) or page.first(r"expected", body) or page.first(r"\S", body) or failure
        message = with_values(page, message_at(page, at, span), r"got: .+", body)
        rerun = _rspec_rerun(listed.pop(name)[1]) if name in listed else None
        yield failed_test(page, "rspec", name, span, at, rerun, message)
    for name, (at, place) in listed.items():
        yield failed_test(page, "rspec", name, range(at, at + 1), None, _rspec_rerun(place))


def _outside_examples(page: Page) -> Iterator[Sighting]:
    """An error while RSpec loads a file, or in a hook of the whole suite, belongs to no example."""
    heading = r"An error occurred (?:while loading|in an? `\w+\(:suite\)` hook)"
    for head, _ in page.find("An error occurred ", heading):
        span = page.block(head, rf"{heading}|Finished in |No examples found", 60)
        if at := page.first(r"[A-Z][\w:]+:$", span):
            message = message_at(page, at, span)
            category: Category = "dependency" if "cannot load such file" in message else "test"
            yield Sighting("rspec", category, message, at, span, locations=places(page, span), also=(head,))


def _rspec_rerun(place: str) -> RerunRecipe:
    return RerunRecipe("bundle exec rspec", "rspec", (place,))


def _minitest(page: Page) -> Iterator[Sighting]:
    for word in ("Failure:", "Error:"):
        for start, _ in page.find(word, rf"(?:\d+\) )?{word}$"):
            for head, found in page.matches(r"([A-Z][^#]*#(.+?))(?: \[(\S+:\d+)\])?:$", range(start + 1, start + 2)):
                span = page.block(head, r"(?:\d+\) )?(?:Failure|Error|Skipped):$|\d+ (?:runs|tests), ", 40)
                frames = (found[3],) if found[3] else places(page, span)
                path = next(
                    (frame.rpartition(":")[0] for frame in frames if "_test.rb" in frame or "/test_" in frame), None
                )
                rerun = RerunRecipe("bundle exec ruby -Itest", r"rails test", (path, "-n", found[2])) if path else None
                message = with_values(page, message_at(page, head + 1, span), r"Actual: .+", span)
                at = page.first(r"\S", span[1:])
                yield failed_test(page, "minitest", found[1], span, at, rerun, message)._replace(locations=frames)
