"""Real logs and real commits, through the command and a GitHub server."""

import pytest

from tests.attribution.shop import DOCS, GOOD, KEY_ERROR, LOGS, ONE_MORE_TEST, WRONG_VAT, log
from tests.support.cli import tailplane, use
from tests.support.forges.git_folder import GitFolder
from tests.support.forges.github import GitHubServer
from tests.support.forges.gitlab import SHOP, GitLabServer
from tests.support.forges.gitlab_trace import trace
from tests.support.models import ScriptedModel, cite, diagnosis, say


class Project:
    def __init__(self, folder, github):
        self.folder, self.github = folder, github

    def build(self, files, *logs, branch="main", **job):
        """Commit, and add a run with a job for each log."""
        self.folder.commit("Change", files)
        run = self.github.add_run(branch=branch, conclusion="success" if set(logs) == {"green"} else "failure")
        for n, name in enumerate(logs):
            run.add_job(f"test {n}", log(name), conclusion="success" if name == "green" else "failure", **job)
        return run


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = GitFolder(tmp_path / "project")
    folder.commit("Start", GOOD)
    with GitHubServer() as github:
        use(monkeypatch, github.env())
        github.add_repository("acme/shop", folder.path)
        yield Project(folder, github)


def diagnosed(*words):
    result = tailplane("diagnose", *words, "--json")
    [failure] = result.json["failures"]
    return failure["attribution"], " ".join(failure["because"]), result.out


def test_a_changed_line(project):
    green = project.build({}, "green")
    red = project.build(KEY_ERROR, "key-error", branch="guests")

    [failure] = tailplane("diagnose", red.url, "--json").json["failures"]

    assert failure["attribution"] == "this-change"
    assert failure["because"] == [
        "It fails at shop/invoice.py:2, a line that the diff changes.",
        f"This job passes on main {green.commit[:7]} (run {green.id}).",
        "No version shown in the logs changed.",
    ]
    assert failure["changed_lines"] == ['-    return order.get("currency", "EUR")', '+    return order["currency"]']


def test_an_assertion_about_changed_code(project):
    project.build({}, "green")
    attribution, because, _ = diagnosed(project.build(WRONG_VAT, "wrong-vat", branch="vat").url)
    assert attribution == "this-change"
    assert "calls `vat`, which the diff changes in shop/invoice.py" in because


def test_a_broken_base_is_read_once_for_each_job_and_excuses_only_what_it_fails(project):
    project.build({}, "green", "green", "green")
    base = project.build(KEY_ERROR, "key-error", "key-error", "green")

    attribution, because, _ = diagnosed(project.build(DOCS, "key-error", "key-error", branch="docs").url)
    assert (attribution, because) == (
        "base-broken",
        f"This test fails the same way on main {base.commit[:7]} (run 102).",
    )
    asked = [request.path for request in project.github.requests]
    assert sum(path.endswith(f"/{job.id}/logs") for job in base.jobs for path in asked) == 2

    assert diagnosed(project.build({}, "key-error", "key-error", "key-error", branch="docs").url)[0] == "unknown"
    attribution, because, _ = diagnosed(project.build(ONE_MORE_TEST, "key-error", "key-error-twice", branch="gift").url)
    assert attribution == "unknown"
    assert "not in tests/test_gift.py::test_gift" in because


def test_a_base_that_has_since_passed_is_no_excuse(project):
    project.build({}, "key-error")
    project.build({}, "green")
    assert diagnosed(project.build(DOCS, "key-error", branch="docs").url)[0] == "unknown"


def test_the_same_commit_failing_on_the_base_is_no_excuse(project):
    project.build({}, "green")
    project.build(KEY_ERROR, "key-error")
    again = project.github.add_run()
    again.add_job("test 0", log("key-error"))
    assert diagnosed(again.url)[0] == "this-change"


def test_a_new_release_unless_the_diff_could_have_let_it_in(project):
    project.build({}, "green")
    attribution, because, _ = diagnosed(project.build(DOCS, "new-jinja", branch="docs").url)
    assert attribution == "environment"
    assert "jinja2 3.0.3 → 3.1.4" in because

    red = project.build({"requirements.txt": "jinja2\nsphinx\n"}, "new-jinja", branch="docs")
    assert diagnosed(red.url)[0] == "unknown"


def test_flaky_takes_a_pass_of_the_same_job(project):
    project.build({}, "green")
    red = project.build(DOCS, "slow-stub", branch="docs")
    second = red.rerun()
    second.add_job("test 0", log("slow-stub"))
    second.add_job("lint", log("green"), conclusion="success")
    assert diagnosed(f"{red.url}/attempts/1")[0] == "unknown"

    second.rerun("success").add_job("test 0", log("green"), conclusion="success")
    assert diagnosed(f"{red.url}/attempts/1")[:2] == (
        "flaky",
        "The same commit passed this job on attempt 3 of run 102.",
    )


def test_a_test_that_flaked_on_the_base(project):
    project.build({}, "slow-stub").rerun("success").add_job("test 0", log("green"), conclusion="success")
    attribution, because, _ = diagnosed(project.build(DOCS, "slow-stub", branch="docs").url)
    assert attribution == "flaky"
    assert "(run 101) failed the same way, then passed on retry" in because


def test_no_green_run_ever(project):
    attribution, _, said = diagnosed(project.build(KEY_ERROR, "key-error", "key-error").url)
    assert (attribution, said.count("no earlier green run")) == ("unknown", 1)


