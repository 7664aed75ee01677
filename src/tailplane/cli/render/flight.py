"""A flight's result: what it was about, what it found, and how it stands."""

import shutil

from rich.console import Console

from tailplane.cli.options import server_url
from tailplane.cli.render.console import say, say_row, say_whole
from tailplane.cli.render.diagnosis import print_diagnosis, print_evidence
from tailplane.cli.render.findings import print_disputes, print_lineage
from tailplane.cli.render.ledger import print_conclusion, print_ledger
from tailplane.cli.render.proposals import (
    print_changed,
    print_children,
    print_offers,
    print_proposal,
    print_quoted,
    print_rule_changes,
    print_tests,
)
from tailplane.cli.render.standing import print_standing
from tailplane.facts.text import some_of
from tailplane.reports.causes import FIRST_PASS, FULL, SCREEN
from tailplane.reports.escaping import one_line
from tailplane.reports.proofs import could_be_proved, is_proved
from tailplane.reports.repairs import repair_rows
from tailplane.reports.standing import ledger_as_it_stands
from tailplane.reports.view import FlightView
from tailplane.reports.wording import QUESTION_CHARS, shortened, subject, totals


def print_flight(console: Console, view: FlightView, in_full: bool = False) -> None:
    _print_heading(console, view)
    print_disputes(console, view.disputes)
    if explanation := view.explanation(FULL if in_full else SCREEN):
        print_diagnosis(console, explanation, view.failures[0] if view.failures else None, in_full)
    elif view.rule_changes:
        console.print()
        print_rule_changes(console, view.rule_changes)
    elif view.proposal:
        console.print()
        print_proposal(console, view.proposal)
        if view.ledger and view.proposal.citations:
            console.print()
            say(console, ("Quoted", "bold"))
            print_evidence(console, view.proposal.citations, None, None)
    print_offers(console, view)
    if view.ledger:
        print_ledger(console, view.ledger, view.rounds, in_full)
    console.print()
    if ledger := ledger_as_it_stands(view.ledger, view.outcome):
        print_conclusion(console, ledger)
    if notes := [f"{job}: {note}" for job, note in view.job_notes.items()]:
        say(console, ("Jobs  ", "bold"), some_of(notes, len(notes) if in_full else 4, " · "))
    for notice in view.notices:
        say(console, ("! ", "yellow"), notice)
    _print_repair(console, view)
    if view.changed:
        print_changed(console, view.changed, in_full)
    print_tests(console, view.tests, in_full=False)
    earlier = view.questions[: -1 if view.waiting == "question" else None]
    for question, answer in zip(earlier, view.answers, strict=False):
        say(console, ("The agent asked:", "bold"))
        print_quoted(console, question)
        if answer:
            say(console, (f"{one_line(answer.by)} answered:", "bold"))
            print_quoted(console, answer.text)
    print_lineage(console, view, in_full)
    print_standing(console, view, in_full)
    if view.landing:
        say(console, ("Landed. ", "bold green"), view.landing.summary, " ", view.landing.url or "")
    elif view.ending == "landed" and not (view.diagnosis or view.ledger):
        say(console, ("Landed. ", "bold green"), "The record is the result.")
    print_children(console, view)
    _offer_what_follows(console, view)
    *spent, last = footer = _footer(view, in_full)
    # The last part is a command, which a line break would spoil.
    too_wide = console.is_terminal and len(" · ".join(footer)) > console.width
    for parts in (spent, [last]) if too_wide else (footer,):
        say(console, (" · ".join(parts), "dim"))


def _offer_what_follows(console: Console, view: FlightView) -> None:
    if view.has_both_sides and any(map(could_be_proved, view.failures[:1])) and shutil.which("bwrap"):
        say(console, "To find out by experiment whether it is your change, add ", ("--prove", "bold"), ".")
    if (
        (view.can_be_mended or view.each_has_a_repair)
        and (view.unsandboxed or shutil.which("bwrap"))
        and not server_url()
    ):
        command = f"tailplane fix --flight {view.flight}{' --unsandboxed' * view.unsandboxed}"
        say_whole(console, ("Mend it: " if view.can_be_mended else "Try their repairs together: ", "bold"), command)
    if view.repair and view.repair.patch and view.waiting in ("person", "gate"):
        is_uncommitted = any(each.proof and each.proof.uncommitted for each in view.failures)
        if is_uncommitted or (view.repair.remaining and view.waiting == "person"):
            say_whole(console, ("It cannot be pushed, but you can take it: ", "bold"), f"tailplane apply {view.flight}")


def _print_repair(console: Console, view: FlightView) -> None:
    if view.repair and view.repair.patch and view.proposal:
        print_proposal(console, view.proposal)
        for row in repair_rows(view.repair, with_proofs=False):
            say_row(console, row, indent=0)


def _print_heading(console: Console, view: FlightView) -> None:
    asked = view.ledger and not view.diagnosis
    parts = [one_line(shortened(view.intent, QUESTION_CHARS) if asked else subject(view.run, view.intent))]
    if view.failures:
        first = view.failures[0]
        # A wrapped command is its own step.
        step = None if first.step == view.intent else first.step
        parts += filter(None, [first.job, step and f'step "{shortened(one_line(step), 40)}"'])
        parts.append(totals(view.failed_tests, view.failures, view.left_out))
    say(console, ("✗ ", "bold red") if view.failures else "", (" · ".join(parts), "bold"))


def _footer(view: FlightView, in_full: bool) -> list[str]:
    parts = []
    proved = any(map(is_proved, view.failures[:1]))
    if view.first_pass and view.usage.model_calls:
        parts += [] if view.repair else ["No diagnosis from the model"]
    elif view.first_pass:
        parts.append("No model" if proved else FIRST_PASS)
    if view.attempts > 1:
        parts.append(f"Attempt {view.attempts}")
    if view.usage.model_calls or view.usage.incomplete:
        parts += [view.model or "", str(view.usage)]
    parts.append(
        f"Flight {view.flight} ({view.kind or 'no work kind'})" if in_full else f"Details: tailplane show {view.flight}"
    )
    if view.first_pass and view.failures and not view.model and not proved:
        parts.append("Add a model: --model")
    return parts
