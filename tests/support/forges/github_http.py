"""The HTTP under the GitHub test server: a threaded loopback port that hands each request to a function."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from tests.support.loopback import LoopbackServer


@dataclass
class Reply:
    status: int = 200
    body: object = b""
    """Bytes are sent as they are, and anything else as JSON."""
    headers: dict[str, str] = field(default_factory=dict)
    cut_at: int | None = None
    """Hang up after this many bytes of the body."""


@dataclass
class Request:
    method: str
    path: str
    """As sent, with its percent-encoding."""
    query: dict[str, str]
    headers: dict[str, str]
    """With lower-case names."""
    body: bytes
    reply: Reply | None = None

    def page(self, items, default=30):
        size, number = min(int(self.query.get("per_page", default)), 100), int(self.query.get("page", 1))
        return items[size * (number - 1) : size * number]


class Refusal(Exception):
    def __init__(self, status=404, message="Not Found"):
        self.reply = Reply(status, {"message": message, "status": str(status)})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        sent = self.rfile.read(int(headers.get("content-length", 0)))
        reply = self.server.answer(Request(self.command, url.path, dict(parse_qsl(url.query)), headers, sent))
        raw = isinstance(reply.body, bytes)
        body = reply.body if raw else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        defaults = {"Content-Type": "text/plain" if raw else "application/json", "Content-Length": str(len(body))}
        for name, value in (defaults | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: reply.cut_at])
        self.close_connection |= reply.cut_at is not None

    def do_POST(self):
        self.do_GET()

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class Port(LoopbackServer):
    def __init__(self, answer):
        super().__init__(_Handler)
        self.answer = answer
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.start()
