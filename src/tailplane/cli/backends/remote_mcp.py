"""`mcp` against a server: its flights open there, and their tools run there."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from tailplane.agent.toolbox import Arguments
from tailplane.cli.backends.client import Client, Refused
from tailplane.cli.backends.protocol import Flags
from tailplane.cli.backends.remote import RemotePlane, until_at_rest
from tailplane.cli.backends.remote_opening import Opener
from tailplane.facts.errors import TailplaneError
from tailplane.flights.intents.builds import BuildRequest
from tailplane.logs.redaction import Redactor
from tailplane.mcp.dispatch import Dispatcher
from tailplane.mcp.tools import OpenInvestigation
from tailplane.reports.view import FlightView
from tailplane.rules.documents import Rules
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


class RemoteDesk(Dispatcher):
    def __init__(self, plane: RemotePlane, minimal: bool = False) -> None:
        super().__init__(RemoteHost(plane.client, plane.redactor), plane.redactor, minimal)
        self._plane = plane

    def rules(self) -> Rules:
        return self._plane.rules()

    def diagnosed(self, build: BuildRequest) -> FlightView:
        flight = self._plane.open_build(build, Flags("diagnose", None, None))
        deque(until_at_rest(self._plane.client, flight, after=0), maxlen=0)
        return self._plane.view(flight)

    def opened(self, request: OpenInvestigation, goal: str) -> tuple[int, Reply]:
        repo, flags = Path(request.repo) if request.repo else None, Flags(request.kind, None, None)
        if request.log:
            flight = Opener(self._plane.client, self._redactor, flags, goal).open_build(BuildRequest(request.log, repo))
        else:
            flight = self._plane.open(request.goal, repo, request.paths or [], flags)
        try:
            return flight, self.host.brief(flight)
        except Refused as refusal:
            self._plane.withdraw(flight, str(refusal))
            raise
