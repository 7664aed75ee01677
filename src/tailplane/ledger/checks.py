"""What the operations refuse, each with what to do instead."""

import re
from collections.abc import Iterable, Sequence

from tailplane.facts.ledger import Evidence
from tailplane.ledger.state import Investigation, Refused

STATEMENT_CHARS = 500
MOST_IDS = 50
_ID = re.compile(r"([HEG])([1-9][0-9]{0,5})")
_NOUNS = {"H": "hypothesis", "E": "evidence", "G": "gap"}


def still_going(state: Investigation) -> None:
    if state.stop_reason:
        raise Refused(f"The investigation has ended ({state.stop_reason}), so it cannot change: give your answer.")


def one_statement(text: str, what: str, most: int = STATEMENT_CHARS) -> str:
    line = " ".join(text.split())
    if not line:
        raise Refused(f"The {what} is empty: say it in one sentence.")
    if len(line) > most:
        raise Refused(f"The {what} has {len(line):,} characters: say it in {most:,} at most.")
    return line


def room_for_one_more(held: int, cap: int, what: str, instead: str) -> None:
    if held >= cap:
        raise Refused(f"The cap of {cap:,} {what} is reached: {instead}.")


def position(written: str, letter: str, held: int) -> int:
    found = _ID.fullmatch(written.strip().upper())
    if found and found[1] == letter and int(found[2]) <= held:
        return int(found[2]) - 1
    there = f"use one of {letter}1 to {letter}{held}" if held > 1 else f"use {letter}1" if held else "add one first"
    raise Refused(f"There is no {_NOUNS[letter]} {written[:20]!r}: {there}.")


def positions(ids: Iterable[str], letter: str, held: int, argument: str) -> list[int]:
    if isinstance(ids, str):
        raise Refused(f'`{argument}` must be a list of ids, such as ["{letter}1"].')
    found = list(dict.fromkeys(position(one, letter, held) for one in ids))
    if not found:
        raise Refused(f"`{argument}` is empty: give the id of at least one {_NOUNS[letter]} entry.")
    if len(found) > MOST_IDS:
        raise Refused(f"`{argument}` has {len(found):,} ids: give the {MOST_IDS} that matter most.")
    return found


def cited(state: Investigation, cites: Sequence[str]) -> list[Evidence]:
    """The entries that `cites` names. Raises `Refused` if there are none, or one does not exist."""
    return [state.evidence[at] for at in positions(cites, "E", len(state.evidence), "cites")]


def unblocked(state: Investigation, hypothesis: str) -> None:
    if gaps := [gap.id for gap in state.gaps if gap.status == "open" and hypothesis in gap.blocks]:
        raise Refused(f"{hypothesis} is blocked by {', '.join(gaps[:10])}: resolve each with evidence first.")
