"""Open gates, each with what its approver is deciding."""

import json
import shlex
from collections.abc import Sequence

from rich.console import Console

from tailplane.cli.render.console import say, say_whole
from tailplane.cli.render.ledger import print_caveats, print_open_items
from tailplane.cli.render.proposals import (
    print_changed,
    print_diff,
    print_flights_proposed,
    print_names_proposed,
    print_proposal,
    print_quoted,
    print_rule_changes,
    print_tests,
    print_work_items,
)
from tailplane.cli.render.standing import print_verdicts
from tailplane.reports.escaping import one_line
from tailplane.reports.gates import Gate
from tailplane.reports.wording import shortened, some_of

_LINES_IN_A_LIST = 6
_HASH_CHARS = 12
_INTENT_CHARS = 100


def print_gates(console: Console, gates: Sequence[Gate], in_full: bool) -> None:
    if not gates:
        say(console, "No gate is open.")
    for index, gate in enumerate(gates):
        if index:
            console.print()
        _print_gate(console, gate.for_reading(), in_full)


def _print_change(console: Console, gate: Gate, in_full: bool) -> None:
    if gate.changed is not None:
        print_changed(console, gate.changed, in_full, indent=2)
    if gate.damage:
        say(console, (gate.damage, "bold red"), indent=2)
    print_diff(console, gate.diff if in_full else "", indent=2)
    if warning := gate.binary_warning():
        say(console, ("! ", "yellow"), warning, indent=2)


def _print_running(console: Console, gate: Gate, in_full: bool) -> None:
    print_tests(console, gate.tests, in_full, indent=2)
    if gate.unsandboxed:
        say(console, ("! ", "yellow"), "The flight was opened with --unsandboxed.", indent=2)


def _print_gate(console: Console, gate: Gate, in_full: bool) -> None:
    def line(label: str, text: str) -> None:
        say(console, (f"{label}: ", "bold"), text, indent=2)

    since = f" · for {gate.approver} · since {gate.since.astimezone():%Y-%m-%d %H:%M}"
    say(console, (f"Flight {gate.flight} · {gate.obligation}", "bold yellow"), since)
    if gate.description:
        say(console, gate.description, indent=2)
    about = [gate.kind, gate.repository, shortened(one_line(gate.intent), _INTENT_CHARS), f"opened by {gate.opened_by}"]
    line("Work", " · ".join(filter(None, about)))
    if in_full and len(gate.intent) > _INTENT_CHARS:
        line("Asked for", "")
        print_quoted(console, gate.intent, indent=2)
    line("Asked because", gate.when or "it applies to every such flight")
    goes_to = "the record only" if gate.destination.kind == "none" else gate.destination.kind
    line("Goes to", goes_to + ("" if gate.required else ", which does not wait for this gate"))
    if gate.outcome in ("blocked", "exhausted"):
        say(console, ("! ", "yellow"), f"The work is {gate.outcome}, so an approval does not land it.", indent=2)
    elif gate.obstacles:
        unmet = f"The work does not meet {some_of(gate.obstacles)}, so an approval does not land it."
        say(console, ("! ", "yellow"), unmet, indent=2)
    for question, answer in zip(gate.questions, gate.answers, strict=True):
        line("The agent asked", "")
        print_quoted(console, question, None if in_full else _LINES_IN_A_LIST, indent=2)
        if answer:
            line(f"{one_line(answer.by)} answered", "")
            print_quoted(console, answer.text, None if in_full else _LINES_IN_A_LIST, indent=2)
    _print_change(console, gate, in_full)
    _print_running(console, gate, in_full)
    _print_proposed(console, gate, in_full)
    if gate.ledger:
        print_caveats(console, gate.ledger, indent=2)
        print_open_items(console, gate.ledger, indent=4)
    for name, fact in gate.evidence.items():
        if name == "loop.digest" and isinstance(fact, dict):
            line(name, "")
            print_quoted(console, str(fact["text"]), None if in_full else _LINES_IN_A_LIST, indent=2)
        elif name not in ("change.manifest", "landing.proposal", "loop.question"):
            text = json.dumps(fact, ensure_ascii=False)
            line(name, text if in_full else shortened(text, 200))
    print_verdicts(console, gate.others, indent=2)
    which = f"{gate.flight} {shlex.quote(gate.obligation)} --shown {gate.shown[:_HASH_CHARS]}"
    if not in_full:
        say_whole(console, (f"  tailplane gates {gate.flight}", "cyan"), (" shows it in full", "dim"))
        # `--shown` vouches that the work was read, and a list holds no diff.
        if gate.diff or gate.rules:
            return
    say_whole(console, (f"  tailplane approve {which}", "cyan"))
    say_whole(console, (f"  tailplane reject {which} --reason TEXT", "cyan"))


def _print_proposed(console: Console, gate: Gate, in_full: bool) -> None:
    most_lines = None if in_full else _LINES_IN_A_LIST
    if gate.rules:
        if gate.rules.by_agent and gate.proposal:
            print_proposal(console, gate.proposal, most_lines, indent=2)
        if gate.rules.by_agent:
            say(console, ("An agent wrote: ", "bold"), ", ".join(gate.rules.documents), indent=2)
        print_rule_changes(console, gate.rules.changes, indent=2)
        print_diff(console, gate.rules.diff if in_full else "", indent=2)
    elif gate.proposal:
        print_proposal(console, gate.proposal, most_lines, indent=2)
    elif not (gate.work_items or gate.flights_proposed or gate.names_proposed):
        say(console, ("Proposal: ", "bold"), "none was handed in", indent=2)
    print_work_items(console, gate.work_items, gate.proposal, most_lines, indent=2)
    if gate.destination.kind == "flight" and not gate.flights_proposed:
        say(console, ("Proposed flights: ", "bold"), "none", indent=2)
    print_flights_proposed(console, gate.flights_proposed, most_lines, indent=2)
    print_names_proposed(console, gate.names_proposed, most_lines, indent=2)
