"""Builds with more failures than any report lists: each is counted and attributed before the list is cut."""

import pytest

from tailplane.logs.headline import region
from tailplane.reports.wording import VERDICTS
from tailplane.runner.landing import check_run
from tests.support.ci_job import GitHubRunner
from tests.support.cli import tailplane, use
from tests.support.forges.git_folder import GitFolder
from tests.support.forges.github import GitHubServer
from tests.support.forges.github_posting import GitHubPostingServer
from tests.support.models import ScriptedModel, call, cite, diagnosis, say

NEW = "tests/test_new.py::test_new"
BROKEN = (NEW, "ZeroDivisionError: division by zero")


def old(count, message=None):
    return [(f"tests/test_old.py::test_{n}", message or f"KeyError: 'k{n}'") for n in range(count)]


def in_the_middle(failures, new=BROKEN):
    return [*failures[: len(failures) // 2], new, *failures[len(failures) // 2 :]]


def step(command, lines):
    opening = [f"##[group]Run {command}", command, "shell: /usr/bin/bash -e {0}", "##[endgroup]"]
    return "\n".join([*opening, *lines, "##[error]Process completed with exit code 1.", ""])


def pytest_log(failures, counted=None):
    lines = ["=========== FAILURES ==========="]
    for test, message in failures:
        path, name = test.split("::")
        lines += [f"______ {name} ______", "", f"    def {name}():", ">       run()", f"E       {message}", ""]
        lines.append(f"{path}:2: {message.partition(':')[0]}")
    lines += ["=========== short test summary info ===========", *(f"FAILED {t} - {m}" for t, m in failures)]
    return step("pytest", [*lines, f"=========== {counted or len(failures)} failed, 3 passed in 1.20s ==========="])


def junit(failures):
    cases = (
        f'<testcase classname="{test.split(".py")[0].replace("/", ".")}" name="{test.split("::")[1]}">'
        f'<failure message="{message}">E       {message}\n\n{test.split("::")[0]}:2: Error</failure></testcase>'
        for test, message in failures
    )
    return f'<testsuite name="pytest">{"".join(cases)}</testsuite>'


@pytest.fixture
def compare(tmp_path, monkeypatch, outside_any_checkout):
    def run(head, base, *flags):
        (tmp_path / "head.log").write_text(head)
        (tmp_path / "base.log").write_text(base)
        return tailplane("diagnose", tmp_path / "head.log", "--base-log", tmp_path / "base.log", *flags)

    return run


@pytest.mark.parametrize("count", [20, 1500])
def test_one_new_failure_among_old_ones_leads_and_the_rest_are_counted(compare, count):
    flight = compare(pytest_log(in_the_middle(old(count))), pytest_log(old(count)), "--json").json

    first, *rest = flight["failures"]
    assert (first["tests"], first["attribution"]) == ([NEW], "unknown")
    assert flight["diagnosis"]["root_cause"] == BROKEN[1]
    assert BROKEN[1] in flight["diagnosis"]["evidence"][0]["quote"]
    assert NEW in first["reproduce"]
    assert {failure["attribution"] for failure in rest} == {"base-broken"}
    assert flight["failed_tests"] == count + 1
    unlisted = count - len(rest)
    expected = {"causes": unlisted, "tests": unlisted, "attributions": {"base-broken": unlisted}}
    assert flight["left_out"] == (expected if count > 20 else None)


def test_every_report_names_the_new_failure_and_says_what_it_leaves_out(compare, tmp_path):
    result = compare(pytest_log([*old(70), BROKEN]), pytest_log(old(70)))
    assert tailplane("export", 1, "--output", tmp_path / "flight.html").code == 0
    reports = {
        68: result.out,
        21: tailplane("show", 1).out,
        66: tailplane("show", 1, "--markdown").out,
    }
    for more, report in [*reports.items(), (21, (tmp_path / "flight.html").read_text())]:
        assert "71 failed tests, 71 causes" in report
        assert NEW in report
        assert f"{more} more causes ({more} already broken on the base branch)" in report


def test_a_new_test_with_the_old_message_is_the_one_named_quoted_and_rerun(compare):
    message = "KeyError: 'currency'"
    head = pytest_log(in_the_middle(old(300, message), (NEW, message)))

    [failure] = compare(head, pytest_log(old(300, message)), "--json").json["failures"]

    assert (failure["attribution"], failure["count"], failure["tests"][0]) == ("unknown", 301, NEW)
    assert failure["locations"][0] == "tests/test_new.py:2"
    assert failure["reproduce"] == f"pytest {NEW}"
    assert f"not in {NEW}" in " ".join(failure["because"])
    assert "and 281 more" in " ".join(tailplane("show", 1).out.split())


def test_a_swapped_test_past_the_listed_ones_is_not_excused(compare):
    message = "KeyError: 'currency'"
    base = pytest_log(old(150, message))
    [failure] = compare(pytest_log([*old(149, message), (NEW, message)]), base, "--json").json["failures"]
    assert (failure["attribution"], failure["tests"][0]) == ("unknown", NEW)
    assert compare(base, base, "--json").json["failures"][0]["attribution"] == "base-broken"


def test_a_new_lint_error_among_old_ones_of_its_rule_leads(compare):
    def lint(names):
        return step("flake8", [f"shop/{name}.py:1:1: F401 '{name}_lib' imported but unused" for name in names])

    names = [f"m{n}" for n in range(40)]
    [failure] = compare(lint([*names, "fresh"]), lint(names), "--json").json["failures"]

    assert (failure["attribution"], failure["locations"][0]) == ("unknown", "shop/fresh.py:1")
    assert "fresh_lib" in failure["summary"]
    assert len(failure["locations"]) + failure["more_locations"] == 41


def test_a_second_failed_step_is_read(compare):
    base = pytest_log(old(5))
    lint = step("flake8", ["shop/a.py:1:1: F401 'os' imported but unused"])
    for head in (base + lint, lint + base):
        first, *rest = compare(head, base, "--json").json["failures"]
        assert (first["attribution"], first["command"], first["locations"]) == ("unknown", "flake8", ["shop/a.py:1"])
        assert [failure["attribution"] for failure in rest] == ["base-broken"] * 5


def test_two_failed_steps_cast_no_doubt_on_each_other(compare):
    tests, lint = pytest_log(old(1)), step("flake8", ["shop/a.py:1:1: F401 'os' imported but unused"])
    for log in (tests + lint, lint + tests):
        failures = compare(log, log, "--json").json["failures"]
        assert [(each["attribution"], each["confidence"] >= 0.9) for each in failures] == [("base-broken", True)] * 2


def test_another_tools_new_error_in_the_same_step_is_not_crowded_out(compare):
    base = pytest_log(old(60))
    error = 'shop/a.py:3: error: Name "tax" is not defined  [name-defined]\n' + "collecting\n" * 40
    head = base.replace("=========== FAILURES", f"{error}=========== FAILURES")

    first = compare(head, base, "--json").json["failures"][0]

    assert (first["attribution"], first["locations"]) == ("unknown", ["shop/a.py:3"])
    assert {failure["attribution"] for failure in compare(head, head, "--json").json["failures"]} == {"base-broken"}


def test_a_new_error_is_found_beside_old_failures_that_are_too_unsure_to_excuse(compare, monkeypatch):
    monkeypatch.setattr("tailplane.facts.diagnosis.SURE_ENOUGH", 1)
    base = pytest_log(old(60))
    error = 'shop/a.py:3: error: Name "tax" is not defined  [name-defined]\n' + "collecting\n" * 40
    head = base.replace("=========== FAILURES", f"{error}=========== FAILURES")

    failures = compare(head, base, "--json").json["failures"]

    assert failures[0]["locations"] == ["shop/a.py:3"]
    assert {failure["attribution"] for failure in failures} == {"unknown"}


def test_a_failure_that_only_a_test_report_names_leads(compare, tmp_path):
    (tmp_path / "report.xml").write_text(junit([*old(60), BROKEN]))
    head = pytest_log(old(60), counted=61)

    flight = compare(head, pytest_log(old(60)), "--junit", tmp_path / "report.xml", "--json").json

    assert [failure["tests"] for failure in flight["failures"][:1]] == [[NEW]]
    assert (flight["failed_tests"], flight["left_out"]["attributions"]) == (61, {"base-broken": 11})
    assert not any("may be missing" in notice for notice in flight["notices"])


def test_a_log_that_counts_more_tests_than_it_names_is_not_excused(compare):
    flight = compare(pytest_log(old(3), counted=4), pytest_log(old(3)), "--json").json

    assert {failure["attribution"] for failure in flight["failures"]} == {"unknown"}
    assert flight["failed_tests"] == 4
    assert any("counts 1 failed test that it does not name" in notice for notice in flight["notices"])


def test_a_step_too_long_to_read_says_so_and_is_not_excused(compare, monkeypatch):
    monkeypatch.setattr(region, "MOST_STEP_LINES", 9000)
    log = pytest_log(old(3)).replace("=========== FAILURES", "working\n" * 12_000 + "=========== FAILURES")

    flight = compare(log, log, "--json").json

    assert {failure["attribution"] for failure in flight["failures"]} == {"unknown"}
    assert any("lines were not read for causes" in notice for notice in flight["notices"])


def test_the_model_is_shown_the_new_failures_lines_and_the_totals(compare, monkeypatch):
    with ScriptedModel("openai", say("A division."), diagnosis(cite("log", 2, "pytest"))) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        compare(pytest_log(in_the_middle(old(400))), pytest_log(old(400)))

    prompt = str(model.requests[0])
    assert f"| E       {BROKEN[1]}" in prompt
    assert "401 failed tests, 401 causes" in prompt
    assert "already broken on the base branch)" in prompt


@pytest.fixture
def build(tmp_path, monkeypatch):
    folder = GitFolder(tmp_path / "project")
    folder.commit("Start", {"tests/test_old.py": "def test_0():\n    run()\n"})
    with GitHubServer() as github:
        use(monkeypatch, github.env())
        github.add_repository("acme/shop", folder.path)

        def add(branch, *jobs, files=None):
            folder.commit("Change", files or {})
            run = github.add_run(branch=branch, conclusion="failure" if any(jobs) else "success")
            for n, failures in enumerate(jobs):
                log = pytest_log(failures) if failures else "3 passed in 0.1s\n"
                run.add_job(f"test {n}", log, conclusion="failure" if failures else "success")
            return run.url

        yield add


def test_what_the_change_broke_in_the_last_job_comes_first(build):
    build("main", [], [], [])
    build("main", old(60), old(60), old(60))
    url = build(
        "fix", old(60), old(60), [*old(60), BROKEN], files={"tests/test_new.py": "def test_new():\n    1 / 0\n"}
    )

    flight = tailplane("diagnose", url, "--json").json

    first = flight["failures"][0]
    assert (first["attribution"], first["job"], first["tests"]) == ("this-change", "test 2", [NEW])
    assert flight["diagnosis"]["evidence"][-1]["quote"] == "    1 / 0"
    assert flight["failed_tests"] == 61


def test_one_jobs_failure_on_the_base_does_not_excuse_another_job(build):
    build("main", [BROKEN], old(1))

    first, second = tailplane("diagnose", build("fix", [BROKEN], [*old(1), BROKEN]), "--json").json["failures"]

    assert (first["tests"], first["attribution"], second["attribution"]) == ([NEW], "unknown", "base-broken")
    assert "was not found there in test 1" in " ".join(first["because"])


def test_shards_are_excused_by_their_own_logs_and_a_new_test_in_one_is_named(build):
    message = "KeyError: 'currency'"
    shards = old(4, message)[:2], old(4, message)[2:]
    build("main", *shards)
    assert tailplane("diagnose", build("docs", *shards), "--json").json["failures"][0]["attribution"] == "base-broken"

    url = build("fix", shards[0], [*shards[1], (NEW, message)])
    [failure] = tailplane("diagnose", url, "--json").json["failures"]

    assert (failure["attribution"], failure["tests"][0], failure["job"]) == ("unknown", NEW, "test 1")
    assert {cited["job"] for cited in failure["evidence"] if cited["source"] == "log"} == {"test 1"}


def test_listings_say_when_there_is_more(compare):
    for _ in range(2):
        compare(pytest_log(old(3)), pytest_log(old(3)))
    assert "There are more flights than these 1" in tailplane("flights", "--limit", 1).err
    assert "There are more" not in tailplane("flights", "--limit", 2).err
    assert "more recurring failures than these 2" in tailplane("failures", "--at-least", 1, "--limit", 2).err
    assert "There are more" not in tailplane("failures", "--at-least", 1, "--limit", 3).err


def test_a_long_edit_says_how_many_changed_lines_are_not_shown(build):
    build("main", [])
    url = build("fix", [BROKEN], files={"tests/test_new.py": "def test_new():\n" + "    1 / 0\n" * 30})
    assert "… and 28 more changed lines" in tailplane("diagnose", url).out
    assert "… and 28 more changed lines" in tailplane("show", 1, "--markdown").out


def test_a_pull_requests_failed_run_is_found_behind_a_hundred_newer_ones(monkeypatch, outside_any_checkout):
    with GitHubServer() as github:
        use(monkeypatch, github.env())
        pull = github.add_pull_request()
        github.add_run(pull=pull).add_job("test", pytest_log([BROKEN]))
        for _ in range(100):
            github.add_run(pull=pull, workflow="Labels", conclusion="success")
        assert tailplane("diagnose", pull.url, "--json").json["failures"][0]["tests"] == [NEW]


def test_the_comment_check_run_and_summary_name_the_new_failure(tmp_path, monkeypatch, outside_any_checkout):
    monkeypatch.setattr(check_run, "SETTLE_SECONDS", 0)
    with GitHubPostingServer() as github:
        use(monkeypatch, github.env())
        runner = GitHubRunner(github, monkeypatch, tmp_path)
        github.add_run(commit="b" * 40).add_job("test", pytest_log(old(20)))
        summary = runner.report(runner.push(pytest_log([*old(20), BROKEN])))

    [check] = github.check_runs
    assert check["output"]["title"] == BROKEN[1]
    for report in (summary, github.comments[0].body, check["output"]["summary"]):
        assert report.index(NEW) < report.index("Already broken on the base branch")
        assert "21 failed tests, 21 causes" in report
        assert "And 16 more causes (16 already broken on the base branch)." in report


def test_the_history_tool_says_when_there_are_more_commits(tmp_path, compare, monkeypatch):
    folder = GitFolder(tmp_path / "project")
    for n in range(21):
        folder.commit(f"Change {n}", {})
    replies = call("git_log"), say("A division."), diagnosis(cite("log", 2, "pytest"))
    with ScriptedModel("openai", *replies) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        compare(pytest_log([BROKEN]), pytest_log(old(1)), "--repo", folder.path)
    assert "newest 20 commits of more" in str(model.requests[1])


def test_a_new_test_that_fails_in_an_old_ones_words_is_not_said_to_have_another_error(tmp_path, outside_any_checkout):
    for name, cases in (("base", "a"), ("head", "ab")):
        failed = (
            f"=== RUN   TestRate/{c}\n    rate_test.go:20: got 3, want 4\n--- FAIL: TestRate/{c} (0.00s)" for c in cases
        )
        (tmp_path / name).write_text(step("go test -v ./...", [*failed, "FAIL", "FAIL\texample.com/rate\t0.01s"]))

    shown = " ".join(tailplane("diagnose", tmp_path / "head", "--base-log", tmp_path / "base").out.split())

    assert "The same message is on the base branch, but not in TestRate/b." in shown
    assert "another error" not in shown


def test_a_verdict_that_is_inferred_says_likely(tmp_path, outside_any_checkout):
    (tmp_path / "ci.log").write_text(pytest_log([BROKEN]))
    retried = '<testcase classname="a.B" name="c"><flakyFailure message="Timed out">Timed out</flakyFailure></testcase>'
    (tmp_path / "report.xml").write_text(f"<testsuite>{retried}</testsuite>")

    assert "LIKELY FLAKY" in tailplane("diagnose", tmp_path / "ci.log", "--junit", tmp_path / "report.xml").out
    assert [name for name, words in VERDICTS.items() if not words.startswith("likely ")] == ["base-broken"]
