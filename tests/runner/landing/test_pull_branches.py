"""What is pushed, where and when, against a remote that is no forge."""

import pytest

from tailplane.facts.changes import Landed, Manifest
from tailplane.facts.errors import BadInput, LeaseLost
from tailplane.facts.loop import LoopEnded
from tailplane.flights.access import local_person
from tailplane.flights.gates import answer_gate
from tailplane.flights.intents.builds import checkout_at, pin_head
from tailplane.flights.leases import StorePort, claim
from tailplane.flights.opening import envelope_of
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.runner.attempt import work
from tailplane.runner.equipment import equip
from tailplane.settings import load_settings
from tests.runner.landing.pulling import PATCH, shop  # noqa: F401
from tests.support.cli import as_json, tailplane

# ruff: noqa: F811


def test_the_branch_is_the_landing_and_the_checkout_and_its_hooks_are_left_alone(shop, tmp_path, monkeypatch):
    hooks = tmp_path / "hooks"
    hooks.mkdir()
    (hooks / "pre-push").write_text("#!/bin/sh\nexit 1\n")
    (hooks / "pre-push").chmod(0o755)
    (tmp_path / "config").write_text(f"[core]\nhooksPath = {hooks}\n[commit]\ngpgSign = true\n[push]\ngpgSign = true\n")
    flight, refs = shop.at_gate(), shop.git("for-each-ref")
    assert shop.branches() == ["main"]
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))

    assert as_json("approve", flight, "ok")["landing"]["branch"] == "tailplane/1"
    assert shop.remote("show", "tailplane/1:tax.py") == "RATE = 0.21"
    assert shop.remote("log", "-1", "--format=%P %s", "tailplane/1") == f"{shop.start} Raise the rate"
    assert (shop.git("for-each-ref"), shop.git("status", "--porcelain")) == (refs, "")


def test_it_lands_after_the_checkout_is_gone_and_the_base_has_moved(shop):
    flight = shop.at_gate()
    for subject in ("Later", "Later still"):
        shop.folder.commit(subject, {"other.py": subject})
    shop.git("push", "-q", "origin", "main")
    shop.remove_checkout()

    assert as_json("approve", flight, "ok")["ending"] == "landed"
    assert shop.remote("rev-parse", "tailplane/1^") == shop.start


