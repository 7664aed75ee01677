"""What a flight proposes: a description, a change, flights, names and writes to a tracker."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console

from tailplane.cli.render.console import say, say_whole, styled
from tailplane.facts.changes import RuleChange
from tailplane.facts.loop import LandingProposed
from tailplane.facts.testing import TestsRan
from tailplane.facts.text import some_of
from tailplane.reports.escaping import one_line
from tailplane.reports.gates import Gate, offers
from tailplane.reports.view import FlightView
from tailplane.reports.wording import counted, shortened

if TYPE_CHECKING:
    from tailplane.store.indexes.airspace import Registered

_PATHS_IN_BRIEF = 8
_LINES_IN_BRIEF = 6
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_DIRECTION_STYLES = {"loosens": "bold yellow", "tightens": "green", "same": "dim"}


def print_offers(console: Console, work: Gate | FlightView, most_lines: int | None = None, indent: int = 0) -> None:
    for heading, text in offers(work):
        say(console, (one_line(heading), "bold"), indent=indent)
        print_quoted(console, text, most_lines, indent)


def print_children(console: Console, view: FlightView) -> None:
    setting = f"TAILPLANE_ENVIRONMENT={shlex.quote(view.environment)} " if view.environment else ""
    for flight in view.landing.flights if view.landing else ():
        say_whole(console, (f"Run flight {flight}: ", "bold"), f"{setting}tailplane resume {flight}")


def print_registered(console: Console, names: Sequence["Registered"]) -> None:
    if not names:
        say(console, "No name is registered: a flight whose destination is `airspace-registration` adds one.")
    width = max((len(one.name) for one in names), default=0)
    for one in names:
        about = f"  flight {one.flight} · {shortened(one_line(one.description), 80)}"
        say_whole(console, f"{one.category:<13}", (f"{one.name:<{width}}", "bold"), about)


def print_proposal(console: Console, proposal: LandingProposed, most_lines: int | None = None, indent: int = 0) -> None:
    for caution in proposal.cautions:
        say(console, ("! ", "yellow"), one_line(caution), indent=indent)
    if proposal.title != proposal.description.strip():
        say(console, (one_line(proposal.title), "bold"), indent=indent)
    print_quoted(console, proposal.description, most_lines, indent)
    for rejected in proposal.rejected:
        say(console, ("! Did not check: ", "yellow"), one_line(f"{rejected.source}: {rejected.reason}"), indent=indent)


def print_quoted(console: Console, text: str, most_lines: int | None = None, indent: int = 0) -> None:
    """Someone else's words stand behind a bar, so that they cannot pass for tailplane's own."""
    lines = text.strip().splitlines()
    for line in lines[:most_lines]:
        for row in styled(line).wrap(console, console.width - indent - 2) if console.is_terminal else [styled(line)]:
            say(console, ("│ ", "dim"), row.plain.rstrip(), indent=indent)
    if most_lines and len(lines) > most_lines:
        say(console, (f"└ and {counted(len(lines) - most_lines, 'more line')}", "dim"), indent=indent)


def print_changed(console: Console, paths: Sequence[str], in_full: bool, indent: int = 0) -> None:
    listed = some_of(paths, len(paths) if in_full else _PATHS_IN_BRIEF)
    say(console, ("Files changed: ", "bold"), one_line(listed) or "none", indent=indent)


def print_tests(console: Console, tests: TestsRan | None, in_full: bool, indent: int = 0) -> None:
    if tests is None:
        return
    result = (
        tests.result + ("" if tests.passed else f" ({one_line(tests.summary)})"),
        "green" if tests.accepted else "red",
    )
    where = ("in the sandbox", "dim") if tests.sandboxed else ("unsandboxed", "yellow")
    say(console, ("Tests: ", "bold"), result, f" · {one_line(tests.command)} · ", where, indent=indent)
    for when, counts in tests.before_and_after.items():
        say(console, (f"{when + ':':<8}", "dim"), counts, indent=indent + 2)
    for concern in tests.comparison.concerns if tests.comparison else ():
        say(console, (f"! {concern.heading}", "yellow"), indent=indent + 2)
        items = concern.items if in_full else concern.items[:_PATHS_IN_BRIEF]
        for item in items:
            say(console, one_line(item.name), indent=indent + 4)
            lines = item.lines if in_full else item.lines[:_LINES_IN_BRIEF]
            print_diff(console, "\n".join(lines), indent + 6)
            if len(lines) < len(item.lines):
                say(console, (f"and {counted(len(item.lines) - len(lines), 'more line')}", "dim"), indent=indent + 6)
        if more := concern.more + len(concern.items) - len(items):
            say(console, (f"and {more:,} more", "dim"), indent=indent + 4)


def print_rule_changes(console: Console, changes: Sequence[RuleChange], indent: int = 0) -> None:
    for change in changes:
        direction = (f"{change.direction:<9}", _DIRECTION_STYLES[change.direction])
        say(console, direction, (change.field, "bold"), f"  {change.why}", indent=indent)


def print_diff(console: Console, diff: str, indent: int = 0) -> None:
    for line in diff.splitlines():
        say_whole(console, " " * indent, (line, _DIFF_STYLES.get(line[:1], "")))
