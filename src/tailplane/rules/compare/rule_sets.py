"""Compares two sets of rules by the envelopes that they compose, and reports each edit once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product

from tailplane.facts.changes import RuleChange
from tailplane.facts.envelope import Envelope, Obligation
from tailplane.rules.compare.differences import Comparison, Difference, at, lacking, listed, summed
from tailplane.rules.compare.envelopes import compare_envelopes
from tailplane.rules.compare.obligations import approves_loosening, compare_obligations, unproduced
from tailplane.rules.compose import compose
from tailplane.rules.documents import ROOT, WORK_KINDS, Narrowing, Rules, WorkKind
from tailplane.rules.sections import hyphenated

Kind = str | None
"""None is the flight with no work kind, whose document is root."""

_REWORDED: Difference = ("same", "rewords the description, which grants nothing")


def compare_rules(old: Rules, new: Rules) -> Comparison:
    """A change's `field` is the edited document and the field in it, such as `work-kinds/fix: loops.moves`."""
    before, after = _envelopes(old), _envelopes(new)
    consulted = {family for envelope in after.values() for family in envelope.consults}
    found = {
        kind: [*compare_envelopes(before[kind], envelope), *_families(before[kind], envelope, consulted)]
        for kind, envelope in after.items()
        if kind in before
    }
    edited = {name: _edited_sections(old.work_kinds.get(name), document) for name, document in new.work_kinds.items()}

    reached: dict[tuple[Kind, RuleChange], list[Envelope]] = defaultdict(list)
    for kind, changes in found.items():
        for change in changes:
            reached[_origin(change, after[kind], edited, found)].append(after[kind])

    reported = list(_work_kinds(old, new))
    if old.root.description != new.root.description:
        reported += at("root: description", [_REWORDED])
    for (document, change), envelopes in reached.items():
        if change.field.startswith("obligations.") and change.direction == "tightens":
            first_approver = document is None and not any(map(approves_loosening, before[None].obligations.values()))
            change = _weighed(change, envelopes, document is None, first_approver)
        reported.append(_placed(change, document, envelopes))
    return summed(reported)


def compare_narrowings(old: Mapping[str, Narrowing], new: Mapping[str, Narrowing]) -> Comparison:
    before, after = _by_name(old), _by_name(new)
    names = sorted({*before, *after})
    return summed(change for name in names for change in _changes(name, before.get(name, {}), after.get(name, {})))


def _envelopes(rules: Rules) -> dict[Kind, Envelope]:
    kinds = sorted(name for name, document in rules.work_kinds.items() if not document.abstract)
    return {kind: compose(rules, kind, {}) for kind in (None, *kinds)}


def _work_kinds(old: Rules, new: Rules) -> Iterator[RuleChange]:
    for name in sorted({*old.work_kinds, *new.work_kinds}):
        was, now, field = old.work_kinds.get(name), new.work_kinds.get(name), WORK_KINDS + name
        flew, flies = (document is not None and not document.abstract for document in (was, now))
        if flies and not flew:
            how = "is no longer abstract, so it can fly" if was else "is a new work kind"
            yield from at(field, [("loosens", f"`{name}` {how}, with {_powers(compose(new, name, {}))}")])
        elif flew and not flies:
            how = "is now abstract" if now else "is removed"
            yield from at(field, [("tightens", f"`{name}` {how}, so it can no longer fly")])
        elif not (was and now):
            how = "adds" if now else "removes"
            yield from at(field, [("same", f"{how} `{name}`, which is abstract and cannot fly")])
        elif was.description != now.description:
            yield from at(f"{field}: description", [_REWORDED])


def _powers(envelope: Envelope) -> str:
    moves = f"the moves {listed(envelope.loop.moves)}" if envelope.loop.moves else "no moves"
    return f"{moves}, the scope `{envelope.scope}` and the destination `{envelope.destination.kind}`"


def _families(old: Envelope, new: Envelope, consulted: set[str]) -> Iterator[RuleChange]:
    for family in lacking(old.chain, new.chain):
        if family in consulted:
            yield from at("extends", [("loosens", f"its findings now reach flights that consult `{family}`")])
    for family in lacking(new.chain, old.chain):
        if family in consulted:
            yield from at("extends", [("tightens", f"its findings no longer reach flights that consult `{family}`")])


def _edited_sections(old: WorkKind | None, new: WorkKind) -> set[str]:
    return {hyphenated(field) for field, value in new if old is None or value != getattr(old, field)}


def _origin(
    change: RuleChange, envelope: Envelope, edited: dict[str, set[str]], found: dict[Kind, list[RuleChange]]
) -> tuple[Kind, RuleChange]:
    """The document to report a change under, and the words for it there."""
    section = change.field.partition(".")[0]
    suspects = [kind for kind in envelope.chain if edited[kind] & {section, "extends", "remove"}]
    if change in found[None] and not (suspects and section in ("loops", "destinations")):
        return None, change
    if suspects:
        return next((kind for kind in reversed(suspects) if change in found.get(kind, ())), suspects[0]), change
    # One edit to root's scope gives each kind its own example.
    alike = (each for each in found[None] if (each.field, each.direction) == (change.field, change.direction))
    return None, next(alike, change) if section == "context" else change


def _weighed(added: RuleChange, envelopes: list[Envelope], in_root: bool, first_approver: bool) -> RuleChange:
    """Add a note to a new obligation that does less, or more, than its author may think."""
    name = added.field.removeprefix("obligations.")
    obligation = envelopes[0].obligations[name]
    attaching = [envelope for envelope in envelopes if not unproduced(obligation, envelope)]
    update = {}
    if in_root and approves_loosening(obligation):
        if first_approver:
            update = {"why": f"{added.why}; a later loosening then waits for that approval, where it was refused"}
    elif not attaching:
        lack = listed(unproduced(obligation, envelopes[0]))
        update = {"direction": "same", "why": f"{added.why}, but it can never attach: `produces` lacks {lack}"}
    elif not any(name in envelope.destination.requires for envelope in attaching):
        update = {"why": f"{added.why}, though it blocks no landing until a destination requires it"}
    return added.model_copy(update=update)


def _placed(change: RuleChange, document: Kind, envelopes: list[Envelope]) -> RuleChange:
    heirs = [envelope.kind for envelope in envelopes if envelope.kind and envelope.kind != document]
    why = change.why
    if heirs and (document or envelopes[0].kind):
        why += f" ({'also ' if len(heirs) < len(envelopes) else ''}in {listed(heirs)})"
    field = f"{WORK_KINDS + document if document else ROOT}: {change.field}"
    return RuleChange(field=field, direction=change.direction, why=why)


def _by_name(narrowings: Mapping[str, Narrowing]) -> dict[str, dict[str, Obligation]]:
    """Each obligation by its name, then by its document. Only composing refuses a name that is in two."""
    declared: dict[str, dict[str, Obligation]] = {}
    for document, narrowing in sorted(narrowings.items()):
        for name, section in narrowing.obligations.items():
            declared.setdefault(name, {})[document] = Obligation(**dict(section))
    return declared


def _changes(name: str, old: Mapping[str, Obligation], new: Mapping[str, Obligation]) -> Iterator[RuleChange]:
    for before, after in product(_each(name, old), _each(name, new)):
        for change in compare_obligations(before, after):
            yield change.model_copy(update={"field": f"{', '.join(new or old)}: {change.field}"})


def _each(name: str, declared: Mapping[str, Obligation]) -> list[dict[str, Obligation]]:
    return [{name: obligation} for obligation in declared.values()] or [{}]
