"""What a repair takes over from an earlier flight: its failure, and the runs that proved it."""

from pathlib import Path

from tailplane.code.checkout import find_checkout
from tailplane.code.snapshots import rebuild_snapshot
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import LogSubject, RunSubject
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import Notice
from tailplane.facts.proof import ExperimentRan, ProofEnded
from tailplane.facts.record import Fact, every, opening_of
from tailplane.facts.testing import Running
from tailplane.store.blob_uses import blobs_named
from tailplane.store.home import Store

_FLIGHTS_SEARCHED = 20


def failure_of(store: Store, flight: int) -> Opened:
    """The opening of a flight on a failed build, if its log and its commit are still here."""
    opened = store.records.opening(flight)
    if not isinstance(opened.intent.subject, LogSubject | RunSubject):
        raise BadInput(f"Flight {flight} is not about a failed build: name one that is, or give a log.")
    if not all(map(store.blobs.holds, blobs_named(opened))):
        raise BadInput(f"Flight {flight}'s log is no longer stored: give the log, or run the command again.")
    if not (opened.repository and opened.repository.commit):
        raise BadInput(f"Flight {flight} had no checkout: give its log, in the checkout or with --repo.")
    path, commit = opened.repository.path, opened.repository.commit
    checkout = find_checkout(Path(path)) if path and Path(path).is_dir() else None
    job = opened.running.own_job
    if checkout and job and job.parent and job.patch and not checkout.resolve(commit) and checkout.resolve(job.parent):
        # Git prunes a snapshot in time, since no ref leads to it.
        rebuild_snapshot(checkout.root, job.parent, b"".join(store.blobs.read(job.patch)))
    if path and not (checkout and checkout.resolve(commit)):
        raise BadInput(f"Flight {flight}'s commit is no longer in {path}: give a log, or run the command again.")
    return opened


def running_after(earlier: Running, asked: Running) -> Running:
    """The test command and the budget of runs carry over, and permission to run outside the sandbox does not."""
    job = earlier.own_job and earlier.own_job.model_copy(update={"is_over": True})
    kept = {"tests": asked.tests or earlier.tests, "runs": asked.runs or earlier.runs, "own_job": job}
    return asked.model_copy(update=kept)


def proved_already(store: Store, planned: Opened) -> list[Fact]:
    """The runs of the newest confirmed proofs with the same inputs, which the planner then need not ask for.

    A proof that fell short is made afresh, since what stopped it may have been mended. The patch is always tested anew.
    """
    if not (planned.envelope.repairs and planned.intent.key):
        return []
    for standing in store.records.recent(_FLIGHTS_SEARCHED, intent_key=planned.intent.key):
        facts = store.records.facts(standing.flight)
        if _inputs(opening_of(facts)) != _inputs(planned):
            continue
        proved = {each.fingerprint for each in every(facts, ProofEnded) if each.proof.confirmed}
        runs = [each for each in every(facts, ExperimentRan) if each.fingerprint in proved]
        if runs and all(store.blobs.holds(blob) for each in runs for blob in blobs_named(each)):
            text = f"The proof reuses the runs of flight {standing.flight}. For new ones, add --fresh."
            return [Notice(text=text, caveat=True), *runs]
    return []


def _inputs(opened: Opened) -> tuple[object, ...]:
    intent, pinned, running, envelope = opened.intent, opened.repository, opened.running, opened.envelope
    place = pinned and (pinned.commit, pinned.path, pinned.nearby), running.own_job and running.own_job.folder
    sees = envelope.hidden, envelope.readable, opened.redactions, opened.environment
    return intent.subject, intent.base, intent.baseline, place, running.tests, running.unsandboxed, sees
