"""The rules in force: those that were applied, or else the built-in ones."""

from difflib import get_close_matches

from tailplane.facts.errors import BadInput
from tailplane.rules.documents import Rules
from tailplane.rules.loading.parsing import parse_rules
from tailplane.rules.loading.shipped import shipped_rules
from tailplane.store.home import Store
from tailplane.store.rule_versions import RuleVersions, Snapshot, Version, history


def rules_in_force(store: Store) -> Rules:
    return rules_of(applied_documents(store))


def applied_documents(store: Store) -> Snapshot:
    with store.database.reading() as connection:
        return RuleVersions(connection).in_force()


def rules_of(applied: Snapshot) -> Rules:
    """Once any were applied, nothing comes from the package, so an upgrade cannot change them."""
    return parse_rules(applied.texts, applied.versions) if applied.newest else shipped_rules()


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
