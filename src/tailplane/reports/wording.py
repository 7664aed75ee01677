"""The phrases that every form of a report shares, and `Row`, in which a report's words reach each form."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from tailplane.facts.base import Attribution, Frozen
from tailplane.facts.ci import CiRun
from tailplane.facts.diagnosis import Citation, Failure, LeftOut, Line
from tailplane.facts.lifecycle import Rerun, Waiting
from tailplane.facts.loop import Asked
from tailplane.facts.proof import Proved
from tailplane.facts.record import Fact

ADD_A_MODEL = "tailplane config set model NAME"
QUESTION_CHARS = 300
QUOTE_CHARS = 200
NO_EVIDENCE = "Passing lines and runner boilerplate are no evidence."
NOT_KNOWN = "Your change? Not known."
LOGGED = "The log's own failure:"
# Without a proof, only a broken base branch is observed, in its own log. The others are inferred: "likely".
VERDICTS: dict[Attribution, str] = {
    "this-change": "likely your change",
    "base-broken": "already broken on the base branch",
    "environment": "likely a changed environment",
    "flaky": "likely flaky",
}
PROVED_VERDICTS: dict[Attribution, str] = {
    "this-change": "your change",
    "base-broken": "already broken on the base",
    "environment": "a changed environment",
    "flaky": "flaky",
}
WAITING_ON: dict[Waiting, str] = {
    "runner": "Waiting for a runner",
    "gate": "Waiting at a gate",
    "question": "Waiting for an answer",
    "person": "Waiting on a person",
    "host": "Waiting on an outside agent",
    "halted": "Halted",
}


Tone = Literal["", "good", "warn", "bad", "busy", "muted"]


class Row(NamedTuple):
    """One statement of a report. Only `label` and `more` are free of untrusted text."""

    label: str = ""
    """With its own punctuation."""
    text: str = ""
    names: Sequence[str] = ()
    """Shown as code: tests, paths, a command or a log's words."""
    more: str = ""
    """How many names or lines are left out."""
    note: str = ""
    """Shown in brackets."""
    items: Sequence["Row"] = ()
    diff: Sequence[str] = ()
    """Lines that start with `-` or `+`, shown between the label and the text."""
    tone: Tone = ""
    url: str = ""
    """Where the first name links to, in a form that has links."""
    to_copy: bool = False
    """Whether a line break would spoil it."""


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def totals(failed_tests: int, failures: Sequence[Failure], left_out: LeftOut | None) -> str:
    causes = counted(len(failures) + (left_out.causes if left_out else 0), "cause")
    return f"{counted(failed_tests, 'failed test')}, {causes}" if failed_tests else causes


def more_causes(unshown: Sequence[Failure], left_out: LeftOut | None) -> str:
    """How many causes a report does not show, and whose they are. Empty if it shows all."""
    counts = Counter((each.attribution, each.proof.proved if each.proof else None) for each in unshown)
    counts.update({(name, None): count for name, count in (left_out.attributions if left_out else {}).items()})
    if not (total := counts.total()):
        return ""
    order: tuple[Attribution, ...] = ("this-change", "unknown", "base-broken", "environment", "flaky")
    kinds = sorted(+counts, key=lambda kind: (order.index(kind[0]), not kind[1]))
    parts = ", ".join(f"{counts[kind]:,} {_in_a_count(*kind)}" for kind in kinds)
    return counted(total, "more cause") + ("" if kinds == [("unknown", None)] else f" ({parts})")


def _in_a_count(attribution: Attribution, proved: Proved | None) -> str:
    if attribution == "unknown":
        return f"{proved} but not attributed" if proved else "not attributed"
    return f"{proved} to be {PROVED_VERDICTS[attribution]}" if proved else VERDICTS[attribution]


def verdict_elsewhere(attribution: Attribution, proved: Proved | None) -> str:
    """What a flight found of another build, whose change is not the reader's. Empty if it found nothing."""
    said = f"{PROVED_VERDICTS.get(attribution, 'a cause')}, {proved} there" if proved else VERDICTS.get(attribution, "")
    return said.replace("your change", "that build's change")


def found_elsewhere(flight: int, attribution: Attribution, proved: Proved | None) -> str:
    """`verdict_elsewhere`, with the flight that gave it."""
    if proved and attribution == "unknown":
        return f"flight {flight} {proved} its cause there"
    verdict = verdict_elsewhere(attribution, proved)
    return verdict and f"flight {flight} found: {verdict}"


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since a path's line number and an error's reason come last."""
    head = (most - 1) * 2 // 5
    return text if len(text) <= most else f"{text[:head]}…{text[len(text) - (most - 1 - head) :]}"


def subject(run: CiRun | None, intent: str) -> str:
    if run is None:
        return shortened(intent, 60)
    return f"{run.repository} PR #{run.pull_request.number}" if run.pull_request else f"{run.repository} run {run.id}"


def goes_to(destination_kind: str) -> str:
    return "the record only" if destination_kind == "none" else destination_kind


def place(citation: Citation) -> str:
    lines = f"{citation.first}" if citation.first == citation.last else f"{citation.first}-{citation.last}"
    return f"{citation.source}{':' if citation.is_of_a_file else ' '}{lines}"


def dollars(cost: float | None) -> str:
    return "price unknown" if cost is None else f"${cost:.2f}" if cost >= 0.1 or cost == 0 else f"${cost:.4f}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 1):g} s"
    minutes = seconds / 60
    return f"{round(minutes, 1):g} min" if minutes < 60 else f"{round(minutes / 60, 1):g} h"


def numbered(lines: Sequence[Line]) -> Iterator[str]:
    """Lines beside their numbers, with a mark where some were left out."""
    width = len(str(lines[-1].n)) if lines else 0
    for index, line in enumerate(lines):
        if index and line.n > lines[index - 1].n + 1:
            yield "⋮".rjust(width)
        yield f"{line.n:>{width}}  {line.text}"


class Answer(Frozen):
    by: str
    text: str


def answers_in(facts: Sequence[Fact]) -> tuple[Answer | None, ...]:
    """One for each question, in order. None where nobody replied."""
    answers: list[Answer | None] = []
    for fact in facts:
        if isinstance(fact, Asked):
            answers.append(None)
        elif isinstance(fact, Rerun) and fact.cause == "answered" and answers:
            answers[-1] = Answer(by=fact.by, text=fact.note)
    return tuple(answers)
