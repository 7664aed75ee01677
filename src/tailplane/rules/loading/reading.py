"""A YAML file that people write, read strictly: every fault is reported, with its line."""

from functools import cache
from typing import Any, Generic, TypeVar

import webencodings
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tailplane.rules.loading.problems import Path, Problem, Problems, advice, nearest, quoted
from tailplane.rules.loading.yaml_tree import MAX_DOCUMENT_BYTES, TOO_LARGE, Tree

__all__ = ["MAX_DOCUMENT_BYTES", "Problem", "Problems", "Source", "decode_document", "read_document"]

Document = TypeVar("Document", bound=BaseModel)

_MAX_EXPLAINED = 200
_TOO_MANY = f"The file has over {_MAX_EXPLAINED} faults: check that it is the file you meant."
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


def decode_document(data: bytes, file: str) -> str:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise Problems([Problem(file, 1, TOO_LARGE)])
    text: str = webencodings.decode(data, "utf-8")[0]
    return text.replace("\r\n", "\n")


def read_document(data: bytes, file: str, shape: type[Document]) -> Document:
    return Source(decode_document(data, file), file, shape).checked()


class Source(Generic[Document]):
    """A parsed file and its problems. `document` holds the valid parts, so that later checks can still run."""

    def __init__(self, text: str, file: str, shape: type[Document]) -> None:
        self.document: Document | None = None
        self._dropped: set[Path] = set()
        try:
            self._tree = Tree(text, file)
        except Problems as refusal:
            self.problems = list(refusal.problems)
            return
        self.problems = self._tree.problems
        self.document = self._validate(shape)

    def checked(self) -> Document:
        if self.problems or self.document is None:
            raise Problems(sorted(set(self.problems)))
        return self.document

    def complain(self, path: Path, message: str) -> None:
        """Record a fault. Raises once there are very many, because finding advice for each is slow."""
        self.problems.append(Problem(self._tree.file, self._tree.line_of(path), message))
        if len(self.problems) > 2 * _MAX_EXPLAINED:
            raise Problems([Problem(self._tree.file, 1, _TOO_MANY), *sorted(self.problems)[:_MAX_EXPLAINED]])

    def dropped(self, path: Path) -> bool:
        """Whether a fault that is already reported may be why nothing is at this path."""
        return any(path[: len(faulty)] == faulty[: len(path)] for faulty in self._dropped)

    def _validate(self, shape: type[Document]) -> Document | None:
        value, blanks = self._tree.value, self._tree.blanks
        document, errors = _attempt(shape, value)
        if len(errors) + len(blanks) > _MAX_EXPLAINED:
            self._report(errors[:_MAX_EXPLAINED], shape)
            self.complain((), _TOO_MANY)
            return None
        for path in blanks:
            self.complain(path, f"{_name_at(path)} has no value: give one ([] is an empty list), or remove the line.")
        self._dropped |= blanks
        self._report(errors, shape)
        faulty = blanks | {_held(error["loc"], value) for error in errors}
        while faulty:
            if () in faulty:
                return None
            self._dropped |= faulty
            value = _without(value, faulty, ())
            document, errors = _attempt(shape, value)
            faulty = {_held(error["loc"], value) for error in errors}
        return document

    def _report(self, errors: list[ErrorDetails], shape: type[Document]) -> None:
        unknown = [error["loc"] for error in errors if error["type"] == "extra_forbidden"]
        self._dropped |= {meant for path in unknown if (meant := _meant_field(path, shape))}
        for error in errors:
            path = error["loc"]
            said = (
                path in self._dropped
                if error["type"] == "missing"
                else _held(path, self._tree.value) in self._tree.blanks
            )
            if not said:
                self.complain(path, _explain(error, shape))


def _attempt(shape: type[Document], value: Any) -> tuple[Document | None, list[ErrorDetails]]:
    try:
        return shape.model_validate(value), []
    except ValidationError as error:
        return None, error.errors(include_url=False)


def _held(path: Path, value: Any) -> Path:
    """The longest prefix of the path that exists in the value: for a missing field, its section."""
    for depth, step in enumerate(path):
        held = step in value if isinstance(value, dict) else isinstance(value, list) and isinstance(step, int)
        if not held:
            return path[:depth]
        value = value[step]
    return path


def _without(value: Any, faulty: set[Path], path: Path) -> Any:
    if isinstance(value, dict):
        return {key: _without(item, faulty, (*path, key)) for key, item in value.items() if (*path, key) not in faulty}
    if isinstance(value, list):
        return [_without(item, faulty, (*path, n)) for n, item in enumerate(value) if (*path, n) not in faulty]
    return value


def _explain(error: ErrorDetails, shape: type[BaseModel]) -> str:
    path = error["loc"]
    name = _name_at(path)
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


def _name_at(path: Path) -> str:
    return next((quoted(step) for step in reversed(path) if isinstance(step, str)), "The document")


def _meant_field(path: Path, shape: type[BaseModel]) -> Path | None:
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
