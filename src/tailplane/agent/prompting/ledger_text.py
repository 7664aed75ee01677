"""The ledger as the model is told it, in a number of tokens that does not depend on how much it holds."""

from collections.abc import Iterable, Sequence

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import clip_tokens, estimate_tokens, fence, paragraphs
from tailplane.agent.tools.base import RESULT_TOKENS, body_of
from tailplane.facts.ledger import Evidence, Hypothesis
from tailplane.facts.text import clip
from tailplane.ledger import Investigation, confrontation

_ROW_CHARS = 160
_RECAP_TOKENS = 500
_DECISION_TOKENS = 2000
_GROUNDS_TOKENS = 6000
_MOST_GROUNDS = 30
_RUN_CHARS = 2400


def recap(state: Investigation, scale: float) -> str:
    """What a round starts from. The newest items are listed, and no evidence's text."""
    tokens = int(_RECAP_TOKENS * scale)
    evidence = (clip(f"{entry.id} {entry.summary}", _ROW_CHARS) for entry in reversed(state.evidence))
    return paragraphs(
        _section("Decided", (clip(row, _ROW_CHARS) for row in _decisions(state)), tokens),
        _section(f"Evidence, of {len(state.evidence)} entries that read_evidence gives in full", evidence, tokens),
        _still_open(state),
    )


def findings(state: Investigation, sources: Sources, scale: float) -> str:
    """What the answer is written from: each decision, the text of the evidence behind it, and what is open."""
    grounds = _grounds(state)
    is_part = len(grounds) < len(state.evidence)
    each = min(int(_GROUNDS_TOKENS * scale) // max(len(grounds), 1), RESULT_TOKENS)
    return paragraphs(
        f"The investigation has ended: {state.stop_reason}.",
        _section("Decided", _decisions(state), int(_DECISION_TOKENS * scale)),
        *(f"Evidence {entry.id}:\n{fence(clip_tokens(in_full(entry, sources), each))}" for entry in grounds),
        f"That is {len(grounds)} of the {len(state.evidence)} entries of evidence." if is_part else "",
        _still_open(state) if state.hypotheses else "No hypothesis was put forward, so nothing is supported.",
    )


def in_full(entry: Evidence, sources: Sources) -> str:
    parts = [entry.summary, f"Cites: {', '.join(entry.cites)}" if entry.cites else ""]
    if entry.body:
        text = sources.blob_text(entry.body)
        parts.append(_ending(text) if entry.is_a_run else body_of(text))
    else:
        parts += [entry.source, entry.quote]
    return "\n".join(filter(None, parts))


def _ending(output: str) -> str:
    """A command says last how it ended."""
    if len(output) <= _RUN_CHARS:
        return output
    return "… the last lines of its output:\n" + output[-_RUN_CHARS:].split("\n", 1)[-1]


def _standing(state: Investigation) -> list[Hypothesis]:
    """The decisions that were not superseded: proved and supported ones first, then the newest."""
    decided = (one for one in reversed(state.hypotheses) if one.status != "open" and not one.superseded_by)
    return sorted(decided, key=lambda one: (one.status != "proved", one.status != "supported"))


def _decisions(state: Investigation) -> Iterable[str]:
    return (f"{one.id} {one.status} by {','.join(one.cites)}: {one.statement}" for one in _standing(state))


def _grounds(state: Investigation) -> Sequence[Evidence]:
    """What the decisions rest on, down to the observations. With no decision, the newest evidence."""
    ids = list(dict.fromkeys(cited for one in _standing(state) for cited in one.cites))
    found: list[Evidence] = []
    while len(found) < min(len(ids), _MOST_GROUNDS):
        found.append(state.evidence[int(ids[len(found)][1:]) - 1])
        ids += [cited for cited in found[-1].cites if cited not in ids]
    return found or list(state.evidence[-6:])


def _still_open(state: Investigation) -> str:
    left = confrontation(state)
    return f"Open:\n{fence(str(left))}" if left.ids else str(left)


def _section(heading: str, rows: Iterable[str], tokens: int) -> str:
    kept: list[str] = []
    for row in rows:
        tokens -= estimate_tokens(row) + 1
        if tokens < 0 and kept:
            kept.append("…")
            break
        kept.append(row)
    text = "\n".join(kept)
    return f"{heading}:\n{fence(text)}" if kept else ""
