"""What an investigation supported, ruled out and left open, and what each round cost."""

from collections.abc import Sequence

from rich.console import Console

from tailplane.cli.render.console import Piece, say, say_item, say_whole
from tailplane.facts.ledger import Evidence, Ledger, LedgerChanged, LedgerConcluded, RoundEnded
from tailplane.facts.lifecycle import Rerun
from tailplane.facts.loop import Asked
from tailplane.facts.record import Fact
from tailplane.reports.escaping import one_line
from tailplane.reports.ledger import NOT_VERIFIED, STOPS, Item, caveats, ending, open_items, origin, sections, tally
from tailplane.reports.trace import new_evidence, turns
from tailplane.reports.usage import Usage, rounds_table
from tailplane.reports.wording import QUOTE_CHARS, shortened

MARK_STYLES = {"✓": "green", "✗": "red", "?": "yellow", "~": "yellow"}
_EVIDENCE_IN_BRIEF = 3


def print_ledger(console: Console, ledger: Ledger, rounds: Sequence[Usage], in_full: bool) -> None:
    for section in sections(ledger):
        console.print()
        say(console, (section.title, "bold"))
        for item in section.items:
            print_item(console, section.mark, item)
            shown = item.evidence[: None if in_full else _EVIDENCE_IN_BRIEF]
            for entry in shown:
                print_entry(console, entry, indent=5 + len(item.id), quoted=True)
            if rest := item.evidence[len(shown) :]:
                say(console, (f"and {', '.join(entry.id for entry in rest)}", "dim"), indent=5 + len(item.id))
    if table := rounds_table(rounds):
        console.print()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for row in table:
            say_whole(console, ("  ".join(map(str.rjust, row, widths)), "bold" if row is table[0] else ""))


def print_conclusion(console: Console, ledger: Ledger) -> None:
    if ledger.stop_reason == "goal_answered":
        say(console, (f"{STOPS[ledger.stop_reason]}. ", "bold green"), tally(ledger))
    print_caveats(console, ledger)


def print_caveats(console: Console, ledger: Ledger | None, indent: int = 0) -> None:
    for caveat in caveats(ledger):
        say_item(console, [("! ", "yellow")], (caveat, "bold yellow"), indent=indent)


def print_open_items(console: Console, ledger: Ledger, indent: int) -> None:
    for item in open_items(ledger):
        print_item(console, "?", item, indent)


def print_item(console: Console, mark: str, item: Item, indent: int = 2) -> None:
    lead: list[Piece] = [(mark, MARK_STYLES.get(mark, "dim")), (f" {item.id} ", "bold")]
    say_item(console, lead, one_line(item.text), *_remarks(item.note, item.verified), indent=indent)


def print_entry(console: Console, entry: Evidence, indent: int, quoted: bool = False) -> None:
    remarks = _remarks(origin(entry), entry.verified)
    say_item(console, [(f"{entry.id} ", "cyan")], one_line(entry.summary), *remarks, indent=indent)
    if quoted and entry.quote.strip():
        quote = shortened(one_line(entry.quote), QUOTE_CHARS)
        say_item(console, [("│ ", "dim")], (quote, "dim"), indent=indent + len(entry.id) + 1)


def _remarks(note: str, verified: bool) -> list[Piece]:
    return [(f" ({one_line(note)})" if note else "", "dim"), ("" if verified else f" [{NOT_VERIFIED}]", "yellow")]


class LedgerTrace:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._unverified: set[str] = set()
        self._asked = False

    def heed(self, fact: Fact) -> None:
        """A question closes the ledger only until it is answered, which is not worth a line."""
        if isinstance(fact, Asked | Rerun):
            self._asked = isinstance(fact, Asked)

    def show(self, fact: LedgerChanged | RoundEnded | LedgerConcluded) -> None:
        match fact:
            case LedgerChanged():
                self._show_change(fact)
            case RoundEnded():
                then = " Confronted:" if fact.confrontation else ""
                say(self._console, (f"Round {fact.round} ended.{then}", "bold"), indent=2)
                for line in fact.confrontation.splitlines():
                    say_item(self._console, [("│ ", "yellow")], line, indent=2)
            case LedgerConcluded() if not (self._asked and fact.stop_reason == "abandoned"):
                colour = "green" if fact.stop_reason == "goal_answered" else "yellow"
                say(self._console, (ending(fact.stop_reason, fact.open), f"bold {colour}"), indent=2)

    def _show_change(self, change: LedgerChanged) -> None:
        self._unverified.update(entry.id for entry in change.evidence if not entry.verified)
        for entry in new_evidence(change):
            print_entry(self._console, entry, indent=4)
        for mark, item in turns(change, self._unverified):
            print_item(self._console, mark, item)
