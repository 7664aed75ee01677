"""The store's one file, and copies of it."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tailplane.settings import home
from tailplane.store.home import Store
from tests.support.cli import COMMAND, SHOP_LOG, as_json, refusal, tailplane
from tests.support.forks import fork, run_forked
from tests.support.manual import blocks
from tests.support.models import hang
from tests.support.waiting import until

KILLED = f"""
import os
from tailplane.cli.main import run
try:
    run(["diagnose", {str(SHOP_LOG)!r}])
finally:
    os._exit(0)
"""


def endings_in_the_file_alone(tmp_path):
    with closing(sqlite3.connect(shutil.copy(home() / "tailplane.db", tmp_path / "alone.db"))) as copy:
        return [ending for (ending,) in copy.execute("SELECT ending FROM flights")]


def test_the_file_alone_holds_the_record_after_a_command_and_after_an_error(tmp_path):
    subprocess.run([*COMMAND, "diagnose", SHOP_LOG], check=True, capture_output=True)
    assert endings_in_the_file_alone(tmp_path) == ["landed"]

    run_forked("-c", KILLED)
    run_forked("-m", "tailplane", "show", 9, code=2)
    assert endings_in_the_file_alone(tmp_path) == ["landed", "landed"]
    assert not list(home().glob("tailplane.db-*"))


def test_the_file_alone_holds_a_flight_that_was_interrupted(serve, tmp_path):
    model = serve(hang())
    with fork("diagnose", SHOP_LOG) as process:
        assert model.hanging.wait(60)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert endings_in_the_file_alone(tmp_path) == ["grounded"]


@pytest.mark.parametrize("words", [("serve", "--port", 0, "--json"), ("mcp",)])
def test_a_backup_beside_a_server_is_whole_and_so_is_the_file_once_it_is_terminated(words, tmp_path):
    with fork(*words) as server:
        try:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}).encode() + b"\n")
            server.stdin.flush()
            assert server.stdout.readline()
            run_forked("-c", KILLED)
            # The server may have taken the flight before the command did.
            until(lambda: as_json("flights")[0]["ending"], "the flight to end")
            assert as_json("backup", "copy.db")["flights"] == 1
        finally:
            server.send_signal(signal.SIGTERM)
            server.wait()
    assert endings_in_the_file_alone(tmp_path) == ["landed"]


def test_the_documented_steps_restore_a_backup_over_a_store_that_crashed(tmp_path, monkeypatch):
    monkeypatch.setenv("TAILPLANE_HOME", str(tmp_path / "a home?"))
    run_forked("-c", KILLED)
    assert "Backed up 1 flight to" in tailplane("backup", "copy.db").out
    assert (tmp_path / "copy.db").stat().st_mode & 0o777 == 0o600
    run_forked("-c", KILLED)
    assert (home() / "tailplane.db-wal").stat().st_size

    (steps,) = blocks("docs/operations/backup.md", "bash")
    subprocess.run(["bash", "-e", "-c", steps], env=os.environ | {"BACKUP": "copy.db"}, check=True)

    assert [one["flight"] for one in as_json("flights")] == [1]
    assert as_json("verify", 1)["intact"]
    assert as_json("diagnose", SHOP_LOG)["flight"] == 2
    with closing(sqlite3.connect(home() / "tailplane.db")) as restored:
        modes = [restored.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "auto_vacuum")]
    assert modes == ["wal", 2]


def test_a_backup_that_cannot_be_made_says_why_and_touches_nothing(tmp_path, monkeypatch):
    assert "nothing to back up" in refusal("backup", "new.db")
    tailplane("diagnose", SHOP_LOG)
    (tmp_path / "old.db").write_text("Mine")
    (tmp_path / "link.db").symlink_to("nowhere")
    (tmp_path / "stale.db-wal").touch()
    before = set(tmp_path.iterdir())
    for name, why in {
        "old.db": "already exists",
        "link.db": "already exists",
        "stale.db": "stale.db-wal",
        ".": "is a folder",
        "-": "standard output",
        "missing/new.db": "Cannot write",
        home() / "tailplane.db-journal": "the store itself",
    }.items():
        assert why in refusal("backup", name)

    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    full = subprocess.run(
        [*COMMAND, "backup", "new.db"], preexec_fn=with_little_room, capture_output=True, text=True, check=False
    )
    assert (full.returncode, f"no room left for {tmp_path / 'new.db'}" in full.stderr) == (1, True)
    monkeypatch.setenv("TAILPLANE_DATABASE_URL", "postgresql://127.0.0.1:9/tailplane")
    assert "pg_dump" in refusal("backup", "new.db")
    monkeypatch.setenv("TAILPLANE_URL", "http://127.0.0.1:9")
    assert "TAILPLANE_URL" in refusal("backup", "new.db")
    assert (set(tmp_path.iterdir()), (tmp_path / "old.db").read_text()) == (before, "Mine")


def test_a_new_store_is_private_in_a_home_that_others_can_read(tmp_path):
    (folder := tmp_path / "open").mkdir()
    folder.chmod(0o755)

    store = Store(folder)

    modes = {file.name: file.stat().st_mode & 0o777 for file in store.home.glob("tailplane.db*")}
    assert modes == dict.fromkeys(("tailplane.db", "tailplane.db-wal", "tailplane.db-shm"), 0o600)
