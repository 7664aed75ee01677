import io
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from filelock import FileLock
from sqlalchemy import func, select

from tailplane.drivers import retention
from tailplane.facts.errors import Pruned
from tailplane.facts.intent import PinnedRepository
from tailplane.facts.lifecycle import Ended
from tailplane.facts.loop import ToolCalled
from tailplane.flights.access import local_person
from tailplane.flights.pruning import prune
from tailplane.flights.requests.uploads import keep_upload
from tailplane.forges.git.mirrors import Mirror
from tailplane.logs.redaction import Redactor
from tailplane.settings import home
from tailplane.store import pruning
from tailplane.store.home import Store
from tailplane.store.schema import blob_parts, blob_uses, blobs, sessions, uploads
from tailplane.web.viewer.source_text import SeekableLog
from tests.support.cited_flights import scripted
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane, use
from tests.support.forges.git_folder import GitFolder
from tests.support.models import ScriptedModel, call, cite, diagnosis, say
from tests.support.rules import apply_rules, kind, loop
from tests.support.server import client_for, running_server
from tests.support.waiting import until

NOW = timedelta(0)
_MOMENTS = (blobs.c.stored_at, blob_uses.c.until, uploads.c.at, sessions.c.expires_at)


def pass_days(store, days):
    with store.database.writing() as connection:
        for column in _MOMENTS:
            for moment in connection.scalars(select(column).where(column.is_not(None))).all():
                earlier = {column: moment - timedelta(days=days)}
                connection.execute(column.table.update().where(column == moment).values(earlier))


def rows(store, table):
    with store.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def opening(store):
    """For records that are written by hand. It names no blob."""
    tailplane("diagnose", SHOP_LOG)
    opened = store.records.opening(1)
    return opened.model_copy(update={"intent": opened.intent.model_copy(update={"subject": None})})


def using(blob):
    return ToolCalled(tool="read_file", arguments={}, blob=blob)


def end(store, flight):
    with store.records.locked(flight) as record:
        record.append(Ended(ending="grounded", reason="Stopped."))


def test_an_old_log_goes_and_every_face_says_so(store, monkeypatch):
    script = call("read_log", first=1, last=3), say("Seen."), diagnosis(cite("log", 25, "KeyError: 'currency'"))
    before = scripted(monkeypatch, ("diagnose", SHOP_LOG), *script)
    (output,) = [fact["blob"] for fact in as_json("facts", 1) if fact["kind"] == "loop.tool-call"]
    pass_days(store, 29)
    assert "Nothing older than 30d" in tailplane("prune").out
    pass_days(store, 2)

    foreseen = as_json("prune", "--dry-run")
    assert rows(store, blobs) == foreseen["blobs"] == 2
    assert as_json("prune") == foreseen | {"dry_run": False}
    assert rows(store, blobs) == rows(store, blob_parts) == rows(store, blob_uses) == 0

    def check_the_commands():
        verified = as_json("verify", 1)
        assert (verified["intact"], [one["status"] for one in verified["citations"]]) == (True, ["pruned"])
        assert as_json("show", 1) == before
        assert "KeyError: 'currency'" in tailplane("show", 1, "--context").out
        assert "This output has been pruned" in tailplane("replay", 1).out
        page = tailplane("export", 1, "-o", "-").out
        assert "This output has been pruned" in page
        assert "log has been pruned" in page

    check_the_commands()
    client = client_for()
    for path in (f"/api/flights/1/outputs/{output}", "/flights/1/source?source=log"):
        response = client.get(path, headers={"Accept": "application/json"})
        assert (response.status_code, "has been pruned" in response.json()["detail"]) == (410, True)
    if "TAILPLANE_DATABASE_URL" not in os.environ:
        with running_server() as server:
            use(monkeypatch, {"TAILPLANE_URL": server.url, "TAILPLANE_TOKEN": server.token})
            check_the_commands()


def test_findings_carry_over_from_a_pruned_flight(store, monkeypatch, tmp_path):
    apply_rules(tmp_path, None, look=kind(consults=["look"]))
    (tmp_path / "ticket.md").write_text("# Guests cannot pay\n")
    words = ("fly", tmp_path / "ticket.md", "--kind", "look")
    scripted(monkeypatch, words, call("propose_landing", title="Why", description="They have no currency."), say("."))
    assert as_json("prune", "--older-than", "0s")["blobs"]
    assert rows(store, blobs) == 0

    with ScriptedModel("openai", say("Done.")) as model:
        use(monkeypatch, model.env())
        tailplane(*words, code=None)

    assert "They have no currency." in model.requests[0].text


