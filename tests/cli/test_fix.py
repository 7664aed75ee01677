"""`fix` through the command, on real repositories whose tests really run."""

import os
import re
import subprocess
from functools import partial

import pytest

from tests.cli.diagnose.test_prove import BROKEN, CART, GIVEN, TAX, CheckedShop, Shop, suite
from tests.runner.landing.test_story import publish, published
from tests.support.cli import COMMAND, as_json, refusal, tailplane, use
from tests.support.lab import use_bare_python
from tests.support.models import ScriptedModel, call, fail, say
from tests.support.rules import apply_rules, human, root
from tests.support.sandbox import use_sandbox
from tests.support.server import add_user, running_server

LABEL = "self.assertEqual(cart.label('tea'), 'Tea')"
WIDEN, GUARD = human(when="envelope widens"), human(when="change.manifest touches ci/**")
HIDDEN = {"hidden": ["vault/**", "**/config"]}
PROPOSES = call("propose_landing", title="Keep the new rate", description="Only the tax is as before."), say("Done.")


@pytest.fixture
def bare_python(monkeypatch, tmp_path):
    use_bare_python(monkeypatch, tmp_path / "python")


@pytest.fixture
def shop(tmp_path, outside_any_checkout, bare_python):
    return Shop(tmp_path)


@pytest.fixture
def checked(tmp_path, outside_any_checkout, bare_python):
    return CheckedShop(tmp_path)


def fix(shop, *more, code=3):
    return as_json("fix", shop.log, "--repo", shop.path, "--base", shop.base, *shop.given, *more, code=code)


def fix_again(*more, code=3):
    """It reuses the first flight's runs."""
    return as_json("fix", "--flight", 1, "--unsandboxed", *more, code=code)


def with_model(fixing, monkeypatch, *script, code=3):
    with ScriptedModel("openai", *script) as model:
        use(monkeypatch, model.env())
        return fixing("--model", model.name, code=code)


def changes(flight):
    return [line for line in tailplane("diff", flight).out.splitlines() if line[:1] in "+-" and line[1:2] not in "+-"]


@pytest.mark.service
def test_a_red_log_becomes_a_pull_request_into_the_red_branch(gitea_server, shop, monkeypatch):
    use_sandbox(monkeypatch)
    name = publish(gitea_server, shop.path)
    subprocess.run(["git", "-C", shop.path, "switch", "-qc", "rates"], check=True)
    guilty = shop.break_tax(BROKEN.replace("title", "upper"))
    subprocess.run(["git", "-C", shop.path, "push", "-q", gitea_server.push_url(name), "rates"], check=True)
    use(monkeypatch, gitea_server.env())

    said = tailplane("fix", shop.log, "--repo", shop.path, "--base", shop.base, code=3).out

    assert "python3 -m unittest" in said
    assert "in the sandbox" in said
    assert changes(1) == ["-RATE = 3", "+RATE = 2"]
    gate = " ".join(tailplane("gates", 1).out.split())
    assert published(gitea_server, name) == (["main", "rates"], [])
    tailplane("approve", 1, "push")
    _, [pull] = published(gitea_server, name)
    assert (pull["base"]["ref"], pull["head"]["ref"]) == ("rates", "tailplane/1")
    for text in (gate, pull["body"]):
        for part in (guilty[:7], "failed 5 of 5", "passed 5 of 5", "gives up", "0 passed, 1 failed", "1 passed, 0 f"):
            assert part in text


@pytest.mark.service
def test_a_proved_diagnosis_offers_a_command_that_reuses_its_runs_and_a_failed_model_leaves_the_undo(shop, monkeypatch):
    use_sandbox(monkeypatch)
    shop.break_at_once()
    said = tailplane(*shop.words()).out
    [command] = [line.removeprefix("Mend it: tailplane ") for line in said.splitlines() if line.startswith("Mend it")]
    weakens = call("edit_file", path="test_cart.py", old="5), 10", new="5), 15")

    with ScriptedModel("openai", weakens, *PROPOSES) as model:
        use(monkeypatch, model.env())
        flight = as_json(*command.split(), "--model", model.name, code=3)

    assert all(part in model.requests[0].text for part in ("failed 5 of 5", "-RATE = 3\n+RATE = 2"))
    earlier, now = ([fact for fact in as_json("facts", n) if fact["kind"] == "proof.run"] for n in (1, 2))
    assert [fact["run"] for fact in now] == [fact["run"] for fact in earlier]
    assert (flight["waiting"], flight["changed"], flight["repair"]["by_model"]) == ("gate", ["cart.py"], False)
    assert "may weaken the tests" in flight["repair"]["notes"][0]
    assert flight["proposal"]["title"].startswith("Undo")
    tailplane("apply", 2, "--repo", shop.path)
    assert (shop.path / "cart.py").read_text() == CART


