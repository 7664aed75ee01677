"""How a flight stands, what stopped it, and what a person can do about it."""

import shlex
from collections.abc import Mapping

from rich.console import Console

from tailplane.cli.options import server_url
from tailplane.cli.render.console import STYLES, say, say_whole
from tailplane.cli.render.proposals import print_quoted
from tailplane.facts.lifecycle import ObligationState, Verdict
from tailplane.reports.escaping import one_line
from tailplane.reports.standing import on_resume, started_from, status_of
from tailplane.reports.view import FlightView

_MARKS: dict[ObligationState, tuple[str, str]] = {
    "satisfied": ("✓", "green"),
    "violated": ("✗", "red"),
    "awaiting": ("…", "yellow"),
    "unevaluable": ("?", "red"),
    "not-attached": ("-", "dim"),
}


def print_standing(console: Console, view: FlightView, in_full: bool) -> None:
    judged = bool(view.waiting not in (None, "runner") and view.checkpoint and view.checkpoint.stage == "evaluated")
    if start := started_from(view):
        say(console, start)
    if in_full or judged:
        print_verdicts(console, {n: v for n, v in view.verdicts.items() if in_full or v.state != "not-attached"})
    if status := status_of(view):
        headline = (f"{status.with_checkpoint} ", f"bold {STYLES[status.tone or 'warn']}")
        if view.ending == "grounded":
            say(console, headline, f"See how far it got: tailplane replay {view.flight}")
        elif view.waiting == "question":
            say(console, headline)
            print_quoted(console, status.reason)
        else:
            # The verdicts above are the reason of a flight that waits after it was judged.
            say(console, headline, "" if judged and not view.landing_failed else status.reason)
    if view.preserved:
        say(console, view.preserved.summary)
    if (view.ending or view.waiting in ("person", "halted")) and not view.landing_failed and (edits := on_resume(view)):
        say(console, edits, " With --fresh it starts from the pinned commit." * (view.edits_on_resume == "kept"))
    if view.continued_as:
        say(console, f"It carried on as flight {view.continued_as}.")
    elif view.ending is None or view.edits_on_resume or view.runs_on_resume:
        say_whole(console, ("Next: ", "bold"), _next_step(view))


def print_verdicts(console: Console, verdicts: Mapping[str, Verdict], indent: int = 0) -> None:
    for name, verdict in verdicts.items():
        why = "Does not apply. " * (verdict.state == "not-attached") + one_line(verdict.why)
        say(console, _MARKS[verdict.state], f" {name}  ", (why, "dim"), indent=indent)


def _next_step(view: FlightView) -> str:
    n = view.flight
    if view.ending and not view.edits_on_resume:
        return f"tailplane resume {n} to carry on in a new flight, with no run repeated"
    if view.ending:
        return f"tailplane resume {n} to carry on in a new flight, or tailplane diff {n} to read the edits"
    match view.waiting:
        case "gate":
            return f"tailplane gates {n}"
        case "question":
            return f"tailplane answer {n} TEXT"
        case "person" if view.landing_failed:
            return f"mend that, then tailplane resume {n} to land the same work, or tailplane stop {n}"
        case "person" if view.stage == "ready":
            return f"tailplane answer {n} TEXT, with --changed PATH for each file or --changed-nothing"
        case "person" | "halted" if not view.may_rerun and view.edits_on_resume:
            return f"tailplane stop {n}, then tailplane resume {n} for a new flight with its own budget"
        case "person" | "halted" if not view.may_rerun:
            return f"tailplane stop {n}, as a new attempt would change nothing"
        case "host":
            return f"leave it to the outside agent, or tailplane stop {n}"
        case "person" | "halted":
            return f"tailplane resume {n} for a new attempt, or tailplane stop {n}"
        case "runner" if view.environment and server_url():
            return f"tailplane runner labels, to see who takes {shlex.quote(f'environment={view.environment}')}"
        case "runner":
            setting = f"TAILPLANE_ENVIRONMENT={shlex.quote(view.environment)} " if view.environment else ""
            return f"{setting}tailplane resume {n}"
    if server_url():
        return f"wait, as the server replaces a runner that has gone, or tailplane stop {n}"
    return f"tailplane resume {n}, if its runner has gone"
