"""Tests and commands in a flight, with scripted models."""

import os
import shutil
import socket
import venv
from contextlib import ExitStack

import pytest

from tailplane import settings
from tailplane.flights.service import LocalService
from tailplane.mcp.local_backend import LocalDispatcher
from tailplane.sandbox import bubblewrap
from tailplane.store.home import Store
from tests.support.cli import as_json, refusal, tailplane, use
from tests.support.models import ScriptedModel, call, say
from tests.support.rules import PRODUCES, apply_rules, human, kind, loop, root

GREEN = {"check": "machine", "rule": "tests-pass"}
FIX = call("write_file", path="src/tax.py", content="RATE = 2\n")
END = (call("propose_landing", title="Raise the rate", description="It was too low."), say("Done."))


def patch():
    [manifest] = [fact for fact in as_json("facts", 1) if fact["kind"] == "change.manifest"]
    return b"".join(Store(settings.home()).blobs.read(manifest["patch"])).decode()


def fixing(obligations=None, produces=(*PRODUCES, "change.manifest"), **fields):
    fields = {"moves": ["read", "write", "run-tests", "propose-landing"]} | fields
    return kind(loop(**fields), {"green": GREEN} | (obligations or {}), produces=list(produces))


@pytest.fixture
def ready(monkeypatch, tmp_path, shop, outside_any_checkout):
    """Gives the words that fly the kind."""
    with ExitStack() as servers:

        def ready(work, *script, base=None):
            apply_rules(tmp_path, base, fix=work)
            ready.model = servers.enter_context(ScriptedModel("openai", *script))
            use(monkeypatch, ready.model.env() | {"TAILPLANE_MODEL": ready.model.name})
            return "fly", "Raise the rate", "--kind", "fix", "--repo", shop

        yield ready


@pytest.fixture
def no_sandbox(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **more: None if name == "bwrap" else which(name, **more))


@pytest.mark.parametrize(
    ("work", "flags", "advice"),
    [
        (fixing(), [], "add --tests COMMAND, or set `loops.work.tests`"),
        (fixing(tests="make test"), ["--tests", "true"], "fix the test command as `make test`"),
        (fixing(tests="make test"), [], "--unsandboxed, with --tests"),
        (fixing({"green": GREEN | {"when": "change.manifest touches src/**"}}, PRODUCES), [], "would never check"),
    ],
)
def test_a_flight_that_could_not_be_tested_does_not_open(ready, no_sandbox, work, flags, advice):
    assert advice in refusal(*ready(work), *flags)


@pytest.mark.parametrize(
    ("complaint", "switch", "is_apparmor"),
    [
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "1\n", True),
        ("setting up uid map: Permission denied", "1\n", True),
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", None, False),
        ("Unknown option --disable-userns", "1\n", False),
    ],
)
def test_ubuntus_restriction_gets_its_own_remedy(ready, monkeypatch, tmp_path, complaint, switch, is_apparmor):
    (program := tmp_path / "bin" / "bwrap").parent.mkdir()
    program.write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", tmp_path / "switch")
    if switch:
        bubblewrap.APPARMOR_SWITCH.write_text(switch)

    checked, refused = tailplane("doctor").out, refusal(*ready(fixing(tests="make test")))

    for said in (" ".join(checked.split()), refused):
        assert complaint in said
        assert ("sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict" in said) == is_apparmor


def test_unsandboxed_is_shown_and_a_selector_is_only_a_name(ready, no_sandbox):
    wrong = ["-p", "--co", "@args", "a;b", "a b", "$(a)", "CC=a", "/a", "a/../../b", "a\n"]
    selectors = [call("run_tests", selector=one) for one in [*wrong, "t.py::test[a-1]"]]
    words = ready(fixing({"ok": human()}, PRODUCES), FIX, *selectors, *END)

    flight = as_json(*words, "--tests", "sh check.sh", "--unsandboxed", code=3)

    *refused, ran = ready.model.requests[-1].results[1:-1]
    assert [result.startswith("Refused: a selector") for result in refused] == [True] * len(wrong)
    assert "selected: t.py::test[a-1]" in ran
    assert (flight["unsandboxed"], flight["obligations"]["green"]) == (True, "satisfied")
    for shown in (tailplane("show", 1).out, tailplane("gates").out):
        assert "Tests: passed · sh check.sh · unsandboxed" in shown


