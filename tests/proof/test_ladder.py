import itertools
import random

import pytest

from tailplane.facts.proof import Hunk, Package
from tailplane.proof.experiments import Added
from tailplane.proof.ladder import plan
from tests.proof.worlds import BUG, TEST, World, fails_with_the_bug, simulate

SECOND_BUG = ("src/c.py", 7)
PACKAGES = tuple(Package(name=f"p{n}", good="1", bad="2") for n in range(12))
BEFORE = tuple(f"t{n}" for n in range(100))


def regression(before=10, after=10, older=0):
    world = World(older)
    world.innocent(before)
    guilty = world.commit({("src/a.py", 1): "fine", ("src/a.py", 9): "fine", BUG: "bug"})
    world.innocent(after)
    return world, guilty


def places(hunks):
    return {(hunk.path, hunk.first) for hunk in hunks}


def needs_old(*names):
    return lambda _, setup: "passed" if {pin.name for pin in setup.pins if pin.version == "1"} >= {*names} else "failed"


def in_turn(*results):
    turns = itertools.cycle(results)
    return lambda *_: next(turns)


@pytest.mark.parametrize(("before", "after"), [(0, 0), (0, 20), (20, 0), (8, 12), (120, 79)])
def test_a_regression_is_traced_to_its_commit_and_line(before, after):
    world, guilty = regression(before, after)
    proof = world.prove(fails_with_the_bug)
    assert (proof.verdict, proof.commit, places(proof.hunks)) == ("commit", guilty, {BUG})
    assert (proof.confirmed, proof.partly, proof.attribution) == (True, False, "this-change")
    assert proof.place == (before + 1, before + 1 + after)
    assert (proof.with_cause.failed, proof.without_cause.passed) == (5, 5)
    assert world.made[-1].step == "whole-step"


def test_a_likely_suspect_is_tried_first():
    world, guilty = regression(100, 100)
    world.hints = [guilty]
    assert world.prove(fails_with_the_bug).commit == guilty
    assert sum(each.step == "commits" for each in world.made) == 2


def test_a_wrong_suspect_misleads_nothing():
    world, guilty = regression()
    world.hints = ["c3", "c20"]
    assert world.prove(fails_with_the_bug).commit == guilty


def test_a_compilers_error_needs_one_pair():
    world, _ = regression()
    proof = world.prove(fails_with_the_bug, may_flake=False, can_select=False)
    assert proof.confirmed
    assert (proof.with_cause.total, proof.without_cause.total) == (1, 1)


def test_a_replay_asks_for_no_run_twice_whatever_their_order():
    world, _ = regression()
    proof = world.prove(fails_with_the_bug)
    assert plan(world.case, world, world.outcomes[::-1]) == ((), proof)
    for made in range(len(world.outcomes)):
        assert plan(world.case, world, world.outcomes[:made]).experiments[0] == world.made[made]


def test_a_spent_budget_leaves_what_was_established_and_blames_nobody():
    world, guilty = regression()
    proof = world.prove(fails_with_the_bug, most_runs=9)
    assert (proof.commit, proof.confirmed, proof.attribution) == (guilty, False, "unknown")
    assert "It passes at the base, with the same dependencies." in proof.established


def test_uncommitted_work_has_no_commit():
    world, _ = regression(3, 0)
    proof = world.prove(fails_with_the_bug, uncommitted=True)
    assert (proof.commit, proof.uncommitted, proof.attribution) == (None, True, "this-change")


def test_the_search_goes_further_back_than_a_broken_base():
    world, guilty = regression(older=3)
    world.base = world.head
    world.innocent(4)
    proof = world.prove(fails_with_the_bug)
    assert (proof.commit, proof.confirmed, proof.attribution) == (guilty, True, "base-broken")


def test_a_base_that_fails_for_this_machines_reasons_does_not_clear_the_change():
    world, _ = regression(older=30)
    proof = world.prove(lambda *_: "failed", packages=PACKAGES, can_set_clock=True)
    assert (proof.verdict, proof.attribution) == ("undecided", "unknown")


def test_an_edit_to_the_workflow_is_not_cleared_by_the_commit_that_first_needed_its_variable():
    world, _ = regression()
    world.base = world.head
    world.innocent(1)
    proof = world.prove(fails_with_the_bug, edits_ci=True)
    assert (proof.verdict, proof.attribution) == ("undecided", "unknown")
    assert "CI configuration" in proof.obstacle