def test_an_expired_baseline(project):
    project.build({}, "green", "green", expired=True)
    attribution, _, said = diagnosed(project.build(DOCS, "new-jinja", "new-jinja", branch="docs").url)
    assert (attribution, said.count("A passing log could not be read")) == ("unknown", 1)


def test_a_force_pushed_base(project):
    project.build({}, "green").commit = "f" * 40
    attribution, because, said = diagnosed(project.build(DOCS, "new-jinja", branch="docs").url)
    assert attribution == "unknown"
    assert "jinja2 3.0.3 → 3.1.4" in because
    assert said.count("The diff from") == 1


def test_a_shallow_checkout(project, tmp_path):
    project.build({}, "green")
    red = project.build(DOCS, "new-jinja", branch="docs")
    project.folder.git("clone", "-q", "--depth=1", project.folder.path.as_uri(), str(tmp_path / "shallow"))
    attribution, _, said = diagnosed(red.url, "--repo", tmp_path / "shallow")
    assert attribution == "unknown"
    assert "shallow" in said


def test_history_that_the_token_may_not_read(project):
    red = project.build(KEY_ERROR, "key-error")
    project.github.fail(r"/workflows/|/runs$|/runs/\d+/jobs", 403)
    attribution, _, said = diagnosed(red.url)
    assert attribution == "unknown"
    assert all(
        what in said for what in ("last green run could not", "base branch's runs could not", "attempts could not")
    )


def test_local_files(project):
    project.folder.commit("Docs", DOCS)
    upgrade = (LOGS / "new-jinja.log", "--baseline", LOGS / "green.log", "--repo", project.folder.path)
    assert diagnosed(*upgrade, "--base", "HEAD~1")[0] == "environment"
    assert diagnosed(*upgrade)[0] == "unknown"
    assert diagnosed(LOGS / "typo.log", "--base-log", LOGS / "typo.log")[0] == "base-broken"
    assert diagnosed(LOGS / "silent.log", "--base-log", LOGS / "silent.log")[0] == "unknown"


def test_every_request_to_a_model_has_the_attribution(monkeypatch):
    with ScriptedModel("openai", say("A typo."), diagnosis(cite("log", 2, "undeclared"))) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        tailplane("diagnose", LOGS / "typo.log", "--base-log", LOGS / "typo.log")
    assert len(model.requests) == 2
    for request in model.requests:
        assert "base-broken" in str(request)
        assert "fails the same way on the base branch" in str(request)


def test_a_pull_request_whose_base_made_the_upgrade_blames_neither_itself_nor_the_environment(project):
    project.build({}, "green")
    project.folder.commit("Unpin", {"requirements.txt": "jinja2>=3.1\n"})
    project.folder.git("switch", "-q", "-c", "fix")
    project.folder.commit("Docs", DOCS)
    pull = project.github.add_pull_request()
    project.github.add_run(pull=pull).add_job("test 0", pull.checkout_log() + log("new-jinja"))

    attribution, because, _ = diagnosed(pull.url)

    assert attribution == "unknown"
    assert "But requirements.txt changed too" in because


def fix_for(url):
    return tailplane("diagnose", url, "--json").json["diagnosis"]["fix"]


def test_the_fix_follows_the_verdict(project):
    project.build({}, "slow-stub").rerun("success").add_job("test 0", log("green"), conclusion="success")
    assert fix_for(project.build(DOCS, "slow-stub", branch="docs").url).startswith("Rerun the job")
    assert fix_for(project.build({}, "new-jinja", branch="docs").url).endswith("jinja2 3.0.3 → 3.1.4.")
    project.build(KEY_ERROR, "key-error")
    assert "owns the base branch" in fix_for(project.build({}, "key-error", branch="docs").url)


def test_the_fix_gives_the_repositorys_path(project):
    run = project.github.add_run()
    run.add_job("build", "/home/runner/work/shop/shop/tax.c:2:10: fatal error: vat.h: No such file or directory\n")
    assert " at tax.c:2." in fix_for(run.url)


def test_a_flake_on_the_base_excuses_no_code_that_the_test_leads_to(project):
    files = {"shop/rates.py": GOOD["shop/rates.py"] + "import pool\n", "pool.py": "import wire\n"}
    project.build(files, "slow-stub").rerun("success").add_job("test 0", log("green"), conclusion="success")
    assert diagnosed(project.build(WRONG_VAT, "slow-stub", branch="vat").url)[0] == "flaky"
    attribution, because, _ = diagnosed(project.build({"wire.py": "DELAY = 9\n"}, "slow-stub", branch="vat").url)
    assert attribution == "unknown"
    assert "But wire.py changed too" in because


def test_a_job_that_the_last_green_run_lacked_is_named(project):
    project.build({}, "green")
    said = diagnosed(project.build(KEY_ERROR, "key-error", "key-error", branch="guests").url)[2]
    assert "The last green run did not include test 1," in said


def test_on_gitlab(tmp_path, monkeypatch):
    folder = GitFolder(tmp_path / "project")
    with GitLabServer() as gitlab:
        use(monkeypatch, gitlab.env())
        gitlab.add_project(SHOP, folder.path)

        def build(files, name, ref="main"):
            folder.commit("Change", files)
            status = "success" if name == "green" else "failed"
            pipeline = gitlab.add_pipeline(ref=ref, status=status)
            pipeline.add_job("test", trace("pytest", log(name), exit_code=int(name != "green")), status=status)
            return pipeline.url

        build(GOOD, "green")
        assert diagnosed(build(KEY_ERROR, "key-error"))[0] == "this-change"
        assert diagnosed(build(DOCS, "key-error", "docs"))[0] == "base-broken"
