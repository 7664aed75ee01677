"""A folder of rules compared with another, or with the rules in force."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from tailplane.facts.errors import BadInput
from tailplane.facts.people import Person
from tailplane.flights.access import local_person
from tailplane.flights.rulebook.folders import load_folder
from tailplane.flights.rulebook.gates import edits_between, gates_for
from tailplane.flights.rulebook.in_force import rules_of
from tailplane.rules.compare import Comparison, compare_narrowings, compare_rules
from tailplane.rules.compare.differences import summed
from tailplane.rules.documents import NARROWINGS, Narrowing, Rules
from tailplane.rules.loading.parsing import parse_rules
from tailplane.rules.loading.shipped import commands_lost
from tailplane.store.rule_versions import Snapshot

Result = Literal["baseline", "applied", "gated", "refused"]


class Forecast(NamedTuple):
    """A comparison, and what would become of the change."""

    comparison: Comparison
    result: Result
    commands_lost: dict[str, str]


def compare_folders(old: Path, new: Path, in_force: Callable[[], Rules]) -> Forecast:
    (before, narrowed_before), (after, narrowed_after) = load_folder(old, in_force), load_folder(new, in_force)
    narrowed = compare_narrowings(_by_document(narrowed_before), _by_document(narrowed_after))
    return _forecast(before, after, summed([*compare_rules(before, after).changes, *narrowed.changes]), local_person())


def compare_with_in_force(texts: Mapping[str, str], applied: Snapshot, person: Person) -> Forecast:
    """Root and the work kinds only, since a folder does not say whose its narrowings are."""
    if texts and all(name.startswith(NARROWINGS) for name in texts):
        raise BadInput("This folder holds only narrowings, so name the old one too: `tailplane rules diff OLD NEW`.")
    before, after = rules_of(applied), parse_rules(texts)
    forecast = _forecast(before, after, compare_rules(before, after), person)
    if not applied.newest:
        return forecast._replace(result="baseline")
    documents = {name: text for name, text in texts.items() if not name.startswith(NARROWINGS)}
    return forecast if edits_between(applied.texts, documents) else forecast._replace(result="applied")


def _forecast(before: Rules, after: Rules, comparison: Comparison, person: Person) -> Forecast:
    gates = gates_for(before, comparison.direction, person)
    result: Result = "refused" if gates is None else "gated" if gates else "applied"
    return Forecast(comparison, result, commands_lost(before, after))


def _by_document(narrowings: Mapping[str, Narrowing]) -> dict[str, Narrowing]:
    return {NARROWINGS + name: narrowing for name, narrowing in narrowings.items()}
