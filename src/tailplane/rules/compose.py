"""Root, a work kind's chain and a repository's narrowings, combined into the envelope of one flight."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from tailplane.facts.envelope import NO_SCOPE, Destination, Envelope, Loop, Obligation, Product
from tailplane.facts.errors import BadInput
from tailplane.facts.people import ADMIN
from tailplane.rules.documents import ROOT, WORK_KINDS, Narrowing, Root, Rules
from tailplane.rules.inheritance import Flattened, chain_of, flatten
from tailplane.rules.loading.problems import advice, quoted
from tailplane.rules.scopes import contains
from tailplane.rules.sections import DestinationSection, LoopSection, ObligationSection

EVERYWHERE = "**"
OPENING_GATE = "open-flights"

_KINDLESS_PRODUCES = tuple(fact for fact in get_args(Product) if fact not in ("loop.diagnosis", "loop.ledger"))
_READ_ONLY = {
    "executor": "frontier",
    "moves": ["history", "propose-landing", "read", "search"],
    "budget": {"wall-clock": "20m"},
}


def compose(rules: Rules, kind: str | None, narrowings: Mapping[str, Narrowing] | None = None) -> Envelope:
    root = rules.root
    chain, work = work_of(rules, kind)
    [(loop_name, loop)] = work.loops.items()
    [(destination_name, destination)] = work.destinations.items()
    scope = overlap(root.context.scope, work.scope)
    if scope is None:
        raise BadInput(f"Neither of the scopes of root and {kind} contains the other: narrow one of them.")

    obligations = root.obligations | work.obligations
    added = _narrowed(obligations, narrowings or {})
    widening = widening_obligations(root) if destination.kind == "envelope-change" else []
    for name in widening:
        # Asking for evidence that this work lacks would detach the gate, and let an agent's change through.
        evidence = tuple(fact for fact in obligations[name].evidence if fact in work.values["produces"])
        obligations[name] = obligations[name].model_copy(update={"evidence": evidence})
    if destination.kind == "flight" and destination.opens_as != "auto":
        added |= _opening_gate(obligations | added, work.values["produces"])
    requires = tuple(dict.fromkeys([*destination.requires, *widening, *added]))

    values: dict[str, Any] = dict(work.values)
    values["consults"] = tuple(dict.fromkeys([*chain[:1], *values.get("consults", ())]))
    if loop.executor != "frontier":
        values["without_model"] = None
    return Envelope(
        kind=kind,
        chain=tuple(chain),
        versions={name: rules.versions.get(name, 0) for name in (ROOT, *(WORK_KINDS + link for link in chain))},
        instructions=(*root.instructions, *(text for text, _ in work.instructions)),
        scope=scope,
        hidden=root.context.hidden or (),
        readable=root.context.readable or (),
        loop=Loop(name=loop_name, **loop.model_dump()),
        obligations={name: Obligation(**dict(section)) for name, section in (obligations | added).items()},
        destination=Destination(
            name=destination_name, requires=requires, **destination.model_dump(exclude_none=True, exclude={"requires"})
        ),
        **_root_only(root),
        **values,
    )


def work_of(rules: Rules, kind: str | None) -> tuple[list[str], Flattened]:
    """The chain, and the work kind's share of the envelope. With no kind, root stands in for one."""
    if kind is None:
        return [], _kindless(rules.root)
    if kind not in rules.work_kinds:
        ending = advice(kind, rules.work_kinds, "`tailplane rules show` lists them.")
        raise BadInput(f"There is no work kind {quoted(kind)}: {ending}")
    chain = chain_of(rules.work_kinds, kind)
    work = flatten(rules.work_kinds, chain)
    if not (work.loops and work.destinations and "produces" in work.values):
        raise BadInput(f"The work kind {kind} is abstract and incomplete: choose one that extends it.")
    return chain, work


def overlap(first: str | None, second: str | None) -> str | None:
    """The narrower of two scopes, or None when neither contains the other."""
    first, second = first or EVERYWHERE, second or EVERYWHERE
    if NO_SCOPE in (first, second):
        return NO_SCOPE
    if first in (EVERYWHERE, second) or (second != EVERYWHERE and contains(first, second)):
        return second
    return first if second == EVERYWHERE or contains(second, first) else None


def widening_obligations(root: Root) -> list[str]:
    return [name for name, one in root.obligations.items() if one.when and one.when.test == "envelope widens"]


def _opening_gate(declared: Mapping[str, ObligationSection], produces: Sequence[str]) -> dict[str, ObligationSection]:
    """The gate that approves proposed flights. The rules may declare it, provided that theirs always attaches."""
    name = OPENING_GATE
    while own := declared.get(name):
        if own.check == "human" and own.when is None and set(own.evidence) <= set(produces):
            return {name: own}
        name += "-gate"
    description = "The proposed flights open once this is approved."
    return {name: ObligationSection(check="human", approver=ADMIN, description=description)}


def _kindless(root: Root) -> Flattened:
    return Flattened(
        values={"produces": _KINDLESS_PRODUCES, "brief": root.brief or ""},
        loops=root.loops or {"default": LoopSection.model_validate(_READ_ONLY)},
        destinations=root.destinations or {"none": DestinationSection(kind="none", requires=tuple(root.obligations))},
        origins={field: ROOT for field in ("brief", "loops", "destinations") if getattr(root, field)},
    )


def _root_only(root: Root) -> dict[str, Any]:
    return root.model_dump(
        include={"repositories", "environments", "models", "learned", "mcp_servers"}, exclude_none=True
    )


def _narrowed(
    declared: Mapping[str, ObligationSection], narrowings: Mapping[str, Narrowing]
) -> dict[str, ObligationSection]:
    added: dict[str, ObligationSection] = {}
    for file, narrowing in sorted(narrowings.items()):
        for name, obligation in narrowing.obligations.items():
            if name in declared or name in added:
                other = "another narrowing" if name in added else "root or the work kind"
                raise BadInput(f"The narrowing {file} declares the obligation `{name}`, as {other} does: rename it.")
            added[name] = obligation
    return added
