"""`mcp` against a server: its flights open there, and their tools run there."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

from pydantic import JsonValue

from tailplane.agent.toolbox import Arguments
from tailplane.cli.backends.client import Client, Refused
from tailplane.cli.backends.remote import RemoteBackend, until_at_rest
from tailplane.facts.errors import TailplaneError
from tailplane.logs.redaction import Redactor
from tailplane.mcp.dispatch import Dispatcher
from tailplane.runner.hosting import Reply


class RemoteHost:
    """Only this machine knows its own secrets, so it redacts what goes to the server and what goes to the agent."""

    def __init__(self, client: Client, redactor: Redactor) -> None:
        self._client, self._redact = client, redactor.redact
        self._served: set[int] = set()

    def brief(self, flight: int) -> Reply:
        return self._serve(flight, "brief")

    def call(self, flight: int, tool: str, arguments: Arguments) -> Reply:
        return self._serve(flight, "call", tool=tool, arguments=self._redacted(dict(arguments)))

    def end_round(self, flight: int) -> Reply:
        return self._serve(flight, "round")

    def hang_up(self) -> None:
        for flight in sorted(self._served):
            with suppress(TailplaneError):
                self._client.send("POST", f"/flights/{flight}/host/leave")

    def close_forgotten(self) -> None:
        with suppress(TailplaneError):
            self._client.send("POST", "/host/sweep")

    def _serve(self, flight: int, action: str, **body: object) -> Reply:
        reply = self._client.post(Reply, f"/flights/{flight}/host/{action}", **body)
        self._served.add(flight)
        return replace(reply, text=self._redact(reply.text))

    def _redacted(self, value: JsonValue) -> JsonValue:
        match value:
            case str():
                return self._redact(value)
            case list():
                return [self._redacted(item) for item in value]
            case dict():
                return {name: self._redacted(item) for name, item in value.items()}
        return value


class RemoteDispatcher(Dispatcher):
    def __init__(self, backend: RemoteBackend, minimal: bool = False) -> None:
        super().__init__(backend, RemoteHost(backend.client, backend.redactor), minimal)
        self._backend = backend

    def wait_for(self, flight: int) -> None:
        deque(until_at_rest(self._backend.client, flight, after=0), maxlen=0)

    def brief(self, flight: int) -> Reply:
        try:
            return self.host.brief(flight)
        except Refused as refusal:
            self._backend.withdraw(flight, str(refusal))
            raise
