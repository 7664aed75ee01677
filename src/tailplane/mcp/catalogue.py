"""Which tools are offered, and their schemas."""

from collections.abc import Sequence
from typing import Any

from mcp_types import Tool as Offer
from pydantic import BaseModel

from tailplane.agent.toolbox import TOOLS
from tailplane.agent.tools.base import Tool
from tailplane.facts.envelope import Envelope
from tailplane.mcp.tools import Diagnose, Locate, OpenInvestigation, RecordRound, Window
from tailplane.rules.compose import compose
from tailplane.rules.documents import Rules

FOR_DIAGNOSING: dict[str, type[BaseModel]] = {"diagnose": Diagnose, "window": Window}
_FOR_INVESTIGATING: dict[str, type[BaseModel]] = {"open_investigation": OpenInvestigation, "record_round": RecordRound}


def offers(rules: Rules, minimal: bool) -> list[Offer]:
    tools = dict(FOR_DIAGNOSING)
    if not minimal:
        tools["locate"] = Locate
    if not minimal and (envelopes := _host_envelopes(rules)):
        tools |= _FOR_INVESTIGATING | {name: tool for name, tool in TOOLS.items() if _allowed(tool, envelopes)}
    return [_offer(name, tool) for name, tool in tools.items()]


def _host_envelopes(rules: Rules) -> list[Envelope]:
    kinds = [None, *(name for name, kind in rules.work_kinds.items() if not kind.abstract)]
    return [envelope for kind in kinds if (envelope := compose(rules, kind)).loop.executor == "host"]


def _allowed(tool: type[Tool], envelopes: Sequence[Envelope]) -> bool:
    return any(
        (not tool.move or envelope.loop.allows(tool.move)) and (not tool.product or tool.product in envelope.produces)
        for envelope in envelopes
    )


def _offer(name: str, tool: type[BaseModel]) -> Offer:
    schema = tool.model_json_schema()
    properties = {argument: _bare(field) for argument, field in schema["properties"].items()}
    required = schema.get("required", [])
    if name in TOOLS:
        properties, required = {"flight": {"type": "integer"}, **properties}, ["flight", *required]
    return Offer(
        name=name,
        description=" ".join(schema["description"].split()),
        input_schema={"type": "object", "properties": properties, "required": required},
    )


def _bare(field: dict[str, Any]) -> dict[str, Any]:
    """The host pays for the schema in every request, and not every model takes a union with null."""
    return {key: value for key, value in field.get("anyOf", [field])[0].items() if key in ("type", "items", "enum")}
