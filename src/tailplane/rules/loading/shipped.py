"""The rules that ship in the package."""

from functools import cache
from importlib.resources import files

from tailplane.rules.documents import ROOT, WORK_KINDS, Rules
from tailplane.rules.loading.parsing import file_of, parse_rules

_FLOWN_BY = {
    "diagnose": "diagnose",
    "diagnose-check": "ci",
    "diagnose-deep": "diagnose --deep",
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


def commands_lost(before: Rules, after: Rules) -> dict[str, str]:
    """The commands whose built-in work kind this change removes or makes abstract, each with that kind."""

    def flies(rules: Rules, kind: str) -> bool:
        return kind in rules.work_kinds and not rules.work_kinds[kind].abstract

    return {command: kind for kind, command in _FLOWN_BY.items() if flies(before, kind) and not flies(after, kind)}
