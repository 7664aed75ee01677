"""What a failure's logs say of where it ran: the step's variables, the versions, and when it last passed."""

from datetime import datetime
from typing import NamedTuple

from tailplane.agent.assignment import Assignment
from tailplane.facts.context import LogRead
from tailplane.facts.diagnosis import Failure
from tailplane.logs.commands.logged import environment_of
from tailplane.logs.lookup import read_lines, search
from tailplane.logs.sightings.page import Page
from tailplane.logs.versions import Versions, read_versions

_MOST_STEPS = 2000
_HEADER_LINES = 400


class Logged(NamedTuple):
    variables: list[tuple[str, str]]
    failing: Versions
    passing: Versions | None
    passed_at: datetime | None


def logged_with(failure: Failure, assignment: Assignment) -> Logged:
    logs, read = assignment.context.logs, assignment.port.read_blob
    log = next((each for each in logs if each.job == failure.job), None)
    if log is None:
        return Logged([], Versions(), None, None)
    passing = log.passing.blob if log.passing else None
    return Logged(
        _step_variables(failure, log, assignment),
        read_versions(read(log.blob)),
        read_versions(read(passing)) if passing else None,
        next((each.at for each in assignment.claim.intent.baseline if each.blob == passing), None),
    )


def _step_variables(failure: Failure, log: LogRead, assignment: Assignment) -> list[tuple[str, str]]:
    read = assignment.port.read_blob
    failed_at = next((cited.first for cited in failure.evidence if cited.source == "log"), 0)
    header = "Run " + (failure.command or "").partition("\n")[0].rstrip()
    steps = search(read(log.blob), "^Run ", _MOST_STEPS)
    starts = [line.n for line in steps if line.text == header and line.n <= failed_at]
    if not starts:
        return []
    return environment_of(Page(read_lines(read(log.blob), starts[-1], min(starts[-1] + _HEADER_LINES, failed_at))))
