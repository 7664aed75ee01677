"""The `pull-request` destination. Each step looks before it writes, so a landing that is retried happens once."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from tailplane.code.checkout import Checkout, origin_url
from tailplane.code.partial_clones import Fetcher
from tailplane.code.program import git_output, resolve_commit, run_git
from tailplane.facts.changes import Landed, Manifest, Preserved
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import PinnedRepository, RunSubject
from tailplane.facts.lifecycle import Rerun
from tailplane.facts.record import current_attempt, every, newest
from tailplane.forges.git.remotes import HEADS, Origin, fetched
from tailplane.forges.http import look_then_write
from tailplane.forges.protocols import Proposal, Proposals, Proposed
from tailplane.logs.redaction import Redactor, for_a_forge
from tailplane.runner.journal import Journal
from tailplane.runner.landing.pull_request_text import body_of, branch_name, title_of
from tailplane.working_copy import WorkingCopy

_AUTHOR = "tailplane <tailplane@noreply.invalid>"


class Change:
    def __init__(self, claim: Claim, pinned: PinnedRepository, working_copy: WorkingCopy, message: str) -> None:
        self._claim, self._pinned, self._folder = claim, pinned, working_copy.git_dir
        self._parent = working_copy.commit
        # Every byte comes from the record, so each retry, on any machine, makes the same commit.
        made = f"{_AUTHOR} {int(claim.opened_at.timestamp())} +0000"
        text = f"tree {working_copy.tree}\nparent {working_copy.commit}\nauthor {made}\ncommitter {made}\n\n{message}\n"
        written = git_output(self._folder, "hash-object", "-t", "commit", "-w", "--stdin", feed=text.encode())
        self.commit = written.text.strip()
        self.origin = Origin(_remote_of(claim.flight, pinned), self._folder)
        # A remote sends files as differences from ones that a partial clone may lack, and only commits are needed.
        self._fetch_options = ("--filter=blob:none",) if Fetcher(working_copy.source).is_partial else ()
        self._tips: dict[str, str] = {}
        self._default: str | None = None

    def look(self) -> None:
        self._tips, self._default = self.origin.branches()

    def names_for(self, wanted: str) -> tuple[str, str]:
        """List branch names to try. Each store numbers its own flights, so the first may be taken."""
        return wanted, f"{wanted}-{self.commit[:8]}"

    def is_on(self, branch: str) -> bool:
        return self._holds(branch, self.commit)

    def base(self) -> str:
        """A branch that already has the pinned commit, so that the change is all that gets published."""
        subject = self._claim.intent.subject
        # A merge that the forge made for CI is on no branch, and is public if the head that it merges is.
        public = subject.run.commit if isinstance(subject, RunSubject) else self._parent
        if public != self._parent and not resolve_commit(self._folder, f"{self._parent}^"):
            # A remote takes no push whose history stops at a commit that is on none of its branches.
            self.origin.fetch(self._parent, "--depth=2", *self._fetch_options)
        candidates = list(dict.fromkeys(filter(None, (self._pinned.branch, self._default))))
        if base := next((branch for branch in candidates if self._holds(branch, public)), None):
            return base
        raise BadInput(
            f"The change is built on {public[:7]}, which is not on {' or '.join(candidates) or 'a known branch'} at "
            f"{self.origin.url}, so pushing it would publish other commits too: push those first, or take the change "
            f"with `tailplane apply {self._claim.flight}`."
        )

    def push(self, wanted: str, journal: Journal) -> str:
        """Gives the branch that holds the commit, pushing it only if none does."""
        names = self.names_for(wanted)
        if there := next(filter(self.is_on, names), None):
            return there
        if not (free := next((name for name in names if name not in self._tips), None)):
            raise BadInput(f"The branches {' and '.join(names)} hold other work: rename or delete one of them.")
        journal.check_lease()
        self.origin.create_branch(free, self.commit)
        self._tips[free] = self.commit
        return free

    def _holds(self, branch: str, commit: str) -> bool:
        if (tip := self._tips.get(branch)) in (None, commit):
            return tip == commit
        assert tip
        if not resolve_commit(self._folder, tip):
            self.origin.fetch(HEADS + branch, f"--negotiation-tip={self._parent}", *self._fetch_options)
        return run_git(self._folder, "merge-base", "--is-ancestor", commit, tip).status == 0


@contextmanager
def rebuilt(claim: Claim, journal: Journal, message: str) -> Iterator[Change | None]:
    """Rebuild the change from the record. Gives None if the work left nothing changed."""
    manifest, pinned = newest(current_attempt(claim.earlier), Manifest), claim.repository
    patch = b"".join(journal.read_blob(manifest.patch)) if manifest and manifest.patch else b""
    if not (patch and pinned and pinned.commit):
        yield None
        return
    with fetched(pinned) as source, WorkingCopy(source, pinned.commit) as working_copy:
        working_copy.apply(patch)
        yield Change(claim, pinned, working_copy, message)


def _remote_of(flight: int, pinned: PinnedRepository) -> str:
    if url := pinned.origin or (origin_url(Checkout(Path(pinned.path))) if pinned.path else None):
        return url
    raise BadInput(
        f"{pinned.name} has no `origin` remote to push to: add one, or take the change with `tailplane apply {flight}`."
    )


_CLOCKS_DIFFER_BY = timedelta(days=1)


def land_pull_request(claim: Claim, journal: Journal, redactor: Redactor) -> Landed:
    title = for_a_forge(title_of(claim))
    with rebuilt(claim, journal, f"{title}\n\nTailplane-Flight: {claim.flight}") as change:
        if change is None:
            return Landed(summary="The work left no change, so there is nothing to propose.")
        proposals = change.origin.hosted.proposals() if change.origin.hosted else None
        change.look()
        if proposals is None:
            base, branch = change.base(), change.push(branch_name(claim), journal)
            summary = f"Pushed {branch} to {change.origin.url}, which is no configured forge: merge it into {base}."
            return Landed(summary=summary, branch=branch)
        return _propose(claim, journal, change, proposals, title, for_a_forge(redactor.redact(body_of(claim))))


def preserve(claim: Claim, journal: Journal) -> Preserved:
    attempt = 1 + len(every(claim.earlier, Rerun))
    # Nobody has approved this change, and it may be to a workflow, so CI must not run it.
    message = f"Not accepted: {for_a_forge(title_of(claim))} [skip ci]\n\nTailplane-Flight: {claim.flight}"
    with rebuilt(claim, journal, message) as change:
        if change is None:
            return Preserved(summary="The work left no change to keep.")
        change.look()
        change.base()
        branch = change.push(f"{branch_name(claim)}-unadmitted-{attempt}", journal)
    return Preserved(summary=f"The work is kept on the branch {branch}, with no pull request.", branch=branch)


def _propose(claim: Claim, journal: Journal, change: Change, proposals: Proposals, title: str, body: str) -> Landed:
    def existing(branch: str) -> Proposed | None:
        found = proposals.of_branch(branch, claim.opened_at - _CLOCKS_DIFFER_BY)
        ours = (one for one in found if one.commit == change.commit or (one.is_open and change.is_on(branch)))
        return next(ours, None)

    # This comes before the push, as the pull request may since have been merged and its branch deleted.
    for branch in change.names_for(branch_name(claim)):
        if proposed := existing(branch):
            return Landed(
                summary=f"Found {proposed.name} from {branch}, opened earlier.", url=proposed.url, branch=branch
            )
    base, branch = change.base(), change.push(branch_name(claim), journal)

    def find_or_open() -> Proposed:
        if found := existing(branch):
            return found
        journal.check_lease()
        return proposals.open(Proposal(branch, base, title, body))

    try:
        proposed = look_then_write(find_or_open)
    except (BadInput, ServiceError) as error:
        raise ServiceError(f"The branch {branch} is pushed, and stays if the flight ends. {error}") from error
    return Landed(summary=f"Opened {proposed.name} from {branch} into {base}.", url=proposed.url, branch=branch)
