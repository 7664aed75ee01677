"""Changes to `config.toml` that keep the user's comments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import tomlkit
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from tailplane.agent.model.options import qualify
from tailplane.facts.errors import BadInput, needing_room
from tailplane.files import replace_file
from tailplane.logs.redaction import Redactor
from tailplane.settings import NO_MODEL, Settings, config_path, config_text, field_for


def save_setting(key: str, values: Sequence[str]) -> None:
    value = _checked(key, values)
    with _editing() as document:
        document[key] = value


def forget_setting(key: str) -> None:
    with _editing() as document:
        if document.pop(key, None) is None:
            field_for(key)


def _checked(key: str, values: Sequence[str]) -> object:
    field = field_for(key)
    if any("\xa0" in value for value in values):
        raise BadInput(f"The value for {key} holds a no-break space: replace it with a plain one.")
    if field == "redact":
        Redactor(values)
        return list(values)
    if field == "models":
        return [qualify(value) for value in values]
    if field == "repos":
        return [str(Path(value).expanduser().resolve()) for value in values]
    if len(values) != 1:
        raise BadInput(f"{key} takes one value: put it in quotes if it has spaces.")
    if field == "model":
        return values[0] if values[0] == NO_MODEL else qualify(values[0])
    try:
        return TypeAdapter(Settings.model_fields[field].rebuild_annotation()).validate_python(values[0])
    except ValidationError as error:
        raise BadInput(f"{values[0]!r} is no value for {key}: {error.errors()[0]['msg'].lower()}.") from error


@contextmanager
def _editing() -> Iterator[tomlkit.TOMLDocument]:
    """One command at a time, so that none undoes another's change."""
    path = config_path()
    try:
        with needing_room(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                document = tomlkit.parse(config_text())
                yield document
                replace_file(path, tomlkit.dumps(document).encode())
    except OSError as error:
        raise BadInput(
            f"Cannot write {path} ({error.strerror}): set TAILPLANE_HOME to a folder you can write to."
        ) from error
