"""The repository that experiments search: a private one that borrows the checkout's objects, with the change in it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from tailplane.code.git import GitRepository
from tailplane.code.partial_clones import Fetcher
from tailplane.code.program import resolve_commit
from tailplane.facts.claim import Claim
from tailplane.facts.context import DiffRead
from tailplane.facts.errors import BadInput, ServiceError, TailplaneError
from tailplane.facts.intent import PinnedRepository, RunSubject
from tailplane.runner.checkouts import Checkouts
from tailplane.runner.hidden import HiddenFiles
from tailplane.runner.proving.trees import Trees
from tailplane.runner.proving.unvaried import Unvaried
from tailplane.sandbox.dependencies import edited_submodules_in
from tailplane.sandbox.relocated import ignored_inputs
from tailplane.working_copy.private_git import GitRefused, PrivateGit

_CI_CONFIGURATION = re.compile(
    r"\.(?:github|gitea|forgejo)/(?:workflows|actions)/.+|\.(?:gitlab/ci|circleci|buildkite|woodpecker|ci|tekton)/.+"
    r"|(?:.+/)?(?:[\w.-]*\.gitlab-ci\.ya?ml|Jenkinsfile[\w.-]*|azure-pipelines[\w.-]*\.ya?ml)"
    r"|(?:bitbucket-pipelines|\.travis|\.drone|\.woodpecker|\.cirrus|\.?appveyor|buildspec|cloudbuild)\.ya?ml"
)
_SHALLOW = "The checkout is shallow, so the commits before the failure cannot be searched: run `git fetch --unshallow`."


@dataclass(frozen=True)
class Searched:
    trees: Trees
    base: str | None
    """None unless every commit between it and the head is here."""
    base_date: datetime | None
    """When it was committed, which stands in for a passing build's date that no log states."""
    lack: str | None
    """Why the history cannot show whose change it is, and what would help."""
    uncommitted: bool
    edits_ci: bool
    unvaried: Unvaried
    ignored: tuple[str, ...]
    """The ignored files and folders that the job had, newest first."""
    files: HiddenFiles
    installed: Path
    """The checkout whose installed dependencies the code runs with."""
    is_partial: bool

    def explaining(self, error: TailplaneError) -> str:
        if self.is_partial and isinstance(error, GitRefused):
            return "The checkout is a partial clone, and lacks files of the commits to search: use a full clone."
        return str(error)


@contextmanager
def searched(claim: Claim, diff: DiffRead | None, checkouts: Checkouts | None) -> Iterator[Searched]:
    """Raises `BadInput` if there is no code to run."""
    pinned, own_job, envelope = claim.repository, claim.running.own_job, claim.envelope
    if not (pinned and pinned.commit):
        raise BadInput("There is no checkout to run the code in: run this in the repository, or add --repo.")
    head, folders = pinned.commit, [Path(each) for each in (pinned.path, pinned.nearby) if each and Path(each).is_dir()]
    if not folders:
        raise BadInput(f"No checkout of {pinned.name} is here: run this in one whose dependencies are installed.")
    source, offered = folders[0], checkouts.offered_for(pinned) if checkouts else None
    with TemporaryDirectory(prefix="tailplane-proof-", ignore_cleanup_errors=True) as folder:
        git = PrivateGit(Path(folder).resolve() / "repository", source)
        if not resolve_commit(source, head):
            _fetch(git, pinned, head)
        uncommitted = bool(own_job and own_job.uncommitted)
        given = _named_base(claim, diff)
        named = given or (f"{head}^" if uncommitted else None)
        base, lack = _searchable_base(git, head, named and (resolve_commit(source, named) or named))
        if lack == _SHALLOW and own_job and own_job.shallowness:
            lack = own_job.shallowness
        change = git.word("rev-list", head, f"^{base}").split() if base else []
        git.fetch([head, *change, *filter(None, [base])])
        fork = git.word("merge-base", base, head) if base else head
        holder = source if resolve_commit(source, head) else git.root
        trees = Trees(git, head)
        files = HiddenFiles(GitRepository(holder, head), envelope.hidden, holder, envelope.readable)
        # Also once the job is over, since a repair reuses the runs that had them.
        ignored = _newest_first(Path(own_job.checkout), ignored_inputs(Path(own_job.checkout))) if own_job else []
        submodules = edited_submodules_in(Path(own_job.checkout)) if own_job else []
        yield Searched(
            trees=trees,
            base=base,
            base_date=datetime.fromisoformat(git.word("log", "-1", "--format=%cI", base)) if base else None,
            lack=lack,
            uncommitted=uncommitted,
            edits_ci=any(_CI_CONFIGURATION.fullmatch(entry.path) for entry in git.differences(fork, head)),
            unvaried=Unvaried(trees, fork, is_base_guessed=not given, edited_submodules=submodules),
            ignored=tuple(path for path in ignored if not files.is_ruled_out(path)),
            files=files,
            installed=(Path(own_job.checkout) if own_job else offered.root if offered else source).resolve(),
            is_partial=Fetcher(source).is_partial,
        )


def _newest_first(checkout: Path, paths: list[Path]) -> list[str]:
    present = (path for path in paths if (checkout / path).exists())
    return [path.as_posix() for path in sorted(present, key=lambda path: -(checkout / path).stat().st_mtime)]


def _fetch(git: PrivateGit, pinned: PinnedRepository, commit: str) -> None:
    """Into the private repository, so the checkout stays as it is. A pull request's merge is seldom in one."""
    from tailplane.forges.git.remotes import Origin

    if pinned.origin:
        with suppress(BadInput, ServiceError):
            Origin(pinned.origin, git.root).fetch(commit)
    if not resolve_commit(git.root, commit):
        raise BadInput(
            f"Commit {commit[:7]} is not in the checkout, and could not be fetched: run `git fetch origin {commit}`."
        )


def _named_base(claim: Claim, diff: DiffRead | None) -> str | None:
    subject = claim.intent.subject
    merge = subject.merge if isinstance(subject, RunSubject) else None
    return claim.intent.base or (diff.base if diff else merge.base_commit if merge else None)


def _searchable_base(git: PrivateGit, head: str, named: str | None) -> tuple[str | None, str | None]:
    shallow = git.git_dir / "shallow"
    cut_at = set(os.fsdecode(shallow.read_bytes()).split()) if shallow.exists() else set()
    if not named:
        return None, _SHALLOW if cut_at else "No base is known, so the runs cannot say whose change it is: add --base."
    if not (base := resolve_commit(git.root, named)):
        return None, _SHALLOW if cut_at else f"The base, {named[:12]}, is not in the checkout: fetch it."
    # A commit with no parent would be blamed for everything that came before it.
    if roots := git.word("rev-list", "--max-parents=0", head, f"^{base}").split():
        if cut_at.intersection(roots):
            return None, _SHALLOW
        if git.word("rev-list", "--count", head, f"^{base}") == git.word("rev-list", "--count", head):
            return None, f"The base, {base[:7]}, shares no history with this commit: give another --base."
    return base, _SHALLOW if cut_at else None