def test_a_fault_that_the_change_adds_to_a_red_test_is_not_blamed_on_the_base():
    world, older = regression(2, 2)
    world.base = world.head
    world.commit({SECOND_BUG: "bug"})
    proof = world.prove(lambda tree, _: "failed" if BUG in tree or SECOND_BUG in tree else "passed", most_runs=60)
    assert (proof.confirmed, proof.attribution, proof.commit) == (True, "unknown", None)
    assert older in proof.obstacle
    assert "src/c.py:7" in proof.obstacle


@pytest.mark.parametrize("verdict", ["commit", "order"])
def test_a_failing_base_does_not_clear_a_change_to_what_the_runs_do_not_vary(verdict):
    world, _ = regression(2, 2)
    world.base, world.unvaried = world.head, "It edits a script."
    world.innocent(1)
    proof = world.prove(fails_with_the_bug if verdict == "commit" else polluted)
    assert (proof.verdict, proof.attribution, proof.obstacle) == (verdict, "unknown", world.unvaried)
    seen = world.prove(fails_with_the_bug if verdict == "commit" else polluted, is_in_the_bases_log=True)
    assert (seen.attribution, seen.obstacle) == ("base-broken", None)


@pytest.mark.parametrize("from_the_change", [{"chosen": ("made",)}, {"ignored": ("made",)}])
@pytest.mark.parametrize("verdict", ["commit", "order", "dependency", "flaky"])
def test_a_base_that_was_run_with_what_the_change_made_does_not_clear_it(verdict, from_the_change):
    world, _ = regression(2, 2)
    world.base = world.head
    world.innocent(1)
    judges = {"order": polluted, "dependency": needs_old("p0"), "flaky": in_turn("failed", "passed", "passed")}
    judge = judges.get(verdict, fails_with_the_bug)
    packages = PACKAGES[:1] * (verdict == "dependency")

    proof = world.prove(
        lambda tree, setup: "other" if setup.without else judge(tree, setup), packages=packages, **from_the_change
    )

    assert (proof.verdict, proof.confirmed, proof.attribution) == (verdict, True, "unknown")
    assert "made" in proof.obstacle
    assert world.prove(judge, packages=packages, ignored=("made",)).attribution != "unknown"


def without_the_test():
    world = World()
    world.trees["root"] = {}
    world.innocent(4)
    return world


def test_a_wrong_new_test_is_the_changes_though_it_fails_at_the_base():
    world = without_the_test()
    guilty = world.commit({TEST: "wrong"})
    world.innocent(4)
    proof = world.prove(lambda *_: "failed")
    assert (proof.commit, proof.new_test, proof.attribution, places(proof.hunks)) == (
        guilty,
        True,
        "this-change",
        {TEST},
    )


def test_a_new_test_that_passes_at_the_base_finds_an_earlier_commit():
    world = without_the_test()
    guilty = world.commit({BUG: "bug"})
    world.innocent(4)
    world.commit({TEST: "test"})
    proof = world.prove(fails_with_the_bug)
    assert (proof.commit, proof.new_test, proof.confirmed) == (guilty, False, True)


def test_an_innocent_rename_around_the_fault_is_not_blamed():
    world, rename = World(), [("src/a.py", 10), ("src/a.py", 900)]
    world.commit({rename[0]: "new name", BUG: "bug", rename[1]: "new name"})

    def judge(tree, setup):
        return "other" if (rename[0] in tree) != (rename[1] in tree) else fails_with_the_bug(tree, setup)

    assert places(world.prove(judge).hunks) == {BUG}


def test_two_bad_hunks_are_both_undone():
    world, guilty = regression()
    world.commit({SECOND_BUG: "bug"})
    proof = world.prove(lambda tree, _: "failed" if BUG in tree or SECOND_BUG in tree else "passed", most_runs=60)
    assert (proof.commit, places(proof.hunks), proof.confirmed) == (guilty, {BUG, SECOND_BUG}, True)
    assert places(proof.hunks[at] for at in proof.by_other_commits) == {SECOND_BUG}


@pytest.mark.parametrize("mended_for", range(6))
@pytest.mark.parametrize("again", ["bug", "another bug"])
def test_break_mend_break_names_the_last_break(mended_for, again):
    world, _ = regression(2, 12)
    world.commit({BUG: None})
    world.innocent(mended_for)
    guilty = world.commit({BUG: again})
    world.innocent(2)
    proof = world.prove(fails_with_the_bug)
    assert (proof.commit, proof.confirmed) == (guilty, True)


