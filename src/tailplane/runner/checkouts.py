"""Where a fleet's runner gets code. It cannot use a claim's path, and does not trust the claim's remote."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tailplane.code.checkout import Checkout, origin_url, parse_remote
from tailplane.code.program import COMMIT_ID
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import PinnedRepository, RunSubject


@dataclass(frozen=True)
class Checkouts:
    offered: Sequence[Checkout]
    """The checkouts that the runner's operator offered. They are only read."""
    mirrors: Path
    """The folder for its mirrors of other repositories."""

    def localise(self, claim: Claim) -> Claim:
        """The claim, with this machine's own copy of its repository and this machine's own remote for it."""
        if (pinned := claim.repository) is None:
            return claim
        commit, offered = pinned.commit, self.offered_for(pinned)
        if not commit or (claim.task == "land" and claim.envelope.destination.kind != "pull-request"):
            return _from(claim, pinned, None, pinned.origin)
        if not COMMIT_ID.fullmatch(commit):
            raise BadInput(f"The commit that is pinned for {pinned.name} is not a commit's id: open the flight again.")
        remote = (origin_url(offered) if offered else None) or _on_a_configured_forge(pinned)
        bases = [base] if (base := claim.intent.base) and COMMIT_ID.fullmatch(base) else []
        if offered and offered.resolve(commit) and (not remote or all(map(offered.resolve, bases))):
            return _from(claim, pinned, offered.root, remote)
        if not _forge_serves_the_source(claim):
            return _from(claim, pinned, self._mirrored(pinned, commit, bases, remote), remote)
        # Experiments need the code here, and the diagnosis does not.
        if claim.envelope.runs_experiments:
            with suppress(BadInput):
                return _from(claim, pinned, self._mirrored(pinned, commit, bases, remote), remote)
        return _from(claim, pinned, None, remote)

    def _mirrored(self, pinned: PinnedRepository, commit: str, bases: Sequence[str], remote: str | None) -> Path:
        if not remote:
            advice = _advice(pinned, self.offered_for(pinned))
            raise BadInput(f"This runner cannot get {pinned.name} at {commit[:12]}: {advice}.")
        from tailplane.forges.git.mirrors import Mirror

        try:
            mirror = Mirror.of(remote, self.mirrors, commit, None)
        except (BadInput, ServiceError) as error:
            raise BadInput(f"This runner cannot get {pinned.name} at {commit[:12]}. {error}") from error
        for base in bases:
            # Whatever needs the base says that it is missing, and a diagnosis can do without it.
            with suppress(BadInput):
                mirror.obtain(base)
        return mirror.root

    def offered_for(self, pinned: PinnedRepository) -> Checkout | None:
        wanted = parse_remote(pinned.origin or "")
        names = {pinned.name.lower(), wanted.repository.lower() if wanted else None}
        for checkout in self.offered:
            # The same name on another forge is someone else's project. An ssh remote does not name the web port.
            hosts = {re.sub(r":\d+$", "", remote.host) for remote in (wanted, checkout.origin) if remote}
            if checkout.name.lower() in names and len(hosts) < 2 and (checkout.root / ".git").exists():
                return checkout
        return None


def _from(claim: Claim, pinned: PinnedRepository, folder: Path | None, remote: str | None) -> Claim:
    own = pinned.model_copy(update={"path": str(folder) if folder else None, "origin": remote, "nearby": None})
    return claim.model_copy(update={"repository": own})


def _on_a_configured_forge(pinned: PinnedRepository) -> str | None:
    from tailplane.forges.registry import hosted_at

    hosted = hosted_at(pinned.origin or "")
    return hosted.url if hosted else None


def _forge_serves_the_source(claim: Claim) -> bool:
    is_a_run = isinstance(claim.intent.subject, RunSubject)
    return is_a_run and claim.task == "work" and not claim.envelope.needs_a_working_copy


def _advice(pinned: PinnedRepository, offered: Checkout | None) -> str:
    if offered:
        return f"its checkout, {offered.root}, lacks that commit and has no `origin` remote, so add one"
    if remote := parse_remote(pinned.origin or ""):
        return (
            f"{remote.host} is not a forge that it is configured for, so set GITHUB_SERVER_URL, GITLAB_URL or "
            "GITEA_URL on it, with a token, or start it with --repo and a checkout"
        )
    return f"it is on no forge, so start the runner with --repo and a checkout in a folder named {pinned.name}"
