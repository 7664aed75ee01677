from concurrent.futures import ThreadPoolExecutor
from shutil import copytree
from threading import Barrier

import pytest
import yaml

from tailplane.facts.errors import BadInput, Forbidden
from tailplane.facts.people import Person
from tailplane.flights.gates import answer_gate
from tailplane.flights.rulebook import applying, in_force
from tailplane.flights.rulebook.folders import read_folder
from tailplane.settings import home
from tailplane.store.home import Store
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane
from tests.support.rules import apply_rules, human, kind, loop, root, write_rules

WIDEN = human("owner", when="envelope widens")
GUARDED = root({"widen": WIDEN})


def review(minutes, **fields):
    return kind(loop(f"{minutes}m", executor="human", **fields))


def minutes_in_force():
    flight = as_json("fly", "Look", "--kind", "review", code=3)["flight"]
    return as_json("facts", flight)[0]["envelope"]["loop"]["budget"]["wall_clock"] // 60


def versions(document):
    return [(one["version"], one["flight"]) for one in as_json("rules", "history", document)]


@pytest.fixture
def apply(tmp_path):
    def apply(minutes, base=GUARDED, code=0, **fields):
        return apply_rules(tmp_path, base, review=review(minutes, **fields), code=code)

    return apply


@pytest.fixture
def texts(tmp_path):
    return lambda minutes: read_folder(write_rules(tmp_path / f"{minutes}m", GUARDED, review=review(minutes)))


@pytest.mark.parametrize(("minutes", "direction"), [(5, "tightens"), (10, "same"), (20, "loosens")])
def test_diff_gives_the_direction_and_changes_nothing(tmp_path, minutes, direction):
    old = write_rules(tmp_path / "old", review=review(10))
    new = write_rules(tmp_path / "new", review=review(minutes))

    diff = as_json("rules", "diff", old, new)

    assert diff["direction"] == direction
    assert [one["direction"] for one in diff["changes"]] == ([] if direction == "same" else [direction])
    assert all("wall-clock" in one["field"] and one["why"] for one in diff["changes"])
    assert as_json("rules", "history") == []
    tailplane("rules", "apply", old)
    assert as_json("rules", "diff", new) == diff


@pytest.mark.parametrize("with_root", [True, False])
def test_diff_compares_narrowings_too(tmp_path, with_root):
    old, new = tmp_path / "old", tmp_path / "new"
    for folder, approver in ((old, "dba"), (new, "anyone")):
        (folder / "narrowings").mkdir(parents=True)
        (folder / "narrowings/db.yaml").write_text(f"obligations:\n  ok: {{check: human, approver: {approver}}}\n")
        if with_root:
            write_rules(folder)

    diff = as_json("rules", "diff", old, new)

    assert (diff["direction"], [one["field"] for one in diff["changes"]]) == (
        "loosens",
        ["narrowings/db: obligations.ok"],
    )
    if not with_root:
        assert "name the old one too" in refusal("rules", "diff", new)


def test_the_first_rules_replace_the_built_in_ones_whatever_the_package_later_holds(apply, monkeypatch):
    applied = apply(10)
    monkeypatch.setattr(in_force, "shipped_rules", lambda: pytest.fail("The package's rules were read."))

    assert (applied["applied"], applied["flight"], applied["baseline"]) == (True, None, True)
    assert minutes_in_force() == 10
    assert "no work kind 'triage'" in refusal("fly", "Look", "--kind", "triage")


def test_a_tightening_applies_at_once_and_open_flights_keep_their_rules(apply):
    apply(10)
    minutes_in_force()

    assert apply(5)["versions"] == {"work-kinds/review": 2}

    assert minutes_in_force() == 5
    earlier, later = (as_json("facts", flight)[0]["envelope"] for flight in (1, 2))
    assert earlier["loop"]["budget"]["wall_clock"] == 600
    assert (earlier["versions"]["work-kinds/review"], later["versions"]["work-kinds/review"]) == (1, 2)


def test_the_same_rules_saved_on_windows_make_no_version(apply, tmp_path):
    apply(10)
    file = tmp_path / "rules" / "root.yaml"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))

    assert "already in force" in tailplane("rules", "apply", file.parent).out
    assert versions("root") == [(1, None)]