def test_commits_that_do_not_build_are_skipped():
    world = World()
    world.innocent(3)
    guilty = world.commit({BUG: "bug"})
    world.commit({SECOND_BUG: "syntax error"})
    world.innocent(6)
    world.commit({SECOND_BUG: None})
    world.innocent(2)
    proof = world.prove(lambda tree, setup: "other" if SECOND_BUG in tree else fails_with_the_bug(tree, setup))
    assert (proof.confirmed, places(proof.hunks)) == (True, {BUG})
    assert proof.commit == guilty


def test_a_commit_is_not_said_to_start_a_failure_where_nothing_before_it_ran():
    proof = regression(0, 0)[0].prove(lambda tree, _: "failed" if BUG in tree else "other")
    assert "The failure first shows with commit c1, though no run passed just before that." in proof.established


def test_a_second_cause_leaves_the_proof_partial():
    world, _ = regression()
    proof = world.prove(lambda tree, setup: (fails_with_the_bug(tree, setup), {"others_failed": setup.whole}))
    assert (proof.confirmed, proof.partly, proof.whole_step_passed) == (True, True, False)


def test_an_undo_that_does_not_pass_leaves_the_verdict_unconfirmed():
    world, guilty = regression()
    proof = world.prove(lambda tree, setup: "other" if setup.undone else fails_with_the_bug(tree, setup))
    assert (proof.commit, proof.confirmed, proof.attribution) == (guilty, False, "unknown")


def test_a_merge_of_two_green_branches_names_the_hunks_of_each():
    world = World()
    ours = world.commit({SECOND_BUG: "rename", ("src/c.py", 1): "fine"})
    theirs = world.commit({BUG: "call", ("src/a.py", 1): "fine"}, ["root"])
    merge = world.commit({}, [ours, theirs])
    proof = world.prove(lambda tree, _: "failed" if BUG in tree and SECOND_BUG in tree else "passed")
    assert (proof.commit, places(proof.hunks), places(proof.other_hunks)) == (merge, {BUG}, {SECOND_BUG})


@pytest.mark.parametrize("order", [1, -1])
def test_a_test_from_one_branch_that_meets_code_from_another_blames_the_merge(order):
    world = without_the_test()
    fork = world.head
    branches = [world.commit({BUG: "rename"}, [fork]), world.commit({TEST: "uses the old name"}, [fork])]
    merge = world.commit({}, branches[::order])
    world.innocent(3)
    proof = world.prove(fails_with_the_bug)
    assert (proof.commit, places(proof.hunks), places(proof.other_hunks)) == (merge, {BUG}, {TEST})


def test_an_undo_that_itself_breaks_other_tests_is_completed():
    world, caller = World(), ("src/a.py", 600)
    guilty = world.commit({BUG: "renamed", ("src/a.py", 550): "# a comment", caller: "uses the new name"})
    proof = world.prove(lambda tree, _: "failed" if BUG in tree else ("passed", {"others_failed": caller in tree}))
    assert (proof.commit, places(proof.hunks)) == (guilty, {BUG, caller})
    assert (proof.partly, proof.whole_step_passed, proof.without_cause.passed) == (False, True, 5)


def test_a_merged_branch_that_was_red_is_searched():
    world, guilty = regression()
    branch = world.head
    world.base = world.commit({SECOND_BUG: "fine"}, ["root"])
    world.commit({}, [world.base, branch])
    proof = world.prove(fails_with_the_bug)
    assert (proof.commit, proof.confirmed, proof.other_hunks) == (guilty, True, ())


@pytest.mark.parametrize("names", [["p0"], ["p7"], ["p2", "p11"]])
def test_a_package_is_found_beside_an_innocent_change(names):
    world, _ = regression()
    proof = world.prove(needs_old(*names), packages=PACKAGES)
    assert (proof.verdict, proof.attribution) == ("dependency", "environment")
    assert [package.name for package in proof.packages] == names


def test_a_package_that_the_change_chose_is_the_changes():
    world, guilty = regression()
    world.choosing["p3"] = (guilty, [Hunk(path="requirements.txt", first=2, last=2)])
    proof = world.prove(needs_old("p3"), packages=PACKAGES)
    assert (proof.verdict, proof.attribution, proof.commit) == ("dependency", "this-change", guilty)


