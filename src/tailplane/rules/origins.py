"""An envelope as its documents would spell it, with the layer that set each value."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from tailplane.facts.envelope import Envelope
from tailplane.rules.compose import compose, work_of
from tailplane.rules.documents import NARROWINGS, ROOT, Narrowing, Rules
from tailplane.rules.inheritance import Flattened
from tailplane.rules.sections import DESTINATION_SETTINGS, hyphenated
from tailplane.rules.values import written_duration

DEFAULT = "default"


class Setting(NamedTuple):
    path: tuple[str, ...]
    value: Any
    """None is a limit that is not set."""
    set_by: str


def settings_of(rules: Rules, kind: str | None, narrowings: Mapping[str, Narrowing]) -> list[Setting]:
    envelope = compose(rules, kind, narrowings)
    _, work = work_of(rules, kind)
    declared_by = {
        # What no document declares, the destination's own settings imply.
        **dict.fromkeys(envelope.obligations, work.origins.get("destinations", DEFAULT)),
        **{name: work.origins[f"obligations.{name}"] for name in work.obligations},
        **dict.fromkeys(rules.root.obligations, ROOT),
        **{name: NARROWINGS + key for key, narrowing in narrowings.items() for name in narrowing.obligations},
    }
    return [
        *_work(rules, envelope, work),
        *_limits(rules, envelope, work),
        *_loop(envelope, work),
        *(
            Setting(("obligations", name, field), str(value) if field == "when" else value, declared_by[name])
            for name, obligation in envelope.obligations.items()
            for field, value in obligation
            if value
        ),
        *_destination(envelope, work, declared_by),
    ]


def _work(rules: Rules, envelope: Envelope, work: Flattened) -> Iterator[Setting]:
    for field in ("brief", "accepts", "produces", "consults", "without_model"):
        if (value := getattr(envelope, field)) or field in ("accepts", "produces"):
            yield Setting((hyphenated(field),), value, work.origins.get(hyphenated(field), DEFAULT))
    instructions = [*((text, ROOT) for text in rules.root.instructions), *work.instructions]
    for number, (text, document) in enumerate(instructions, 1):
        yield Setting(("instructions", str(number)), text, document)


def _limits(rules: Rules, envelope: Envelope, work: Flattened) -> Iterator[Setting]:
    for field in ("repositories", "environments", "models"):
        value = getattr(envelope, field)
        yield Setting((field,), value, DEFAULT if value is None else ROOT)
    for environment, text in envelope.learned.items():
        yield Setting(("learned", environment), text, ROOT)
    for name, server in envelope.mcp_servers.items():
        yield from (Setting(("mcp-servers", name, field), value, ROOT) for field, value in server if value)
    roots = ROOT if rules.root.context.scope else DEFAULT
    yield Setting(
        ("context", "scope"), envelope.scope, work.origins["context.scope"] if work.scope == envelope.scope else roots
    )
    if envelope.hidden:
        yield Setting(("context", "hidden"), envelope.hidden, ROOT)
    if envelope.readable:
        yield Setting(("context", "readable"), envelope.readable, ROOT)


def _loop(envelope: Envelope, work: Flattened) -> Iterator[Setting]:
    loop, origin = envelope.loop, work.origins.get("loops", DEFAULT)
    written = work.loops[loop.name]
    for field, value in loop:
        if field not in ("name", "budget") and (value or field == "moves"):
            yield Setting(("loops", loop.name, hyphenated(field)), value, _set_by(written, field, origin))
    for field, value in loop.budget:
        if value is not None:
            shown = written_duration(value) if field in ("wall_clock", "proof_time") else value
            path = ("loops", loop.name, "budget", hyphenated(field))
            yield Setting(path, shown, _set_by(written.budget, field, origin))


def _destination(envelope: Envelope, work: Flattened, declared_by: Mapping[str, str]) -> Iterator[Setting]:
    destination, origin = envelope.destination, work.origins.get("destinations", DEFAULT)
    written, path = work.destinations[destination.name], ("destinations", destination.name)
    yield Setting((*path, "kind"), destination.kind, origin)
    requirers = [origin if name in written.requires else declared_by[name] for name in destination.requires]
    set_by = " + ".join(dict.fromkeys(requirers)) or _set_by(written, "requires", origin)
    yield Setting((*path, "requires"), destination.requires, set_by)
    for field, value in destination:
        if hyphenated(field) in DESTINATION_SETTINGS.get(destination.kind, ()):
            yield Setting((*path, hyphenated(field)), value, _set_by(written, field, origin))


def _set_by(section: BaseModel, field: str, origin: str) -> str:
    return origin if field in section.model_fields_set else DEFAULT


def spelt(value: object) -> str:
    if value is None:
        return "(no limit)"
    if isinstance(value, tuple):
        return f"[{', '.join(map(spelt, value))}]"
    # A pattern that starts like this needs its quotes when it is copied into a document.
    if isinstance(value, str) and not value.startswith(("*", "{")):
        return value.strip()
    return json.dumps(value, ensure_ascii=False)
