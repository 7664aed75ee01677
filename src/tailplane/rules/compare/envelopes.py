"""Two composed envelopes, field by field."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

from tailplane.facts.changes import RuleChange
from tailplane.facts.envelope import Envelope
from tailplane.facts.ledger import MOST_EVIDENCE, MOST_HYPOTHESES
from tailplane.rules.compare import abilities, paths
from tailplane.rules.compare.differences import Difference, at
from tailplane.rules.compare.obligations import compare_obligations, discharges, requires
from tailplane.rules.compare.values import allowed, capped, neutral, switched, unordered
from tailplane.rules.sections import hyphenated
from tailplane.rules.values import written_duration


def _inherited(what: str, old: tuple[str, ...] | None, new: tuple[str, ...] | None, /) -> Iterator[Difference]:
    """A list whose only entry goes to a flight that names none."""
    inherits = f"; a flight that names none now gets `{new[0]}`" if new and len(new) == 1 else ""
    for direction, why in allowed(what, old, new):
        yield direction, why + inherits
        inherits = ""


_FIELDS: dict[str, Callable[[Any, Any], Iterable[Difference]]] = {
    "repositories": partial(_inherited, "repository"),
    "environments": partial(_inherited, "environment"),
    "models": partial(allowed, "model"),
    "learned": abilities.learned,
    "mcp_servers": abilities.mcp_servers,
    "scope": paths.scope,
    "hidden": paths.hidden,
    "readable": paths.readable,
    "brief": partial(neutral, "rewords the brief, which grants nothing"),
    "instructions": partial(neutral, "changes the instructions, which grant nothing"),
    "accepts": partial(allowed, "subject"),
    "consults": partial(allowed, "findings of"),
    "produces": abilities.produces,
    "without_model": abilities.without_model,
    "loop.name": partial(neutral, "renames the loop"),
    "loop.executor": partial(unordered, "the executor"),
    "loop.model": partial(unordered, "the model"),
    "loop.moves": abilities.moves,
    "loop.mcp": abilities.mcp_tools,
    "loop.tests": partial(unordered, "the test command"),
    "loop.discharges": discharges,
    "loop.on_exhaustion": partial(
        switched,
        "handoff-to-agent",
        "an agent now runs again when time runs out, where a person took over",
        "a person now takes over when time runs out, where an agent ran again",
    ),
    "loop.budget.wall_clock": partial(capped, "each attempt's time", show=written_duration),
    "loop.budget.attempts": partial(capped, "automatic reruns"),
    "loop.budget.tool_calls": partial(capped, "tool calls in a round"),
    "loop.budget.rounds": partial(capped, "rounds"),
    "loop.budget.hypotheses": partial(capped, "hypotheses", unset=MOST_HYPOTHESES),
    "loop.budget.evidence": partial(capped, "evidence entries", unset=MOST_EVIDENCE),
    "loop.budget.tokens": partial(capped, "tokens"),
    "loop.budget.cost": partial(capped, "cost", show="${:,.10g}".format),
    "destination.name": partial(neutral, "renames the destination"),
    "destination.kind": partial(unordered, "where work lands"),
    "destination.branch": partial(unordered, "the branch that work is pushed to"),
    "destination.preserve_unadmitted": partial(
        switched, True, "now pushes work that was not accepted", "no longer pushes work that was not accepted"
    ),
    "destination.may_perform": partial(allowed, "tracker action"),
    "destination.may_write": partial(allowed, "tracker field"),
    "destination.opens": partial(allowed, "opening of"),
    "destination.opens_as": partial(
        switched, "auto", "proposed flights now open without approval", "proposed flights now wait for approval"
    ),
    "destination.cap_per_pass": partial(capped, "flights opened at once"),
}


def compare_envelopes(old: Envelope, new: Envelope) -> Iterator[RuleChange]:
    for field, compare in _FIELDS.items():
        before, after = _in_effect(old, field), _in_effect(new, field)
        if before != after and not _made_moot(field, old, new):
            yield from at(_as_written(field), compare(before, after))
    yield from compare_obligations(old.obligations, new.obligations)
    yield from at("destinations.requires", requires(old, new))


def _made_moot(field: str, old: Envelope, new: Envelope) -> bool:
    if field == "loop.budget.attempts":
        return (old.loop.on_exhaustion, new.loop.on_exhaustion) == ("handoff-to-agent", "handoff-to-human")
    return field == "without_model" and new.loop.executor != "frontier"


def _in_effect(envelope: Envelope, field: str) -> object:
    if field == "repositories" and envelope.repositories:
        return tuple(name.lower() for name in envelope.repositories)
    return attrgetter(field)(envelope)


def _as_written(field: str) -> str:
    section, _, setting = hyphenated(field).partition(".")
    if setting:
        return f"{section}s.{setting}"
    return f"context.{section}" if section in ("scope", "hidden", "readable") else section
