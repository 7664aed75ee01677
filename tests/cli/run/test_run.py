"""`tailplane run`, in its own process, since streams, signals and the exit status are what it must keep."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tailplane.cli.wrapping.bases import find_base
from tailplane.code.checkout import Checkout
from tailplane.drivers.embedded import carry
from tailplane.facts.testing import OwnJob, Running
from tailplane.flights.intents.builds import BuildRequest
from tailplane.flights.intents.commands import deploys
from tailplane.flights.intents.repairs import failure_of
from tailplane.flights.opening import Options
from tailplane.flights.service import LocalService
from tailplane.runner.equipment import equip
from tests.support.cli import COMMAND, SHOP_LOG, refusal, start, use
from tests.support.lab import use_bare_python

CHECK = """import unittest
from price import total

class Check(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(), 3)
"""


def run(*words, **options):
    return subprocess.run([*COMMAND, "run", *words], capture_output=True, **options)


def git(*words):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    return subprocess.check_output(["git", *identity, *words], text=True).strip()


def commit(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    git("add", ".")
    git("commit", "-qm", "Work")
    return git("rev-parse", "HEAD")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for name in ("JENKINS_URL", "BUILDKITE", "CIRCLECI", "TF_BUILD", "VIRTUAL_ENV"):
        monkeypatch.delenv(name, raising=False)
    use_bare_python(monkeypatch, tmp_path / "python")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    git("init", "-qb", "main")
    return commit({"app/price.py": "def total():\n    return 3\n", "app/test_price.py": CHECK})


@pytest.mark.parametrize("flags", [["--"], ["--base=main"]], ids=["read quickly", "read by typer"])
def test_a_passing_command_keeps_its_streams_and_variables_and_nothing_is_written(flags):
    variables = {
        "PATH": os.defpath,
        "TAILPLANE_HOME": os.environ["TAILPLANE_HOME"],
        "TAILPLANE_URL": "http://127.0.0.1:9",
    }
    command, fed = ["sh", "-c", "cat; env | sort >&2"], bytes(range(256)) * 1000

    done = run(*flags, *command, input=fed, env=variables)

    alone = subprocess.run(command, input=b"", env=variables, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, fed, alone.stderr)
    assert not Path(variables["TAILPLANE_HOME"]).exists()


def test_json_is_null_on_success_and_the_output_goes_to_stderr_in_order():
    done = run("--json", "--", "sh", "-c", "echo 1; echo 2 >&2; echo 3")

    assert (done.stdout, done.stderr) == (b"null\n", b"1\n2\n3\n")


def test_a_command_that_cannot_start_has_a_shells_status():
    Path("bare").write_text("echo ran")
    assert run("--", "./bare").returncode == 126
    assert run("--", "./absent").returncode == 127
    Path("bare").chmod(0o755)
    assert run("--", "./bare").stdout == b"ran\n"


def test_a_terminal_stays_one():
    outer, inner = os.openpty()
    process = start("run", "--", "sh", "-c", "test -t 1 && test ! -t 2 && echo yes", stdout=inner)

    assert process.communicate()[1] == b""
    assert os.read(outer, 99) == b"yes\r\n"
    os.close(outer), os.close(inner)


def test_a_signal_reaches_the_command_and_a_closed_pipe_ends_it():
    with start("run", "--", "sh", "-c", "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done") as process:
        process.stdout.readline()
        process.terminate()
        assert (process.wait(), process.stderr.read()) == (9, b"")
    with start("run", "--", "yes") as process:
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (-signal.SIGPIPE, b"")


def test_a_process_left_behind_is_not_waited_for_and_is_still_heard():
    with start("run", "--", "sh", "-c", "exec 3<&0; (read word <&3; echo $word) &", stdin=subprocess.PIPE) as process:
        assert process.wait() == 0
        assert process.communicate(b"late\n")[0] == b"late\n"


def test_death_by_signal_is_kept_when_the_store_is_corrupt(monkeypatch, tmp_path):
    (tmp_path / "file").write_text("not a home")
    monkeypatch.setenv("TAILPLANE_HOME", str(tmp_path / "file"))

    done = run("--json", "--", "sh", "-c", "echo last; kill -KILL $$")

    assert (done.returncode, done.stdout) == (-signal.SIGKILL, b"null\n")
    assert done.stderr.startswith(b"last\ntailplane: There is no diagnosis.")


def test_a_deploy_is_diagnosed_once_and_summarised_for_github(monkeypatch, tmp_path):
    commit({"ci.sh": f"echo once >> {tmp_path}/ran\necho 'error: denied'\nexit 3\nnpm publish\n"})
    use(monkeypatch, {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")})

    done = run("--prove", "--", "sh", "ci.sh")

    assert (done.returncode, done.stdout, (tmp_path / "ran").read_text()) == (3, b"error: denied\n", "once\n")
    assert b"The command deploys or publishes" in done.stderr
    assert "denied" in (tmp_path / "summary").read_text()


def test_a_deploy_is_found_behind_scripts_and_targets():
    scripts = json.dumps({"scripts": {"go": "npm publish", "ok": "jest"}})
    commit({"app/package.json": scripts, "app/Makefile": "all:\n\tnpm run go\n"})
    hidden = ["npm --prefix app run go", "make -C app", "bash -c 'cd app && npm run go'"]

    assert [command for command in hidden if not deploys(command, Path.cwd())] == []
    assert not deploys("npm run ok", Path.cwd() / "app")


def test_uncommitted_work_is_proved_from_a_subfolder_and_left_as_it_was(project):
    Path("app/price.py").write_text("def total():\n    return 4\n")
    Path("new.bin").write_bytes(b"\0\xff\n")
    git("add", "new.bin")
    Path(".env").write_text("PASSWORD=hunter2hunter2\n")
    before = Path(".git/index").read_bytes(), git("for-each-ref"), git("--no-optional-locks", "status", "--short")

    done = run("--prove", "--json", "--", "python3", "-B", "-m", "unittest", cwd="app")

    proof = json.loads(done.stdout)["failures"][0]["proof"]
    assert (done.returncode, proof["verdict"], proof["confirmed"], proof["commit"]) == (1, "commit", True, None)
    assert [(hunk["path"], hunk["first"]) for hunk in proof["hunks"]] == [("app/price.py", 2)]
    assert before == (Path(".git/index").read_bytes(), git("for-each-ref"), git("status", "--short"))
    store = LocalService().store
    opened = store.records.opening(1)
    patch = b"".join(store.blobs.read(opened.running.own_job.patch))
    assert b"hunter2" not in patch
    git("prune")
    assert not Checkout(Path.cwd()).resolve(opened.repository.commit)
    assert Checkout(Path.cwd()).resolve(failure_of(store, 1).repository.commit) == opened.repository.commit


@pytest.mark.parametrize(("total", "attribution"), [("settings.N", "unknown"), ("4", "base-broken")])
def test_the_change_is_cleared_only_if_the_base_fails_without_the_ignored_files(total, attribution):
    uses = "import settings\n" * (total != "4")
    commit({"app/settings.py": "from made import N\n", ".gitignore": "made.py\n"})
    commit({"app/price.py": f"{uses}def total():\n    return {total}\n"})
    git("switch", "-qc", "topic")
    commit({"app/generate.py": "print('N = 4')\n"})
    Path("app/made.py").write_text("N = 4\n")

    done = run("--prove", "--json", "--", "python3", "-B", "-m", "unittest", cwd="app")

    failure = json.loads(done.stdout)["failures"][0]
    assert (failure["proof"]["confirmed"], failure["attribution"]) == (True, attribution)
    assert ("app/made.py, which git ignores" in (failure["proof"]["obstacle"] or "")) == (attribution == "unknown")


@pytest.mark.parametrize("kept_in", ["submodule", "outside"])
def test_the_base_is_not_blamed_for_what_no_commit_holds(tmp_path, kept_in):
    place = Path("app/vendor") if kept_in == "submodule" else tmp_path / "state"
    git("init", "-q", place)
    (place / "n").write_text("3")
    git("-C", place, "add", ".")
    git("-C", place, "commit", "-qm", "Start")
    path = "vendor/n" if kept_in == "submodule" else place / "n"
    commit({"app/price.py": f"def total():\n    assert open('{path}').read() == '3', '{path}'\n    return 3\n"})
    git("switch", "-qc", "topic")
    commit({"README.md": "Hello"})
    (place / "n").write_text("4")

    done = run("--prove", "--json", "--", "python3", "-B", "-m", "unittest", cwd="app")

    proof = json.loads(done.stdout)["failures"][0]["proof"]
    assert (proof["confirmed"], proof["attribution"]) == (True, "unknown")
    assert str(place) in proof["obstacle"]


def test_the_last_commit_is_the_base_of_uncommitted_work_only_on_the_main_line(project):
    def base():
        return find_base(Checkout(Path.cwd()), git("rev-parse", "HEAD"), is_dirty=True).commit

    assert base() == project
    git("branch", "-m", "trunk")
    assert base() == project
    git("switch", "-qc", "topic")
    commit({"a": "1"})
    assert base() is None


def test_a_stopped_proof_says_to_run_the_command_again():
    service = LocalService()
    running = Running(tests="true", own_job=OwnJob(checkout=str(Path.cwd())))
    flight = service.open_build(BuildRequest(str(SHOP_LOG)), Options("diagnose-prove", running=running))
    service.stop(flight, "")

    assert "run that command again" in refusal("resume", flight)


def test_a_server_does_not_repeat_the_command(tmp_path):
    service = LocalService()
    running = Running(tests=f"touch {tmp_path}/ran", own_job=OwnJob(checkout=str(Path.cwd())))
    flight = service.open_build(BuildRequest(str(SHOP_LOG)), Options("diagnose-prove", running=running))

    carry(service.store, flight, equip(service.settings))

    assert "never a server" in service.view(flight).reason
    assert not (tmp_path / "ran").exists()


def test_the_base_is_found_in_a_terminal_and_in_each_service(project, monkeypatch, tmp_path):
    git("switch", "-qc", "release")
    release = commit({"a": "1"})
    git("switch", "-qc", "topic")
    head = commit({"b": "2"})

    def base(variables={}, root=Path.cwd(), dirty=False):  # noqa: B006, B008
        with monkeypatch.context() as patched:
            use(patched, variables)
            return find_base(Checkout(root), head, is_dirty=dirty)

    assert [base().commit, base(dirty=True).commit] == [project, project]
    assert base({"CIRCLECI": "true"}, dirty=True).commit == project
    github = {"GITHUB_ACTIONS": "true", "GITHUB_BASE_REF": "release"}
    for job in (
        github,
        {"GITLAB_CI": "true", "CI_MERGE_REQUEST_DIFF_BASE_SHA": release},
        {"JENKINS_URL": "http://127.0.0.1:9", "CHANGE_TARGET": "release"},
        {"BUILDKITE": "true", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "release"},
        {"TF_BUILD": "True", "SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/release"},
    ):
        assert base(job).commit == release, job
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), tmp_path / "shallow")
    shallow = base(github, tmp_path / "shallow")
    assert shallow.commit is None
    assert "`fetch-depth: 0`" in shallow.lack


def test_a_shallow_clone_gets_one_remedy_which_is_its_services(tmp_path):
    commit({"app/price.py": "def total():\n    return 4\n"})
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), tmp_path / "shallow")
    words = "--prove", "--", sys.executable, "-BS", "-m", "unittest"

    said = run(*words, cwd=tmp_path / "shallow/app", env=os.environ | {"GITLAB_CI": "true"}, text=True).stderr

    assert "It fails here too" in said
    assert (said.count("is shallow"), said.count("GIT_DEPTH"), said.count("--unshallow")) == (1, 1, 0)
