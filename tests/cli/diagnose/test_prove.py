"""`diagnose --prove` through the command, on real repositories whose tests really run."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from tailplane import settings
from tailplane.store.home import Store
from tests.support.cli import as_json, refusal, start, tailplane, use
from tests.support.forges.git_folder import GitFolder
from tests.support.forges.git_hosting import ProposingGitHub
from tests.support.lab import use_bare_python
from tests.support.models import cite, diagnosis, say
from tests.support.rules import apply_rules, human, kind, loop, root
from tests.support.sandbox import use_sandbox
from tests.support.server import add_user, running_server

STEP = "python3 -m unittest"
GIVEN = ("--tests", f"{sys.executable} -S -m unittest", "--unsandboxed")
CART = "RATE = 2\n\n\ndef tax(price):\n    return price * RATE\n\n\ndef label(name):\n    return name.title()\n"
BROKEN = CART.replace("RATE = 2", "RATE = 3")
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def suite(**bodies):
    tests = "".join(f"\n    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import os, time, unittest\nimport cart\n\n\nclass Cart(unittest.TestCase):{tests}"


TAX = "self.assertEqual(cart.tax(5), 10)"


class Shop(GitFolder):
    given = GIVEN

    def __init__(self, folder):
        super().__init__(folder / "shop")
        self.log = folder / "build.log"
        self.base = self.commit("Start", {"cart.py": CART, "test_cart.py": suite(tax=TAX)})

    def build(self, step=STEP, **variables):
        """Runs the tests, and writes their log as GitHub would."""
        ran = subprocess.run(
            [sys.executable, "-BS", "-m", "unittest"], cwd=self.path, env=variables, capture_output=True, text=True
        )
        assert ran.returncode
        self.write_log(step, ran.stderr, **variables)

    def write_log(self, step, output, **variables):
        listed = "".join(["env:\n"] * bool(variables) + [f"  {name}: {value}\n" for name, value in variables.items()])
        header = f"##[group]Run {step}\n{step}\nshell: /usr/bin/bash -e {{0}}\n{listed}##[endgroup]\n"
        self.log.write_text(f"{header}{output}##[error]Process completed with exit code 1.\n")

    def break_tax(self, text=BROKEN, subject="Raise the rate", **others):
        """The guilty commit is one of three."""
        self.commit("Write notes", {"notes.txt": "one"})
        guilty = self.commit(subject, {"cart.py": text, **others})
        self.commit("Write more notes", {"notes.txt": "two"})
        self.build()
        return guilty

    def break_at_once(self, text=BROKEN, **others):
        """The guilty commit is the last, with none beside it to search."""
        self.commit("Raise the rate", {"cart.py": text, **others})
        self.build()

    def words(self, *more):
        return "diagnose", self.log, "--repo", self.path, "--base", self.base, "--prove", *more

    def failures(self, *more):
        return as_json(*self.words(*more))["failures"]


class CheckedShop(Shop):
    """Its step is a shell script that reads the rate. It costs far less to run, where the tool is not the subject."""

    given = ("--tests", "sh check.sh", "--unsandboxed")

    def __init__(self, folder):
        super().__init__(folder)
        self.check("grep -q 'RATE = 2' cart.py")

    def check(self, condition, **files):
        script = f"{condition} && exit\necho 'cart.py:1:1: error: the rate is wrong'\nexit 1\n"
        self.base = self.commit("Check the rate", {"check.sh": script, **files})

    def build(self):
        ran = subprocess.run(["sh", "check.sh"], cwd=self.path, capture_output=True, text=True)
        assert ran.returncode
        self.write_log("sh check.sh", ran.stdout)


@pytest.fixture
def bare_python(monkeypatch, tmp_path):
    use_bare_python(monkeypatch, tmp_path / "python")


@pytest.fixture
def shop(tmp_path, outside_any_checkout, bare_python):
    return Shop(tmp_path)


@pytest.fixture
def checked(tmp_path, outside_any_checkout, bare_python):
    return CheckedShop(tmp_path)


def facts(kind, flight=1):
    return [fact for fact in as_json("facts", flight) if fact["kind"] == kind]


def blob(digest):
    return b"".join(Store(settings.home()).blobs.read(digest))


def only_obstacle(*words):
    flight = as_json(*words)
    [failure] = flight["failures"]
    assert flight["ending"] == "landed"
    assert flight["diagnosis"]["root_cause"] == failure["summary"]
    assert not failure["proof"]["confirmed"]
    return failure["proof"]["obstacle"]


@pytest.mark.service
def test_a_step_that_was_not_repeated_is_not_said_to_pass(shop, monkeypatch):
    use_sandbox(monkeypatch)
    shop.break_tax()
    shop.build(f"./prepare-shop && {STEP}")

    said = " ".join(tailplane(*shop.words()).out.split())

    assert f"and so did `{STEP}` (run in place of the log's step)." in said
    assert "so did the whole step" not in said


@pytest.mark.service
def test_a_logs_own_command_proves_the_commit_and_the_line_in_the_sandbox(shop, monkeypatch):
    use_sandbox(monkeypatch)
    shop.base = shop.commit("Test in CI", {"test_cart.py": suite(tax=f"if os.getenv('SHOP_MODE'): {TAX}")})
    shop.commit("Write notes", {"notes.txt": "one"})
    guilty = shop.commit("Raise the rate", {"cart.py": BROKEN.replace("title", "upper")})
    shop.commit("Write more notes", {"notes.txt": "two"})
    shop.build(SHOP_MODE="strict")
    (shop.path / "cart.py").write_text("unsaved = True\n")

    flight = as_json(*shop.words())

    [failure] = flight["failures"]
    proof = failure["proof"]
    assert (proof["verdict"], proof["confirmed"], proof["partly"], proof["commit"]) == ("commit", True, False, guilty)
    assert [(each["path"], each["first"], each["lines"]) for each in proof["hunks"]] == [
        ("cart.py", 1, ["-RATE = 2", "+RATE = 3"])
    ]
    assert (failure["attribution"], failure["changed_lines"]) == ("this-change", [])
    assert failure["because"] == [
        f"It failed 5 of 5 runs, and passed 5 of 5 with cart.py:1, from commit {guilty[:7]}, undone."
    ]
    assert flight["diagnosis"]["fix"] == "Mend or undo the edit at cart.py:1."
    assert proof["runs"] == [fact["run"] for fact in facts("proof.run")]
    assert proof["established"] == [fact["text"] for fact in facts("proof.established")]
    assert as_json("failures", "--at-least", 1)[0]["attribution"] == "this-change"
    assert "proved" in flight["finding"].lower()
    assert shop.git("status", "--short") == "M cart.py"
    tailplane("verify", 1)
    tailplane("replay", 1)

    shop.git("checkout", "cart.py")
    subprocess.run(["git", "apply"], cwd=shop.path, input=blob(facts("proof.ended")[0]["patch"]), check=True)
    assert (shop.path / "cart.py").read_text() == CART.replace("title", "upper")


def test_a_proof_replaces_a_guess_that_blamed_the_change(shop):
    guilty = shop.commit("Raise the rate", {"cart.py": CART.replace("RATE = 2", "RATE = None")})
    shop.base = guilty
    shop.commit("Reorder", {"cart.py": CART.replace("RATE = 2", "RATE = None").replace("RATE\n", "(RATE)\n")})
    shop.build()
    guessed = as_json(*shop.words()[:-1])["failures"][0]
    assert (guessed["attribution"], guessed["proof"]) == ("this-change", None)

    [failure] = shop.failures(*GIVEN)
    assert (failure["attribution"], failure["changed_lines"]) == ("base-broken", [])
    assert failure["proof"]["commit"] == guilty
    assert not set(guessed["because"]) & set(failure["because"])
    assert as_json("failures", "--at-least", 1)[0]["attribution"] == "base-broken"

    [refuted] = shop.failures(*GIVEN, "--runs", 2)
    assert (refuted["attribution"], refuted["changed_lines"], refuted["proof"]["confirmed"]) == ("unknown", [], False)


def test_the_base_is_not_blamed_for_a_test_that_the_change_broke_with_the_same_error(shop):
    finding = "def find(table, name):\n    if name not in table:\n        raise LookupError('no rate')\n"
    tests = suite(eu="cart.find(__import__('eu').RATES, 'at')", us="cart.find(__import__('us').RATES, 'ny')")
    rates = {"eu.py": "RATES = ['at']\n", "us.py": "RATES = ['ny']\n"}
    shop.commit("Find rates", {"cart.py": finding, "test_cart.py": tests, **rates})
    shop.base = shop.commit("Capitals in Europe", {"eu.py": "RATES = ['AT']\n"})
    shop.commit("Capitals in America", {"us.py": "RATES = ['NY']\n"})
    shop.build()

    [failure] = shop.failures(*GIVEN)

    assert (failure["count"], failure["proof"]["confirmed"], failure["attribution"]) == (2, True, "unknown")
    assert "does not account for test_cart.Cart.test_us" in failure["proof"]["obstacle"]


def test_causes_share_one_budget_and_one_cure(shop):
    tests = suite(tax=TAX, rate="self.assertIn(cart.RATE, [1, 2])", share="1 / (cart.RATE - 3)")
    shop.base = shop.commit("Test more", {"test_cart.py": tests})
    guilty = shop.break_tax()

    first, second, third = (failure["proof"] for failure in shop.failures(*GIVEN, "--runs", 25))

    assert (first["confirmed"], first["shared_with"]) == (True, None)
    assert (second["confirmed"], second["commit"], second["hunks"]) == (True, guilty, first["hunks"])
    assert {run["step"] for run in second["runs"]} == {"reproduce", "confirm"}
    assert "needs no search of its own" in second["established"][0]
    assert (third["confirmed"], third["shared_with"]) == (False, second["shared_with"])
    assert third["obstacle"] == "The budget of 25 runs ended before the proof did: allow more with --runs 50."
    assert len(facts("proof.run")) <= 25


@pytest.mark.parametrize(("number", "status", "carrier"), [(signal.SIGKILL, -9, 1), (signal.SIGINT, 130, 2)])
def test_a_killed_or_stopped_proof_is_resumed_with_no_run_repeated(checked, tmp_path, number, status, carrier):
    count = tmp_path / "count"
    guilty = checked.break_tax()
    interrupts = f"[ $(wc -l < {count}) != 5 ] || {{ kill -{number:d} $(cat {tmp_path}/pid); sleep 2; exit; }}"
    (tmp_path / "counted").write_text(f"echo >> {count}\n{interrupts}\n")
    words = checked.words("--tests", f". {tmp_path}/counted && sh check.sh", "--unsandboxed")
    with start(*words, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        (tmp_path / "pid").write_text(str(process.pid))
        said, _ = process.communicate(timeout=60)
    assert (process.returncode, len(facts("proof.run"))) == (status, 4)
    assert (b"Next: tailplane resume 1" in said) == (number == signal.SIGINT)

    flight = as_json("resume", 1)

    proof = flight["failures"][0]["proof"]
    assert (flight["flight"], proof["confirmed"], proof["commit"]) == (carrier, True, guilty)
    assert count.read_text().count("\n") - 1 == len(proof["runs"]) == len(facts("proof.run", carrier))
    assert proof["established"] == [fact["text"] for fact in facts("proof.established", carrier)]


def test_a_step_whose_folder_the_log_does_not_give_says_how_to_name_it(shop):
    shop.break_tax()
    (shop.path / "app").mkdir()
    subprocess.run(["git", "mv", "cart.py", "test_cart.py", "app"], cwd=shop.path, check=True)
    shop.commit("Move", {"notes.txt": "three"})

    assert "--tests 'cd DIR && COMMAND'" in shop.failures(*GIVEN)[0]["proof"]["obstacle"]


def test_secrets_stay_out_of_the_record_and_long_hunks_are_cut(checked):
    filler = "".join(f"LINE_{n} = {n}\n" for n in range(30))
    checked.break_tax(CART.replace("RATE = 2\n", f"KEY = '{TOKEN}'\n{filler}RATE = 3\n"), f"Use {TOKEN}")

    proof = checked.failures(*checked.given)[0]["proof"]

    [hunk] = proof["hunks"]
    assert (len(hunk["lines"]), hunk["more_lines"], proof["confirmed"]) == (21, 12, True)
    assert facts("proof.ended")[0]["patch"] is None
    assert TOKEN not in tailplane("facts", 1, "--json").out


def test_a_secret_files_lines_are_withheld(checked):
    checked.check("[ $(wc -l < .env) = 2 ]", **{".env": "one\ntwo\n"})
    checked.break_tax(CART, **{".env": "one\ntwo\nswordfish\n"})

    proof = checked.failures(*checked.given)[0]["proof"]

    [hunk] = proof["hunks"]
    assert (hunk["path"], hunk["lines"], hunk["withheld"], proof["confirmed"]) == (".env", [], True, True)
    assert facts("proof.ended")[0]["patch"] is None
    assert "swordfish" not in tailplane("facts", 1, "--json").out


def test_a_model_explains_what_was_proved(checked, serve):
    guilty = checked.break_tax()
    model = serve(say("The rate rose."), diagnosis(cite("cart.py", 1, "RATE = 3")))

    flight = as_json(*checked.words(*checked.given))

    assert (flight["kind"], flight["failures"][0]["proof"]["confirmed"]) == ("diagnose-prove", True)
    assert list(flight["phases"]) == ["locate", "context", "prove", "investigate", "diagnose"]
    assert guilty[:7] in model.requests[0].text


@pytest.mark.service
def test_through_a_server(shop, monkeypatch):
    use_sandbox(monkeypatch)
    shop.break_tax()
    use(monkeypatch, {"TAILPLANE_REPOS": str(shop.path)})
    with running_server() as server:
        use(monkeypatch, {"TAILPLANE_URL": server.url, "TAILPLANE_TOKEN": add_user(server.site, "ann")})
        assert "A server takes no --tests" in refusal(*shop.words(*GIVEN))
        proof = shop.failures("--runs", 2)[0]["proof"]
    assert [run["result"] for run in proof["runs"]] == ["failed", "passed"]
    assert proof["established"] == ["It fails here too.", "It passes at the base, with the same dependencies."]
    assert "The budget of 2 runs ended" in proof["obstacle"]


def test_a_run_whose_commit_the_checkout_lacks(checked, monkeypatch, tmp_path):
    with ProposingGitHub() as github:
        use(monkeypatch, github.env())
        github.add_repository("acme/shop", checked.path)
        github.host_repository("acme/shop", checked.path / ".git")
        github.add_run(conclusion="success").add_job("test", "All is well.\n", conclusion="success")
        checked.git("clone", "-q", checked.path.as_uri(), str(behind := tmp_path / "behind"))
        checked.git("-C", str(behind), "remote", "set-url", "origin", github.origin)
        guilty = checked.break_tax()
        (run := github.add_run(conclusion="failure")).add_job("test", checked.log.read_text(), conclusion="failure")
        words = ("diagnose", run.url, "--prove", *checked.given)

        [failure] = as_json(*words, "--repo", behind)["failures"]

        assert (failure["attribution"], failure["proof"]["commit"]) == ("this-change", guilty)
        assert subprocess.run(["git", "cat-file", "-e", guilty], cwd=behind).returncode
        assert "No checkout of acme/shop is here" in only_obstacle(*words)
        github.bare = tmp_path / "nothing"
        assert "could not be fetched: run `git fetch origin" in only_obstacle(*words, "--repo", behind)


def test_what_stops_a_proof_before_any_run(shop, monkeypatch):
    shop.break_tax()
    assert "There is no checkout" in only_obstacle("diagnose", shop.log, "--prove")

    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **more: None if name == "bwrap" else which(name, **more))
    assert "bubblewrap" in only_obstacle(*shop.words())

    shop.log.write_text(
        "##[group]Run ./check\n##[endgroup]\nfatal error: no good\n##[error]Process completed with exit code 1.\n"
    )
    assert "give the test command with --tests" in only_obstacle(*shop.words())
    assert not any(facts("proof.run", flight) for flight in (1, 2, 3))


def test_missing_dependencies(shop):
    shop.break_tax()
    shop.commit("Import", {"cart.py": f"import not_installed\n{BROKEN}"})
    obstacle = only_obstacle(*shop.words(*GIVEN))
    assert obstacle == "The command cannot find `not_installed` here: install the dependencies in the checkout."


@pytest.mark.service
def test_a_dependency_that_the_sandbox_cannot_see(shop, monkeypatch):
    use_sandbox(monkeypatch)
    shop.break_tax()
    shop.commit("Import", {"cart.py": f"import linked\n{BROKEN}"})
    obstacle = only_obstacle(*shop.words())
    assert "cannot find `linked` in the sandbox" in obstacle
    assert "not as links to other folders, or run `tailplane run --prove" in obstacle


@pytest.mark.service
def test_tests_that_need_a_network(shop, monkeypatch):
    use_sandbox(monkeypatch)
    shop.break_tax()
    offline = "raise OSError(101, 'Network is unreachable')"
    shop.commit("Fetch the rate", {"cart.py": BROKEN.replace("return price * RATE", offline)})
    assert "needs a network, and the sandbox has none" in only_obstacle(*shop.words())


def test_a_suite_slower_than_the_budget(shop, tmp_path):
    shop.break_tax()
    work = loop(executor="none", moves=["experiment"], budget={"proof-time": "1s"}, tests=f"sleep 30; {STEP}")
    apply_rules(tmp_path, quick=kind(work))

    obstacle = only_obstacle(*shop.words()[:-1], "--kind", "quick", "--unsandboxed")

    assert obstacle.startswith("The 1s for experiments ended before the proof did")


def test_with_no_base_the_commit_is_proved_and_nobody_is_blamed(checked):
    guilty = checked.break_tax()
    [failure] = as_json("diagnose", checked.log, "--repo", checked.path, "--prove", *checked.given)["failures"]
    assert (failure["attribution"], failure["proof"]["commit"]) == ("unknown", guilty)
    assert failure["proof"]["obstacle"].endswith("add --base.")


def test_a_shallow_clone_blames_no_commit_for_those_that_it_lacks(checked, tmp_path):
    checked.git("branch", "good")
    checked.break_tax()
    checked.git("clone", "-q", "--depth=1", "--no-single-branch", checked.path.as_uri(), str(tmp_path / "shallow"))
    words = ("diagnose", checked.log, "--repo", tmp_path / "shallow", "--base", checked.base, "--prove", *checked.given)
    assert "git fetch --unshallow" in only_obstacle(*words)


def test_a_partial_clone(checked, tmp_path):
    guilty = checked.break_tax()
    checked.git("config", "uploadpack.allowFilter", "true")
    for name in ("partial", "cut-off"):
        checked.git("clone", "-q", "--filter=blob:none", checked.path.as_uri(), str(tmp_path / name))
    words = ("diagnose", checked.log, "--base", checked.base, "--prove", *checked.given, "--runs", 4, "--repo")

    assert as_json(*words, tmp_path / "partial")["failures"][0]["proof"]["commit"] == guilty
    checked.path.rename(tmp_path / "gone")
    assert "partial clone" in only_obstacle(*words, tmp_path / "cut-off")


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--prove", "--unsandboxed"], "A command taken from a log runs only in the sandbox"),
        (["--prove", "--runs", 401], "the rules allow at most 400 runs"),
        (["--prove", "--kind", "triage"], "give one of them"),
        (["--kind", "triage", "--runs", 5], "may not `experiment`"),
        (["--runs", 5], "add --prove"),
    ],
)
def test_refusals(shop, flags, advice):
    shop.log.write_text("error: no good\n")
    assert advice in refusal("diagnose", shop.log, *flags)


def test_a_team_with_its_own_rules_is_told_one_command(shop, tmp_path):
    shop.log.write_text("error: no good\n")
    assert "in force already" in refusal("rules", "adopt", "diagnose-prove")
    apply_rules(tmp_path, root({"widen": human("lead", when="envelope widens")}), mine=kind())
    assert "`tailplane rules adopt diagnose-prove`" in refusal("diagnose", shop.log, "--prove")
    assert "diagnose-prove" in refusal("rules", "adopt", "diagnose-proof")

    proposed = as_json("rules", "adopt", "diagnose-prove", code=3)
    assert (proposed["applied"], proposed["direction"]) == (False, "loosens")
    tailplane("approve", proposed["flight"], "widen")

    assert as_json("diagnose", shop.log, "--prove")["kind"] == "prove"
    assert as_json("rules", "show", "mine")