def test_a_flights_final_change_stays_and_its_drafts_go(store, monkeypatch, tmp_path):
    repo = GitFolder(tmp_path / "shop")
    repo.commit("Start", {"tax.py": "RATE = 1\n"})
    apply_rules(tmp_path, None, look=kind(loop(moves=["edit"])))
    edits = [call("edit_file", path="tax.py", old=f"= {n}", new=f"= {n + 1}") for n in (1, 2)]
    flight = scripted(monkeypatch, ("fly", "Raise it", "--kind", "look", "--repo", repo.path), *edits, say("Done."))
    assert flight["ending"]
    draft, final = [fact["patch"] for fact in as_json("facts", 1) if fact["kind"] == "loop.tool-call"]
    pass_days(store, 4000)

    tailplane("prune")

    assert (store.blobs.holds(draft), store.blobs.holds(final), rows(store, blobs)) == (False, True, 1)
    assert "+RATE = 3" in tailplane("diff", 1).out
    tailplane("apply", 1, "--repo", repo.path)
    assert Path(repo.path, "tax.py").read_text() == "RATE = 3\n"


def test_a_blob_stays_while_any_flight_that_shares_it_is_open_or_recent(store):
    tailplane("diagnose", SHOP_LOG)
    tailplane("fly", SHOP_LOG, "--kind", "triage", "--detach", code=3)
    pass_days(store, 400)
    assert as_json("prune")["blobs"] == 0

    assert as_json("resume", 2)["ending"] == "landed"
    assert as_json("prune")["blobs"] == 0
    pass_days(store, 31)
    assert as_json("prune")["blobs"] == 1


def test_a_blob_that_is_stored_again_waits_a_day_for_its_fact(store):
    digest = store.blobs.put([b"output"])
    end(store, store.records.create(opening(store), using(digest)))
    pass_days(store, 400)

    store.blobs.put([b"output"])
    prune(store, NOW)
    assert store.blobs.holds(digest)
    pass_days(store, 2)
    prune(store, NOW)
    assert not store.blobs.holds(digest)


def test_a_blob_that_is_stored_again_between_the_search_and_the_drop_stays(store, monkeypatch):
    monkeypatch.setattr(pruning, "BATCH_ROWS", 2)
    monkeypatch.setattr(pruning, "BATCH_BYTES", 1)
    digests = [store.blobs.put([bytes([n])]) for n in range(5)]
    pass_days(store, 2)
    now = datetime.now(UTC)
    batches = pruning.prune_blobs(store.database, now, now, (), dry_run=False)

    assert next(batches).blobs == 1
    store.blobs.put([bytes([1])])

    assert [batch.blobs for batch in batches] == [0, 1, 1, 1]
    assert [digest for digest in digests if store.blobs.holds(digest)] == [digests[1]]


def test_flights_that_share_a_blob_can_read_it_beside_constant_pruning(store):
    opened, over = opening(store), threading.Event()

    def fly():
        for _ in range(10):
            digest = store.blobs.put([b"one\n", b"two\n"])
            flight = store.records.create(opened, using(digest))
            assert b"".join(store.blobs.read(digest)) == b"one\ntwo\n"
            end(store, flight)

    def keep_pruning():
        while not over.is_set():
            prune(store, NOW)

    with ThreadPoolExecutor() as threads:
        pruners = [threads.submit(keep_pruning) for _ in range(2)]
        try:
            for flying in [threads.submit(fly) for _ in range(2)]:
                flying.result()
        finally:
            over.set()
    for pruner in pruners:
        pruner.result()


def test_a_reader_is_told_of_pruning_and_does_not_trust_the_parts_it_knew(store):
    digest = store.blobs.put([b"one\n", b"two\n", b"three\n"])
    assert SeekableLog(store.blobs, digest, 3).lines(3, 3) == [(3, "three")]
    reading = store.blobs.read(digest)
    next(reading)
    pass_days(store, 2)

    prune(store, NOW)

    with pytest.raises(Pruned):
        next(reading)
    store.blobs.put([b"one\ntwo\nthree\n"])
    assert SeekableLog(store.blobs, digest, 3).lines(3, 3) == [(3, "three")]


