"""Every reader, run over one page."""

from tailplane.logs.formats import (
    checkers,
    containers,
    dependabot,
    dirty_tree,
    dotnet,
    go,
    hooks,
    installs,
    java,
    javascript,
    javascript_tools,
    jvm_builds,
    native,
    operations,
    other_runners,
    php,
    python,
    python_tools,
    ruby,
    rust,
    system,
)
from tailplane.logs.formats.endings import with_ending
from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.sighting import Sighting

# Where two readers claim one line, the earlier has it, so the loosest patterns come last.
_READERS = (
    installs,
    dependabot,
    hooks,
    python,
    python_tools,
    javascript,
    go,
    rust,
    java,
    jvm_builds,
    ruby,
    php,
    other_runners,
    dotnet,
    containers,
    operations,
    system,
    native,
    javascript_tools,
    checkers,
    dirty_tree,
)


def read_all(page: Page) -> list[Sighting]:
    """What the readers see, in the log's order, with each failure reported once."""
    claimed: dict[tuple[int, str | None], Sighting] = {}
    for reader in _READERS:
        for sighting in reader.read(page):
            claimed.setdefault((sighting.at, sighting.test), sighting)
    sightings = sorted(claimed.values(), key=lambda each: each.at)
    # Whatever a failed test printed is part of that test's failure.
    inside = {at for each in sightings if each.test and not each.outline for at in each.span[:-1]}
    inside.update(each.at for each in sightings if each.test)
    sightings = [each for each in sightings if each.test or each.at not in inside]
    return with_ending(page, _without_outlines(_without_wrappers(_without_continuations(page, sightings))))


def _without_continuations(page: Page, sightings: list[Sighting]) -> list[Sighting]:
    """Drop the indented notes that follow a diagnostic and have the form of one."""
    kept: list[Sighting] = []
    note_at = None
    for each in sightings:
        indented = page.texts[each.at][:1].isspace()
        if each.at == note_at and indented and not each.test:
            note_at = each.at + 1
        else:
            kept.append(each)
            note_at = each.at + 1 if each.is_full and each.locations and not indented else None
    return kept


def _without_wrappers(sightings: list[Sighting]) -> list[Sighting]:
    """A hook gives way to the report of the tool that it ran, and a diff to any tool that says why it is there."""
    full = [each for each in sightings if each.is_full and each.tool != dirty_tree.DIRTY_TREE]
    lines = {each.at for each in full if each.tool != "pre-commit"}

    def gives_way(each: Sighting) -> bool:
        if each.tool == dirty_tree.DIRTY_TREE:
            return bool(full)
        return each.tool == "pre-commit" and not lines.isdisjoint(each.span)

    return [each for each in sightings if not gives_way(each)]


def _without_outlines(sightings: list[Sighting]) -> list[Sighting]:
    """Drop a wrapper's or a summary's mention of a failure that is also reported in full."""
    full = [each for each in sightings if each.is_full]
    tests = {each.test for each in full if each.test}
    testers = {each.tool for each in full if each.test}

    def is_repeat(outline: Sighting) -> bool:
        if outline.test:
            return outline.test in tests or bool(testers and outline.tool not in testers)
        return outline.tool != "pre-commit" and bool(full)

    return [each for each in sightings if not (each.outline and is_repeat(each))]
