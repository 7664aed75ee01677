"""Each cause, then its evidence with line numbers, then what to do."""

from collections.abc import Sequence
from textwrap import dedent

from rich.console import Console

from tailplane.cli.render.console import Piece, say, say_clipped, say_whole
from tailplane.facts.diagnosis import Citation, Diagnosis, Failure
from tailplane.reports.view import FlightView
from tailplane.reports.wording import (
    IN_DOUBT,
    LOGGED,
    OR_ELSE,
    VERDICTS,
    counted,
    history,
    more_causes,
    more_changed_lines,
    set_aside,
    shortened,
    some_of,
    sureness,
    unchecked,
)

EVIDENCE_ROWS = 5
CAUSES_SHOWN = 3
LONGEST_SUMMARY = 240


def print_diagnosis(console: Console, view: FlightView, diagnosis: Diagnosis, in_full: bool) -> None:
    _print_first_cause(console, view, view.overruling or diagnosis, in_full)
    if view.overruling:
        _print_doubted(console, diagnosis, view.doubts, in_full)
    _print_unused_quotes(console, view, in_full)
    shown = view.failures[1 : None if in_full else CAUSES_SHOWN]
    for number, failure in enumerate(shown, start=2):
        console.print()
        elsewhere = f"  ({failure.job})" if failure.job and failure.job != view.failures[0].job else ""
        headline: list[Piece] = [*_headline(failure, number), (failure.summary, "bold"), (elsewhere, "dim")]
        (say if in_full else say_clipped)(console, *headline)
        evidence = failure.evidence if in_full else failure.evidence[:1]
        print_evidence(console, evidence, None, None if in_full else 1)
        _print_background(console, failure, reasons=None if in_full else 2)
        if in_full:
            _print_next_steps(console, failure, in_full)
    if more := more_causes(view.failures[1 + len(shown) :], view.left_out):
        say(console, (f"and {more}", "dim"))


def _print_first_cause(console: Console, view: FlightView, diagnosis: Diagnosis, in_full: bool) -> None:
    first_pass = view.first_pass or view.overruling is not None

    def fitted(text: str) -> str:
        return shortened(text, LONGEST_SUMMARY) if first_pass and not in_full else text

    top = view.failures[0] if view.failures else None
    headline = _headline(top, 1 if len(view.failures) > 1 else None) if top else []
    console.print()
    say(
        console,
        *headline,
        (fitted(diagnosis.root_cause), "bold"),
        (f"  ({diagnosis.category}, {sureness(diagnosis, first_pass)})", "dim"),
    )
    if top and not first_pass and top.summary not in diagnosis.root_cause:
        say(
            console,
            (f"{LOGGED} ", "bold"),
            top.summary if in_full else shortened(top.summary, LONGEST_SUMMARY),
            indent=2,
        )
    evidence = diagnosis.evidence or (top.evidence if top else ())
    error = top.evidence[0] if top and top.evidence and first_pass else None
    print_evidence(console, evidence, top.summary if top else None, None if in_full else EVIDENCE_ROWS, error)
    if diagnosis.candidates:
        say(console, (OR_ELSE, "bold"), indent=2)
    for rival in diagnosis.candidates:
        say(console, (f"log {rival.line}  ", "dim"), fitted(rival.summary), indent=4)
    if top:
        _print_background(console, top, reasons=None if in_full else 3)
    if diagnosis.fix:
        say(console, ("Fix: ", "bold green"), diagnosis.fix, indent=2)
    if top:
        _print_next_steps(console, top, in_full)


def _print_doubted(console: Console, diagnosis: Diagnosis, doubts: tuple[str, ...], in_full: bool) -> None:
    console.print()
    say(console, (f"{IN_DOUBT} ", "bold yellow"), diagnosis.root_cause)
    say(console, (" ".join(doubts), "yellow"), indent=2)
    print_evidence(console, diagnosis.evidence, None, None if in_full else EVIDENCE_ROWS)
    if diagnosis.fix:
        say(console, ("Its fix: ", "bold"), diagnosis.fix, indent=2)


def _print_unused_quotes(console: Console, view: FlightView, in_full: bool) -> None:
    if view.set_aside_citations:
        say(console, (set_aside(view.set_aside_citations), "dim"), indent=2)
    if view.unchecked_citations:
        say(console, (unchecked(view.unchecked_citations), "dim"), indent=2)
    if view.rejected_citations:
        dropped = f"{counted(len(view.rejected_citations), 'quote')} dropped: not in the source named."
        say(console, (dropped, "yellow"), indent=2)
        for rejected in view.rejected_citations if in_full else ():
            say(console, f"{rejected.source}: {rejected.quote!r} ({rejected.reason})", indent=4)


