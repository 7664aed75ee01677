"""One outside MCP server, behind calls that block for a bounded time."""

import json
import logging
import math
import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS, StdioServerParameters, stdio_client
from mcp_types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents
from mcp_types import Tool as Offer

from tailplane.agent.tools import mcp_launcher
from tailplane.facts.envelope import McpServer
from tailplane.facts.errors import ServiceError
from tailplane.forges.proxies import exempt_from_proxies
from tailplane.logs.redaction import Redactor

START_SECONDS = 30.0
CALL_SECONDS = 60.0

# With no handler, the SDK would print a server's stray output, unredacted.
logging.getLogger("mcp").addHandler(logging.NullHandler())


@contextmanager
def background() -> Iterator[BlockingPortal]:
    """Run an event loop for the servers. Leaving the block cancels every call and waits for them to stop."""
    with start_blocking_portal() as portal:
        try:
            yield portal
        finally:
            portal.call(portal.stop, True)


class Connection:
    def __init__(self, portal: BlockingPortal, name: str, server: McpServer) -> None:
        self.name = name
        self._portal = portal
        self._server = server
        self._variables = {variable: os.environ[variable] for variable in server.env if variable in os.environ}
        secrets = [value for variable, value in self._variables.items() if variable not in DEFAULT_INHERITED_ENV_VARS]
        self.redact = Redactor(literals=secrets).redact
        self._ready: Future[tuple[Client, list[Offer]]] = Future()
        portal.start_task_soon(self._hold_open)

    def offers(self) -> list[Offer]:
        return self._ready.result()[1]

    def call(self, tool: str, arguments: dict[str, Any]) -> str:
        result = self._portal.call(self._call, tool, arguments)
        text = self.redact(_text_of(result))
        if result.is_error:
            raise ServiceError(text or "The tool reported an error.")
        return text

    async def _call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        try:
            with anyio.fail_after(CALL_SECONDS):
                return await self._ready.result()[0].call_tool(tool, arguments)
        except Exception as error:
            raise self._failure("failed", error, CALL_SECONDS) from None

    async def _hold_open(self) -> None:
        try:
            exempt_from_proxies(self._server.url or "")
            with Path(os.devnull).open("w") as unread, anyio.fail_after(START_SECONDS) as starting:
                async with Client(self._server.url or stdio_client(self._program(), unread)) as client:
                    offers = await _listed(client)
                    starting.deadline = math.inf
                    self._ready.set_result((client, offers))
                    await anyio.sleep_forever()
        except Exception as error:
            if not self._ready.done():
                self._ready.set_exception(self._failure("could not be used", error, START_SECONDS))
        finally:
            self._ready.cancel()

    def _program(self) -> StdioServerParameters:
        program, *arguments = self._server.command
        if not (path := shutil.which(program)):
            raise ServiceError(f"there is no program {program}")
        launch = ["-I", "-S", mcp_launcher.__file__, ",".join(self._variables), path, *arguments]
        return StdioServerParameters(command=sys.executable, args=launch, env=self._variables)

    def _failure(self, what: str, error: BaseException, seconds: float) -> ServiceError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        why = f"no answer in {seconds:g} s" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        return ServiceError(self.redact(f"The MCP server {self.name} {what} ({why}): check root's `mcp-servers`."))


async def _listed(client: Client) -> list[Offer]:
    page = await client.list_tools()
    offers = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        offers += page.tools
    return offers


def _text_of(result: CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    parts = (block.resource if isinstance(block, EmbeddedResource) else block for block in result.content)
    return "\n".join(
        part.text if isinstance(part, TextContent | TextResourceContents) else "[Left out: it is not text.]"
        for part in parts
    )
