"""Where an attempt's files started from, and what `resume` would do with them, in a terminal or on a page."""

from tailplane.reports.trace import STARTS_FROM
from tailplane.reports.view import FlightView


def started_from(view: FlightView) -> str | None:
    if view.earlier_edits is None:
        return None
    if view.attempts == 1:
        subject, earlier = f"This flight carries on flight {view.continues}. It", f"{view.continues}"
    else:
        subject, earlier = f"Attempt {view.attempts}", f"{view.flight} --attempt {view.attempts - 1}"
    return f"{subject} began {STARTS_FROM[view.earlier_edits]}. The earlier edits: `tailplane diff {earlier}`."


def on_resume(view: FlightView) -> str | None:
    """For a flight that cannot go on by itself, and has edits."""
    if view.edits_on_resume is None:
        return None
    attempt = "attempt" if view.may_rerun else "flight"
    if view.edits_on_resume == "out-of-scope":
        return f"The edits broke the scope, so a new {attempt} starts from the pinned commit."
    return f"A new {attempt} keeps the edits{'' if view.may_rerun else ', if they are within its scope'}."
