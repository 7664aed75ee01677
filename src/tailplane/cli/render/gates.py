"""Open gates, each with what its approver is deciding."""

import json
import shlex
from collections.abc import Iterator, Sequence

from rich.console import Console

from tailplane.cli.render.console import say, say_row, say_whole
from tailplane.cli.render.ledger import print_caveats, print_open_items
from tailplane.cli.render.proposals import (
    print_changed,
    print_diff,
    print_offers,
    print_proposal,
    print_quoted,
    print_rule_changes,
    print_tests,
)
from tailplane.cli.render.standing import print_verdicts
from tailplane.reports.escaping import one_line
from tailplane.reports.gates import Gate
from tailplane.reports.standing import ledger_as_it_stands
from tailplane.reports.wording import shortened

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
    for row in gate.particulars():
        say_row(console, row)
    for warning in gate.warnings():
        say(console, ("! ", "yellow"), warning, indent=2)
    for heading, text in _said_so_far(gate):
        line(heading, "")
        print_quoted(console, text, None if in_full else _LINES_IN_A_LIST, indent=2)
    if gate.changed is not None:
        print_changed(console, gate.changed, in_full, indent=2)
    if gate.damage:
        say(console, (gate.damage, "bold red"), indent=2)
    print_diff(console, gate.diff if in_full else "", indent=2)
    print_tests(console, gate.tests, in_full, indent=2)
    _print_proposed(console, gate, in_full)
    if gate.ledger:
        print_caveats(console, ledger_as_it_stands(gate.ledger, gate.outcome), indent=2)
        print_open_items(console, gate.ledger, indent=4)
    for name, fact in gate.attachments():
        if isinstance(fact, str):
            line(name, "")
            print_quoted(console, fact, None if in_full else _LINES_IN_A_LIST, indent=2)
        else:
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
    if gate.proposal and (not gate.rules or gate.rules.by_agent):
        print_proposal(console, gate.proposal, most_lines, indent=2)
    if gate.rules:
        print_rule_changes(console, gate.rules.changes, indent=2)
        print_diff(console, gate.rules.diff if in_full else "", indent=2)
    print_offers(console, gate, most_lines, indent=2)


def _said_so_far(gate: Gate) -> Iterator[tuple[str, str]]:
    for rejection in gate.rejections:
        yield f"{one_line(rejection.by)} rejected an earlier attempt", rejection.reason
    for question, answer in zip(gate.questions, gate.answers, strict=True):
        yield "The agent asked", question
        if answer:
            yield f"{one_line(answer.by)} answered", answer.text