def test_a_package_that_the_change_may_have_brought_in_does_not_clear_it():
    world, guilty = regression()
    world.unvaried = "It edits the install."
    assert world.prove(needs_old("p3"), packages=PACKAGES).attribution == "unknown"
    world.unvaried, world.choosing["p5"] = None, (guilty, [Hunk(path="requirements.txt", first=2, last=2)])
    proof = world.prove(needs_old("p3"), packages=PACKAGES)
    assert (proof.verdict, proof.attribution, "p5" in proof.obstacle) == ("dependency", "unknown", True)


@pytest.mark.parametrize(("needs", "attribution"), [({"p1"}, "environment"), ({"p0"}, "unknown"), (None, "unknown")])
def test_an_added_package_keeps_the_change_a_suspect_only_if_it_may_need_the_guilty_one(needs, attribution):
    world, case = regression(1, 1)[0], {"packages": PACKAGES[:2], "added": (Added("new", needs),)}
    assert world.prove(needs_old("p0"), **case).attribution == attribution
    assert world.prove(in_turn("failed", "passed", "passed"), **case).attribution == "unknown"


def test_a_rare_flake_that_the_change_made_common_is_not_excused():
    often, seldom = in_turn("failed", "passed", *["failed"] * 8), in_turn(*["passed"] * 5, "failed", *["passed"] * 20)
    proof = regression(0, 0)[0].prove(lambda tree, _: often() if BUG in tree else seldom())
    assert (proof.verdict, proof.attribution, proof.without_cause.failed) == ("flaky", "unknown", 1)


def test_a_machine_with_older_packages_tries_the_logs():
    def judge(_, setup):
        return "failed" if ("python", "p5", "2") in setup.pins else "passed"

    proof = regression()[0].prove(judge, unlike_the_log=PACKAGES)
    assert (proof.verdict, proof.packages, proof.confirmed) == ("dependency", (PACKAGES[5],), True)


def test_the_clock_is_found():
    proof = regression()[0].prove(lambda _, setup: "passed" if setup.earlier_clock else "failed", can_set_clock=True)
    assert (proof.verdict, proof.attribution) == ("clock", "environment")


def test_a_merge_names_the_failing_lines_of_a_branch_that_cannot_be_undone_without_its_test():
    world = without_the_test()
    fork, world.failing_at = world.head, SECOND_BUG
    ours = world.commit({TEST: "test", SECOND_BUG: "call"}, [fork])
    world.base = world.commit({BUG: "rename"}, [fork])
    world.commit({}, [ours, world.base])
    proof = world.prove(lambda tree, _: fails_with_the_bug(tree, _) if SECOND_BUG in tree else "other")
    assert (places(proof.hunks), places(proof.other_hunks)) == ({BUG}, {SECOND_BUG})


def polluted(tree, setup):
    if BUG in tree and (setup.whole or "t37" in setup.after):
        return "failed", {"ran_before": BEFORE if setup.whole else ()}
    return "passed"


def test_a_polluter_is_found_and_then_its_commit():
    world, guilty = regression()
    proof = world.prove(polluted)
    assert (proof.verdict, proof.polluter, proof.commit, proof.attribution) == ("order", "t37", guilty, "this-change")
    assert (proof.with_cause.failed, proof.without_cause.passed) == (5, 10)


def test_the_edit_to_the_code_through_which_two_tests_meet_is_found():
    world, _ = regression(1, 1)
    proof = world.prove(polluted)
    assert (proof.verdict, places(proof.hunks), proof.with_undo.passed) == ("order", {BUG}, 5)


def test_a_polluter_that_no_undo_of_the_code_cures_has_no_hunks():
    world, _ = regression(1, 1)
    proof = world.prove(lambda tree, setup: polluted(world.trees[setup.commit], setup))
    assert (proof.verdict, proof.confirmed, proof.hunks, proof.with_undo) == ("order", True, (), None)


def test_a_test_that_an_edit_to_the_code_adds_is_a_new_test():
    world, guilty = regression(1, 1)
    proof = world.prove(lambda tree, _: "failed" if BUG in tree else ("other", {"missing": True}))
    assert (proof.commit, proof.new_test, proof.confirmed, places(proof.hunks)) == (guilty, True, True, {BUG})


