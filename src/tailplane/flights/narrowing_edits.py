"""Which of a default branch's edits to its narrowings apply at once, and which wait."""

from collections.abc import Mapping

from tailplane.flights.default_branch import path_of
from tailplane.flights.rulebook.gates import edits_between
from tailplane.rules.compare import Comparison, compare_narrowings
from tailplane.rules.documents import NARROWINGS, Narrowing
from tailplane.rules.loading.parsing import parse_narrowing


def parse_each(texts: Mapping[str, str]) -> dict[str, Narrowing]:
    return {name.removeprefix(NARROWINGS): parse_narrowing(text, path_of(name)) for name, text in texts.items()}


def compare_texts(old: Mapping[str, str], new: Mapping[str, str]) -> Comparison:
    before, after = ({name: parse_narrowing(text, path_of(name)) for name, text in one.items()} for one in (old, new))
    return compare_narrowings(before, after)


def sort_edits(old: Mapping[str, str], new: Mapping[str, str]) -> tuple[dict[str, str | None], dict[str, str | None]]:
    """Those that apply at once, and those that wait. A renamed file loosens nothing, so the whole is compared first."""
    edits = edits_between(old, new)
    if not edits or compare_texts(old, new).direction != "loosens":
        return edits, {}

    def only(name: str, texts: Mapping[str, str]) -> dict[str, str]:
        return {name: texts[name]} if name in texts else {}

    def obligations(name: str, texts: Mapping[str, str]) -> set[str]:
        return {one for narrowing in parse_each(only(name, texts)).values() for one in narrowing.obligations}

    loosened = {name for name in edits if compare_texts(only(name, old), only(name, new)).direction == "loosens"}
    kept = {one for name in loosened for one in obligations(name, old)}
    # A file that takes over an obligation from one that waits must wait with it, or the name would be there twice.
    held = {name: text for name, text in edits.items() if name in loosened or kept & obligations(name, new)}
    return {name: text for name, text in edits.items() if name not in held}, held
