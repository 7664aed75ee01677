"""A repository's narrowings in force. They follow its default branch, except that a loosening must be approved."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from tailplane.code.git import GitRepository
from tailplane.code.repository import Repository
from tailplane.facts.changes import RulesProposed
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import Intent, PinnedRepository, RunSubject, rule_change_prefix
from tailplane.facts.lifecycle import Ended, Opened
from tailplane.facts.people import Person
from tailplane.facts.text import some_of
from tailplane.flights.rulebook.gates import (
    edits_between,
    open_gated_change,
    proposal_key,
    proposal_of,
    widening_gates,
)
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.rules.compare import Comparison, compare_narrowings
from tailplane.rules.documents import NARROWINGS, Narrowing, Rules
from tailplane.rules.loading.parsing import file_of, parse_narrowing, parse_narrowings
from tailplane.rules.loading.problems import Problem, Problems
from tailplane.store.home import Store
from tailplane.store.records import LockedRecord
from tailplane.store.rule_versions import RuleVersions, Snapshot, Version, newest_flight_for

HOME = ".tailplane/"
_BEHIND = "This checkout's default branch lacks the newest narrowings: `git fetch`."
_LOOSENS = "The default branch loosens"
NARROWING_NOTICES = (_BEHIND, _LOOSENS)
"""How each notice about the narrowings starts."""


class DefaultBranch:
    def __init__(self, tip: Repository) -> None:
        self._tip = tip
        self._paths = _narrowing_paths(tip)
        self.commit = tip.commit

    def narrowings(self) -> dict[str, str]:
        """Each one's text, by its name as a document."""
        if misnamed := next((path for path in self._paths if not path.endswith(".yaml")), None):
            raise BadInput(f"{misnamed} on the default branch would not be read: rename it to end in .yaml.")
        try:
            return {path.removeprefix(HOME).removesuffix(".yaml"): self._tip.read(path) for path in self._paths}
        except (BadInput, ServiceError) as error:
            raise BadInput(f"A narrowing on the default branch cannot be read, so no flight opens. {error}") from error

    def credit(self, documents: Iterable[str]) -> str:
        """The commits that last changed these, to stand where a user's name would."""
        with suppress(BadInput, ServiceError):
            commits = {one.id: one for name in documents for one in self._tip.log(None, path_of(name), 1)}
            # The oldest commit of a shallow clone seems to have added every file, and has no parent there.
            if commits and all(self._tip.log(f"{commit}^..{commit}", None, 1) for commit in commits):
                return some_of([f"commit {one.id[:7]} by {one.author}" for one in commits.values()])
        return "the default branch"

    def includes(self, commit: str | None) -> bool:
        """Whether the branch has this commit. False if the local history is too shallow to tell."""
        return commit is not None and self._is_empty(f"{self.commit}..{commit}")

    def is_behind(self, commit: str | None) -> bool:
        return commit not in (None, self.commit) and self._is_empty(f"{commit}..{self.commit}")

    def _is_empty(self, revisions: str) -> bool:
        with suppress(BadInput, ServiceError):
            return not self._tip.log(revisions, None, 1)
        return False


def path_of(document: str) -> str:
    return HOME + file_of(document)


def default_branch_of(pinned: PinnedRepository, intent: Intent) -> DefaultBranch | None:
    """None if the default branch cannot be found and the pinned commit has no narrowings."""
    failures = []
    for source in _sources(pinned, intent):
        try:
            return DefaultBranch(source.at_default_branch())
        except (BadInput, ServiceError) as error:
            failures.append((source, error))
    if failures and _shows_narrowings(failures[0][0]):
        raise BadInput(f"{pinned.name} has narrowings, which are read from its default branch. {failures[0][1]}")
    return None


