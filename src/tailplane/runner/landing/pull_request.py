"""The `pull-request` destination. Each step looks before it writes, so a landing that is retried happens once."""

from datetime import timedelta

from tailplane.facts.claim import Claim
from tailplane.facts.landing import Landed, Preserved
from tailplane.facts.lifecycle import Rerun
from tailplane.facts.record import every
from tailplane.forges.http import look_then_write
from tailplane.forges.proposers import proposals_at
from tailplane.forges.proposing import Proposal, Proposals, Proposed
from tailplane.logs.redaction import Redactor, for_a_forge
from tailplane.runner.journal import Journal
from tailplane.runner.landing.pull_request_branch import Change, rebuilt
from tailplane.runner.landing.pull_request_text import body_of, branch_name, title_of

_CLOCKS_DIFFER_BY = timedelta(days=1)


def land_pull_request(claim: Claim, journal: Journal, redactor: Redactor) -> Landed:
    title = for_a_forge(title_of(claim))
    with rebuilt(claim, journal, f"{title}\n\nTailplane-Flight: {claim.flight}") as change:
        if change is None:
            return Landed(summary="The work left no change, so there is nothing to propose.")
        proposals = proposals_at(change.origin.hosted) if change.origin.hosted else None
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
        journal.send()
        return proposals.open(Proposal(branch, base, title, body))

    proposed = look_then_write(find_or_open)
    return Landed(summary=f"Opened {proposed.name} from {branch} into {base}.", url=proposed.url, branch=branch)