def test_a_models_repair_is_offered_and_a_providers_error_is_survived(checked, monkeypatch):
    checked.check("grep -qE 'RATE = 2|RATE - 1' cart.py")
    checked.break_at_once()
    keeps = call("edit_file", path="cart.py", old="price * RATE", new="price * (RATE - 1)")

    flight = with_model(partial(fix, checked), monkeypatch, keeps, *PROPOSES)

    assert (flight["waiting"], flight["repair"]["by_model"], flight["title"]) == ("gate", True, "Keep the new rate")
    assert changes(1) == ["-    return price * RATE", "+    return price * (RATE - 1)"]

    flight = with_model(fix_again, monkeypatch, keeps, fail(400, "No."))

    assert (flight["waiting"], flight["repair"]["notes"][1]) == ("gate", "This patch was made with no model.")
    assert changes(2) == ["-RATE = 3", "+RATE = 2"]


def test_a_wrong_new_test_gets_the_proof_and_no_patch(shop):
    shop.commit("Test the label", {"test_cart.py": suite(tax=TAX, label=LABEL.replace("Tea", "TEA"))})
    shop.build()
    assert "Mend it" not in tailplane(*shop.words(*GIVEN)).out

    flight = fix_again(code=1)

    assert (flight["failures"][0]["proof"]["new_test"], flight["runs_on_resume"]) == (True, 0)
    assert "No patch. The new test has never passed" in tailplane("show", 2, code=None).out
    assert (changes(2), as_json("gates")) == ([], [])


def test_a_new_check_in_the_steps_script_is_not_undone(checked):
    script = (checked.path / "check.sh").read_text()
    checked.commit("Ask for a licence", {"check.sh": f"test -f LICENSE &&\n{script}"})
    checked.build()
    said = tailplane(*checked.words(*checked.given)).out
    assert ("PROVED" in said, "Mend it" in said) == (True, False)

    assert "would change check.sh, which the step runs as its script" in fix_again(code=1)["reason"]
    assert (changes(2), as_json("gates")) == ([], [])


def test_a_new_assertion_is_removed_neither_by_an_undo_nor_by_a_model(checked, monkeypatch):
    checked.check("grep -q assert cart.py && echo 'cart.py:9: AssertionError' && exit 1; true")
    checked.break_at_once(f"{CART}assert tax(1) == 3\n")
    assert "Mend it" not in tailplane(*checked.words(*checked.given)).out

    flight = with_model(fix_again, monkeypatch, call("write_file", path="cart.py", content=CART), *PROPOSES, code=1)

    assert "The undo would change the assertion at cart.py:" in flight["reason"]
    assert "it alters the assertion at cart.py:" in flight["reason"]


def test_a_plain_error_that_was_proved_is_matched_and_counts_that_were_not_read_are_left_out(checked):
    script = (
        "test -L rate || { echo '1/1 Test #1: t ... Passed 0.01 sec'; echo '100% tests passed out of 1'; exit; }\n"
        "echo '0% tests passed, 1 tests failed out of 1'; echo 'error: stray link'; exit 1\n"
    )
    checked.base = checked.commit("Forbid a link", {"check.sh": script, "rate": "2"})
    (checked.path / "rate").unlink()
    (checked.path / "rate").symlink_to("cart.py")
    checked.break_at_once()

    comparison = fix(checked)["tests"]["comparison"]

    assert "It failed on the pinned commit with the logged error." in comparison["why"]
    assert not comparison["before"]["counts"] or comparison["before"]["counts"]["failed"] == 1
    assert tailplane("apply", 1, "--repo", checked.path).out.split("Files changed:")[1].count("rate") == 1


def test_an_undo_that_breaks_another_test_is_not_offered(shop):
    shop.break_at_once(**{"test_rate.py": suite(rate="self.assertEqual(cart.RATE, 3)")})

    flight = fix(shop, code=1)

    assert "the step still fails with it" in flight["reason"]
    assert (changes(1), as_json("gates")) == ([], [])


def test_a_step_that_calls_git_gets_one_commit_with_no_hidden_or_secret_file(checked, tmp_path):
    apply_rules(tmp_path, root({"widen": WIDEN, "rules-changed": GUARD, "workflows-changed": GUARD}, context=HIDDEN))
    tailplane("approve", as_json("rules", "adopt", "fix", code=3)["flight"], "widen")
    seen = tmp_path / "seen"
    looks = "git status --short; git rev-list --count HEAD; git describe --tags; git ls-files"
    probe = f"({looks}; git cat-file --batch-all-objects --batch | grep -ac 'haze[l]'; grep -rl vaul[t] .git) > {seen}"
    files = {"prod [1].env": "KEY=hazelnut-1", "vault/plan": "hazel"}
    checked.check(f"{probe}; git diff --quiet HEAD && grep -q 'RATE = 2' cart.py", **files)
    checked.git("tag", "v1")
    checked.break_at_once()

    flight = fix(checked)

    assert (flight["waiting"], flight["changed"]) == ("gate", ["cart.py"])
    assert seen.read_text().split() == ["1", "v1", "cart.py", "check.sh", "test_cart.py", "0"]