def _sources(pinned: PinnedRepository, intent: Intent) -> Iterator[Repository]:
    if pinned.commit and pinned.path:
        yield GitRepository(Path(pinned.path), pinned.commit)
    # A CI job's own checkout often holds the one commit, and no branch.
    if pinned.commit and isinstance(intent.subject, RunSubject):
        from tailplane.forges.registry import connect

        yield connect(intent.subject.run.host).repository(pinned.name, pinned.commit)
    elif pinned.commit and pinned.origin and not pinned.path and _asks_to_loosen(intent, pinned):
        from tailplane.forges.registry import connect, hosted_at

        if hosted := hosted_at(pinned.origin):
            yield connect(hosted.forge.host).repository(pinned.name, pinned.commit)


def _asks_to_loosen(intent: Intent, pinned: PinnedRepository) -> bool:
    return (intent.key or "").startswith(rule_change_prefix(pinned.name))


def _shows_narrowings(repository: Repository) -> bool:
    # A token may read a run's logs and not its source.
    with suppress(BadInput, ServiceError):
        return bool(_narrowing_paths(repository))
    return False


def _narrowing_paths(repository: Repository) -> list[str]:
    folder = HOME + NARROWINGS
    return [path for path in repository.paths() if path.startswith(folder) and path.lower().endswith((".yaml", ".yml"))]


@dataclass(frozen=True)
class InForce:
    narrowings: dict[str, Narrowing] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def narrowings_in_force(
    store: Store, rules: Rules, intent: Intent, repository: PinnedRepository, *, preview: bool = False
) -> InForce:
    """Also records what the default branch has changed, except in a preview."""
    branch = default_branch_of(repository, intent)
    if branch is None:
        return as_recorded(rules, _stored(store, repository))
    texts = branch.narrowings()
    # Before any is stored, or a clash of names would stay in force until its mending was approved.
    offered = _checked(rules, texts)
    at_tip = repository.model_copy(update={"commit": branch.commit})
    while True:
        base = _stored(store, repository)
        if any(branch.is_behind(one.commit) for one in _edited(base, texts)):
            return as_recorded(rules, base, _BEHIND)
        at_once, held = sort_edits(base.texts, texts)
        if preview:
            return InForce(
                parse_each({name: text for name, text in (base.texts | at_once).items() if text is not None})
            )
        outdated = _gates_passed_by(store, repository, branch) if base.newest else []
        if not (at_once or held or outdated):
            return InForce(offered, _versions(base))
        applied_by, asked_by = branch.credit(at_once), Person(branch.credit(held))
        with store.database.writing() as connection:
            book = RuleVersions(connection, repository.name)
            if book.in_force().versions != base.versions:
                continue
            book.add(at_once, applied_by, commit=branch.commit)
            now = book.in_force()
            # Based on the held files alone, so that an edit to another neither voids a request nor repeats it.
            kept = Snapshot({name: one for name, one in now.newest.items() if name in held})
            proposal = proposal_of(kept, held, compare_texts(now.texts, texts)) if held else None
            _withdraw(connection, outdated, keep=proposal_key(proposal, repository.name) if proposal else None)
            notice = _hold(connection, rules, proposal, asked_by, at_tip) if proposal else ""
        return as_recorded(rules, now, notice)


def _stored(store: Store, repository: PinnedRepository) -> Snapshot:
    with store.database.reading() as connection:
        return RuleVersions(connection, repository.name).in_force()


def as_recorded(rules: Rules, stored: Snapshot, notice: str = "") -> InForce:
    """The stored narrowings, without looking at the default branch."""
    return InForce(_checked(rules, stored.texts, notice), _versions(stored), (notice,) if notice else ())


def _versions(stored: Snapshot) -> dict[str, int]:
    return {name: stored.newest[name].version for name in stored.texts}


def _checked(rules: Rules, texts: Mapping[str, str], notice: str = "") -> dict[str, Narrowing]:
    try:
        return parse_narrowings(texts, rules)
    except Problems as refusal:
        raise Problems(
            [Problem(HOME + one.file, one.line, f"{one.message} {notice}".strip()) for one in refusal.problems]
        ) from None


