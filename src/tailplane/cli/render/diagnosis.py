"""Lays a diagnosis out in a terminal: each cause, its evidence with line numbers, then what to do."""

from collections.abc import Sequence
from textwrap import dedent

from rich.console import Console

from tailplane.cli.render.console import STYLES, Piece, say, say_clipped, say_row, say_whole
from tailplane.facts.diagnosis import Citation, Failure
from tailplane.reports.causes import FIRST_PASS, Cause, Explanation
from tailplane.reports.proofs import run_lines
from tailplane.reports.wording import shortened

_EVIDENCE_ROWS = 5


def print_diagnosis(console: Console, explanation: Explanation, top: Failure | None, in_full: bool) -> None:
    """`top` is the log's own first failure, whose error line is always quoted unless its cause is proved."""
    first, rows = explanation.first, None if in_full else _EVIDENCE_ROWS

    def print_cause(cause: Cause, rows: int | None, failure: Failure | None = None) -> None:
        console.print()
        # The footer names the first pass only where no model answered.
        origin = f"{FIRST_PASS} · " if cause.first_pass and explanation.models else ""
        (say_clipped if rows == 1 and not cause.preface else say)(console, *_headline(cause, origin))
        for row in cause.preface:
            say_row(console, row)
        error = failure.evidence[0] if failure and failure.evidence and cause.first_pass else None
        print_evidence(console, cause.evidence, failure.summary if failure else None, rows, error)
        for row in [*cause.rows, *(cause.details if in_full else ())]:
            say_row(console, row)
        if in_full and cause.proof:
            say(console, ("The runs:", "bold"), indent=2)
            for line, tone in run_lines(cause.proof.runs):
                say_whole(console, "    ", (line, STYLES[tone]))

    print_cause(first, rows, top)
    if explanation.models:
        print_cause(explanation.models, rows)
    for row in explanation.unused_quotes:
        say_row(console, row)
    for cause in explanation.others:
        print_cause(cause, None if in_full else 1)
    if explanation.unlisted:
        say_row(console, explanation.unlisted, indent=0)


def _headline(cause: Cause, origin: str) -> list[Piece]:
    loud, aside = f"bold {STYLES[cause.tone]}", origin + cause.confidence or cause.job
    return [
        (f"{cause.number} " if cause.number else "", "bold"),
        (cause.verdict.upper(), loud),
        " · " if cause.verdict else "",
        cause.scope and f"{cause.scope} · ",
        (cause.label and f"{cause.label} ", loud),
        (cause.heading, "" if cause.label else "bold"),
        (aside and f"  ({aside})", "dim"),
    ]


def print_evidence(
    console: Console, evidence: Sequence[Citation], cause: str | None, rows: int | None, error: Citation | None = None
) -> None:
    """Citations by source and line. With `rows`, only the best that fit, and only a line that states `cause` wraps.

    The first line of `error` is always printed.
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
    """The two best citations and the first from a file. A traceback loses its top, since it ends in the error."""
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
