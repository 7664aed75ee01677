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


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A runner with only the shell's tools. Gives a way to add a program to it."""
    folder = tmp_path / "programs"
    folder.mkdir()
    for name in ("bash", "mkdir", "rm", "ls", "tee", "cp"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)

    def add(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        return folder / name

    return add


def test_a_runner_without_uv_gets_it_from_pip_and_keeps_pips_mirror(runner, workspace, programs):
    uv = programs("uv-to-install", 'echo "uv $1 in $PWD from $UV_DEFAULT_INDEX"')
    programs("python3", f"case $4 in install) mkdir -p uv/bin; cp {uv} uv/bin/uv;; *) echo http://127.0.0.1:9;; esac")

    said = runner.step("Install tailplane", workspace, {})

    where = f"in {runner.folder / 'tailplane'} from http://127.0.0.1:9"
    assert said.splitlines() == [f"uv venv {where}", f"uv pip {where}"]


def test_a_runner_with_uv_needs_no_python(runner, workspace, programs):
    programs("uv", 'echo "uv $1 ${UV_DEFAULT_INDEX-with its own index}"')

    said = runner.step("Install tailplane", workspace, {})

    assert said.splitlines() == ["uv venv with its own index", "uv pip with its own index"]


def test_the_action_nests_no_other():
    assert not any("uses" in step for step in ACTION["runs"]["steps"])


def test_the_gitlab_job_inherits_tags_and_nothing_else():
    assert YAML(typ="safe").load(EXAMPLES / "gitlab-ci.yml")["tailplane"]["inherit"] == {"default": ["tags"]}


def test_the_gitlab_job_leaves_nothing_on_a_shell_runner(tmp_path):
    """git and Python are stand-ins that note their calls. The runner's own pip refuses, as Debian's does."""
    programs, scratch, calls = tmp_path / "bin", tmp_path / "tmp", tmp_path / "calls"
    stand_ins = {
        "git": "",
        "pip": "exit 1",
        "noting": f'echo "${{0##*/}} $1 $TAILPLANE_HOME" >>{calls}',
        "python3": f'mkdir -p "$3/bin" && for name in pip tailplane; do cp {programs}/noting "$3/bin/$name"; done',
    }
    programs.mkdir()
    scratch.mkdir()
    for name, script in stand_ins.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    script = "\n".join(YAML(typ="safe").load(EXAMPLES / "gitlab-ci.yml")["tailplane"]["script"])
    env = {"PATH": f"{programs}{os.pathsep}{os.defpath}", "TMPDIR": str(scratch)}

    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, check=True)

    installed, ran = calls.read_text().splitlines()
    assert installed.startswith("pip install")
    assert ran.startswith(f"tailplane ci {scratch}/")
    assert list(scratch.iterdir()) == []


def test_a_failed_install_fails_no_step_and_is_explained(runner, github, workspace, programs):
    runner.start(runner.push())

    said = runner.step("Install tailplane", workspace, {})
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
