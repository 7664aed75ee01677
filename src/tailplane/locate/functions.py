"""Ranks the definitions in one file."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tailplane.facts.context import Definition
from tailplane.locate.outline import Span, outline
from tailplane.locate.roles import ending
from tailplane.locate.signals import Signals
from tailplane.locate.words import identifiers, phrases, stems

_STRETCH = 60


class Scored(NamedTuple):
    score: float
    words: float
    """The part of the score that comes from words shared with the ticket."""
    title_words: float
    title_name: float
    """How much of the title its name spells."""
    span: Span
    reasons: list[str]
    shared: list[str]

    def definition(self, signals: Signals) -> Definition:
        reasons = [*self.reasons, words_reason(signals, self.shared)] if self.shared else self.reasons
        return Definition(name=self.span.name, first=self.span.first, last=self.span.last, reasons=tuple(reasons))


def ranked_functions(signals: Signals, file: int, source: bytes) -> list[Scored]:
    ticket = signals.ticket
    worth = {
        stem: signals.rarity(stem) * (1 + math.log(count) + (stem in ticket.title_words))
        for stem, count in ticket.words.items()
    }
    matching = {name for name in set(identifiers(source)) if not worth.keys().isdisjoint(stems(name))}
    pointed = {mention.line: mention.how for mention in signals.mentions if mention.file == file and mention.line}
    quotes = "quoted text" in signals.said[file]
    lines = source.split(b"\n")
    scale = sum(sorted(worth.values())[-10:]) or 1
    scored = []
    for span, numbers in _own_lines(outline(source, ending(signals.files[file].path)), len(lines)):
        body = b"\n".join([lines[number - 1] for number in numbers])
        tokens = identifiers(body)
        found = {stem for name in matching.intersection(tokens) for stem in stems(name) if stem in worth}
        shared = sorted(found, key=lambda stem: (-worth[stem], stem))
        damping = 0.75 + 0.25 * max(len(tokens), 50) / 120
        words = sum(worth[stem] for stem in shared) / damping
        title = sum(signals.rarity(stem) for stem in shared if stem in ticket.title_words) / damping**0.5
        name = span.name.encode()
        score = (words + sum(worth.get(stem, 0) for stem in stems(name)) / 2) / scale
        reasons = []
        if line := next((line for line in pointed if line in numbers), None):
            score += 4 if pointed[line] == "link" else 3
            reasons.append(f"holds line {line}, which the ticket points at")
        if ticket.names.get(name) == 1:
            score += 0.8 if name in ticket.title_names else 0.4
            reasons.append("named in the ticket")
        if quotes and len(ticket.phrases.keys() & phrases(body)) > 1:
            score += 0.5
            reasons.append("has text that the ticket quotes")
        if reasons or shared:
            own = set(stems(name))
            spelled = [signals.rarity(stem) for stem in own if stem in ticket.title_words]
            title_name = math.fsum(spelled) * len(spelled) / (len(own) or 1)
            scored.append(Scored(score, words, title, title_name, span, reasons, shared))
    return sorted(scored, key=lambda function: -function.score)


def shared_pairs(signals: Signals, source: bytes) -> float:
    """The worth of the words that stand side by side both in the ticket's prose and in the file."""
    words = [stem for name in identifiers(source) for stem in stems(name)]
    pairs = signals.ticket.pairs.intersection(pairwise(words))
    return math.fsum(min(map(signals.rarity, pair)) + 0.5 for pair in pairs) / math.pow(len(words) + 2000, 0.3)


def defines_a_type_in_the_title(signals: Signals, functions: list[Scored]) -> bool:
    names = (function.span.name for function in functions)
    return any(name[:1].isupper() and name.encode() in signals.ticket.title_names for name in names)


def words_reason(signals: Signals, shared: list[str]) -> str:
    spelled = list(dict.fromkeys(signals.ticket.spelling.get(stem, stem) for stem in shared))
    return f"shares words with the ticket: {', '.join(spelled[:5])}"


def _own_lines(spans: list[Span], count: int) -> Iterator[tuple[Span, list[int]]]:
    """Each definition's lines, without those of nested ones. Other lines are grouped into nameless spans."""
    owner: dict[int, Span] = {}
    stretches = [Span("", first, min(first + _STRETCH - 1, count)) for first in range(1, count + 1, _STRETCH)]
    for span in (*stretches, *spans):
        owner.update(dict.fromkeys(range(span.first, span.last + 1), span))
    lines: dict[Span, list[int]] = {}
    for number, span in owner.items():
        lines.setdefault(span, []).append(number)
    yield from lines.items()