@pytest.mark.service
def test_only_the_run_on_the_final_tree_counts(ready, sandbox):
    undo = call("write_file", path="src/tax.py", content="RATE = 3\n")

    flight = as_json(*ready(fixing(tests="sh check.sh"), FIX, call("run_tests"), undo, *END), code=3)

    assert "run_tests: passed" in ready.model.requests[-1].results[1]
    assert flight["obligations"]["green"] == "violated"
    assert "wrong rate" in flight["tests"]["summary"]


@pytest.mark.service
def test_with_no_run_the_flight_halts(ready, sandbox, request):
    as_json(*ready(fixing(tests="sh check.sh"), FIX, *END), "--detach", code=3)
    request.getfixturevalue("no_sandbox")

    flight = as_json("resume", 1, code=3)

    assert (flight["waiting"], flight["tests"]) == ("halted", None)
    assert "There is no sandbox" in flight["notices"][0]


@pytest.mark.service
def test_an_outside_agents_work_is_tested_too(ready, sandbox, shop, monkeypatch):
    ready(fixing(executor="host", tests="sh check.sh"))
    monkeypatch.chdir(shop)
    desk = LocalDispatcher(LocalService())

    desk.answer("open_investigation", {"goal": "Raise the rate", "kind": "fix"})
    desk.answer("write_file", {"flight": 1, "path": "src/tax.py", "content": "RATE = 2\n"})
    desk.answer("propose_landing", {"flight": 1, "title": "Raise the rate", "description": "It was too low."})

    flight = as_json("show", 1)
    assert (flight["ending"], flight["tests"]["passed"]) == ("landed", True)


PRYING = """
import os, pathlib, socket
def attempt(name, act):
    try:
        print(name, "gave", act())
    except OSError as error:
        print(name, "failed")
attempt("environment", lambda: [os.getenv("SHOP_KEY"), os.getenv("TAILPLANE_HOME")])
attempt("record", lambda: os.listdir({home!r}))
attempt("dotenv", lambda: open(".env").read())
attempt("write", lambda: pathlib.Path({outside!r}).write_text("escaped"))
attempt("connect", lambda: socket.create_connection(("127.0.0.1", {port}), 2))
attempt("rewrite", lambda: pathlib.Path("src/tax.py").write_text("RATE = 99"))
"""


@pytest.mark.service
def test_a_prying_test_is_contained_and_recorded_and_cannot_alter_the_patch(
    ready, sandbox, shop, tmp_path, monkeypatch
):
    home, outside = shop / "state", tmp_path / "outside.txt"
    use(monkeypatch, {"SHOP_KEY": "walnut", "TAILPLANE_HOME": str(home)})
    venv.create(shop / ".venv", symlinks=True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        test = PRYING.format(home=str(home), outside=str(outside), port=server.getsockname()[1])
        write = call("write_file", path="pry.py", content=test)

        flight = as_json(*ready(fixing(tests="python pry.py"), FIX, write, call("run_tests"), *END))

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    replayed = tailplane("replay", 1).out
    for line in ("environment gave [None, None]", "record failed", "dotenv failed", "connect failed", "rewrite gave"):
        assert replayed.count(line) == 2, replayed
    assert not outside.exists()
    assert (shop / "src/tax.py").read_text() == "RATE = 1\n"
    assert "+RATE = 2\n" in patch()
    assert flight["tests"]["sandboxed"]


@pytest.mark.service
def test_a_commands_changes_count_and_hidden_files_are_absent_and_kept(ready, sandbox):
    command = call("run_command", command="ls; grep -r walnut .; echo 'RATE = 2' > src/tax.py; rm web/index.js")
    work = fixing(moves=["anything"], tests="sh check.sh")

    flight = as_json(*ready(work, command, *END, base=root(context={"hidden": ["vault/**"]})))

    result = ready.model.requests[1].results[0]
    assert "check.sh" in result
    assert not any(word in result for word in ("walnut", "vault"))
    assert flight["changed"] == ["src/tax.py", "web/index.js"]
    assert "vault" not in patch()