def _edited(base: Snapshot, texts: Mapping[str, str]) -> list[Version]:
    return [base.newest[name] for name in edits_between(base.texts, texts) if name in base.newest]


def _gates_passed_by(store: Store, repository: PinnedRepository, branch: DefaultBranch) -> list[int]:
    """Unanswered requests to loosen these narrowings, from commits that the branch has reached."""
    return [
        standing.flight
        for standing in store.records.waiting_on("gate")
        if (standing.intent_key or "").startswith(rule_change_prefix(repository.name))
        and (asked_at := store.records.opening(standing.flight).repository)
        and branch.includes(asked_at.commit)
    ]


def withdraw_if_passed_by(store: Store, opened: Opened) -> None:
    """Withdraw this request to loosen narrowings if the default branch no longer asks for it."""
    if opened.repository and _asks_to_loosen(opened.intent, opened.repository):
        # The request may itself mend narrowings that cannot be used as they stand.
        with suppress(BadInput, ServiceError):
            narrowings_in_force(store, rules_in_force(store), opened.intent, opened.repository)


def why_passed_by(proposal: RulesProposed, opened: Opened) -> str | None:
    """Why the default branch no longer asks for this loosening. Open pages keep asking, so only a checkout is read."""
    pinned = opened.repository
    if not (pinned and pinned.path and _asks_to_loosen(opened.intent, pinned)):
        return None
    with suppress(BadInput, ServiceError):
        branch = default_branch_of(pinned, opened.intent)
        if branch and branch.commit != pinned.commit and branch.includes(pinned.commit):
            asked = {name: text for name, text in proposal.documents.items() if text is not None}
            if changed := [
                path_of(name) for name in edits_between(asked, branch.narrowings()) if name in proposal.documents
            ]:
                return f"the default branch has since changed {some_of(changed)} again."
    return None


def _withdraw(connection: Connection, flights: list[int], keep: str | None) -> None:
    for flight in flights:
        record = LockedRecord(connection, flight)
        if record.standing.waiting == "gate" and record.standing.intent_key != keep:
            record.append(Ended(ending="withdrawn", reason="The default branch's narrowings have changed again."))


def _hold(
    connection: Connection, rules: Rules, proposal: RulesProposed, person: Person, repository: PinnedRepository
) -> str:
    """Open a flight to approve the loosening, unless there is one. Returns a notice of how it stands."""
    files = some_of([path_of(name) for name in proposal.documents])
    notice = f"{_LOOSENS} {files}, so the earlier version stays in force"
    flight = newest_flight_for(connection, proposal_key(proposal, repository.name))
    standing = LockedRecord(connection, flight).standing if flight else None
    if standing and standing.waiting != "gate" and standing.ending != "withdrawn":
        return f"{notice}: flight {flight} did not approve the change."
    if standing is None or standing.ending:
        if not (gates := widening_gates(rules)):
            return f"{notice}: root has no `envelope widens` obligation that names an approver."
        flight = open_gated_change(connection, proposal, gates, person, repository)
    return f"{notice} until flight {flight} is approved: tailplane gates {flight}"


def parse_each(texts: Mapping[str, str]) -> dict[str, Narrowing]:
    return {name.removeprefix(NARROWINGS): parse_narrowing(text, path_of(name)) for name, text in texts.items()}


def compare_texts(old: Mapping[str, str], new: Mapping[str, str]) -> Comparison:
    before, after = ({name: parse_narrowing(text, path_of(name)) for name, text in one.items()} for one in (old, new))
    return compare_narrowings(before, after)


def sort_edits(old: Mapping[str, str], new: Mapping[str, str]) -> tuple[dict[str, str | None], dict[str, str | None]]:
    """Split the edits into those that apply at once and those that need approval."""
    edits = edits_between(old, new)
    # The sets are compared whole first, because a renamed file loosens nothing.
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
