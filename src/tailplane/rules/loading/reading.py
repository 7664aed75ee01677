"""A YAML file that people write, read strictly: every fault is reported, with its line."""

from typing import Any, Generic, TypeVar

import webencodings
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tailplane.rules.explaining import explain, meant_field, name_at
from tailplane.rules.loading.problems import Path, Problem, Problems
from tailplane.rules.loading.yaml_tree import MAX_DOCUMENT_BYTES, TOO_LARGE, Tree

__all__ = ["MAX_DOCUMENT_BYTES", "Problem", "Problems", "Source", "decode_document", "read_document"]

Document = TypeVar("Document", bound=BaseModel)

_MAX_EXPLAINED = 200
_TOO_MANY = f"The file has over {_MAX_EXPLAINED} faults: check that it is the file you meant."


def decode_document(data: bytes, file: str) -> str:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise Problems([Problem(file, 1, TOO_LARGE)])
    text: str = webencodings.decode(data, "utf-8")[0]
    return text.replace("\r\n", "\n")


def read_document(data: bytes, file: str, shape: type[Document]) -> Document:
    return Source(decode_document(data, file), file, shape).checked()


class Source(Generic[Document]):
    """`document` is what is sound in the file, so that one fault does not hide those that later checks find."""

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
        """Gives up on a file with a great many faults, as finding advice for each takes time."""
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
            self.complain(path, f"{name_at(path)} has no value: give one ([] is an empty list), or remove the line.")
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
        self._dropped |= {meant for path in unknown if (meant := meant_field(path, shape))}
        for error in errors:
            path = error["loc"]
            said = (
                path in self._dropped
                if error["type"] == "missing"
                else _held(path, self._tree.value) in self._tree.blanks
            )
            if not said:
                self.complain(path, explain(error, shape))


def _attempt(shape: type[Document], value: Any) -> tuple[Document | None, list[ErrorDetails]]:
    try:
        return shape.model_validate(value), []
    except ValidationError as error:
        return None, error.errors(include_url=False)


def _held(path: Path, value: Any) -> Path:
    """As much of the path as the value holds: for a missing field, the section that lacks it."""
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
