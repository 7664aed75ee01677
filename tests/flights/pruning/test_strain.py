"""The SQLite store among many commands, and on a disk with no room."""

import errno
import json
import random
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from tailplane.drivers import pool
from tailplane.facts.errors import DiskFull, check_room
from tailplane.facts.loop import Prose
from tailplane.settings import home
from tailplane.store.blobs import Blobs
from tailplane.store.home import Store
from tailplane.store.records import LockedRecord
from tests.support.cli import SHOP_LOG, as_json, start, tailplane, use
from tests.support.forks import fork
from tests.support.models import ScriptedModel, call, cite, diagnosis, say
from tests.support.server import running_server
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("outside_any_checkout")


def finished(process):
    out, err = process.communicate(timeout=120)
    return process.returncode, out.decode(), err.decode()


@contextmanager
def files_of_at_most(size):
    """To a program, the limit is much as a full disk is, and it needs no privilege."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_twenty_commands_at_once_on_a_fresh_home_all_succeed():
    saved = {"flights-at-once": 2, "upload-megabytes": 3, "context-tokens": 9000, "retention": "9d"}
    commands = [
        *[("diagnose", SHOP_LOG)] * 6,
        *[("runners", "add", f"runner{n}") for n in range(6)],
        *[("config", "set", *setting) for setting in saved.items()],
        *[("flights",), ("prune", "--older-than", "0s")] * 2,
    ]
    with ExitStack() as running:
        results = list(map(finished, [running.enter_context(fork(*words, "--json")) for words in commands]))

    assert [code for code, *_ in results] == [0] * 20, results
    flights = [json.loads(out) for _, out, _ in results[:6]]
    assert sorted((one["flight"], one["ending"]) for one in flights) == [(n, "landed") for n in range(1, 7)]
    assert all(as_json("verify", n)["intact"] for n in range(1, 7))
    assert len(as_json("runners", "list")) == 6
    assert as_json("config", "show").items() >= saved.items()


def test_a_full_disk_loses_nothing_and_the_flight_carries_on_when_there_is_room():
    first = as_json("diagnose", SHOP_LOG)
    tailplane("prune")  # Empties the write-ahead log, which is what then meets the limit.

    with files_of_at_most(250_000):
        child = start("diagnose", SHOP_LOG)
    code, _, err = finished(child)

    assert code == 1
    assert "Traceback" not in err
    assert err.splitlines()[-1].startswith("tailplane: There is no room left for ")
    assert err.endswith("free some space, then `tailplane resume 2`.\n")
    assert as_json("show", 1) == first
    recorded = as_json("facts", 2)
    assert as_json("resume", 2)["diagnosis"] == first["diagnosis"]
    assert as_json("facts", 2)[: len(recorded)] == recorded
    assert as_json("verify", 2)["intact"]


def test_a_file_that_has_no_room_to_be_rewritten_stays_as_it_was(tmp_path):
    tailplane("diagnose", SHOP_LOG)
    tailplane("config", "set", "retention", "7d")
    tailplane("export", 1)
    (tmp_path / "flight-1.html").write_text("earlier")

    for size, words in ((40_000, ("export", 1)), (5, ("config", "set", "retention", "8d"))):
        with files_of_at_most(size):
            err = tailplane(*words, code=1).err
        assert (err.count("\n"), "There is no room left" in err) == (1, True), err

    assert (tmp_path / "flight-1.html").read_text() == "earlier"
    assert as_json("config", "show")["retention"] == "7d"
    assert not list(tmp_path.rglob(".tailplane-*"))


def test_a_store_leaves_itself_the_room_that_pruning_takes(monkeypatch):
    blobs = Store(home()).blobs
    held = blobs.put([b"held"])
    nearly_full = shutil.disk_usage(home())._replace(free=150_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)

    with pytest.raises(DiskFull, match=r"1 MB more is needed.*tailplane prune"):
        blobs.put([random.Random(0).randbytes(100_000)])
    assert blobs.put([b"held"]) == held


def fail_once(monkeypatch, owner, name, error, when=lambda *_: True):
    """As when a large write finds no room, and the small ones after it do."""
    real = getattr(owner, name)

    def failing(*arguments, **options):
        if not when(*arguments):
            return real(*arguments, **options)
        monkeypatch.setattr(owner, name, real)
        raise error

    monkeypatch.setattr(owner, name, failing)


def test_a_full_disk_is_never_the_fault_of_the_model_or_of_a_tool(monkeypatch):
    def reply(request):
        if request.tools and not request.results:
            return call("read_log", first=1, last=3, saying="Reading.\n")
        return say("Seen.") if request.tools else diagnosis(cite("log", 25, "KeyError: 'currency'"))

    with ScriptedModel("openai", reply) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        fail_once(monkeypatch, LockedRecord, "append", DiskFull("it", "full"), lambda _, *new: type(new[0]) is Prose)
        assert "`tailplane resume 1`" in tailplane("diagnose", SHOP_LOG, code=1).err
        fail_once(monkeypatch, Blobs, "put", OSError(errno.ENOSPC, "No space left on device"))
        assert "`tailplane resume 1`" in tailplane("resume", 1, code=1).err

        assert as_json("resume", 1)["ending"] == "landed"


def test_a_server_carries_a_flight_on_by_itself_when_there_is_room(monkeypatch, caplog):
    tailplane("fly", SHOP_LOG, "--kind", "triage", "--detach", code=3)
    monkeypatch.setattr(pool, "FULL_DISK_SECONDS", 0.01)
    fail_once(monkeypatch, Blobs, "read", DiskFull("it", "full"))

    with running_server() as server:
        assert until(lambda: server.site.store.records.standing(1).ending) == "landed"

    assert "There is no room left for it (full)" in caplog.text
    assert "Traceback" not in caplog.text


def test_only_gits_own_words_for_a_full_disk_are_taken_for_one():
    check_room("here", "remote: fatal: write error: No space left on device\n")
    with pytest.raises(DiskFull):
        check_room("here", "fatal: write error: No space left on device\nfatal: index-pack failed\n")
