"""A ledger laid out as a graph: a map of every link, and a branch for each hypothesis that carries the words."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tailplane.facts.ledger import Evidence, Gap, Hypothesis, Ledger

_STEP, _MARGIN, _HALF_HEIGHT = 68, 36, 13
_GAPS_Y, _HYPOTHESES_Y, _DERIVED_Y, _OBSERVED_Y = range(4)
_ROW = 78
_DEEPEST = 3
_WIDEST_MAP = 800
_MOST_NODES_OF_A_PART = 10
_MOST_UNFOLDED = 6
_STANDINGS = ("Proved", "Supported", "Supported by a report", "Open", "Ruled out", "Superseded")


class Style(NamedTuple):
    """How a state is drawn: by a mark and a word, so that colour is never the only sign."""

    mark: str
    word: str
    tone: str


class Node(NamedTuple):
    id: str
    text: str
    look: Style
    verified: bool
    item: Hypothesis | Evidence | Gap

    @property
    def shape(self) -> str:
        return type(self.item).__name__.lower()


class Link(NamedTuple):
    to: str
    verb: str


class Branch(NamedTuple):
    node: Node
    verb: str
    children: list["Branch"]
    is_first: bool
    """A node is drawn in full once, and later only named."""


class Map(NamedTuple):
    width: int
    height: int
    nodes: list[tuple[Node, int, int]]
    edges: list[tuple[str, str]]
    """Each one's path and verb."""
    is_whole: bool


class Graph(NamedTuple):
    maps: list[Map]
    """One, or where that would be too wide to follow, one for each hypothesis."""
    standings: list[tuple[str, int]]
    branches: list[Branch]
    folded: list[Branch]
    rest: list[Branch]
    """What no hypothesis has near it."""


def graph_of(ledger: Ledger) -> Graph:
    items: list[Hypothesis | Evidence | Gap] = [*ledger.hypotheses, *ledger.gaps, *ledger.evidence]
    nodes = {item.id: _node(item) for item in items}
    links = {item.id: [Link(cited, _verb(item)) for cited in item.cites] for item in items}
    for gap in ledger.gaps:
        for blocked in gap.blocks:
            links[blocked].append(Link(gap.id, "blocked by" if gap.status == "open" else "waited on"))
    drawn: set[str] = set()

    def branch(link: Link, depth: int) -> Branch:
        if link.to in drawn or depth > _DEEPEST:
            return Branch(nodes[link.to], link.verb, [], False)
        drawn.add(link.to)
        return Branch(nodes[link.to], link.verb, [branch(one, depth + 1) for one in links[link.to]], True)

    roots = [one.id for one in ledger.hypotheses]
    if len(roots) > _MOST_UNFOLDED:
        roots.sort(key=lambda name: _STANDINGS.index(nodes[name].look.word))
    branches = [branch(Link(name, ""), 0) for name in roots]
    rest = [branch(Link(name, ""), _DEEPEST) for name in nodes if name not in drawn]
    maps = [_map(roots, nodes, links, len(nodes))] if roots else []
    if maps and maps[0].width > _WIDEST_MAP:
        maps = [_map([name], nodes, links, _MOST_NODES_OF_A_PART) for name in roots]
    counts = Counter(nodes[name].look.word for name in roots)
    standings = [(word.lower(), counts[word]) for word in _STANDINGS if counts[word]]
    return Graph(maps, standings, branches[:_MOST_UNFOLDED], branches[_MOST_UNFOLDED:], rest)


def _node(item: Hypothesis | Evidence | Gap) -> Node:
    match item:
        case Hypothesis():
            return Node(item.id, item.statement, _style(item), item.verified, item)
        case Evidence():
            return Node(item.id, item.summary, Style("", item.kind.capitalize(), ""), item.verified, item)
    look = Style("?", "Open gap", "warn") if item.status == "open" else Style("✓", "Resolved gap", "")
    return Node(item.id, item.question, look, True, item)


def _style(one: Hypothesis) -> Style:
    if one.superseded_by:
        return Style("→", "Superseded", "superseded")
    if one.status == "proved":
        return Style("✓", "Proved", "good")
    if one.status == "supported":
        return Style("✓", "Supported", "good") if one.verified else Style("~", "Supported by a report", "warn")
    return Style("✗", "Ruled out", "bad") if one.status == "refuted" else Style("?", "Open", "warn")


def _verb(item: Hypothesis | Evidence | Gap) -> str:
    if isinstance(item, Evidence):
        return "drawn from"
    return "cites" if item.status == "open" else f"{item.status} by"


def _map(roots: Sequence[str], nodes: dict[str, Node], links: dict[str, list[Link]], most: int) -> Map:
    """Depth first from each hypothesis, with a node placed no further left than the one that led to it."""
    places: dict[str, tuple[int, int]] = {}
    free = [0] * 4
    waiting = [(name, "") for name in reversed(roots)]
    while waiting and len(places) < most:
        name, parent = waiting.pop()
        if name not in places:
            row = _row(nodes[name].item)
            column = max(free[row], places[parent][0]) if parent else max(free)
            places[name], free[row] = (column, row), column + 1
            waiting += [(link.to, name) for link in reversed(links[name])]
    rows = sorted({row for _, row in places.values()})
    at = {name: (_MARGIN + x * _STEP, _MARGIN + rows.index(row) * _ROW) for name, (x, row) in places.items()}
    edges = [(_curve(at[name], at[link.to]), link.verb) for name in at for link in links[name] if link.to in at]
    for name in roots:
        if isinstance(one := nodes[name].item, Hypothesis) and one.supersedes and one.supersedes in at:
            edges.append((_curve(at[one.supersedes], at[name]), "superseded by"))
    width, height = 2 * _MARGIN + (max(free) - 1) * _STEP, 2 * _MARGIN + (len(rows) - 1) * _ROW
    return Map(
        width,
        height,
        [(nodes[name], *point) for name, point in at.items()],
        edges,
        all(name in at for name, _ in waiting),
    )


def _row(item: Hypothesis | Evidence | Gap) -> int:
    if isinstance(item, Evidence):
        return _OBSERVED_Y if item.kind == "observation" else _DERIVED_Y
    return _GAPS_Y if isinstance(item, Gap) else _HYPOTHESES_Y


def _curve(start: Sequence[int], end: Sequence[int]) -> str:
    (x1, y1), (x2, y2) = start, end
    if y1 == y2:
        top = y1 - _HALF_HEIGHT
        return f"M{x1} {top}C{x1} {top - 26} {x2} {top - 26} {x2} {top}"
    rim = _HALF_HEIGHT if y2 > y1 else -_HALF_HEIGHT
    return f"M{x1} {y1 + rim}C{x1} {(y1 + y2) // 2} {x2} {(y1 + y2) // 2} {x2} {y2 - rim}"
