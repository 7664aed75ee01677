"""Turns one tool call into work on a flight, and its result into a reply."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from mcp_types import CallToolResult, TextContent
from pydantic import ValidationError

from tailplane.agent.prompting.text import encodable_json, problems
from tailplane.agent.toolbox import TOOLS, Arguments
from tailplane.facts.errors import BadInput, TailplaneError
from tailplane.flights.intents.builds import BuildRequest
from tailplane.flights.intents.previews import window_of
from tailplane.flights.opening import Options, envelope_of
from tailplane.logs.redaction import Redactor
from tailplane.mcp.summary import summary_of
from tailplane.mcp.tools import FOR_DIAGNOSING, Diagnose, Locate, OnFlight, OpenInvestigation, RecordRound, Window
from tailplane.reports.view import FlightView
from tailplane.rules.documents import Rules
from tailplane.runner.hosting import Reply


class Hosting(Protocol):
    """`drivers.host.Host`, in this process or behind a server's API."""

    def brief(self, flight: int) -> Reply: ...

    def call(self, flight: int, tool: str, arguments: Arguments) -> Reply: ...

    def end_round(self, flight: int) -> Reply: ...

    def hang_up(self) -> None: ...

    def close_forgotten(self) -> None: ...


class Flights(Protocol):
    """`LocalService`, or the same operations on a server."""

    @property
    def redactor(self) -> Redactor: ...

    def rules(self) -> Rules: ...

    def open(self, written: str, repo: Path | None, paths: Sequence[str], options: Options) -> int: ...

    def open_build(self, build: BuildRequest, options: Options) -> int: ...

    def view(self, flight: int) -> FlightView: ...


class Dispatcher(ABC):
    """The agent names no model in any call, so only one that the user set can be spent."""

    def __init__(self, flights: Flights, host: Hosting, minimal: bool) -> None:
        self.host, self.minimal = host, minimal
        self.flights, self._redactor = flights, flights.redactor

    @abstractmethod
    def wait_for(self, flight: int) -> None:
        """Return once the flight ends or waits."""

    def brief(self, flight: int) -> Reply:
        return self.host.brief(flight)

    def answer(self, name: str, arguments: Mapping[str, Any]) -> CallToolResult:
        try:
            return self._dispatch(name, encodable_json(arguments))
        except ValidationError as error:
            problem = f"The arguments do not fit the tool ({problems(error)})."
        except TailplaneError as error:
            problem = " ".join(error.sentences())
        except OSError as error:
            problem = f"{error.strerror or error}: check the paths that you gave, and the disk."
        return _as_text(Reply(self._redactor.redact(problem), refused=True))

    def _dispatch(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        match name:
            case _ if self.minimal and name not in FOR_DIAGNOSING:
                raise BadInput(f"This server was started with --minimal: call {' or '.join(FOR_DIAGNOSING)}.")
            case "diagnose":
                return self._diagnose(Diagnose.model_validate(arguments))
            case "window":
                return self._window(Window.model_validate(arguments))
            case "locate":
                return self._locate(Locate.model_validate(arguments))
            case "open_investigation":
                return self._open(OpenInvestigation.model_validate(arguments))
            case "record_round":
                return _as_text(self.host.end_round(RecordRound.model_validate(arguments).flight))
            case _ if name in TOOLS:
                flight = OnFlight.model_validate(arguments, extra="ignore").flight
                del arguments["flight"]
                return _as_text(self.host.call(flight, name, arguments))
        raise BadInput("There is no such tool: list the tools again.")

    def _open(self, request: OpenInvestigation) -> CallToolResult:
        if not request.goal.strip():
            raise BadInput("The goal is empty: say what the investigation must find out.")
        if envelope_of(self.flights.rules(), request.kind).loop.executor != "host":
            raise BadInput(f"The work kind {request.kind} is not an outside agent's: name one with `executor: host`.")
        repo, options = Path(request.repo) if request.repo else None, Options(request.kind)
        if request.log and request.paths:
            raise BadInput("`paths` narrows a ticket or a question, not a log: leave it out.")
        if request.log:
            build = BuildRequest(request.log, repo, request.base, request.baseline, goal=request.goal)
            flight = self.flights.open_build(build, options)
        elif request.base or request.baseline:
            raise BadInput("`base` and `baseline` are compared with a failed build: give its `log` too.")
        else:
            flight = self.flights.open(request.goal, repo, request.paths or (), options)
        reply = self.brief(flight)
        return _as_text(reply) if reply.refused else _as_json({"flight": flight, "briefing": reply.text})

    def _locate(self, request: Locate) -> CallToolResult:
        from tailplane.flights.intents.previews import locate_item

        repo = Path(request.repo) if request.repo else None
        paths, hidden = request.paths or (), self.flights.rules().root.context.hidden or ()
        commit, located, notice = locate_item(request.item, repo, paths, request.top, self._redactor, hidden)
        places = located.model_dump(mode="json", exclude={"kind"})
        return _as_json({"commit": commit, **places, **({"notice": notice} if notice else {})})

    def _diagnose(self, request: Diagnose) -> CallToolResult:
        repo = Path(request.repo) if request.repo else None
        more = tuple(request.more_logs or ())
        build = BuildRequest(request.source, repo, request.base, request.baseline, more_logs=more)
        if (flight := request.flight) is None:
            flight = self.flights.open_build(build, Options("diagnose-prove" if request.prove else "diagnose"))
            self.wait_for(flight)
        elif build != BuildRequest(None) or request.prove:
            raise BadInput("`flight` reads a diagnosis that was already made: give it alone, or with `whole`.")
        view = self.flights.view(flight)
        if view.ending == "failed":
            return _as_text(Reply(f"Flight {view.flight} failed. {view.reason}", refused=True))
        return _as_json(view.model_dump(mode="json") if request.whole else summary_of(view))

    def _window(self, request: Window) -> CallToolResult:
        job, lines = window_of(request.log, request.baseline, request.chars, self._redactor)
        return _as_json({"lines": [line._asdict() for line in lines], **({"job": job} if job else {})})


def _as_text(reply: Reply) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=reply.text)], is_error=reply.refused)


def _as_json(value: dict[str, Any]) -> CallToolResult:
    text = json.dumps(value, ensure_ascii=False)
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=value)
