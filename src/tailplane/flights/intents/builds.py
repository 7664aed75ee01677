"""What the user named as a failed build, resolved to an intent and a pinned repository."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path

from tailplane.code.checkout import Checkout, find_checkout, followed_branch, origin_url
from tailplane.facts.ci import CiRun
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import Intent, LogSubject, PinnedRepository, RunSubject, StoredLog, log_key, run_key
from tailplane.flights.intents.files import STDIN, display_name, opened_logs, store_reports
from tailplane.forges.addresses import RunAddress, parse_run_address
from tailplane.forges.registry import connect
from tailplane.logs.reading.archives import RawLog
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.store.blobs import Blobs


@dataclass(frozen=True)
class BuildRequest:
    source: str | None
    repo: Path | None = None
    base: str | None = None
    baseline: str | None = None
    base_logs: tuple[str, ...] = ()
    junit: tuple[str, ...] = ()
    wait: bool = False
    more_logs: tuple[str, ...] = ()
    """Logs of the same build's other jobs."""
    goal: str = ""
    """A question to answer about the build."""


def resolve_build(request: BuildRequest, blobs: Blobs, redactor: Redactor) -> tuple[Intent, PinnedRepository | None]:
    checkout = checkout_at(request.repo)
    repository: PinnedRepository | None
    if run := run_asked_for(request, checkout):
        intent, repository, checkout = resolve_run(run, checkout, request.wait)
    else:
        assert request.source is not None
        intent, repository = _log_intent((request.source, *request.more_logs), blobs, redactor), pin_head(checkout)
    reports, left_out = store_reports(request.junit, blobs, redactor)
    base = base_commit(request.base, checkout, repository)
    # An empty diff would pass for proof that both logs are of the same code.
    is_unchanged = not run and request.baseline and repository and base == repository.commit
    uncommitted = checkout.uncommitted_notice() if checkout and is_unchanged else None
    additions = {
        "base": base,
        "baseline": _store(request.baseline, blobs, redactor) if request.baseline else (),
        "base_logs": tuple(log for source in request.base_logs for log in _store(source, blobs, redactor)),
        "reports": reports,
        "caveats": (*intent.caveats, *left_out, *filter(None, [uncommitted])),
    }
    return intent.with_remark(redactor.redact(request.goal.strip())).model_copy(update=additions), repository


def run_asked_for(request: BuildRequest, checkout: Checkout | None) -> RunAddress | None:
    """The CI run that the request names, or None if its source is a log."""
    if [request.source, *request.more_logs, request.baseline, *request.base_logs].count(STDIN) > 1:
        raise BadInput("Standard input can be read only once: give `-` for one log, and files for the others.")
    if request.more_logs and not all(each and _names_a_file(each) for each in (request.source, *request.more_logs)):
        raise BadInput("Only logs can be diagnosed together: give one run's URL, or files that exist.")
    if request.source is None or not _names_a_file(request.source):
        return _address(request.source, checkout)
    if request.wait:
        raise BadInput("A log file has no jobs to wait for: leave out --wait, or give the run's URL.")
    return None


def checkout_at(repo: Path | None) -> Checkout | None:
    checkout = find_checkout(repo or Path.cwd()) if repo is None or repo.is_dir() else None
    if repo and not checkout:
        raise BadInput(f"{repo} is not a git checkout: point --repo at one, or leave it out.")
    return checkout


def pin_head(checkout: Checkout | None) -> PinnedRepository | None:
    if checkout and (commit := checkout.resolve("HEAD")):
        origin, branch = origin_url(checkout), followed_branch(checkout)
        return PinnedRepository(
            name=checkout.name, commit=commit, path=str(checkout.root), origin=origin, branch=branch
        )
    return None


def _names_a_file(source: str) -> bool:
    if source == STDIN or os.path.lexists(source):
        return True
    if "://" in source:
        return False
    # `logs/build` has the shape of `owner/repo`, and a mistyped path must not become a request to a forge.
    return parse_run_address(source) is None or (source.count("/") == 1 and Path(source).parent.is_dir())


def _store(source: str, blobs: Blobs, redactor: Redactor) -> tuple[StoredLog, ...]:
    with opened_logs(source) as logs:
        return store_logs(logs, blobs, redactor)


def store_logs(logs: list[RawLog], blobs: Blobs, redactor: Redactor) -> tuple[StoredLog, ...]:
    return tuple(_store_log(log, blobs, redactor) for log in logs)


def _store_log(log: RawLog, blobs: Blobs, redactor: Redactor) -> StoredLog:
    chunks = iter(log.chunks)
    start = list(islice(chunks, 1))
    blob = blobs.put(clean(chain(start, chunks), redactor))
    return StoredLog(blob=blob, job=log.job and redactor.redact(log.job), at=_first_time(b"".join(start)))


def _first_time(start: bytes) -> datetime | None:
    stamp = re.search(rb"20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d", start[:4096])
    try:
        return datetime.fromisoformat(stamp[0].decode()).replace(tzinfo=UTC) if stamp else None
    except ValueError:
        return None


def _log_intent(sources: tuple[str, ...], blobs: Blobs, redactor: Redactor) -> Intent:
    with opened_logs(*sources) as opened:
        logs = store_logs(opened, blobs, redactor)
    key = log_key([log.blob for log in logs])
    return Intent(text=redactor.redact(display_name(*sources)), key=key, subject=LogSubject(logs=logs))


def _address(source: str | None, checkout: Checkout | None) -> RunAddress:
    if source is not None:
        if address := parse_run_address(source):
            return address
        raise BadInput(
            "That link is not a CI run: give the URL of a run or a job, or download the log and name the file."
        )
    if not checkout or not checkout.origin:
        raise BadInput(
            "Name a log file or a run's URL: this folder has no `origin` remote whose runs could be looked up."
        )
    branch = checkout.branch()
    if not branch:
        raise BadInput("No branch is checked out, so there is no latest run: name a log file or a run's URL.")
    return RunAddress(checkout.origin.host, checkout.origin.repository, branch=branch)


def base_commit(base: str | None, checkout: Checkout | None, repository: PinnedRepository | None) -> str | None:
    if base is None:
        return None
    if repository is None:
        raise BadInput("--base needs a repository with commits: run this in the checkout, or add --repo.")
    if checkout and (commit := checkout.resolve(base)):
        return commit
    if checkout is None or repository.path is None:
        return base
    raise BadInput(checkout.lacks(f"--base {base}"))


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
    nearby = str(checkout.root) if checkout and not path else None
    pinned = PinnedRepository(
        name=run.repository, commit=built, path=path, origin=_origin(run), branch=branch, nearby=nearby
    )
    return Intent(text=run.url, key=key, subject=subject, caveats=tuple(caveats)), pinned, checkout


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
