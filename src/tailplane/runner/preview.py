"""The first request of a flight that is not opened, for `--show-prompt`."""

from tailplane.agent.deadline import OutOfTime, out_of_time
from tailplane.agent.prompting.prompt import show_prompt
from tailplane.facts.claim import Claim, RecordPort
from tailplane.facts.errors import ServiceError
from tailplane.facts.findings import Finding
from tailplane.facts.lifecycle import Opened
from tailplane.runner.equipment import Equipment
from tailplane.runner.first_pass import with_first_pass
from tailplane.runner.journal import Journal
from tailplane.runner.preparing import prepared


def preview_prompt(
    planned: Opened, port: RecordPort, equipment: Equipment, findings: tuple[Finding, ...]
) -> str | None:
    """Return the first request as text, or None if the flight would call no model."""
    claim = Claim.of([planned], flight=0, generation=0, findings=findings)
    journal = Journal(port, lambda _: None)
    try:
        with prepared(claim, journal, equipment) as assignment:
            assignment = with_first_pass(assignment, journal)
            first_pass = assignment.context.first_pass
            return None if first_pass and not first_pass.failures else show_prompt(assignment)
    except OutOfTime:
        raise ServiceError(out_of_time(claim.envelope.loop.budget).reason) from None
