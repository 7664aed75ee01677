"""The rules that ship in the package."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

from tailplane.facts.errors import BadInput
from tailplane.rules.documents import ROOT, WORK_KINDS, Rules
from tailplane.rules.loading.parsing import file_of, parse_rules
from tailplane.rules.loading.problems import advice, quoted

_FLOWN_BY = {
    "diagnose": "diagnose",
    "diagnose-check": "ci",
    "diagnose-deep": "diagnose --deep",
    "diagnose-deep-prove": "diagnose --deep --prove",
    "diagnose-prove": "diagnose --prove",
    "fix": "fix",
    "investigate": "investigate",
    "investigate-host": "mcp",
}


def shipped_texts() -> dict[str, str]:
    folder = files("tailplane.rules") / "builtin"
    kinds = sorted(file.name.removesuffix(".yaml") for file in (folder / WORK_KINDS).iterdir())
    return {key: (folder / file_of(key)).read_text("utf-8") for key in (ROOT, *(WORK_KINDS + kind for kind in kinds))}


@cache
def shipped_rules() -> Rules:
    return parse_rules(shipped_texts())


def with_shipped(texts: Mapping[str, str], kinds: Iterable[str]) -> dict[str, str]:
    """The documents, plus those of these built-in kinds, and of the kinds they name, that are lacking."""
    shipped, completed, due = shipped_rules().work_kinds, dict(texts), list(kinds)
    while due:
        if (name := due.pop()) not in shipped:
            raise BadInput(f"There is no built-in work kind {quoted(name)}: {advice(name, shipped)}")
        if WORK_KINDS + name not in completed:
            completed[WORK_KINDS + name], kind = shipped_texts()[WORK_KINDS + name], shipped[name]
            opened = (one for destination in (kind.destinations or {}).values() for one in destination.opens or ())
            due += filter(None, [kind.extends, kind.without_model, *(kind.consults or ()), *opened])
    return completed


def commands_lost(before: Rules, after: Rules) -> dict[str, str]:
    """The commands whose built-in work kind this change removes or makes abstract, each with that kind."""

    def flies(rules: Rules, kind: str) -> bool:
        return kind in rules.work_kinds and not rules.work_kinds[kind].abstract

    return {command: kind for kind, command in _FLOWN_BY.items() if flies(before, kind) and not flies(after, kind)}
