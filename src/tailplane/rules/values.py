"""The kinds of value that rule documents hold."""

import re
from typing import Annotated, TypeVar, get_args

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from tailplane.facts.envelope import NO_SCOPE, Condition, ConditionTest, Move
from tailplane.rules.loading.problems import advice, quoted
from tailplane.rules.scopes import check_pattern

NAME = re.compile(r"\w[\w.-]{0,99}")
NAME_RULE = "a name is up to 100 letters, digits, dots, hyphens and underscores"

_DURATION = re.compile(r"(?:([0-9]{1,9})h ?)?(?:([0-9]{1,9})m ?)?(?:([0-9]{1,9})s)?")
_MAX_HOURS = 24 * 365
_TOUCHES, _MOVES_USED = "change.manifest touches", "moves used include"
_PLACEHOLDERS = ("{flight}", "{ticket}")
_NOT_IN_A_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\{}]|\.\.|//|^[-/.]|/\.|[/.]$|\.lock(/|$)")


def _name(written: str) -> str:
    if not NAME.fullmatch(written):
        raise ValueError(f"rename {quoted(written)}, as {NAME_RULE}")
    return written


def _word(written: str) -> str:
    if not re.fullmatch(r"[^\s,]+", written):
        raise ValueError(f"{quoted(written)} is not one name: write several as a list, such as [a, b]")
    return written


def _seconds(written: object) -> int:
    parts = _DURATION.fullmatch(str(written))
    if not parts or not any(parts.groups()):
        raise ValueError(f"write {quoted(written)} as a duration with its unit, such as 90s, 20m or 1h30m")
    hours, minutes, seconds = (int(part or 0) for part in parts.groups())
    total = hours * 3600 + minutes * 60 + seconds
    if not 0 < total <= _MAX_HOURS * 3600:
        raise ValueError(f"give a duration between 1s and {_MAX_HOURS}h")
    return total


def written_duration(seconds: int) -> str:
    parts = zip((seconds // 3600, seconds // 60 % 60, seconds % 60), "hms", strict=True)
    return "".join(f"{count}{unit}" for count, unit in parts if count)


def _pattern(written: str) -> str:
    check_pattern(written)
    return written


def _paths(written: str) -> str:
    if written == NO_SCOPE:
        raise ValueError("`none` matches no path, so it belongs only in `scope`: give a pattern")
    return _pattern(written)


def _condition(written: object) -> Condition:
    text = str(written).strip()
    for test in get_args(ConditionTest):
        if found := re.fullmatch(r"\s+".join(map(re.escape, test.split())) + r"(?:\s++(.+))?", text):
            return Condition(test=test, argument=_argument(test, found[1] or ""))
    forms = [test + {_TOUCHES: " PATTERN", _MOVES_USED: " MOVE"}.get(test, "") for test in get_args(ConditionTest)]
    raise ValueError(f"there is no condition {quoted(text)}: {advice(text, forms)}")


def _argument(test: str, argument: str) -> str:
    if test == _TOUCHES:
        if not argument:
            raise ValueError(f"`{test}` needs a path pattern after it, such as db/**")
        if argument[0] in "\"'`" or re.search(r",\s|\s(or|and)\s", argument):
            raise ValueError(f"write one pattern after `{test}`, with no quotes of its own")
        return _paths(argument)
    if test == _MOVES_USED and argument not in get_args(Move):
        raise ValueError(f"`{test}` needs a move, not {quoted(argument)}: {advice(argument, get_args(Move))}")
    if test != _MOVES_USED and argument:
        raise ValueError(f"`{test}` takes nothing after it: remove {quoted(argument)}")
    return argument


def _branch(written: str) -> str:
    for placeholder in re.findall(r"\{[^{}]*\}", written):
        if placeholder not in _PLACEHOLDERS:
            raise ValueError(f"there is no placeholder {quoted(placeholder)}: {advice(placeholder, _PLACEHOLDERS)}")
    if "{flight}" not in written:
        raise ValueError("include {flight}, so that no two flights share a branch")
    if _NOT_IN_A_BRANCH.search(written.replace("{flight}", "1").replace("{ticket}", "1")):
        raise ValueError(f"git allows no branch named {quoted(written)}: use letters, digits, hyphens and slashes")
    if written.startswith("refs/") and not written.startswith("refs/heads/"):
        raise ValueError(f"{quoted(written)} is not a branch: start it with refs/heads/, or leave refs/ out")
    return written


def _tool(written: str) -> str:
    if not re.fullmatch(rf"{NAME.pattern}/(\*|[^\s*]+)", written):
        raise ValueError(f"write {quoted(written)} as SERVER/TOOL, or SERVER/* for all of a server's tools")
    return written


def _url(written: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", written):
        raise ValueError("give an http:// or https:// address with no password in it")
    return written


def _variable(written: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", written):
        raise ValueError("list only the names of variables, as their values come from the runner")
    return written


def _as_list(written: object) -> object:
    return [written] if isinstance(written, str) else written


Name = Annotated[str, AfterValidator(_name)]
Word = Annotated[str, AfterValidator(_word)]
Text = Annotated[str, Field(min_length=1)]
Scope = Annotated[str, AfterValidator(_pattern)]
Paths = Annotated[str, AfterValidator(_paths)]
Branch = Annotated[str, AfterValidator(_branch), Field(json_schema_extra={"pattern": r"\{flight\}"})]
McpTool = Annotated[str, AfterValidator(_tool)]
Url = Annotated[str, AfterValidator(_url)]
Variable = Annotated[str, AfterValidator(_variable)]
Duration = Annotated[
    int, BeforeValidator(_seconds), WithJsonSchema({"type": "string", "pattern": f"^(?=.){_DURATION.pattern}$"})
]
When = Annotated[
    Condition,
    BeforeValidator(_condition),
    WithJsonSchema({"type": "string", "pattern": f"^({'|'.join(get_args(ConditionTest))})"}),
]

Item = TypeVar("Item")
Several = Annotated[
    tuple[Item, ...], BeforeValidator(_as_list), AfterValidator(lambda items: tuple(dict.fromkeys(items)))
]
"""One value, or a list of them."""
