"""A flight's progress, the same whether live or replayed."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Self

from rich.console import Console

from tailplane.cli.render.console import STYLES, say, say_clipped, say_item, say_whole, styled
from tailplane.cli.render.ledger import LedgerTrace
from tailplane.facts.context import DiffRead, LogRead
from tailplane.facts.ledger import LedgerChanged, LedgerConcluded, LedgerOpened, RoundEnded
from tailplane.facts.lifecycle import Held, Rerun
from tailplane.facts.loop import LoopEnded, ModelCalled, Notice, PhaseChanged, Prose, ToolCalled
from tailplane.facts.proof import Established, ExperimentRan
from tailplane.facts.record import Entry, Fact
from tailplane.facts.testing import TestsRan
from tailplane.reports.escaping import one_line
from tailplane.reports.proofs import RESULTS
from tailplane.reports.trace import (
    call_text,
    experiment_text,
    finding_text,
    output_text,
    request_text,
    rerun_text,
    shown_by_its_effect,
)
from tailplane.reports.wording import counted, numbered

if TYPE_CHECKING:
    from rich.status import Status

MARKS = {"done": ("✓", "green"), "skipped": ("-", "dim")}
LONGEST_PAUSE = 5


class Trace:
    def __init__(self, console: Console, every_run: bool = False) -> None:
        """Without `every_run`, a terminal shows only the latest experiment, beside its spinner."""
        self._console = console
        self._every_run = every_run or not console.is_terminal
        self._runs = 0
        self._progress = ""
        self._spinner: Status | None = None
        self._phase: str | None = None
        self._mid_line = False
        self._last_refusal: str | None = None
        self._ledger = LedgerTrace(console)
        self._cites_ids = False
        self._cut_short: str | None = None
        self._exhausted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()
        self._show_end(None)
        self._console.print()

    def show(self, fact: Fact) -> None:
        if isinstance(fact, Prose):
            self._stop_spinner()
            self._console.print(styled((fact.text, "dim")), end="", soft_wrap=True)
            self._mid_line = not fact.text.endswith("\n")
            return
        self._clear()
        self._ledger.heed(fact)
        match fact:
            case PhaseChanged(state="started"):
                self._show_end(None)
                self._phase, self._progress = fact.phase, ""
            case PhaseChanged(state="failed"):
                # Only the outcome, which follows at once, tells a failure from a budget that ran out.
                self._phase, self._cut_short = None, fact.phase
            case PhaseChanged():
                self._phase = None
                say_clipped(self._console, MARKS[fact.state], f" {fact.phase:<12}", (one_line(fact.detail), "dim"))
            case LoopEnded():
                self._exhausted = fact.outcome == "exhausted"
                self._show_end(fact.reason if self._exhausted else None)
            case Rerun():
                say(self._console, ("↻ ", "yellow"), rerun_text(fact))
            case Held(waiting="person") if self._exhausted:
                say(self._console, ("↳ ", "yellow"), "Handed off to a person.")
            case ExperimentRan() | Established():
                self._show_proving(fact)
            case LedgerOpened():
                self._cites_ids = True
            case LedgerChanged() | RoundEnded() | LedgerConcluded():
                self._ledger.show(fact)
            case ToolCalled() if shown_by_its_effect(fact):
                self._last_refusal = None
            case Notice(caveat=False):
                say(self._console, (fact.text, "yellow"), indent=2)
            case ToolCalled() if not (fact.refused and fact.refused == self._last_refusal):
                self._last_refusal = fact.refused
                self._show_call(fact)
        if self._phase and self._console.is_terminal:
            status = styled(self._phase, (self._progress, "dim"))
            status.truncate(max(self._console.width - 2, 1), overflow="ellipsis")
            self._spinner = self._console.status(status)
            self._spinner.start()

    def says_all_of(self, call: ToolCalled) -> bool:
        """Whether the call's result would only repeat what `show` printed."""
        return shown_by_its_effect(call) or bool(call.refused and self._cites_ids and not call.sent_back)

    def _show_proving(self, fact: ExperimentRan | Established) -> None:
        if isinstance(fact, Established):
            say_item(self._console, ["  · "], finding_text(fact))
            return
        self._runs += 1
        text, look = f"run {self._runs} {experiment_text(fact)}", RESULTS[fact.run.result]
        self._progress = f" · {text}"
        if self._every_run:
            say_clipped(self._console, "    ", (look.mark, STYLES[look.tone]), " ", (text, "dim"))

    def _show_call(self, call: ToolCalled) -> None:
        if call.refused and self._cites_ids:
            # Why the ledger said no is the news, and the arguments would push it off the line.
            refusal = (f" refused: {call.refused}", "yellow")
            say_item(self._console, ["  → "], (one_line(call.tool), "cyan"), refusal)
            return
        result = (f"refused: {call.refused}", "yellow") if call.refused else (call.summary, "dim")
        lead = f"  → {call.evidence} " if self._cites_ids and call.evidence else "  → "
        say_clipped(self._console, lead, (call_text(call), "cyan"), " ", (one_line(result[0]), result[1]))

    def _show_end(self, budget_spent: str | None) -> None:
        if budget_spent:
            phase = f" {self._cut_short:<12}" if self._cut_short else " "
            say_item(self._console, [("!", "yellow"), phase], one_line(budget_spent))
        elif self._cut_short:
            say_clipped(self._console, ("✗", "red"), f" {self._cut_short:<12}", ("failed", "dim"))
        self._cut_short = None

    def _clear(self) -> None:
        self._stop_spinner()
        if self._mid_line:
            self._console.print()
            self._mid_line = False

    def _stop_spinner(self) -> None:
        if self._spinner:
            self._spinner.stop()
            self._spinner = None


def play(
    console: Console, entries: Sequence[Entry], read_blob: Callable[[str], Iterator[bytes]], speed: float | None
) -> None:
    """The live trace, with what the live one leaves out: the context, each result and each request's cost."""
    with Trace(console, every_run=True) as trace:
        for previous, entry in zip([entries[0], *entries], entries, strict=False):
            if speed:
                time.sleep(min(max((entry.at - previous.at).total_seconds(), 0) / speed, LONGEST_PAUSE))
            trace.show(entry.fact)
            print_context(console, [entry.fact])
            match entry.fact:
                case ToolCalled(blob=str(blob)) if not trace.says_all_of(entry.fact):
                    say_whole(console, (output_text(read_blob, blob), "dim"))
                case ExperimentRan(blob=blob, run=run):
                    say_whole(console, (f"$ {one_line(run.command)}\n{output_text(read_blob, blob)}", "dim"))
                case TestsRan(blob=blob, comparison=comparison):
                    if comparison and comparison.before.blob != blob:
                        say(console, ("On the pinned commit:", "bold"))
                        say_whole(console, (output_text(read_blob, comparison.before.blob), "dim"))
                        say(console, ("On the final tree:", "bold"))
                    say_whole(console, (output_text(read_blob, blob), "dim"))
                case ModelCalled() as call:
                    say(console, (request_text(call), "dim"), indent=2)


def print_context(console: Console, facts: Iterable[Fact]) -> None:
    for fact in facts:
        if isinstance(fact, LogRead):
            job = f" of {fact.job}" if fact.job else ""
            say(console, (f"Log window{job}", "bold"), f" · {len(fact.window):,} of {counted(fact.line_count, 'line')}")
            say_whole(console, "\n".join(numbered(fact.window)), "\n")
        elif isinstance(fact, DiffRead):
            say(console, ("Diff summary", "bold"), f" · {fact.base[:12]}..{fact.head[:12]}")
            say_whole(console, fact.summary, "\n")
