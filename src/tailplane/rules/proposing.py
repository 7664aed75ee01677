"""What a flight may propose. It is checked when a tool is called, and again at the landing."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tailplane.facts.changes import FlightProposed
from tailplane.facts.envelope import Destination, Envelope
from tailplane.facts.errors import BadInput
from tailplane.rules.compare.obligations import approves_loosening
from tailplane.rules.values import NAME

MOST_ANCESTORS = 3
NO_APPROVER = "root has no `envelope widens` obligation that names an approver, so no agent may change the rules."

Category = Literal["repository", "environment"]
_REGISTERED = re.compile(rf"repositories/(?P<repository>\w[\w.-]*(/[\w.-]*\w)*)|environments/{NAME.pattern}")
_NAME_CHARS = 255


class Registration(NamedTuple):
    category: Category
    name: str


def flights_refusal(destination: Destination, ancestors: int, proposed: Sequence[FlightProposed]) -> str | None:
    if destination.kind != "flight":
        return f"this work goes to `{destination.kind}`, which opens no flights."
    if proposed and ancestors >= MOST_ANCESTORS:
        return f"this flight descends from {ancestors} others, which is the most, so it may open none."
    if any(one.work_kind not in destination.opens for one in proposed):
        return f"`opens` allows only these kinds: {', '.join(destination.opens) or 'none'}."
    if len(proposed) > destination.cap_per_pass:
        return f"`cap-per-pass` is {destination.cap_per_pass}, so no more flights than that may be proposed."
    return None


def rule_approvers(envelope: Envelope) -> dict[str, str | None]:
    """The required gates at which an agent's rule documents wait, and who answers each."""
    required = {name: envelope.obligations[name] for name in envelope.destination.requires}
    return {name: gate.approver for name, gate in required.items() if approves_loosening(gate)}


def registration_of(document: str) -> Registration:
    if len(document) > _NAME_CHARS or not (found := _REGISTERED.fullmatch(document)):
        raise BadInput(
            "name the document repositories/OWNER/NAME or environments/NAME, "
            "in letters, digits, dots, hyphens and underscores."
        )
    return Registration("repository" if found["repository"] else "environment", document.partition("/")[2])
