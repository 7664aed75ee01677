"""Rule documents as people write them."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from tailplane.facts.base import Frozen
from tailplane.facts.envelope import Product, SubjectType
from tailplane.rules.loading.problems import Fault
from tailplane.rules.sections import (
    ContextSection,
    DestinationSection,
    LoopSection,
    McpServerSection,
    ObligationSection,
    Section,
    hyphenated,
)
from tailplane.rules.values import Name, Several, Text, Word

ROOT = "root"
WORK_KINDS = "work-kinds/"
NARROWINGS = "narrowings/"


class Document(Section):
    refused: ClassVar[dict[str, str]] = {}
    """Why a field of another document has no place in this one."""

    description: str = Field(default="", description="One line for people. It is not inherited.")
    obligations: dict[Name, ObligationSection] = Field(default={}, description="What must be true, or be approved.")

    def faults(self) -> Iterator[Fault]:
        for field, entries in self:
            for name, entry in entries.items() if isinstance(entries, dict) else ():
                if isinstance(entry, Section):
                    yield from (((hyphenated(field), name, *path), message) for path, message in entry.faults())


class Layer(Document):
    brief: str | None = Field(default=None, description="The task, as the agent is told it.")
    instructions: Several[Text] = Field(default=(), description="More for the agent, after what it inherits.")
    repositories: Several[Word] | None = Field(default=None, description="Allowed repositories. Only root sets this.")
    environments: Several[Name] | None = Field(default=None, description="Where work may run. Only root sets this.")
    models: Several[Word] | None = Field(default=None, description="Allowed models. Only root sets this.")
    learned: dict[Name, Text] | None = Field(default=None, description="Advice by environment. Only root sets this.")
    mcp_servers: dict[Name, McpServerSection] | None = Field(default=None, description="Only root sets this.")
    context: ContextSection = Field(default_factory=ContextSection)
    loops: dict[Name, LoopSection] | None = Field(default=None, description="How the work is done: exactly one.")
    destinations: dict[Name, DestinationSection] | None = Field(default=None, description="Where it goes: exactly one.")

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        for field, entries in (("loops", self.loops), ("destinations", self.destinations)):
            if entries is not None and len(entries) != 1:
                yield (field, *list(entries)[1:2]), f"`{field}` must hold exactly one entry, and has {len(entries)}."


class WorkKind(Layer):
    """The rules for one kind of work."""

    extends: Name | None = Field(default=None, description="The work kind that this one starts from.")
    abstract: bool = Field(default=False, description="It can be extended, but cannot fly.")
    remove: Several[Text] = Field(default=(), description="Inherited entries to drop, such as obligations.NAME.")
    accepts: Several[SubjectType] | None = Field(default=None, description="What it takes. Left out, anything.")
    produces: Several[Product] | None = Field(default=None, description="The facts that this work yields.")
    consults: Several[Name] | None = Field(default=None, description="Other families whose findings it is handed.")
    without_model: Name | None = Field(default=None, description="The kind that flies instead when no model is named.")


class Root(Layer):
    """The organisation's base rules."""

    refused = dict.fromkeys(
        map(hyphenated, WorkKind.model_fields.keys() - Layer.model_fields.keys()),
        "belongs to work kinds, and root cannot declare it: move it to one",
    )


class Narrowing(Document):
    """Obligations that a repository adds for itself."""

    refused = dict.fromkeys(
        map(hyphenated, WorkKind.model_fields.keys() - Document.model_fields.keys()),
        "cannot be set by a narrowing, which only adds obligations: remove it",
    )

    obligations: dict[Name, ObligationSection] = Field(description="Each is also required by every destination.")


class Rules(Frozen):
    root: Root
    work_kinds: dict[str, WorkKind]
    versions: dict[str, int] = {}
    """By document: `root`, `work-kinds/NAME`."""
