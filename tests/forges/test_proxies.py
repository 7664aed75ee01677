"""No client hands a proxy a request that it could read."""

import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tailplane.agent.model.options import ModelOptions
from tailplane.agent.model.providers import ping_model
from tailplane.agent.tools.mcp_client import Connection, background
from tailplane.drivers.fleet.client import RunnerClient
from tailplane.facts.envelope import McpServer
from tailplane.facts.errors import ServiceError, TailplaneError
from tailplane.facts.people import Credential
from tailplane.forges.git.remotes import Origin
from tailplane.forges.http import Api
from tailplane.forges.proxies import is_direct
from tests.support.forges.git_folder import GitFolder


class Refusing(BaseHTTPRequestHandler):
    def refuse(self):
        self.server.asked.append(self.path)
        self.send_response_only(403)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_POST = refuse  # noqa: N815


@pytest.fixture
def listen():
    with ExitStack() as servers:

        def listen():
            server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Refusing))
            server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
            servers.callback(server.shutdown)
            return server

        yield listen


def runner(url, *_):
    with RunnerClient(url, "token").http as http:
        http.get("/adverts")


def forge(url, *_):
    Api(url, Credential("GITHUB_TOKEN", "token"), {}, lambda *_: ServiceError("No.")).fetch(dict, "/user", "the user")


def git(url, monkeypatch, tmp_path):
    for name, value in {"GITHUB_SERVER_URL": url, "GITHUB_API_URL": f"{url}/api/v3", "GITHUB_TOKEN": "token"}.items():
        monkeypatch.setenv(name, value)
    Origin(f"{url}/acme/shop.git", GitFolder(tmp_path / "shop").path).branches()


def model(url, monkeypatch, _):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", "token")
    ping_model("openai-chat:any", ModelOptions())


def outside_tool(url, *_):
    with background() as portal:
        Connection(portal, "docs", McpServer(url=url)).offers()


@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
@pytest.mark.parametrize("client", [runner, forge, git, model, outside_tool])
def test_plain_http_bypasses_the_proxy(listen, monkeypatch, tmp_path, client, variable):
    server, proxy = listen(), listen()
    monkeypatch.setenv(variable, proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "")

    with suppress(TailplaneError):
        client(server.url, monkeypatch, tmp_path)

    assert (bool(server.asked), proxy.asked) == (True, [])


def test_only_tls_to_another_machine_may_use_one():
    assert all(map(is_direct, ["http://ci.example", "https://localhost:1", "https://127.0.0.2", "https://[::1]/a"]))
    assert not any(map(is_direct, ["https://ci.example", "https://localhost.example", ""]))
