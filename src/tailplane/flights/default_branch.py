"""A repository's narrowings as its default branch has them, where no change under review can reach."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tailplane.code.git import GitRepository
from tailplane.code.repository import Repository
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import Intent, PinnedRepository, RunSubject
from tailplane.rules.documents import NARROWINGS
from tailplane.rules.loading.parsing import file_of

HOME = ".tailplane/"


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

    def includes(self, commit: str | None) -> bool:
        """False too where the history at hand does not show."""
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
    """None where it cannot be told, and the pinned commit gives no sign that this matters."""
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


def _shows_narrowings(repository: Repository) -> bool:
    # A token may read a run's logs and not its source.
    with suppress(BadInput, ServiceError):
        return bool(_narrowing_paths(repository))
    return False


def _narrowing_paths(repository: Repository) -> list[str]:
    folder = HOME + NARROWINGS
    return [path for path in repository.paths() if path.startswith(folder) and path.lower().endswith((".yaml", ".yml"))]
