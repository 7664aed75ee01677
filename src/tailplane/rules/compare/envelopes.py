"""Compares two composed envelopes, field by field."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from tailplane.facts.changes import RuleChange
from tailplane.facts.envelope import DEFAULT_PROOF_SECONDS, DEFAULT_RUNS, Envelope, McpServer
from tailplane.facts.ledger import MOST_EVIDENCE, MOST_HYPOTHESES
from tailplane.rules.compare.differences import (
    Difference,
    allowed,
    at,
    capped,
    lacking,
    listed,
    neutral,
    switched,
    unordered,
)
from tailplane.rules.compare.obligations import compare_obligations, discharges, requires
from tailplane.rules.scopes import contains, example_outside
from tailplane.rules.secret_files import is_secret_file
from tailplane.rules.sections import hyphenated
from tailplane.rules.values import written_duration

_PRODUCTS_THAT_BIND = {
    "loop.ledger": "gives the agent the ledger's tools",
    "loop.question": "gives the agent the `ask` tool",
    "loop.diagnosis": "adds a model call whose diagnosis becomes the result",
}


def scope(old: str, new: str) -> Iterator[Difference]:
    move = f"the scope goes from `{old}` to `{new}`"
    if gained := example_outside(old, new):
        yield "loosens", f"now allows editing `{gained}`: {move}"
    elif not contains(old, new):
        yield "loosens", f"{move}, which is too intricate to tell that it allows no new file"
    elif lost := example_outside(new, old):
        yield "tightens", f"no longer allows editing `{lost}`: {move}"
    else:
        yield "same", f"{move}, which allows no new file"


def hidden(old: Sequence[str], new: Sequence[str]) -> Iterator[Difference]:
    for pattern in dict.fromkeys(each for each in old if each not in new):
        if shown := example_outside(new, pattern):
            gain = "lets tests see" if is_secret_file(shown) else "allows reading"
            yield "loosens", f"now {gain} `{shown}`, which `{pattern}` hid"
        elif not contains(new, pattern):
            yield "loosens", f"drops `{pattern}`, and the rest are too intricate to tell that its files stay hidden"
    for pattern in dict.fromkeys(each for each in new if each not in old):
        if concealed := example_outside(old, pattern):
            yield "tightens", f"no longer allows reading `{concealed}`, which `{pattern}` hides"


def readable(old: Sequence[str], new: Sequence[str]) -> Iterator[Difference]:
    """Any new readable path loosens, even an innocent-looking one: the file may have been renamed from a secret."""
    for pattern in new:
        if not contains(old, pattern):
            yield "loosens", f"now lets tools read the secret files that match `{pattern}`, and send them to a model"
    for pattern in old:
        if not contains(new, pattern):
            yield "tightens", f"no longer lets tools read every secret file that matches `{pattern}`"


def moves(old: Sequence[str], new: Sequence[str]) -> Iterator[Difference]:
    runners = {
        "experiment": "running the repository's code, at many commits, in the sandbox",
        "repair": "changing files to undo, pin or reformat a proved cause",
    }
    for name, meaning in runners.items():
        if name in new and name not in old:
            yield "loosens", f"now allows `{name}`: {meaning}"
        elif name in old and name not in new:
            yield "tightens", f"no longer allows `{name}`"
    old, new = ([move for move in side if move not in runners] for side in (old, new))
    if "anything" in new and "anything" not in old:
        yield "loosens", "now allows `anything`: every move, and running any command"
    elif "anything" in old and "anything" not in new:
        yield "tightens", f"no longer allows `anything`, only {listed(new) or 'tools that need no move'}"
    elif "anything" not in old:
        yield from allowed("move", old, new)


def mcp_tools(old: Sequence[str], new: Sequence[str]) -> Iterator[Difference]:
    yield from (("loosens", f"now allows calling `{tool}`") for tool in _tools_beyond(old, new))
    for tool in _tools_beyond(new, old):
        yield "tightens", f"no longer allows calling {'all of ' if tool.endswith('/*') else ''}`{tool}`"


def mcp_servers(old: Mapping[str, McpServer], new: Mapping[str, McpServer]) -> Iterator[Difference]:
    yield from (("tightens", f"removes the MCP server `{name}`") for name in lacking(new, old))
    for name, server in new.items():
        if name not in old:
            yield "loosens", f"adds the MCP server `{name}`"
        elif edited := [field for field, value in server if value != getattr(old[name], field)]:
            yield "loosens", f"changes {listed(edited)} of the MCP server `{name}`, so its tools may do more"


def produces(old: Sequence[str], new: Sequence[str]) -> Iterator[Difference]:
    for fact in lacking(new, old):
        yield "loosens", f"no longer produces `{fact}`, which switches off any obligation that depends on it"
    for fact in lacking(old, new):
        if fact in _PRODUCTS_THAT_BIND:
            yield "loosens", f"now produces `{fact}`, which {_PRODUCTS_THAT_BIND[fact]}"
        else:
            yield "tightens", f"now produces `{fact}`, so obligations that depend on it can apply"


def learned(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Difference]:
    for environment in sorted({*old, *new}):
        if old.get(environment) != new.get(environment):
            yield "loosens", f"changes the advice that every agent in `{environment}` is given"


def without_model(old: str | None, new: str | None) -> Iterator[Difference]:
    if new is None:
        yield "tightens", f"with no model it is now refused, where `{old}` flew in its place"
    else:
        before = f"`{old}` did" if old else "it was refused"
        yield "loosens", f"with no model `{new}` now flies in its place, under its own rules, where {before}"


def _tools_beyond(granted: Sequence[str], wanted: Sequence[str]) -> list[str]:
    return [tool for tool in lacking(granted, wanted) if f"{tool.partition('/')[0]}/*" not in granted]


def _inherited(what: str, old: tuple[str, ...] | None, new: tuple[str, ...] | None, /) -> Iterator[Difference]:
    """As `allowed`, for a list whose only entry is also the default of a flight that names none."""
    inherits = f"; a flight that names none now gets `{new[0]}`" if new and len(new) == 1 else ""
    for direction, why in allowed(what, old, new):
        yield direction, why + inherits
        inherits = ""


_FIELDS: dict[str, Callable[[Any, Any], Iterable[Difference]]] = {
    "repositories": partial(_inherited, "repository"),
    "environments": partial(_inherited, "environment"),
    "models": partial(allowed, "model"),
    "learned": learned,
    "mcp_servers": mcp_servers,
    "scope": scope,
    "hidden": hidden,
    "readable": readable,
    "brief": partial(neutral, "rewords the brief, which grants nothing"),
    "instructions": partial(neutral, "changes the instructions, which grant nothing"),
    "accepts": partial(allowed, "subject"),
    "consults": partial(allowed, "findings of"),
    "produces": produces,
    "without_model": without_model,
    "loop.name": partial(neutral, "renames the loop"),
    "loop.executor": partial(unordered, "the executor"),
    "loop.model": partial(unordered, "the model"),
    "loop.moves": moves,
    "loop.mcp": mcp_tools,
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
    "loop.budget.runs": partial(capped, "experiments", unset=DEFAULT_RUNS),
    "loop.budget.proof_time": partial(
        capped, "the time for experiments", show=written_duration, unset=DEFAULT_PROOF_SECONDS
    ),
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
