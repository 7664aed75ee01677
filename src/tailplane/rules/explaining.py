"""A validation error, said in the terms of the file that caused it."""

from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from tailplane.rules.loading.problems import Path, advice, nearest, quoted

Schema = dict[str, Any]

_EXPECTED = {
    "model_type": "must be a set of `name: value` lines",
    "dict_type": "must be a set of `name: value` lines",
    "tuple_type": "must be a list, such as [a, b]",
    "string_type": "must be one piece of text (put it in quotes if it holds `: ` or starts with a bracket)",
    "string_too_short": "must not be empty",
    "int_parsing": "must be a whole number, in digits alone",
    "int_type": "must be a whole number",
    "float_parsing": "must be a number, such as 2.50",
    "bool_parsing": "must be true or false",
}


def explain(error: ErrorDetails, shape: type[BaseModel]) -> str:
    path = error["loc"]
    name = name_at(path)
    match error["type"]:
        case "extra_forbidden":
            return _unknown_field(path, shape)
        case "missing":
            return f"{name} is missing: add it."
        case "literal_error" if error["input"] == "ask" and "moves" in path:
            return "`ask` is not a move: remove it, and list `loop.question` in `produces` to let the agent ask."
        case "literal_error" if isinstance(written := error["input"], str):
            choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"Unknown value {quoted(written)} for {name}: {advice(written, choices)}"
        case kind if kind in _EXPECTED:
            return f"{name} {_EXPECTED[kind]}."
    sentence = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    subject = quoted(path[-2]) if path[-1:] == ("[key]",) else name
    return f"{subject}: {sentence}{'' if sentence.endswith(('?', '.')) else '.'}"


def name_at(path: Path) -> str:
    return next((quoted(step) for step in reversed(path) if isinstance(step, str)), "The document")


def meant_field(path: Path, shape: type[BaseModel]) -> Path | None:
    """The field that an unknown one is probably a misspelling of."""
    near = nearest(str(path[-1]), _fields_at(path[:-1], shape))
    return (*path[:-1], near) if near else None


def _unknown_field(path: Path, shape: type[BaseModel]) -> str:
    name = str(path[-1])
    if len(path) == 1 and (reason := getattr(shape, "refused", {}).get(name)):
        return f"`{name}` {reason}."
    schema = _schema(shape)
    for part in (schema, *schema.get("$defs", {}).values()):
        if name in part.get("properties", ()):
            place = "at the top level" if part is schema else f"in its {part['title'].lower()} section"
            return f"The field `{name}` is in the wrong place: put it {place}."
    return f"Unknown field {quoted(name)}: {advice(name, _fields_at(path[:-1], shape))}"


def _fields_at(path: Path, shape: type[BaseModel]) -> list[str]:
    schema = _schema(shape)
    part = schema
    for step in path:
        part = part.get("properties", {}).get(step) or part.get("items") or _entries(part)
        part = part.get("anyOf", [part])[0]
        if "$ref" in part:
            part = schema["$defs"][part["$ref"].rpartition("/")[2]]
    return list(part.get("properties", ()))


def _entries(part: Schema) -> Schema:
    return next(iter(part.get("patternProperties", {}).values()), None) or part.get("additionalProperties") or {}


@cache
def _schema(shape: type[BaseModel]) -> Schema:
    return shape.model_json_schema()