def test_a_loosening_waits_in_one_flight_until_it_is_approved(apply):
    apply(10)

    waiting, again = apply(20, code=3), apply(20, code=3)

    assert (waiting["applied"], waiting["flight"], again["flight"]) == (False, 1, 1)
    assert minutes_in_force() == 10
    shown = tailplane("gates", 1).out
    assert all(words in shown for words in ("for owner", "loosens", "-      wall-clock: 10m", "+      wall-clock: 20m"))
    assert as_json("approve", 1, "widen")["ending"] == "landed"
    assert minutes_in_force() == 20
    assert versions("work-kinds/review") == [(2, 1), (1, None)]
    assert "wall-clock: 10m" in tailplane("rules", "history", "work-kinds/review", 1).out


def test_no_part_of_a_change_that_does_both_applies(apply):
    apply(10, moves=["read"])

    assert apply(5, moves=["read", "search"], code=3)["direction"] == "loosens"
    assert minutes_in_force() == 10


def test_a_loosening_cannot_bring_its_own_approver(apply, tmp_path):
    assert not apply(10, root())["can_loosen"]

    assert "envelope widens" in refusal("rules", "apply", write_rules(tmp_path / "both", GUARDED, review=review(20)))
    assert as_json("flights") == []
    assert apply(10)["direction"] == "tightens"
    assert apply(20, code=3)["flight"] == 1


def test_every_approver_of_root_in_force_must_agree_whatever_evidence_they_ask_for(apply):
    apply(10, root({"widen": WIDEN, "audit": WIDEN | {"evidence": ["change.manifest"]}, "other": human()}))

    apply(10, root(), code=3)

    assert {gate["obligation"] for gate in as_json("gates")} == {"audit", "widen"}
    assert as_json("approve", 1, "widen", code=3)["waiting"] == "gate"
    assert as_json("approve", 1, "audit")["ending"] == "landed"


def test_a_rejected_change_is_asked_again_only_once_its_flight_is_stopped(apply, tmp_path):
    apply(10)
    apply(20, code=3)
    tailplane("reject", 1, "widen", "--reason", "Too long", code=3)

    assert "rejected in flight 1" in tailplane("rules", "apply", tmp_path / "rules", code=3).out
    tailplane("stop", 1)
    assert apply(20, code=3)["flight"] == 2
    assert minutes_in_force() == 10


@pytest.mark.parametrize(
    ("minutes", "base", "moved"),
    [(5, GUARDED, "work-kinds/review"), (10, GUARDED | {"models": ["openai:gpt-5"]}, "root")],
)
def test_an_approval_on_a_base_that_moved_applies_nothing(apply, minutes, base, moved):
    apply(10)
    apply(20, code=3)
    apply(minutes, base)

    approved = tailplane("approve", 1, "widen", "--json", code=1)

    assert approved.json["ending"] == "failed"
    assert f"{moved} is now version 2" in approved.err
    assert minutes_in_force() == minutes


def test_a_removed_kind_keeps_its_history_and_returns_only_through_a_gate(apply, tmp_path):
    apply(10)
    (tmp_path / "rules" / "work-kinds" / "review.yaml").unlink()
    tailplane("rules", "apply", tmp_path / "rules")

    assert "no work kind" in refusal("fly", "Look", "--kind", "review")
    assert "removed by" in tailplane("rules", "history").out
    assert "ask for version 1" in refusal("rules", "history", "work-kinds/review", 2)
    assert "did you mean work-kinds/review?" in refusal("rules", "history", "review")
    tailplane("approve", apply(10, code=3)["flight"], "widen")
    assert versions("work-kinds/review") == [(3, 1), (2, None), (1, None)]


def test_broken_rules_store_nothing(tmp_path):
    folder = write_rules(tmp_path / "rules", review=review(10) | {"breif": "Look."})

    assert "breif" in refusal("rules", "apply", folder)
    assert as_json("rules", "history") == []


def test_registered_users_need_the_right_to_set_a_baseline_or_approve(texts):
    store, ada, bo = Store(home()), Person("ada", frozenset({"admin"})), Person("bo", frozenset({"owner"}))
    with pytest.raises(Forbidden, match="admin"):
        applying.apply_rules(store, texts(10), bo)
    applying.apply_rules(store, texts(10), ada)
    flight = applying.apply_rules(store, texts(20), ada).flight

    with pytest.raises(BadInput, match="someone else"):
        answer_gate(store, flight, "widen", ada, approved=True)
    answer_gate(store, flight, "widen", bo, approved=True)

    newest = in_force.rule_history(store)[0]
    assert (newest.by, newest.flight) == ("ada", flight)


