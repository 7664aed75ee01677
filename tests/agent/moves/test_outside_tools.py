import json
import re
import subprocess
import sys
import time

import pytest

from tests.support import stdio_server
from tests.support.forks import fork
from tests.support.models import Reply, call, say
from tests.support.rules import apply_rules, kind, loop, root


@pytest.fixture
def calls(tmp_path):
    return tmp_path / "calls.txt"


@pytest.fixture
def wiki(calls):
    command = [sys.executable, "-I", "-S", stdio_server.__file__, str(calls)]
    return root(mcp_servers={"wiki": {"command": command, "env": ["WIKI_KEY"]}})


def allowing(*tools, **fields):
    return kind(loop(mcp=[f"wiki/{tool}" for tool in tools], **fields))


def soon(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


def has_gone(calls):
    asked = ["ps", "-o", "stat=", "-p", calls.read_text().split()[0]]
    return soon(lambda: subprocess.run(asked, capture_output=True, text=True).stdout.strip()[:1] in ("", "Z"))


def test_only_listed_tools_are_bound_even_under_anything(fly, wiki, calls, facts):
    def look_up(request):
        return call(next(name for name in request.tools if name.startswith("wiki__look_up_")), name="tax", page=[1])

    look = allowing("look.up", "refuse", "absent", moves=["anything"])
    flight, model = fly(look_up, call("wiki__erase"), call("wiki__refuse"), say("Done."), look=look, base=wiki)

    assert len([name for name in model.requests[0].tools if name.startswith("wiki")]) == 2
    found, erased, failed = model.requests[-1].results
    assert re.fullmatch(r'E1 .*\n<(data-\w+)>\n\{"name": "tax", "page": \[1\]\}\n</\1>', found)
    assert erased.startswith("Refused")
    assert failed.startswith("The call failed")
    assert facts("loop.tool-call")[1]["refused"]
    assert calls.read_text().split()[1:] == ["look.up", "refuse"]
    assert any("has no tool absent" in notice for notice in flight["notices"])
    assert has_gone(calls)


def test_a_program_gets_only_the_named_variables_and_calls_are_counted(fly, wiki, calls, monkeypatch):
    monkeypatch.setenv("WIKI_KEY", "walnut-and-hazelnut")
    look = allowing("*", budget={"tool-calls": 1})
    _, model = fly(call("wiki__variables", times=2), say("Done."), look=look, base=wiki)

    [seen] = re.findall(r'\{.*"WIKI_KEY".*\}', model.requests[-1].text)
    # Python sets the locale for itself, and macOS the encoding.
    variables = {name: value for name, value in json.loads(seen).items() if not name.startswith(("LC_", "__CF"))}
    assert variables == {"WIKI_KEY": "[redacted]"}
    assert calls.read_text().split()[1:] == ["variables"]


@pytest.mark.parametrize("tool", ["hang", "die"])
def test_a_server_that_hangs_or_dies_fails_only_the_call(fly, wiki, calls, monkeypatch, tool):
    monkeypatch.setattr("tailplane.agent.tools.mcp_client.CALL_SECONDS", 0.3)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.05)
    flight, model = fly(Reply(calls=((f"wiki__{tool}", {}),) * 2), say("Done."), look=allowing("*"), base=wiki)

    assert ["The MCP server wiki failed" in result for result in model.requests[-1].results] == [True, True]
    assert flight["ending"] == "landed"
    assert has_gone(calls)


@pytest.mark.parametrize("command", [["no-such-program"], ["false"], ["sleep", "60"]])
def test_a_server_that_does_not_start_is_reported(fly, monkeypatch, command):
    monkeypatch.setattr("tailplane.agent.tools.mcp_client.START_SECONDS", 0.3)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.05)
    flight, _ = fly(say("Done."), look=allowing("*"), base=root(mcp_servers={"wiki": {"command": command}}))
    assert any("The MCP server wiki could not be used" in notice for notice in flight["notices"])


def test_a_hung_server_does_not_outlive_a_killed_runner(serve, wiki, calls, tmp_path):
    apply_rules(tmp_path, wiki, look=allowing("hang"))
    serve(call("wiki__hang"))
    with fork("fly", "Look it up", "--kind", "look") as runner:
        hung = soon(lambda: calls.exists() and "hang" in calls.read_text())
        runner.kill()
    assert hung
    assert has_gone(calls)
