"""Lists: of flights, facts, located files and runners."""

import json
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from rich.console import Console

from tailplane.cli.render.console import say, say_clipped, say_item, say_whole
from tailplane.facts.context import Located
from tailplane.facts.fleet import EnvironmentLoad, SeenRunner, Staffing
from tailplane.facts.record import Entry
from tailplane.reports.escaping import one_line
from tailplane.reports.ledger import caveats
from tailplane.reports.wording import counted, shortened, verdict_elsewhere
from tailplane.store.indexes.sightings import Recurring

if TYPE_CHECKING:
    from tailplane.reports.view import FlightView

STYLES = {"landed": "green", "failed": "red"}


def print_flights(console: Console, flights: Sequence["FlightView"]) -> None:
    if not flights:
        say(console, "No flights found. Start one with `tailplane diagnose LOG`.")
        return
    number_width = len(str(flights[0].flight))
    kind_width = max(len(flight.kind or "") for flight in flights)
    for flight in flights:
        state = flight.ending or flight.waiting or flight.stage
        say_clipped(
            console,
            (f"{flight.flight:>{number_width}}", "bold"),
            (f"  {flight.opened_at.astimezone():%Y-%m-%d %H:%M}", "dim"),
            f"  {flight.kind or '':<{kind_width}}  ",
            (f"{state:<9}", STYLES.get(state, "yellow")),
            f" {shortened(one_line(flight.intent), 80)}",
            (f"  {flight.title}" if flight.title and flight.ending == "landed" else "", "dim"),
        )
        for caveat in caveats(flight.ledger if flight.ending == "landed" else None):
            say(console, (caveat, "yellow"), indent=number_width + 2)


def print_more(console: Console, shown: int, what: str) -> None:
    say(console, (f"There are more {what} than these {shown:,}: raise --limit to list them.", "dim"))


def print_facts(console: Console, entries: Sequence[Entry]) -> None:
    for entry in entries:
        body = json.dumps(entry.fact.model_dump(mode="json", exclude={"kind"}, exclude_none=True), ensure_ascii=False)
        moment = f" {entry.at.astimezone():%H:%M:%S} "
        say_clipped(console, f"{entry.seq:>3}", (moment, "dim"), (f"{entry.fact.kind:<19}", "cyan"), body)


def print_recurring(console: Console, failures: Sequence[Recurring]) -> None:
    if not failures:
        say(console, "No failure has come back yet. `--at-least 1` lists those seen once.")
    for failure in failures:
        say_clipped(console, (f"{counted(failure.builds, 'build'):>10}  ", "bold"), one_line(failure.summary))
        verdict = verdict_elsewhere(failure.attribution, failure.proved)
        details = [
            failure.repository,
            "" if verdict else failure.category,
            f"last on {failure.last_at.astimezone():%Y-%m-%d} in flight {failure.flight}{verdict and f': {verdict}'}",
            failure.fingerprint,
        ]
        say(console, (" · ".join(filter(None, details)), "dim"), indent=12)


def print_places(console: Console, located: Located) -> None:
    if not located.files:
        say(console, "Nothing in the repository matches the ticket: add a file's name, a function's or an error.")
    for rank, place in enumerate(located.files, start=1):
        say_item(console, [(f"{rank:>2}. ", "dim")], (place.path, "bold"))
        for reason in place.reasons:
            say_item(console, [("· ", "dim")], reason, indent=4)
        for function in place.functions:
            lines = (f"  lines {function.first}-{function.last}  ", "dim")
            say_item(console, [("→ ", "dim")], (function.name, "cyan"), lines, "; ".join(function.reasons), indent=4)
    if located.tests:
        say(console, ("\nRelated tests", "bold"))
        for path in located.tests:
            say(console, path, indent=4)
    if located.commits:
        say(console, ("\nRecent commits", "bold"))
        for commit in located.commits:
            say_clipped(console, (f"    {commit.id[:7]} {commit.date[:10]} ", "dim"), commit.subject)


_UNNAMED = "(none named)"


def print_coverage(console: Console, coverage: Staffing) -> None:
    if coverage.runners:
        _print_table(
            console, ("Runner", "Process", "Slots", "Version", "Labels"), list(map(_runner_row, coverage.runners))
        )
    else:
        say(console, "No runner is present. `tailplane runner` starts one.")
    if loads := [load for load in coverage.environments if load.runners or load.waiting or load.leased]:
        console.print()
        headings = ("Environment", "Runners", "Leased", "Waiting", "Longest wait")
        _print_table(console, headings, list(map(_load_row, loads)))
    if coverage.unserved:
        console.print()
    for load in coverage.environments:
        if load.environment in coverage.unserved:
            name = one_line(load.environment or "")
            which = f"environment={name}" if name else "flights that name no environment"
            label = f" --label {shlex.quote(f'environment={name}')}" if name else ""
            lack = f"No runner takes {which}, with {counted(load.waiting, 'flight')} waiting. "
            say_whole(console, (lack, "bold yellow"), f"Start one: tailplane runner{label}")


def _runner_row(runner: SeenRunner) -> tuple[str, ...]:
    labels = [f"environment={name}" for name in runner.environments]
    possible = {"(only these)": runner.limited, f"({runner.state})": runner.state != "taking"}
    notes = [note for note, holds in possible.items() if holds]
    return runner.account, runner.name, str(runner.concurrency), runner.version, " ".join(labels + notes) or "-"


def _load_row(load: EnvironmentLoad) -> tuple[str, ...]:
    waited = _duration((datetime.now(UTC) - load.waiting_since).total_seconds()) if load.waiting_since else "-"
    return load.environment or _UNNAMED, str(load.runners), str(load.leased), str(load.waiting), waited


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def _print_table(console: Console, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = [[one_line(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, row in enumerate(table):
        say_whole(console, ("  ".join(map(str.ljust, row, widths)).rstrip(), "" if number else "bold"))
