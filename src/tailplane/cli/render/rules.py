"""Work kinds and envelopes, comparisons of rules, and their history."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import wrap
from typing import Any

from rich.console import Console

from tailplane.cli.render.console import say, say_clipped, say_whole
from tailplane.cli.render.proposals import print_rule_changes
from tailplane.facts.text import some_of
from tailplane.flights.rulebook.applying import Application
from tailplane.flights.rulebook.folders import Forecast
from tailplane.reports.escaping import one_line
from tailplane.reports.view import FlightView
from tailplane.reports.wording import counted
from tailplane.rules.compose import compose
from tailplane.rules.documents import ROOT, WORK_KINDS, Narrowing, Rules
from tailplane.rules.origins import DEFAULT, Setting, settings_of, spelt
from tailplane.store.rule_versions import Version

_COLUMN = 76


def rules_json(rules: Rules, narrowings: Mapping[str, Narrowing]) -> dict[str, Any]:
    kinds = [
        {"name": name, "version": rules.versions.get(WORK_KINDS + name, 0)}
        | kind.model_dump(include={"description", "extends", "abstract"})
        for name, kind in rules.work_kinds.items()
    ]
    return {"kinds": kinds, "root": envelope_json(rules, None, narrowings)}


def envelope_json(rules: Rules, kind: str | None, narrowings: Mapping[str, Narrowing]) -> dict[str, Any]:
    origins = {".".join(setting.path): setting.set_by for setting in settings_of(rules, kind, narrowings)}
    return {**compose(rules, kind, narrowings).model_dump(mode="json"), "set_by": origins}


def print_kinds(console: Console, rules: Rules) -> None:
    width = max(map(len, rules.work_kinds), default=0)
    say(console, ("Work kinds" if rules.work_kinds else "There are no work kinds.", "bold"))
    for name, kind in rules.work_kinds.items():
        note = ("(abstract) " if kind.abstract else "", "dim")
        say_clipped(console, (f"  {name:<{width}}  ", "cyan"), note, one_line(kind.description))
    say(console, "")


def print_envelope(console: Console, rules: Rules, kind: str | None, narrowings: Mapping[str, Narrowing]) -> None:
    versions = compose(rules, kind, narrowings).versions
    documents = ", ".join(name + (f" v{version}" if version else "") for name, version in versions.items())
    say(
        console,
        (kind or f"A flight with no work kind ({ROOT})", "bold"),
        (f"  from {documents}" if kind else "", "dim"),
    )
    for text, set_by in _rows(settings_of(rules, kind, narrowings)):
        origin = (f"  # {set_by}", "dim" if set_by == DEFAULT else "cyan")
        say_whole(console, *((f"{text:<{_COLUMN - 20}}", origin) if set_by else (text,)))


def _rows(settings: Sequence[Setting]) -> Iterator[tuple[str, str]]:
    above: tuple[str, ...] = ()
    for path, value, set_by in settings:
        for depth, name in enumerate(path[:-1]):
            if path[: depth + 1] != above[: depth + 1]:
                yield f"{'  ' * (depth + 1)}{name}:", ""
        indent, above = "  " * len(path), path
        text = spelt(value)
        if len(f"{indent}{path[-1]}: {text}") <= _COLUMN and "\n" not in text:
            yield f"{indent}{path[-1]}: {text}", set_by
            continue
        yield f"{indent}{path[-1]}:", set_by
        for paragraph in text.splitlines():
            for line in wrap(paragraph, _COLUMN - len(indent), break_long_words=False, break_on_hyphens=False):
                yield f"{indent}  {line}", ""


_NO_APPROVER = "root names no approver. First apply one that only adds a human check with `when: envelope widens`."
_NOT_AN_APPROVER = "Only an admin or the rules' approver changes them without approval"
_OVERALL = {
    "loosens": ("This loosens the rules, so it needs approval.", "bold yellow"),
    "tightens": ("This only tightens the rules, so it applies at once.", "bold green"),
    "same": ("The rules permit the same work.", "bold"),
}


def print_comparison(console: Console, forecast: Forecast) -> None:
    direction = forecast.comparison.direction
    print_rule_changes(console, forecast.comparison.changes)
    if forecast.result == "baseline" and direction == "loosens":
        say(console, ("This loosens the built-in rules. ", "bold yellow"), "An admin's first apply needs no approval.")
    elif forecast.result == "refused":
        say(console, ("This loosens the rules, and would be refused: ", "bold red"), _NO_APPROVER)
    elif forecast.result == "gated" and direction != "loosens":
        say(console, ("This loosens nothing, and would still wait at a gate. ", "bold yellow"), f"{_NOT_AN_APPROVER}.")
    else:
        say(console, _OVERALL[direction])
    _print_commands_lost(console, forecast.commands_lost)


def _print_commands_lost(console: Console, lost: Mapping[str, str]) -> None:
    for command, kind in lost.items():
        say(console, ("! ", "yellow"), f"`tailplane {command}` needs the work kind {kind}, which these rules drop.")
    if lost:
        advice = "copy work-kinds/ and root's obligations from `tailplane rules init NEW_DIR`"
        say(console, f"To keep the built-in kinds, {advice}.", indent=2)


def print_application(console: Console, application: Application, waiting: FlightView | None) -> None:
    made = [f"{name} version {version}" for name, version in application.versions.items()]
    if not application.baseline:
        print_rule_changes(console, application.changes)
    if waiting and waiting.waiting == "gate":
        why = "This loosens the rules" if application.direction == "loosens" else _NOT_AN_APPROVER
        say(console, ("Not applied yet. ", "bold yellow"), f"{why}: flight {waiting.flight} waits.")
        say_whole(console, ("Next: ", "bold"), f"tailplane gates {waiting.flight}")
    elif waiting:
        say(console, ("Not applied. ", "bold red"), f"This change was rejected in flight {waiting.flight}.")
        say_whole(console, ("Next: ", "bold"), f"mend it, or tailplane stop {waiting.flight} and apply it again")
    elif application.baseline:
        say(console, ("Applied. ", "bold green"), f"The baseline of {counted(len(made), 'document')} is in force.")
    elif made:
        say(console, ("Applied. ", "bold green"), f"Recorded {some_of(made)}. Open flights keep their rules.")
    else:
        say(console, "These rules are already in force.")
    if made and not application.can_loosen:
        say(console, ("! ", "yellow"), "Root has no `envelope widens` obligation, so any loosening will be refused.")
    _print_commands_lost(console, application.commands_lost)


def print_history(console: Console, versions: Sequence[Version]) -> None:
    if not versions:
        say(console, "No version is recorded: the built-in rules are in force until `tailplane rules apply DIR`.")
    names = [f"{one.repository} {one.document}".strip() for one in versions]
    width = max(map(len, names), default=0)
    for name, one in zip(names, versions, strict=True):
        notes = [
            f"{'removed by' if one.text is None else 'by'} {one.by}",
            one.commit and f"from commit {one.commit[:7]}",
            one.flight and f"approved in flight {one.flight}",
        ]
        when = (f"{one.at.astimezone():%Y-%m-%d %H:%M}  ", "dim")
        said = " · ".join(note for note in notes if isinstance(note, str))
        say_whole(console, when, (f"{name:<{width}}", "bold"), f"  version {one.version}  {said}")