@pytest.mark.parametrize(
    ("ending", "said"),
    [("echo 'Error: no tax tables'; exit 1", "fails in another way (exit status 1; "), ("exit", "passes.")],
)
def test_a_patch_is_not_blamed_where_the_step_does_not_run_as_it_did(checked, tmp_path, ending, said):
    moved = tmp_path / "moved"
    checked.check(f"if test -e {moved}; then {ending}; fi; grep -q 'RATE = 2' cart.py")
    checked.break_at_once()
    checked.failures(*checked.given)
    moved.touch()

    reason = fix_again(code=1)["reason"]

    assert f"does not run here as it did in the log. Even without the patch it {said}" in reason
    assert ("no tax tables" in reason, "still fails" in reason) == ("tables" in ending, False)


def shown(flight):
    return " ".join(tailplane("show", flight, code=None).out.split())


def test_a_lost_permission_is_named_and_undone_without_the_files_new_lines(checked):
    (checked.path / "cart.py").chmod(0o755)
    checked.check("test -x cart.py")
    (checked.path / "cart.py").chmod(0o644)
    checked.break_at_once()

    fix(checked)

    said = shown(1)
    assert "cart.py (no longer executable) With it: failed" in said
    assert "It makes cart.py executable again. That gives up whatever that edit did" in said
    assert (changes(1), "new mode 100755" in tailplane("diff", 1).out) == ([], True)


def test_a_rename_is_named_and_its_repair_says_that_both_files_stay(checked):
    checked.commit("Rename", {"cart.py": None, "basket.py": CART})
    checked.build()

    assert fix(checked)["changed"] == ["cart.py"]

    said = shown(1)
    assert "cart.py (renamed to basket.py) With it: failed" in said
    assert "It restores cart.py. It leaves basket.py in place" in said


def test_an_edit_that_is_behind_two_causes_is_shown_once(shop):
    shop.base = shop.commit("Test the rate", {"test_rate.py": suite(rate="self.assertIn(cart.RATE, [2])")})
    shop.break_at_once()

    said = tailplane(*shop.words(*GIVEN)).out

    assert (said.count("PROVED"), said.count("+RATE = 3")) == (2, 1)
    assert "The same edit as in cause 1: cart.py:1" in said


def test_a_patch_for_one_cause_names_the_other_and_cannot_land(shop):
    shop.commit("Test the label", {"test_label.py": suite(label="self.assertIn('x', cart.label('tea'))")})
    shop.break_at_once()

    flight = fix(shop, "--runs", 80)

    assert (flight["waiting"], flight["obligations"]["tests-pass"]) == ("person", "violated")
    assert "you can take it: tailplane apply 1" in tailplane("show", 1, code=None).out
    assert flight["repair"]["remaining"] == ["test_label.Cart.test_label"]
    assert changes(1) == ["-RATE = 3", "+RATE = 2"]


def test_the_scope_and_the_roots_gates_hold_for_an_undo(checked, tmp_path):
    checked.check("grep -q a .tailplane/notes", **{".tailplane/notes": "a"})
    checked.commit("Change notes", {".tailplane/notes": "b"})
    checked.build()
    assert fix(checked)["obligations"]["rules-changed"] == "awaiting"

    apply_rules(
        tmp_path,
        root({"widen": WIDEN, "rules-changed": GUARD, "workflows-changed": GUARD}, context={"scope": "src/**"}),
    )
    assert "rules adopt fix" in refusal("fix", checked.log, "--repo", checked.path, *checked.given)
    tailplane("approve", as_json("rules", "adopt", "fix", code=3)["flight"], "widen")

    assert fix(checked)["obligations"]["in-scope"] == "violated"


