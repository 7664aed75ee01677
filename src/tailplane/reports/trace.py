"""The words of a trace, in a terminal or on a page."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Set

from tailplane.facts.errors import Damaged, Pruned
from tailplane.facts.ledger import Evidence, Hypothesis, LedgerChanged
from tailplane.facts.lifecycle import Edits, Rerun
from tailplane.facts.loop import ModelCalled, ToolCalled
from tailplane.facts.proof import Established, ExperimentRan
from tailplane.facts.text import clip, some_of
from tailplane.reports.escaping import one_line
from tailplane.reports.ledger import Item, blocking
from tailplane.reports.proofs import RESULTS, run_text
from tailplane.reports.wording import dollars

RERUNS = {
    "handed-off": "Handed off to a new attempt, which is told what this one tried.",
    "resumed": "Resumed as a new attempt.",
    "answered": "Answered, so a new attempt starts.",
}
STARTS_FROM: dict[Edits, str] = {
    "kept": "with the earlier edits in place",
    "fresh": "from the pinned commit, as asked",
    "out-of-scope": "from the pinned commit, as the earlier edits broke the scope",
}
_ARGUMENT_CHARS = 200
_FENCED_RESULT = re.compile(
    r"\A(?P<heading>.*)\n<(?P<tag>data-[0-9a-f]{8}x*)>\n(?P<body>(?s:.*))\n</(?P=tag)>(?P<cut>\n.*|)\Z"
)
_RECORDING_TOOLS = frozenset(
    {"add_hypothesis", "add_gap", "add_evidence", "decide_hypothesis", "resolve_gap", "supersede_hypothesis"}
    | {"request_stop", "record_round"}
)


def rerun_text(rerun: Rerun) -> str:
    return RERUNS[rerun.cause] + (f" It starts {STARTS_FROM[rerun.edits]}." if rerun.edits else "")


def shown_by_its_effect(call: ToolCalled) -> bool:
    return call.tool in _RECORDING_TOOLS and not call.refused


def call_text(call: ToolCalled) -> str:
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items())
    return one_line(f"{call.tool}({clip(arguments, _ARGUMENT_CHARS)})")


def request_text(call: ModelCalled) -> str:
    return f"{call.model} · {call.input_tokens:,} tokens in, {call.output_tokens:,} out · {dollars(call.cost)}"


def experiment_text(ran: ExperimentRan) -> str:
    why = f" · {one_line(ran.why)}" if ran.why and ran.run.result == "other" else ""
    return f"{RESULTS[ran.run.result].words} · {run_text(ran.run)}{why}"


def finding_text(found: Established) -> str:
    return one_line(found.text) + (" The findings above no longer stand." if found.afresh else "")


def without_fence(result: str) -> str:
    """A tool's result without the tags that mark it as data for the model. Cited lines keep their numbers."""
    return _FENCED_RESULT.sub(r"\g<heading>\n\n\g<body>\g<cut>", result)


def output_text(read_blob: Callable[[str], Iterable[bytes]], blob: str) -> str:
    """What a tool or a run printed, or why the store no longer has it."""
    try:
        return without_fence(b"".join(read_blob(blob)).decode(errors="replace"))
    except Pruned:
        return "This output has been pruned from the store."
    except Damaged as damage:
        return str(damage)


def new_evidence(change: LedgerChanged) -> list[Evidence]:
    """The evidence that a change adds, except tools' results, which the trace shows beside their calls."""
    return [entry for entry in change.evidence if not (entry.body and entry.kind == "observation" and entry.verified)]


def turns(change: LedgerChanged, unverified: Set[str]) -> Iterator[tuple[str, Item]]:
    """What became of each gap and hypothesis, with its mark."""
    for gap in change.gaps:
        if gap.status == "open":
            yield "?", Item(gap.id, gap.question, blocking(gap))
        else:
            text = f"resolved by {some_of(gap.cites)}: {gap.question}"
            yield "·", Item(gap.id, text, verified=unverified.isdisjoint(gap.cites))
    for one in change.hypotheses:
        mark, verdict = _turn(one)
        yield mark, Item(one.id, verdict + one.statement, verified=one.verified)


def _turn(one: Hypothesis) -> tuple[str, str]:
    if one.superseded_by:
        return "-", f"superseded by {one.superseded_by}: "
    if one.status == "open":
        return "?", ""
    return "✗" if one.status == "refuted" else "✓" if one.verified else "~", f"{one.status} by {some_of(one.cites)}: "
