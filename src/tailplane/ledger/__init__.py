"""An investigation that cannot be called done while anything in it is open.

Every operation takes a state and returns a new one, or raises `Refused` and leaves the old one as it was.
"""

from tailplane.facts.ledger import DepthBudget, Evidence, Gap, Hypothesis, Ledger
from tailplane.ledger.operations import (
    Confrontation,
    add_evidence,
    add_gap,
    add_hypothesis,
    add_proved,
    confrontation,
    create_investigation,
    decide_hypothesis,
    record_round,
    request_stop,
    resolve_gap,
    supersede_hypothesis,
)
from tailplane.ledger.state import Investigation, Refused

__all__ = [
    "Confrontation",
    "DepthBudget",
    "Evidence",
    "Gap",
    "Hypothesis",
    "Investigation",
    "Ledger",
    "Refused",
    "add_evidence",
    "add_gap",
    "add_hypothesis",
    "add_proved",
    "confrontation",
    "create_investigation",
    "decide_hypothesis",
    "record_round",
    "request_stop",
    "resolve_gap",
    "supersede_hypothesis",
]
