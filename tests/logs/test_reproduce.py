import pytest

from tailplane.logs.commands.deploys import is_deploy
from tailplane.logs.commands.shell import Command, commands_in
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
from tests.support.failures import failures_in

FAILED = "FAILED tests/test_day.py::test_noon - assert 11 == 12"
TEST = "tests/test_day.py::test_noon"
MYPY = 'shop/a.py:3: error: Name "x" is not defined  [name-defined]'


def offered(log):
    return scan(clean([f"{log}\n".encode()], Redactor())).first_pass().failures[0].reproduce


def on_github(script, output=FAILED, **env):
    listed = "".join(f"  {name}: {value}\n" for name, value in env.items())
    return offered(
        f"##[group]Run {script.splitlines()[0]}\n{script}\nshell: /usr/bin/bash -e {{0}}\n"
        f"{'env:' * bool(env)}\n{listed}"
        f"##[endgroup]\n{output}\n##[error]Process completed with exit code 1."
    )


@pytest.mark.parametrize(
    ("script", "start"),
    [
        ("TZ=Asia/Tokyo pytest --timeout 5 tests", "TZ=Asia/Tokyo pytest --timeout 5"),
        ("pytest --runslow tests/ -v -k 'a or b' --cov=shop --junitxml out.xml", "pytest --runslow"),
        ("export A='b c'\ncd api\nuv run pytest -W error 2>&1 | tee out", "cd api && A='b c' uv run pytest -W error"),
        ("pip install pytest\ntimeout 60 python -m pytest --db=pg", "timeout 60 python -m pytest --db=pg"),
        ("(cd web && export A=1 && npm run build)\npytest -W error", "pytest -W error"),
        ("cd api\n(cd web; make)\npytest -W error", "cd api && pytest -W error"),
        ("pushd api\npushd web\nmake\npopd\npytest -W error", "cd api && pytest -W error"),
        ("cd web\nmake\ncd -\npytest -W error", "pytest -W error"),
        ("cd web\nmake\ncd ../api\npytest -W error", "cd api && pytest -W error"),
        ("pytest --a=1 other\npytest --b=2 tests", "pytest --b=2"),
        ("TZ=UTC make test", "TZ=UTC pytest"),
        ("KEY=*** DB=$DB pytest --seed $SEED --fast", "pytest --fast"),
        ("ssh box.invalid pytest --fast", "pytest"),
        ("pytest && twine upload dist/*", "pytest"),
    ],
)
def test_a_narrowed_command_keeps_what_changes_the_result(script, start):
    assert on_github(script) == f"{start} {TEST}"


def test_a_steps_variables_are_kept_where_they_matter_and_are_no_secret():
    env = {"TZ": "Asia/Tokyo", "TEST_TOKEN": "abc", "TEST_DB": "pg://db.invalid/a", "PYTHONPATH": "/home/a", "CI": "1"}
    assert on_github("pytest", **env) == f"TZ=Asia/Tokyo pytest {TEST}"
    assert on_github("TZ=UTC pytest", **env) == f"TZ=UTC pytest {TEST}"


def test_a_variable_that_the_command_uses_is_set_before_it_is_expanded():
    assert on_github("mypy $PACKAGE", MYPY, PACKAGE="shop") == "(export PACKAGE=shop; mypy $PACKAGE)"
    assert on_github("mypy $PACKAGE", MYPY, PACKAGE="***") is None


def test_a_long_command_is_whole():
    script = "mypy " + " ".join(f"package_{number}" for number in range(60))
    assert on_github(script, MYPY) == script


JENKINS = (
    "[Pipeline] {{ ({})\n[Pipeline] sh\n{}\n{}\n[Pipeline] }}\nERROR: script returned exit code 1\nFinished: FAILURE"
)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (
            JENKINS.format("Test", "+ cd api\n+ make deps\n+ TZ=UTC\n+ pytest --timeout 5", FAILED),
            f"cd api && TZ=UTC pytest --timeout 5 {TEST}",
        ),
        (JENKINS.format("Types", "+ mypy shop\n- old\n+ new words", MYPY), "mypy shop"),
        (JENKINS.format("Deploy", "+ ./run.sh", "error: the ledger is closed"), None),
        (
            "##[section]Starting: Types\nScript contents:\nmypy --strict shop\n"
            "========================== Starting Command Output ===========================\n"
            f"[command]/usr/bin/bash --noprofile /home/vsts/work/_temp/1a-2b.sh\n{MYPY}\n"
            "##[error]Bash exited with code '1'.",
            "mypy --strict shop",
        ),
        (
            "##[section]Starting: Build\n[command]/usr/bin/dotnet build /home/vsts/work/1/s/Shop.sln\n"
            "A.cs(3,1): error CS0103: The name 'x' does not exist\n##[error]Dotnet command failed",
            "dotnet build Shop.sln",
        ),
        (f"#!/bin/bash -eo pipefail\ncd api\nmypy shop\n{MYPY}\nExited with code exit status 1", "cd api && mypy shop"),
    ],
)
def test_other_runners_commands_are_read(log, expected):
    assert offered(log) == expected


@pytest.mark.parametrize(
    "script",
    [
        "terraform -chdir=infra apply -auto-approve", "terraform plan",
        "helm upgrade --install a b", "kubectl delete ns a",
        "npm test && npm publish", "npm run deploy:prod", "git -C a push",
        "docker buildx build --push .", "make release",
        "./gradlew :a:publishToSonatype", "mvn -B clean deploy", "python -m twine upload dist/*", "bash ci/deploy.sh",
        "npx semantic-release", "sudo -E aws s3 sync . s3://a", "curl -sX POST $HOOK",
        "curl -d @a $HOOK", "gh pr merge 1",
        "sh -c 'cd a; cargo publish'", "echo $(git push)", "ls | xargs scp", "if true; then fly deploy; fi",
        "python manage.py migrate", "cat a.yml | kubectl apply -f -", "source ./release.sh", "make build-and-deploy",
    ],
)  # fmt: skip
def test_a_deploy_is_known_and_never_offered(script):
    assert is_deploy(script)
    assert on_github(script, "error: the ledger is closed") is None


@pytest.mark.parametrize(
    "script",
    [
        "cargo build --release", "./gradlew assembleRelease",
        "pytest tests/test_deploy.py -k publish", "helm lint chart",
        "terraform fmt -check", "pip install twine ansible", "npm run build:prod",
        "dotnet build -c Release", "make test",
        "echo deploy", "curl -fsSL -o a $URL", "go test ./deploy/...", "# git push\nmake",
    ],
)  # fmt: skip
def test_a_build_is_no_deploy(script):
    assert not is_deploy(script)


def test_a_command_is_taken_apart():
    [command] = commands_in(
        "cd a && cd b\nexport X=1  # why\nTZ='a b' timeout 9 uv run --with c pytest -k 'd; e' > out"
    )
    launcher = ("timeout", "9", "uv", "run", "--with", "c")
    assert command == Command("a/b", ("X=1", "TZ='a b'"), launcher, "pytest", ("-k", "'d; e'"))


@pytest.mark.parametrize(
    ("step", "echo", "start"),
    [
        ("make test", "python -m pytest tests", "python -m pytest"),
        ("tox", "py311: commands[0]> /venv/bin/python3.11 -m pytest", "python3 -m pytest"),
        ("make test", "pytest tests", "pytest"),
        ("uv run pytest", "python -m pytest", "uv run pytest"),
    ],
)
def test_pytest_is_started_as_the_wrapper_started_it(step, echo, start):
    assert failures_in(f"{echo}\n{FAILED}", step)[0].reproduce == f"{start} {TEST}"