def _headline(failure: Failure, number: int | None) -> list[Piece]:
    pieces: list[Piece] = [(f"{number} ", "bold")] if number else []
    if verdict := VERDICTS.get(failure.attribution):
        pieces += [(verdict.upper(), "bold red" if failure.attribution == "this-change" else "bold yellow"), " · "]
    if number and failure.tests and failure.count > 1:
        pieces.append(f"{counted(failure.count, 'test')} · ")
    elif number and failure.tests:
        pieces.append(f"{shortened(failure.tests[0], 60)} · ")
    return pieces


def _print_background(console: Console, failure: Failure, reasons: int | None) -> None:
    changed = failure.changed_lines[: None if reasons is None else 2 * reasons]
    for line in changed:
        say_clipped(console, "    ", (line, "green" if line.startswith("+") else "red"))
    if more := len(failure.changed_lines) - len(changed) + failure.more_changed_lines:
        say(console, (more_changed_lines(more), "dim"), indent=4)
    if failure.because:
        undecided = "Your change? Not known. " if failure.attribution == "unknown" else ""
        unsaid = " …" if reasons is not None and len(failure.because) > reasons else ""
        say(console, (undecided, "bold"), " ".join(failure.because[:reasons]), unsaid, indent=2)
    if failure.owners:
        say(console, ("Owner: ", "bold"), some_of(failure.owners), indent=2)
    if failure.seen:
        say(console, history(failure.seen), indent=2)
    if failure.advice:
        say(console, ("Known failure: ", "bold"), failure.advice.text, indent=2)
        if failure.advice.runbook:
            say_whole(console, ("  Runbook: ", "bold"), failure.advice.runbook)


def _print_next_steps(console: Console, failure: Failure, in_full: bool) -> None:
    if failure.reproduce:
        say_whole(console, ("  Reproduce: ", "bold"), failure.reproduce)
    if in_full:
        jobs = (failure.job, *failure.other_jobs) if failure.job else ()
        details = {
            "Tests": some_of(failure.tests, 20, total=failure.count) if failure.tests else "",
            "Where": some_of(failure.locations, 20, total=len(failure.locations) + failure.more_locations),
            "Jobs": some_of(jobs, 20),
            "Fingerprint": failure.fingerprint,
        }
        for label, names in details.items():
            if names:
                say(console, (f"{label}: ", "bold"), names, indent=2)


def print_evidence(
    console: Console, evidence: Sequence[Citation], cause: str | None, rows: int | None, error: Citation | None = None
) -> None:
    """In the order of their sources. With `rows`, the best that fit, and only a line that states `cause` wraps.

    The first line of `error` is the error's own, and is always among them.
    """
    if error:
        holding = [citation for citation in evidence if _holds(citation, error)]
        evidence = [*(holding or [error]), *(citation for citation in evidence if citation not in holding)]
    shown = evidence if rows is None else _that_fit(evidence, rows, error)
    sources = list(dict.fromkeys((citation.source, citation.job) for citation in shown))
    width = max((len(str(citation.last)) for citation in shown), default=0)
    previous: Citation | None = None
    for citation in sorted(shown, key=lambda one: (sources.index((one.source, one.job)), one.first)):
        same_source = previous is not None and (previous.source, previous.job) == (citation.source, citation.job)
        if previous and same_source and citation.first > previous.last + 1:
            say_whole(console, ("⋮".rjust(6 + width), "dim"))
        elif not same_source and citation.is_of_a_file:
            say_clipped(console, "  ", (f"{citation.source}:{citation.first}", "cyan"))
        quote = dedent(citation.quote) if citation.is_of_a_file else citation.quote
        for n, text in enumerate(quote.split("\n"), start=citation.first):
            label = f"{'' if citation.is_of_a_file else citation.source:>5} {n:>{width}}"
            if rows is not None and console.is_terminal:
                is_error = error is not None and _holds(citation, error) and n == error.first
                room = console.width * (2 if is_error or (cause and cause[:30] in text) else 1) - len(label) - 2
                text = shortened(text.expandtabs(4).rstrip(), room)
            say_whole(console, (label, "cyan"), "  ", text)
        previous = citation


def _holds(citation: Citation, error: Citation) -> bool:
    is_same_log = citation.source == error.source and (citation.job == error.job or None in (citation.job, error.job))
    return is_same_log and citation.first <= error.first <= citation.last


def _that_fit(evidence: Sequence[Citation], rows: int, error: Citation | None) -> list[Citation]:
    """The best two, and the first from a file. A traceback loses its top, since it ends in the error."""
    from_a_file = [citation for citation in evidence[2:] if citation.is_of_a_file][:1]
    fitted = []
    for citation in [*evidence[:2], *from_a_file]:
        room = max(rows, 1 if citation.is_of_a_file else 0)
        skipped = max(error.first - citation.first + 1 - room, 0) if error and _holds(citation, error) else 0
        if lines := citation.quote.split("\n")[skipped : skipped + room]:
            first = citation.first + skipped
            cut = {"quote": "\n".join(lines), "first": first, "last": first + len(lines) - 1}
            fitted.append(citation.model_copy(update=cut))
            rows -= len(lines) + 1
    return fitted
