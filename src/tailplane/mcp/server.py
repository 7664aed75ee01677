"""The protocol: listing and calling tools, over standard input and output."""

from collections import defaultdict
from contextlib import nullcontext
from importlib.metadata import version
from typing import Any

import anyio
from anyio.to_thread import run_sync
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp_types import CallToolRequestParams, CallToolResult, ListToolsResult, PaginatedRequestParams

from tailplane.mcp.dispatch import Dispatcher
from tailplane.mcp.tools import offers

_SECONDS_BETWEEN_SWEEPS = 60
_DIAGNOSING = "When a CI build or a test run fails, call diagnose before you read its log."
_INVESTIGATING = "For a question whose answer must cite its evidence, call open_investigation."


def build_server(dispatcher: Dispatcher) -> Server[Any]:
    # These locks are fair, so calls that a host sends together run in the order that they were sent.
    queues: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)

    async def list_tools(_: ServerRequestContext[Any], __: PaginatedRequestParams | None) -> ListToolsResult:
        return ListToolsResult(tools=offers(await run_sync(dispatcher.flights.rules), dispatcher.minimal))

    async def call_tool(_: ServerRequestContext[Any], call: CallToolRequestParams) -> CallToolResult:
        arguments = call.arguments or {}
        async with queues[str(arguments["flight"])] if "flight" in arguments else nullcontext():
            return await run_sync(dispatcher.answer, call.name, arguments)

    return Server(
        "tailplane",
        version=version("tailplane"),
        instructions=_DIAGNOSING if dispatcher.minimal else f"{_DIAGNOSING} {_INVESTIGATING}",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve(dispatcher: Dispatcher) -> None:
    """Until the host hangs up."""
    server = build_server(dispatcher)
    async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as tasks:
        tasks.start_soon(_sweep, dispatcher)
        await server.run(incoming, outgoing, server.create_initialization_options())
        tasks.cancel_scope.cancel()


async def _sweep(dispatcher: Dispatcher) -> None:
    while True:
        await run_sync(dispatcher.host.close_forgotten)
        await anyio.sleep(_SECONDS_BETWEEN_SWEEPS)