def test_an_old_polluter_that_the_change_put_first_is_the_changes():
    world, guilty = regression()
    proof = world.prove(lambda tree, setup: polluted(tree if setup.whole else {BUG: "bug"}, setup))
    assert (proof.verdict, proof.commit, proof.attribution) == ("order", guilty, "this-change")


def test_a_failure_that_never_comes_is_not_reproduced():
    proof = regression()[0].prove(lambda *_: "passed")
    assert (proof.verdict, proof.confirmed, proof.attribution) == ("not-reproduced", False, "unknown")
    assert proof.with_cause.passed >= 10


def test_a_step_that_ends_some_other_way_decides_nothing():
    proof = regression()[0].prove(lambda *_: "other")
    assert (proof.verdict, proof.attribution) == ("undecided", "unknown")


def test_a_flake_that_the_base_has_too_is_flaky():
    proof = regression()[0].prove(in_turn("failed", "passed", "passed"))
    assert (proof.verdict, proof.attribution, proof.commit) == ("flaky", "flaky", None)


def test_a_flake_that_the_change_added_is_not_excused():
    world, _ = regression(0, 0)
    flake = in_turn("failed", "passed", "failed")
    proof = world.prove(lambda tree, _: flake() if BUG in tree else "passed")
    assert (proof.verdict, proof.attribution, proof.commit) == ("flaky", "this-change", world.head)


def test_a_new_flakes_runs_are_shared_so_as_to_tell_the_head_from_the_base():
    flake = in_turn("failed", "passed", "passed", "passed", "failed", "passed", "failed", "passed", "passed", "failed")
    proof = regression(0, 0)[0].prove(lambda tree, _: flake() if BUG in tree else "passed", most_runs=60)
    assert proof.attribution == "this-change"
    assert proof.with_cause.total > 10


def test_a_rare_flake_that_the_base_did_not_show_is_nobodys():
    flake = in_turn("failed", *["passed"] * 30)
    proof = regression(0, 0)[0].prove(lambda tree, _: flake() if BUG in tree else "passed")
    assert (proof.verdict, proof.attribution) == ("flaky", "unknown")


def test_a_regression_in_a_test_that_also_flakes_is_never_excused_as_a_flake():
    chance = random.Random(1)
    for _ in range(100):
        proof = regression(3, 3)[0].prove(
            lambda tree, _: "failed" if BUG in tree or chance.random() < 0.2 else "passed"
        )
        assert proof.attribution in ("this-change", "unknown")


def test_flakes_blame_nothing():
    counts = simulate(300, seed=1)
    assert counts["false blame"] == 0
    assert counts["flaky"] > 240


@pytest.mark.parametrize("is_a_flake", [False, True])
@pytest.mark.parametrize("second_is_ours", [False, True])
def test_a_change_is_cleared_only_of_all_the_tests_with_that_error(is_a_flake, second_is_ours):
    world, turns = World(older=2), itertools.cycle(["failed", "passed", "passed"])
    world.commit({BUG: "bug"})
    world.base = world.commit({("src/b.py", 1): "# a comment"} if second_is_ours else {SECOND_BUG: "bug"})
    world.commit({SECOND_BUG: "bug"} if second_is_ours else {("src/b.py", 1): "# a comment"})

    def judge(tree, setup):
        second_fails = setup.whole and SECOND_BUG in tree
        first = next(turns) if is_a_flake else fails_with_the_bug(tree, setup)
        return first, {"others_failed": second_fails, "also_failed": (1,) * second_fails}

    proof = world.prove(judge, tests=("first", "second"))

    cleared = "flaky" if is_a_flake else "base-broken"
    assert (proof.confirmed, proof.attribution) == (True, "unknown" if second_is_ours else cleared)
    assert ("does not account for second" in str(proof.obstacle)) == second_is_ours
    turns = itertools.cycle(["failed", "passed", "passed"])
    assert world.prove(judge, tests=("first", "second"), most_runs=len(world.made) - 1).attribution == "unknown"


@pytest.mark.parametrize(("tests", "attribution"), [(("first",), "base-broken"), (("first", "second"), "unknown")])
def test_a_whole_step_that_ends_in_another_error_shows_nothing_of_the_other_tests(tests, attribution):
    world = World(older=2)
    world.base = world.commit({BUG: "bug"})
    world.innocent(1)

    proof = world.prove(lambda tree, setup: "other" if setup.whole else fails_with_the_bug(tree, setup), tests=tests)

    assert (proof.partly, proof.attribution) == (True, attribution)
