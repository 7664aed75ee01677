"""A run's address, resolved to the runs that it means and the commit that CI built."""

import re
from collections.abc import Iterator

from tailplane.code.checkout import Checkout
from tailplane.facts.ci import CiRun
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import Intent, PinnedRepository, RunSubject, run_key
from tailplane.forges.addresses import RunAddress
from tailplane.forges.registry import connect


def resolve_run(
    address: RunAddress, checkout: Checkout | None, wait: bool
) -> tuple[Intent, PinnedRepository, Checkout | None]:
    """The checkout is given back only if it is one of the run's repository."""
    forge = connect(address.host)
    run = forge.find_run(address)
    caveats, merge, siblings = [], None, []
    try:
        merge = forge.merge_built(run)
    except (BadInput, ServiceError) as error:
        caveats.append(f"CI may have built a merge, but source is read from the head, {run.commit[:7]}. {error}")
    try:
        siblings = forge.runs_of_commit(run) if address.pull_request else []
    except (BadInput, ServiceError) as error:
        caveats.append(f"The pull request's other workflows were not read. {error}")

    built = merge.commit if merge else run.commit
    if checkout and not _is_of(run, checkout):
        checkout = None
    if checkout:
        caveats += _differences(checkout, run.commit, built)
    subject = RunSubject(run=run, job_id=address.job_id, merge=merge, other_runs=_unsettled(run, siblings), wait=wait)
    key = run_key(run.host, run.repository, run.id)
    path = str(checkout.root) if checkout and checkout.resolve(built) else None
    branch = None if run.fork else run.branch
    return (
        Intent(text=run.url, key=key, subject=subject, caveats=tuple(caveats)),
        PinnedRepository(name=run.repository, commit=built, path=path, origin=_origin(run), branch=branch),
        checkout,
    )


def _origin(run: CiRun) -> str:
    """The run's own repository, even where the checkout is of a fork."""
    site = re.match(rf"(.+?)/{re.escape(run.repository)}/(?:actions|-)/", run.url, re.IGNORECASE)
    return f"{site[1] if site else f'https://{run.host}'}/{run.repository}.git"


def _unsettled(run: CiRun, siblings: list[CiRun]) -> tuple[CiRun, ...]:
    """Only a workflow's newest run counts, since it supersedes the others."""
    newest = {other.workflow_id: other for other in reversed(siblings) if other.workflow_id != run.workflow_id}
    return tuple(other for other in newest.values() if other.result in ("failed", "running"))


def _is_of(run: CiRun, checkout: Checkout) -> bool:
    names = (run.repository.lower(), (run.fork or "").lower())
    return checkout.name.lower() in names or checkout.resolve(run.commit) is not None


def _differences(checkout: Checkout, head: str, built: str) -> Iterator[str]:
    here = checkout.resolve("HEAD")
    if here and here not in (head, built):
        yield f"Your checkout is at {here[:7]}, but this run is of {head[:7]}: the lines shown are those CI built."
    elif here and checkout.is_dirty():
        yield "Your checkout has uncommitted changes: the lines shown are those CI built."
