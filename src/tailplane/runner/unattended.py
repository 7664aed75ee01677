"""Work that nobody is watching, where a fault must end the flight and not the process."""

import logging

from tailplane.facts.claim import Claim, RecordPort
from tailplane.facts.errors import DiskFull, LeaseLost
from tailplane.facts.landing import LandingFailed, Preserved
from tailplane.facts.loop import LoopEnded
from tailplane.facts.standing import is_to_be_preserved
from tailplane.runner.attempt import work
from tailplane.runner.equipment import Equipment

_log = logging.getLogger(__name__)


def work_unattended(claim: Claim, port: RecordPort, equipment: Equipment) -> None:
    try:
        work(claim, port, equipment, lambda _: None)
    except (LeaseLost, DiskFull):
        raise
    except Exception as error:
        # Left leased, it would be picked up again, and fail again, for ever.
        _log.exception("Flight %d met a fault.", claim.flight, extra={"flight": claim.flight})
        reason = f"tailplane met a fault of its own ({type(error).__name__}): the log where it ran has the details."
        port.send(_failure_of(claim, reason))


def _failure_of(claim: Claim, reason: str) -> LoopEnded | LandingFailed | Preserved:
    if claim.task == "work":
        return LoopEnded(outcome="failed", reason=reason)
    if is_to_be_preserved(claim.earlier):
        return Preserved(summary=reason)
    return LandingFailed(reason=reason, mendable=True)
