"""Sets an attempt up: the code on this machine, the working copy, and the ability to run code."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from tailplane.agent.assignment import Assignment
from tailplane.agent.deadline import watch
from tailplane.facts.claim import Claim
from tailplane.facts.context import Context
from tailplane.facts.errors import BadInput
from tailplane.facts.record import current_patch
from tailplane.runner.commands import WorkingCopyCommands, with_sandbox_required
from tailplane.runner.equipment import Equipment
from tailplane.runner.hidden import HiddenFiles
from tailplane.runner.journal import Journal
from tailplane.working_copy import WorkingCopy


@contextmanager
def prepared(claim: Claim, journal: Journal, equipment: Equipment) -> Iterator[Assignment]:
    """Give an assignment with no context yet. Its working copy, rebuilt from the record, lasts as long as the block."""
    clock_started, envelope, offered = time.monotonic() - claim.seconds_spent, claim.envelope, None
    if claim.running.own_job and envelope.may_run_code and not equipment.is_the_users_command:
        raise BadInput("Only `tailplane run` repeats its command, and never a server or a runner: run it again there.")
    if checkouts := equipment.checkouts:
        offered = checkouts.offered_for(claim.repository) if claim.repository else None
        sandboxed = with_sandbox_required(claim)
        claim = watch(lambda *_: checkouts.localise(sandboxed), journal, envelope.loop.budget.wall_clock)
    assignment = Assignment(claim, Context(), None, journal, equipment.redactor, equipment.options, clock_started)
    pinned = claim.repository
    if not (pinned and pinned.commit and envelope.needs_a_working_copy):
        yield assignment
        return
    from tailplane.forges.git.remotes import fetched

    with fetched(pinned) as source, WorkingCopy(source, pinned.commit) as working_copy, ExitStack() as lifetime:
        if patch := current_patch(claim.earlier):
            working_copy.apply(b"".join(journal.read_blob(patch)))
        files = HiddenFiles(working_copy.repository, envelope.hidden, source, envelope.readable)
        # A run's commit may have been fetched, while its dependencies are in the user's checkout.
        nearby = Path(pinned.nearby) if pinned.nearby and Path(pinned.nearby).is_dir() else None
        installed = offered.root if offered else nearby or source
        commands = WorkingCopyCommands(claim, working_copy, files, installed, equipment.redactor, lifetime)
        yield replace(
            assignment,
            working_copy=working_copy,
            repository=files,
            is_hidden=files.is_ruled_out,
            is_secret=files.is_secret,
            commands=commands if envelope.may_run_code else None,
        )
