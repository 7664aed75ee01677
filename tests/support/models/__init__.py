"""A scripted model behind real HTTP on loopback, in Anthropic's, Ollama's or either of OpenAI's protocols.

    with ScriptedModel("anthropic", call("read_log", first=1, last=9), say("Found."), diagnosis(cite(...))) as m:
        run(["diagnose", "ci.log", "--model", m.name], env=m.env())
    assert m.requests[-1].tools == []

Each step answers one request. A step is a `Reply`, or a function from the `Request` to one. The last step repeats.
"""

import json
import select
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler
from threading import Event

from tests.support.loopback import LoopbackServer
from tests.support.models.responses import Responses
from tests.support.models.wire import Anthropic, Ollama, OpenAI

_WIRES = {"openai": OpenAI, "anthropic": Anthropic, "responses": Responses, "ollama": Ollama}
PROTOCOLS = ("openai", "anthropic")
EVERY_PROTOCOL = tuple(_WIRES)
KEY = "scripted-key-0f3a9c71d2e84b56"


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple = ()
    """Pairs of a tool's name and its arguments: a dict, or the raw text to send in its place."""
    cut: bool = False
    hangs: bool = False
    endless: str | None = None
    """What to stream until the client hangs up: `text`, `thinking` or `arguments`."""
    status: int = 200
    raw: bytes | None = None
    thinking: str = ""
    ends: str | None = None
    """How a stream goes wrong after its content: `refused`, `overloaded`, or `early`, with no finish reason."""


def say(text, *, cut=False):
    return Reply(text, cut=cut)


def call(tool, /, *, saying="", times=1, **arguments):
    return Reply(saying, ((tool, arguments),) * times)


def cite(source, first, quote, last=None):
    return {"source": source, "first": first, "last": last or first, "quote": quote}


def diagnosis(*evidence, category="test", root_cause="A scripted cause.", fix="A scripted fix.", confidence=0.9):
    fields = {"category": category, "root_cause": root_cause, "fix": fix, "confidence": confidence}
    return Reply(json.dumps(fields | {"evidence": evidence}))


def fail(status, message):
    return Reply(message, status=status)


def hang(after=""):
    """Streams `after`, then nothing. End it with a newline to have all of it shown before the hang ends."""
    return Reply(after, hangs=True)


def garbage(body=b"<html>Sign in</html>"):
    return Reply(raw=body)


@dataclass(frozen=True)
class Request:
    body: dict
    key: str
    tools: list
    """The names of those bound."""
    text: str
    """The instructions and every message, results included."""
    results: list
    """The text of each tool result that was sent as the protocol's own block."""


class ScriptedModel:
    def __init__(self, protocol, *script, model=None, context=4096):
        """`context` is Ollama's alone."""
        self._wire = _WIRES[protocol]
        self.context = context if protocol == "ollama" else None
        self.loaded = []
        self.prompts_cut = 0
        self._script = script
        self.name = f"{self._wire.provider}:{model or self._wire.model}"
        self.key = KEY
        self.requests = []
        self.violations = []
        """Why a real provider would have refused a request. Leaving the `with` block asserts that there are none."""
        self.hanging = Event()
        self.hung_up = Event()
        """Set when the client closes a request before its reply has ended."""
        self._closing = Event()
        self._server = LoopbackServer(_Handler)
        self._server.model = self

    def env(self):
        return self._wire.env(f"http://127.0.0.1:{self._server.server_port}", self.key)

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.close()
        assert not self.violations

    def _count_prompt(self, sent):
        """Ollama keeps what fits its context, and answers as if that were all."""
        if self.context is None or len(sent) // 4 <= self.context:
            return len(sent) // 4
        self.prompts_cut += 1
        return self.context

    def _answer(self, path, headers, body):
        wire = self._wire
        request = Request(body, wire.key(headers), wire.tools(body), "\n".join(_texts(body)), wire.results(body))
        self.requests.append(request)
        if path.partition("?")[0] != wire.path:
            return fail(404, f"No route for {path}.")
        if request.key != self.key:
            return fail(401, f"Incorrect API key provided: {request.key}")
        if violation := next(wire.violations(body), None):
            self.violations.append(violation)
            return fail(400, violation)
        step = self._script[min(len(self.requests), len(self._script)) - 1]
        reply = step(request) if callable(step) else step
        calls = [
            (f"call_{len(self.requests)}_{n}", name, arguments if isinstance(arguments, str) else json.dumps(arguments))
            for n, (name, arguments) in enumerate(reply.calls)
        ]
        return replace(reply, calls=tuple(calls))


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        if value.get("type") == "tool_use":
            return
        yield from _texts(
            [value.get(field) for field in ("system", "instructions", "messages", "input", "content", "text")]
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        model = self.server.model
        if self.path != "/api/ps" or model.context is None:
            return self._start(404, "text/plain", b"404 page not found")
        loaded = [{"name": name, "model": name, "context_length": model.context} for name in model.loaded]
        return self._start(200, "application/json", json.dumps({"models": loaded}).encode())

    def do_POST(self):
        model = self.server.model
        sent = self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(sent)
        if self.path == "/api/generate" and model.context:
            model.loaded = [body["model"] if ":" in body["model"] else f"{body['model']}:latest"]
            self._start(200, "application/json", b'{"response": "", "done": true, "done_reason": "load"}')
            return
        reply = model._answer(self.path, self.headers, body)
        usage = (model._count_prompt(sent), 1 + len(reply.text) // 4 + 10 * len(reply.calls))
        try:
            self._send(model, body, reply, usage)
        except ConnectionError:
            # A client may hang up at any moment, even before the reply's first byte.
            model.hung_up.set()

    def _send(self, model, body, reply, usage):
        if reply.raw is not None:
            self._start(200, "text/html", reply.raw)
        elif reply.status != 200:
            self._start(reply.status, "application/json", json.dumps(model._wire.error(reply)).encode())
        elif reply.endless:
            self._start(200, "text/event-stream")
            for event in model._wire.endless(body, reply.endless, reply.text):
                self.wfile.write(event.encode())
        elif body.get("stream"):
            self._start(200, "text/event-stream")
            for event in model._wire.stream(body, reply, usage):
                self.wfile.write(event.encode())
        elif not reply.hangs:
            self._start(200, "application/json", json.dumps(model._wire.whole(body, reply, usage)).encode())
        if reply.hangs:
            self._hang(model)

    def _start(self, status, content_type, body=b""):
        self.send_response(status)
        self.send_header("content-type", content_type)
        # Both SDKs obey this, which spares the tests their back-off.
        self.send_header("x-should-retry", "false")
        self.end_headers()
        self.wfile.write(body)

    def _hang(self, model):
        model.hanging.set()
        while not model._closing.is_set():
            if select.select([self.connection], [], [], 0.01)[0]:
                model.hung_up.set()
                return

    def log_message(self, *_):
        pass
