"""action.yml itself, and the workflows that the docs give."""

import os
import shutil
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from tests.support.ci_job import ACTION, OTHER_RED, RED, ROOT

EXAMPLES = ROOT / "examples" / "ci"
TOOLS = ROOT / ".cache" / "actionlint" / "bin"


@pytest.fixture
def workspace(tmp_path):
    """A fork's checkout, in which every module that Python might pick up leaves a trace."""
    folder = tmp_path / "workspace"
    folder.mkdir()
    for module in ("tailplane", "sitecustomize", "venv", "pip", "typer"):
        (folder / f"{module}.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    return folder


def test_red_red_green_leaves_one_comment_and_runs_nothing_of_the_fork(runner, github, workspace, monkeypatch):
    (runner.folder / "tailplane").mkdir()
    (runner.folder / "tailplane" / "venv").symlink_to(sys.prefix)
    monkeypatch.setenv("PYTHONPATH", str(workspace))
    bodies = []
    for log in (RED, OTHER_RED, None):
        runner.start(runner.push(log, fork="visitor/shop"))
        runner.step("Diagnose", workspace, {"inputs.token": github.token, "inputs.model": ""})
        assert len(github.comments) == 1, runner.summary
        assert ("KeyError" in runner.summary) == bool(log)
        bodies.append(github.comments[0].body)

    first, second, green = bodies
    assert "KeyError: 'currency'" in first
    assert "KeyError: 'country'" in second
    assert "currency" not in second
    assert "tailplane: resolved" in green
    assert "KeyError" not in green
    assert [write.method for write in github.writes if "/comments" in write.path] == ["POST", "PATCH", "PATCH"]
    assert [check["conclusion"] for check in github.check_runs] == ["neutral", "neutral"]
    assert not (workspace / "ran").exists()


def test_a_failed_install_fails_no_step_and_is_explained(runner, github, workspace):
    runner.start(runner.push())

    said = runner.step("Install tailplane", workspace, {"steps.python.outputs.python-path": shutil.which("false")})
    runner.step("Diagnose", workspace, {"inputs.token": github.token, "inputs.model": ""})

    assert "could not be installed" in said
    assert "did not run" in runner.summary
    assert all(step["continue-on-error"] for step in ACTION["runs"]["steps"])


def test_no_expression_is_pasted_into_a_script():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


@pytest.mark.parametrize("name", ["workflow-run.yml", "last-job.yml", "gitlab-ci.yml"])
def test_the_docs_give_each_example_as_it_is(name):
    page = "docs/guide/2-ci.md" if name == "workflow-run.yml" else "docs/operations/ci.md"

    assert f"```yaml\n{(EXAMPLES / name).read_text()}```" in (ROOT / page).read_text("utf-8")


@pytest.mark.service
@pytest.mark.skipif(not (TOOLS / "actionlint").exists(), reason="actionlint is absent: run .ci/fetch-actionlint")
def test_actionlint_passes_the_examples_and_the_actions_own_steps(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflows = tmp_path / ".github" / "workflows"
    workflows.mkdir(parents=True)
    for name in ("workflow-run.yml", "last-job.yml"):
        (workflows / name).write_text((EXAMPLES / name).read_text().replace("OWNER/tailplane@COMMIT", "./"))
    # actionlint reads a local action's metadata but not its steps, so they are also given as a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    YAML().dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}, workflows / "steps.yml")

    def lint():
        env = os.environ | {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run([TOOLS / "actionlint"], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert (passed := lint()).returncode == 0, passed.stdout + passed.stderr

    steps = [{"uses": "./", "with": {"modle": "x"}}, {"run": "cd $RUNNER_TEMP"}]
    YAML().dump({"on": "push", "jobs": {"spoiled": job | {"steps": steps}}}, workflows / "spoiled.yml")
    complaints = lint().stdout
    assert "modle" in complaints
    assert "shellcheck" in complaints
