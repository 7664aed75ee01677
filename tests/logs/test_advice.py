import pytest

from tailplane.facts.diagnosis import Failure
from tailplane.logs.advice import suggest_fix
from tests.support.cli import as_json, tailplane
from tests.support.failures import failures_in


def fix(summary, category="config", **more):
    return suggest_fix(Failure(category=category, summary=summary, fingerprint="0", **more))


@pytest.mark.parametrize(
    ("summary", "category", "words"),
    [
        ("ModuleNotFoundError: No module named 'yaml'", "dependency", "package that provides `yaml`"),
        ("./ci.sh: line 3: jq: command not found", "config", "Install `jq`"),
        ("error: command 'gcc' failed: No such file or directory", "dependency", "Install `gcc`"),
        ("./gradlew: Permission denied", "permission", "Make `./gradlew` executable"),
        ("Resource not accessible by integration", "permission", "`permissions:`"),
        ("curl: (22) The requested URL returned error: 404", "dependency", "rerun will not mend"),
        ("curl: (22) The requested URL returned error: 503", "network", "Rerun the job"),
        ("connect ECONNREFUSED 127.0.0.1:5432", "network", "Start the service"),
        ("The lockfile at `uv.lock` needs to be updated", "dependency", "`uv lock`"),
    ],
)
def test_the_fix_is_the_step_that_the_error_implies(summary, category, words):
    assert words in fix(summary, category)


@pytest.mark.parametrize(
    ("summary", "category"),
    [
        ("assert 'sh: jq: command not found' == ''", "test"),
        ("HTTPError: 404 Not Found", "test"),
        ("expected ';' before '}' token", "compile"),
        ("Cannot find module './cart'", "dependency"),
        ("Could not resolve host: exmaple.invalid", "network"),
    ],
)
def test_an_error_that_implies_no_step_has_no_fix(summary, category):
    assert fix(summary, category) == ""


@pytest.mark.parametrize(
    ("command", "writing"),
    [
        ("uv run ruff format --check src", "uv run ruff format src"),
        ("cd web\nnpx prettier --check .", "cd web && npx prettier --write ."),
        ("cargo fmt --all -- --check", "cargo fmt --all"),
    ],
)
def test_a_formatters_fix_is_its_own_command(command, writing):
    assert fix("Would reformat: a", "lint", command=command) == f"Run `{writing}` and commit the result."


def test_a_hint_that_only_explains_is_no_advice():
    text = "error: no lock\nhint: This usually indicates a problem\nhelp: `a` was included because `b` depends on `a`"
    assert failures_in(text, best="no lock")[0].remedy is None


def test_a_headline_that_is_not_sure_gets_only_the_tools_advice():
    assert fix("jq: command not found", confidence=0.4) == ""
    assert fix("jq: command not found", confidence=0.4, remedy="run `setup`") == "The tool says: run `setup`"


@pytest.mark.usefixtures("outside_any_checkout")
def test_an_empty_fix_has_no_line(tmp_path):
    (log := tmp_path / "job.log").write_text("FAILED a.py::test_a - assert 1 == 2\n1 failed in 1s\n")
    assert as_json("diagnose", log)["diagnosis"]["fix"] == ""
    for shown in (tailplane("diagnose", log).out, tailplane("diagnose", log, "--markdown").out):
        assert "assert 1 == 2" in shown
        assert "Fix:" not in shown


@pytest.mark.parametrize(
    ("before", "message", "command", "category"),
    [
        ("", "error: curl: (22) The requested URL returned error: 404", "./fetch.sh", "dependency"),
        ("", "error: the program 'swift' is not installed", "swift test", "config"),
        ("", "error: expected a notebook", "source env/bin/activate\nruff check .", "lint"),
        ("", "error: the ledger is closed", "# lint comes later\npip install ruff\nnpx vitest run", "test"),
        ("[INFO] --- surefire:3.2.5:test (default) @ shop ---", "error: the ledger is closed", "mvn verify", "test"),
        ("> shop@1.0.0 lint", "error: the ledger is closed", "npm test", "lint"),
        ("Step 2/5 : RUN apk add frob", "error: the ledger is closed", None, "dependency"),
        ("Step 2/5 : RUN frob", "error: the ledger is closed", None, "container"),
    ],
)
def test_the_category_follows_the_message_then_what_was_running(before, message, command, category):
    assert failures_in(f"{before}\n{message}", command, best=message)[0].category == category


def test_a_makefile_line_without_its_tab_has_a_fix():
    fix = suggest_fix(failures_in("Makefile:6: *** missing separator.  Stop.")[0])
    assert fix == "Begin a recipe's line with a tab, or give a rule its colon at Makefile:6."


def test_a_long_headline_and_its_fix_are_printed_whole_without_jenkins_markers(tmp_path):
    error = f"{'vendor/' * 18}tax.h: No such file or directory"
    ending = "[Pipeline] }\n[Pipeline] // stage\n[Pipeline] End of Pipeline\nERROR: script returned exit code 2\n"
    (log := tmp_path / "job.log").write_text(f"[Pipeline] sh\n+ make\nshop.c:3:10: fatal error: {error}\n{ending}")

    text = tailplane("diagnose", log).out

    assert f"\n{error}  (compile" in text
    assert f"Fix: {as_json('show', 1)['diagnosis']['fix']}\n" in text
    assert "[Pipeline]" not in text
