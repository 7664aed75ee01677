"""Tools of root's MCP servers, as far as the loop's `mcp` list allows them."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict

from tailplane.agent.assignment import Assignment
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.tools.base import Output, Tool, ToolSpec
from tailplane.facts.claim import RecordPort
from tailplane.facts.errors import ServiceError
from tailplane.facts.loop import Notice
from tailplane.facts.text import clip
from tailplane.reports.wording import counted

if TYPE_CHECKING:
    from mcp_types import Tool as Offer

    from tailplane.agent.tools.mcp_client import Connection

MOST_TOOLS = 64
"""Of each server."""
_NAME_CHARS = 64
_DESCRIPTION_CHARS = 1500
_NOTICE_CHARS = 400

Connect = Callable[[RecordPort], list[type[Tool]]]


@contextmanager
def outside_tools(assignment: Assignment) -> Iterator[Connect]:
    """Yield a function that connects to the servers. Leaving the block stops them, even if its caller hangs."""
    envelope = assignment.claim.envelope
    if not envelope.loop.mcp:
        yield lambda _: []
        return
    from tailplane.agent.tools.mcp_client import Connection, background

    wanted: dict[str, set[str]] = {}
    for entry in envelope.loop.mcp:
        server, _, tool = entry.partition("/")
        wanted.setdefault(server, set()).add(tool)

    def connect(port: RecordPort) -> list[type[Tool]]:
        def warn(text: str) -> None:
            port.report(Notice(text=clip(assignment.redactor.redact(text), _NOTICE_CHARS), caveat=True))

        connections = [Connection(portal, name, envelope.mcp_servers[name]) for name in wanted]
        return [_bound(one, offer) for one in connections for offer in _allowed(one, wanted[one.name], warn)]

    with background() as portal:
        yield connect


def _allowed(connection: "Connection", wanted: set[str], warn: Callable[[str], None]) -> list["Offer"]:
    try:
        offers = connection.offers()
    except ServiceError as error:
        warn(f"The agent went without some tools. {error}")
        return []
    if missing := wanted - {"*", *(offer.name for offer in offers)}:
        warn(f"The MCP server {connection.name} has no tool {', '.join(sorted(missing))}: correct the loop's `mcp`.")
    allowed = [offer for offer in offers if wanted & {"*", offer.name}]
    if len(allowed) > MOST_TOOLS:
        warn(f"Only {MOST_TOOLS} tools of the MCP server {connection.name} were bound: name those that are needed.")
    return allowed[:MOST_TOOLS]


def _bound(connection: "Connection", offer: "Offer") -> type[Tool]:
    class Outside(Tool):
        model_config = ConfigDict(extra="allow")
        name = _name(connection.name, offer.name)

        @classmethod
        def spec(cls, sources: Sources) -> ToolSpec:
            def safe(value: Any) -> Any:
                if isinstance(value, dict):
                    return {key: safe(item) for key, item in value.items()}
                if isinstance(value, list):
                    return list(map(safe, value))
                if isinstance(value, str):
                    return clip(sources.redact(connection.redact(value)), _DESCRIPTION_CHARS)
                return value

            schema = {"properties": {}, **safe(offer.input_schema), "type": "object"}
            return ToolSpec(cls.name, safe(offer.description or offer.name), schema)

        def run(self, sources: Sources) -> Output:
            text = connection.call(offer.name, self.model_extra or {})
            return Output(f"{counted(len(text.splitlines()), 'line')} from {connection.name}", text)

    return Outside


def _name(server: str, tool: str) -> str:
    """Providers take few characters in a name. Where one must change, a digest keeps it apart from the rest."""
    plain = f"{server}__{tool}"
    if re.fullmatch(rf"[\w-]{{1,{_NAME_CHARS}}}", plain, re.ASCII) and "__" not in f"{server}_":
        return plain
    digest = hashlib.sha256(f"{server}/{tool}".encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', plain)[: _NAME_CHARS - 9]}_{digest}"