def race(monkeypatch, *offers):
    """Every one is compared with the same base before any of them writes."""
    store, together, compare, calls = Store(home()), Barrier(len(offers)), applying.compare_rules, []

    def compare_together(old, new):
        calls.append(new)
        if len(calls) <= len(offers):
            together.wait(30)
        return compare(old, new)

    monkeypatch.setattr(applying, "compare_rules", compare_together)
    with ThreadPoolExecutor(len(offers)) as pool:
        return list(pool.map(lambda offer: applying.apply_rules(store, offer, Person("ada")), offers))


@pytest.mark.parametrize("baseline", [True, False])
def test_the_loser_of_a_race_is_compared_with_the_winner(apply, texts, monkeypatch, baseline):
    if baseline:
        apply(10)

    results = race(monkeypatch, texts(3), texts(7))

    assert results[0].applied
    assert sum(result.baseline for result in results) == (not baseline)
    assert minutes_in_force() == 3


def test_racing_requests_for_one_loosening_share_a_flight(apply, texts, monkeypatch):
    apply(10)

    assert [result.flight for result in race(monkeypatch, texts(20), texts(20))] == [1, 1]


def said(*words, code=0):
    return " ".join(tailplane(*words, code=code).out.split())


@pytest.mark.parametrize(
    ("base", "forecast", "code"),
    [(None, "first apply needs no approval", 0), (GUARDED, "so it needs approval", 3), (root(), "be refused", 2)],
)
def test_diff_says_what_apply_then_does(apply, tmp_path, base, forecast, code):
    if base:
        apply(10, base)
    looser = write_rules(tmp_path / "looser", base, review=review(20))

    assert forecast in said("rules", "diff", looser)
    tailplane("rules", "apply", looser, code=code)


def test_rules_that_drop_a_commands_kind_warn_once_and_the_advice_brings_it_back(tmp_path, outside_any_checkout):
    mine = write_rules(tmp_path / "mine", GUARDED, review=review(10))
    for command in ("diff", "apply"):
        warning = said("rules", command, mine)
        assert "`tailplane diagnose` needs the work kind diagnose," in warning
        assert "`tailplane ci` needs the work kind diagnose-check," in warning
        assert "`tailplane diagnose --deep` needs the work kind diagnose-deep," in warning
        assert "`tailplane investigate` needs the work kind investigate," in warning
        assert "`tailplane mcp` needs the work kind investigate-host," in warning
    assert "needs the work kind" not in said("rules", "apply", mine)
    assert "`tailplane rules adopt diagnose` proposes" in refusal("diagnose", SHOP_LOG)

    tailplane("rules", "init", tmp_path / "new")
    copytree(tmp_path / "new" / "work-kinds", mine / "work-kinds", dirs_exist_ok=True)
    shipped, own = (yaml.safe_load((folder / "root.yaml").read_text()) for folder in (tmp_path / "new", mine))
    (mine / "root.yaml").write_text(yaml.safe_dump(own | {"obligations": shipped["obligations"] | own["obligations"]}))
    tailplane("approve", as_json("rules", "apply", mine, code=3)["flight"], "widen")

    assert as_json("diagnose", SHOP_LOG)["ending"] == "landed"


def test_ask_among_the_moves_is_told_where_asking_is_allowed(tmp_path):
    folder = write_rules(tmp_path / "rules", review=review(10, moves=["read", "ask"]))

    assert "list `loop.question` in `produces`" in refusal("rules", "check", folder)


@pytest.mark.parametrize("command", ["check", "diff", "apply"])
def test_the_wrong_folder_is_told_the_right_one(tmp_path, command):
    folder, own = write_rules(tmp_path / "rules", review=review(10)), tmp_path / "shop" / ".tailplane"
    (own / "narrowings").mkdir(parents=True)

    for named, meant in [(folder / "work-kinds", folder), (own / "narrowings", own), (own.parent, own)]:
        assert f"name {meant} instead" in refusal("rules", command, named)
    (folder / "work-kinds").rename(folder / "work_kinds")
    assert "rename it to work-kinds/" in refusal("rules", command, folder)
