"""Where a finding came from, who disputes it, and what `verify` found."""

from collections.abc import Sequence

from rich.console import Console

from tailplane.cli.render.console import say
from tailplane.cli.render.proposals import print_quoted
from tailplane.facts.findings import Disputed
from tailplane.flights.queries.verifying import Verification
from tailplane.reports.escaping import one_line
from tailplane.reports.findings import citation_status, handed, origin_of
from tailplane.reports.view import FlightView
from tailplane.reports.wording import counted

_GOOD, _BAD, _NEUTRAL = ("✓ ", "green"), ("✗ ", "red"), ("- ", "dim")
_MARKS = {
    "unchanged": _GOOD,
    "moved": ("→ ", "yellow"),
    "changed": _BAD,
    "gone": _BAD,
    "pruned": _NEUTRAL,
    "damaged": _BAD,
    "unmerged": _NEUTRAL,
}


def print_disputes(console: Console, disputes: Sequence[Disputed]) -> None:
    for dispute in disputes:
        say(console, (f"Disputed by {one_line(dispute.by)}:", "bold yellow"))
        print_quoted(console, dispute.reason)


def print_lineage(console: Console, view: FlightView, in_full: bool) -> None:
    if view.ancestors:
        say(console, (f"Proposed by flight {view.ancestors[0]}{', with this note:' if view.note else '.'}", "bold"))
        print_quoted(console, view.note)
    for consulted in view.consulted:
        say(console, ("Earlier finding  ", "bold"), handed(consulted))
    if view.provenance and in_full:
        read = [f"{name} at {commit[:12]}" for name, commit in view.provenance.commits.items()]
        say(console, ("Provenance  ", "bold"), one_line("; ".join([origin_of(view.provenance), *read])))


def print_verification(console: Console, result: Verification) -> None:
    if result.intact:
        pruned = f", {result.pruned_blobs} of them pruned" if result.pruned_blobs else ""
        held = f"{counted(result.facts, 'fact')} and {counted(result.blobs, 'blob')}{pruned}"
        say(console, _GOOD, f"Flight {result.flight}'s record is intact: {held}.")
    else:
        say(console, _BAD, f"Flight {result.flight}'s record is broken.")
    for problem in result.broken:
        say(console, one_line(problem), indent=2)
    if not result.citations:
        say(console, "There is no citation to check.")
    elif result.commit and result.cited_commit and result.commit != result.cited_commit:
        say(console, f"Citations, from {result.cited_commit[:12]} to {result.commit[:12]}:")
    else:
        say(console, "Citations, at the same commit:" if result.commit else "Citations:")
    for citation in result.citations:
        say(console, _MARKS[citation.status], citation_status(citation), indent=2)
    for notice in result.notices:
        say(console, ("! ", "yellow"), notice)
    print_disputes(console, result.disputes)