def test_a_flakes_repair_must_outlast_its_rate(shop, monkeypatch, tmp_path):
    def wrong_when(count, condition):
        path = repr(str(tmp_path / count))
        ticks = f"import os\n\n\ndef tax(price):\n    open({path}, 'a').write('x')\n"
        return f"{ticks}    return 10 + (os.path.getsize({path}) {condition})\n"

    shop.base = shop.commit("Count", {"cart.py": wrong_when("runs", "% 2")})
    shop.commit("Write notes", {"notes.txt": "one"})
    shop.build()
    assert "flaky" in fix(shop, code=1)["reason"]

    rarer = call("write_file", path="cart.py", content=wrong_when("later", "== 5"))
    flight = with_model(fix_again, monkeypatch, rarer, *PROPOSES, code=1)
    assert "the flaky test still failed, in run" in flight["reason"]
    assert changes(2) == []

    mends = call("write_file", path="cart.py", content=CART)
    flight = with_model(fix_again, monkeypatch, mends, *PROPOSES)
    assert flight["waiting"] == "gate"
    said = re.search(r"failed (\d+) of (\d+) runs before, and passed (\d+) of", flight["repair"]["notes"][1])
    failed, total, passed = map(int, said.groups())
    assert (1 - failed / total) ** passed < 0.01 <= (1 - failed / total) ** (passed - 1)


@pytest.mark.service
def test_it_follows_a_failed_run_whose_summary_holds_the_patch(shop, monkeypatch, tmp_path):
    use_sandbox(monkeypatch)
    shop.base = shop.commit("Move", {"app/cart.py": CART, "app/test_cart.py": suite(tax=TAX)})
    (shop.path / "app/cart.py").write_text(BROKEN)
    variables = os.environ | {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    words = [*COMMAND, "run", "--prove", "--", "python3", "-B", "-m", "unittest"]
    ran = subprocess.run(words, cwd=shop.path / "app", env=variables, capture_output=True, text=True, check=False)

    assert "Mend it: tailplane fix --flight 1" in ran.stderr
    patch = (tmp_path / "summary").read_text().rpartition("```diff\n")[2].partition("```")[0]
    subprocess.run(["git", "apply", "--check"], cwd=shop.path, input=patch, text=True, check=True)
    flight = as_json("fix", "--flight", 1, code=3)
    assert (flight["tests"]["sandboxed"], flight["failures"][0]["proof"]["uncommitted"]) == (True, True)
    tailplane("apply", 2, "--repo", shop.path)
    assert (shop.path / "app/cart.py").read_text() == CART


def test_what_it_cannot_work_with_is_refused(shop):
    shop.break_at_once()

    assert "only in the sandbox" in refusal("fix", shop.log, "--repo", shop.path, "--unsandboxed")
    assert "needs a repository" in refusal("fix", shop.log, *GIVEN)
    assert "its own log" in refusal("fix", shop.log, "--flight", 1)
    assert "7" in refusal("fix", "--flight", 7)


def test_an_undo_never_takes_an_assertion_from_a_test_in_a_file_of_any_name(shop):
    checks = "from test_cart import *\n\n\nclass More(Cart):\n    def test_more(self):\n        self.assertTrue(1)\n"
    shop.base = shop.commit("Check", {"checks.py": checks, "test_more.py": "from checks import More\n"})
    shop.commit("Check more", {"checks.py": f"{checks}        self.assertEqual(cart.tax(-5), 0)\n"})
    shop.build()

    assert "The undo would change the assertion at checks.py:7." in fix(shop, code=1)["reason"]
    assert changes(1) == []


@pytest.mark.service
def test_through_a_server(shop, monkeypatch):
    use_sandbox(monkeypatch)
    shop.break_at_once()
    use(monkeypatch, {"TAILPLANE_REPOS": str(shop.path)})
    with running_server() as server:
        use(monkeypatch, {"TAILPLANE_URL": server.url, "TAILPLANE_TOKEN": add_user(server.site, "ann")})
        flight = as_json("fix", shop.log, "--repo", shop.path, "--base", shop.base, code=3)
        tailplane("apply", flight["flight"], "--repo", shop.path)

    assert (flight["waiting"], (shop.path / "cart.py").read_text()) == ("gate", CART)


@pytest.mark.parametrize("in_a_test", [False, True])
def test_two_causes_are_offered_together_unless_an_undo_would_change_a_test(shop, in_a_test):
    shop.base = shop.commit("Test the label", {"test_label.py": suite(label=LABEL)})
    cart = CART if in_a_test else CART.replace("title", "upper")
    shop.commit(
        "Shout", {"test_label.py": suite(label=LABEL.replace("Tea", "TEA"))} if in_a_test else {"cart.py": cart}
    )
    shop.break_at_once(cart.replace("RATE = 2", "RATE = 3"))

    said = tailplane(*shop.words(*GIVEN, "--runs", 80)).out

    assert (said.count("PARTLY PROVED"), "Mend it" in said) == (2, False)
    assert ("Try their repairs together: tailplane fix --flight 1" in said) != in_a_test
    flight = fix_again("--runs", 80)
    assert (flight["waiting"], len(flight["repair"]["remaining"])) == (("person", 1) if in_a_test else ("gate", 0))
