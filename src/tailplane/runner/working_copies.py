"""A claim's working copy, rebuilt from the record, and the manifest of what was done in it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tailplane.facts.changes import Manifest
from tailplane.facts.claim import Claim, RecordPort
from tailplane.facts.envelope import Envelope
from tailplane.facts.record import Fact, current_patch, touched_paths
from tailplane.forges.git.remotes import fetched
from tailplane.working_copy import WorkingCopy


@contextmanager
def working_copy_of(claim: Claim, port: RecordPort) -> Iterator[WorkingCopy | None]:
    """None for a flight that only reads, or that has no commit."""
    pinned = claim.repository
    if not (pinned and pinned.commit and needs_a_working_copy(claim.envelope)):
        yield None
        return
    with fetched(pinned) as source, WorkingCopy(source, pinned.commit) as working_copy:
        if patch := current_patch(claim.earlier):
            working_copy.apply(b"".join(port.read_blob(patch)))
        yield working_copy


def manifest_of(facts: Sequence[Fact], port: RecordPort) -> Manifest:
    paths, patch = touched_paths(facts), current_patch(facts)
    undone = patch is not None and not any(port.read_blob(patch))
    return Manifest(paths=paths, undone=undone, patch=None if undone else patch)


def needs_a_working_copy(envelope: Envelope) -> bool:
    loop = envelope.loop
    acts = loop.allows("edit") or loop.allows("write") or loop.allows("run-tests")
    return (acts and loop.executor != "none") or is_tested(envelope)


def is_tested(envelope: Envelope) -> bool:
    return any(obligation.rule == "tests-pass" for obligation in envelope.obligations.values())