@pytest.mark.parametrize("leaving_out", ["blob:none", "tree:0"])
def test_it_lands_from_a_partial_clone_that_has_seen_only_some_later_commits(shop, tmp_path, leaving_out):
    shop.remote("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "-q", f"--filter={leaving_out}", shop.bare.as_uri(), str(clone := tmp_path / "partial"))
    flight = shop.at_gate(pinned=pin_head(checkout_at(clone)))
    # Long enough that git sends the second version as a difference from the first, which the clone lacks.
    text = "".join(f"line {n}\n" for n in range(500))
    shop.folder.commit("Later", {"notes/other.py": text})
    shop.git("push", "-q", "origin", "main")
    shop.git("-C", str(clone), "fetch", "-q")
    shop.folder.commit("Later still", {"notes/other.py": text + "end\n"})
    shop.git("push", "-q", "origin", "main")

    assert as_json("approve", flight, "ok")["ending"] == "landed"
    assert shop.remote("show", "tailplane/1:tax.py") == "RATE = 0.21"


def test_someone_elses_branch_is_not_moved_even_forwards(shop):
    shop.remote("branch", "tailplane/1", "main")

    branch = as_json("approve", shop.at_gate(), "ok")["landing"]["branch"]
    assert branch == f"tailplane/1-{shop.remote('rev-parse', branch)[:8]}"
    assert shop.remote("rev-parse", "tailplane/1") == shop.start


def test_unpushed_commits_are_not_published_and_the_approval_is_kept(shop):
    shop.folder.commit("Private", {"notes.txt": "Mine"})
    flight = shop.at_gate()

    said = " ".join(tailplane("approve", flight, "ok", code=3).out.split())
    assert "would publish other commits too" in said
    assert "tailplane resume 1 to land the same work" in said
    assert shop.branches() == ["main"]
    shop.git("push", "-q", "origin", "main")
    view = as_json("resume", flight)
    assert (view["ending"], view["attempts"], view["obligations"]["ok"]) == ("landed", 1, "satisfied")


def test_a_local_branch_with_nothing_of_its_own_is_proposed_against_the_default(shop):
    shop.git("switch", "-qc", "local")

    assert as_json("approve", shop.at_gate(), "ok")["landing"]["summary"].endswith("merge it into main.")


def test_a_remote_may_be_added_after_the_approval(shop):
    shop.git("remote", "remove", "origin")
    flight = shop.at_gate()

    assert "no `origin` remote" in as_json("approve", flight, "ok", code=3)["reason"]
    shop.git("remote", "add", "origin", str(shop.bare))
    assert as_json("resume", flight)["landing"]["branch"] in shop.branches()


def test_an_empty_change_pushes_nothing(shop):
    assert "nothing to propose" in as_json("approve", shop.at_gate(patch=None), "ok")["landing"]["summary"]
    assert shop.branches() == ["main"]


def test_a_runner_that_lost_its_lease_pushes_nothing(shop):
    flight = shop.at_gate()
    answer_gate(shop.store, flight, "ok", local_person(), approved=True)
    claimed = claim(shop.store, flight, "test", ())
    tailplane("stop", flight, code=None)

    with pytest.raises(LeaseLost):
        work(claimed, StorePort(shop.store, flight, claimed.generation), equip(load_settings()), lambda _: None)
    assert shop.branches() == ["main"]


def cut_short(shop, path="tax.py", opened=None):
    flight = shop.store.records.create(opened or shop.opened(preserve_unadmitted=True))
    port = StorePort(shop.store, flight, claim(shop.store, flight, "test", ()).generation)
    port.report(Manifest(paths=(path,), patch=port.put_blob([PATCH])), LoopEnded(outcome="exhausted", spent="tokens"))
    return flight


def test_unfinished_work_is_preserved_once(shop):
    flight = cut_short(shop)
    view = as_json("resume", flight, code=3)
    as_json("approve", flight, "ok", code=3)

    assert (view["waiting"], view["landing"]) == ("person", None)
    assert shop.branches() == ["main", view["preserved"]["branch"]] == ["main", "tailplane/1-unadmitted-1"]
    assert "[skip ci]" in shop.remote("log", "-1", "--format=%s", "tailplane/1-unadmitted-1")
    assert [fact["kind"] for fact in as_json("facts", flight)].count("flight.preserved") == 1


def test_waiting_or_rejected_work_is_not_preserved(shop):
    flight = shop.at_gate(preserve_unadmitted=True)
    tailplane("resume", flight, code=3)
    view = as_json("reject", flight, "ok", "--reason", "It names a customer", code=3)

    assert (view["waiting"], shop.branches()) == ("person", ["main"])
    assert "a person rejected" in view["preserved"]["summary"]


@pytest.mark.parametrize(
    ("path", "gate"), [(".github/workflows/ci.yml", "workflows-changed"), (".tailplane/a.yaml", "rules-changed")]
)
def test_guarded_files_are_preserved_only_once_their_gate_is_approved(shop, path, gate):
    opened = shop.opened(preserve_unadmitted=True)
    opened.envelope.obligations[gate] = envelope_of(rules_in_force(shop.store), None).obligations[gate]
    flight = cut_short(shop, path, opened)

    assert gate in as_json("approve", flight, "ok", code=3)["preserved"]["summary"]
    assert shop.branches() == ["main"]
    as_json("approve", flight, gate, code=3)
    assert shop.branches() == ["main", "tailplane/1-unadmitted-1"]


def test_a_lease_to_preserve_cannot_land(shop):
    flight = cut_short(shop)
    port = StorePort(shop.store, flight, claim(shop.store, flight, "test", ()).generation)

    with pytest.raises(BadInput, match="is to preserve"):
        port.report(Landed(summary="Done."))


def test_the_pinned_origin_holds_no_credential(shop):
    for written, pinned in {
        "https://me:s3cr@t@git.example/a/b.git": "https://git.example/a/b.git",
        "https://s3cret@git.example/a/b.git?token=s3cret": "https://git.example/a/b.git",
        "ssh://git:s3cret@git.example:2222/a/b": "ssh://git@git.example:2222/a/b",
        "git@git.example:a/b.git": "git@git.example:a/b.git",
    }.items():
        shop.git("remote", "set-url", "origin", written)
        repository = shop.opened().repository
        assert (repository.origin, repository.branch) == (pinned, "main")