def test_uploads_and_sessions_go_only_once_they_have_expired(store):
    keep_upload(store, local_person(), io.BytesIO(b"error: no\n"), "ci.log", "log", Redactor())
    with store.database.reading() as connection:
        uploaded = connection.scalar(select(blobs.c.hash))
    end(store, store.records.create(opening(store), using(uploaded)))
    store.accounts.begin_session(None)

    prune(store, NOW)
    assert (store.blobs.holds(uploaded), rows(store, uploads), rows(store, sessions)) == (True, 1, 1)

    pass_days(store, 15)
    for dry_run in (True, False):
        tally = prune(store, NOW, dry_run=dry_run)
        assert (tally.blobs, tally.uploads, tally.sessions) == (1, 1, 1)
    assert rows(store, uploads) == rows(store, sessions) == 0


def test_a_mirror_goes_unless_it_was_asked_for_is_being_fetched_or_has_an_open_flight(store, tmp_path):
    origin, long_ago = GitFolder(tmp_path / "origin"), time.time() - 40 * 86400
    origin.commit("Start", {"a.py": ""})

    def fetch():
        return Mirror.of(str(origin.path), home() / "repositories", None, None)

    def pruned_when_old():
        os.utime(mirror.root, (long_ago, long_ago))
        return as_json("prune")["mirrors"]

    mirror = fetch()
    pinned = PinnedRepository(name="a/b", commit=mirror.head, path=str(mirror.root))
    flight = store.records.create(opening(store).model_copy(update={"repository": pinned}))
    assert pruned_when_old() == 0
    end(store, flight)
    with FileLock(mirror.root.with_suffix(".lock")):
        assert pruned_when_old() == 0
    fetch()
    assert as_json("prune", "--older-than", "0s")["mirrors"] == 0
    assert pruned_when_old() == 1
    assert not [path for path in mirror.root.parent.iterdir() if path.is_dir()]
    assert fetch().head == mirror.head


def test_sqlite_gives_the_space_back_while_another_process_has_it_open():
    store, noise = Store(home()), random.Random(0)
    store.blobs.put([noise.randbytes(1 << 20) for _ in range(3)])
    pass_days(store, 31)
    kept = noise.randbytes(100_000)
    digest = store.blobs.put([kept])

    def on_disk():
        return sum(file.stat().st_size for file in home().iterdir())

    before = on_disk()
    assert tailplane("prune").out == "Freed 3.1 MB: 1 stored log or output. Every finding is kept.\n"
    assert on_disk() < min(before - 3_000_000, 500_000)
    assert list(store.blobs.read(digest)) == [kept]


@pytest.mark.parametrize(
    ("setting", "said"), [("", "pruned 30d after"), ("1w", "pruned 1w after"), ("off", "for ever")]
)
def test_a_server_states_its_retention_and_keeps_to_it(monkeypatch, setting, said):
    store = Store(home())

    def serve(server):
        server._socket.close()
        assert ("pruner" in [thread.name for thread in threading.enumerate()]) == (setting != "off")
        for log in () if setting == "off" else (b"first", b"second"):
            store.blobs.put([log])
            pass_days(store, 8 if setting else 31)
            until(lambda: not rows(store, blobs), "the log to be pruned")

    monkeypatch.setenv("TAILPLANE_RETENTION", setting)
    monkeypatch.setattr(retention, "FIRST_SECONDS", 0)
    monkeypatch.setattr(retention, "EVERY_SECONDS", 0.01)
    # The command is run for its notice and its pruner, and leaves this process's logging and collector alone.
    monkeypatch.setattr("tailplane.web.server.Server.run", serve)
    monkeypatch.setattr("tailplane.web.server.create_app", lambda *_: None)
    monkeypatch.setattr("tailplane.cli.service_log.keep_log", lambda *_: None)
    monkeypatch.setattr("gc.freeze", lambda: None)

    assert said in tailplane("serve", "--port", 0).out


def test_what_cannot_be_pruned_is_refused(monkeypatch):
    for age in ("", "30", "-1d", "1.5d", "3 months", "9999999w", "9" * 5000 + "d"):
        assert "--older-than" in refusal("prune", f"--older-than={age}")
    assert "or off" in refusal("config", "set", "retention", "0")
    tailplane("config", "set", "retention", "off")
    assert "--older-than" in refusal("prune")
    use(monkeypatch, {"TAILPLANE_URL": "http://127.0.0.1:9"})
    assert "unset TAILPLANE_URL" in refusal("prune", "--older-than", "1d")
    assert not (home() / "tailplane.db").exists()
