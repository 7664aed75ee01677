"""The rules in force, which are those that were applied or else the built-in ones, and their history."""

from difflib import get_close_matches, unified_diff
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import GateAnswered
from tailplane.facts.record import current_attempt, every
from tailplane.facts.text import some_of
from tailplane.rules.documents import Rules
from tailplane.rules.loading.parsing import file_of, parse_rules
from tailplane.rules.loading.shipped import shipped_rules
from tailplane.store.home import Store
from tailplane.store.indexes.airspace import registered
from tailplane.store.rule_versions import RuleVersions, Snapshot, Version, history


def rules_in_force(store: Store) -> Rules:
    return rules_of(applied_documents(store))


def applied_documents(store: Store) -> Snapshot:
    with store.database.reading() as connection:
        return RuleVersions(connection).in_force()


def rules_of(applied: Snapshot) -> Rules:
    """Once any were applied, nothing comes from the package, so an upgrade cannot change them."""
    return parse_rules(applied.texts, applied.versions) if applied.newest else shipped_rules()


def check_environments(connection: Connection, in_force: Rules, offered: Rules) -> None:
    """Once any environment is registered, root may gain only registered ones. Those that it has, it may keep."""
    listed = {one.name for one in registered(connection) if one.category == "environment"}
    known = listed.union(in_force.root.environments or ())
    if listed and (unknown := [name for name in offered.root.environments or () if name not in known]):
        raise BadInput(
            f"Root's `environments` adds {some_of(unknown)}, which no flight has registered: "
            "register it first, or choose among those that `tailplane airspace` lists."
        )


def rule_history(store: Store, document: str | None = None, repository: str | None = None) -> list[Version]:
    """Newest first."""
    with store.database.reading() as connection:
        versions = history(connection, repository)
    if repository is not None and not versions:
        raise BadInput(f"No narrowing of {repository} is recorded: `tailplane rules history` lists what is.")
    if document is None:
        return versions
    name, names = document.removesuffix(".yaml"), {one.document for one in versions}
    if name not in names:
        nearest = get_close_matches(name, names, n=1, cutoff=0.4)
        advice = f"did you mean {nearest[0]}?" if nearest else "`tailplane rules history` lists what is."
        raise BadInput(f"No version of {document!r} is recorded: {advice}")
    return [one for one in versions if one.document == name]


def one_version(store: Store, document: str, version: int, repository: str | None = None) -> Version:
    found = [one for one in rule_history(store, document, repository) if one.version == version]
    if not found:
        raise BadInput(f"{document} has no version {version}: `tailplane rules history {document}` lists them.")
    if len(found) > 1:
        raise BadInput(f"Several repositories have {document}: name one with --repository.")
    if found[0].text is None:
        raise BadInput(f"Version {version} removed {document}, so it has no text: ask for version {version - 1}.")
    return found[0]


class Edit(NamedTuple):
    version: Version
    diff: str


def rule_edits(store: Store, skip: int, limit: int) -> tuple[list[list[Edit]], int]:
    """Some of the changes, newest first, and how many there are in all."""
    versions = rule_history(store)
    texts = {(one.repository, one.document, one.version): one.text for one in versions}
    changes = [list(together) for _, together in groupby(versions, lambda one: (one.at, one.repository))]
    return [
        [Edit(one, _diff(one, texts.get((one.repository, one.document, one.version - 1)))) for one in change]
        for change in changes[skip : skip + limit]
    ], len(changes)


def approvers_of(store: Store, flight: int) -> list[str]:
    answers = every(current_attempt(store.records.facts(flight)), GateAnswered)
    return list(dict.fromkeys(answer.by for answer in answers if answer.approved))


def _diff(new: Version, old: str | None) -> str:
    file = file_of(new.document)
    lines = unified_diff((old or "").splitlines(), (new.text or "").splitlines(), f"a/{file}", f"b/{file}", lineterm="")
    return "\n".join(lines)
