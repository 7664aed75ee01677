"""The commands of experiments: rebuilt from a log that is not trusted, or narrowed from one that is given."""

import json

import pytest

from tailplane.facts.diagnosis import Failure
from tailplane.logs.commands.targets import NoCommand, target_for
from tests.support.shops import reader

TEST = "tests/test_cart.py::test_total"
SCRIPTS = {"test": "eslint . && mocha", "lint": "eslint .", "check": "tsc", "postcheck": "npm publish"}
FILES = {
    "package.json": json.dumps({"scripts": SCRIPTS, "devDependencies": {"ts-node": "1"}}),
    "Makefile": "PY = python3\ntest:\n\t@$(PY) -m pytest -W error tests\nall: up\nup:\n\ttwine upload dist\n",
    "CMakeLists.txt": "",
    "setup.js": "",
}


def target(command, test=None, given=None, environment=(), **more):
    category, tests = ("test", (test,)) if test else ("lint", ())
    failure = Failure(command=command, category=category, summary="no", fingerprint="f", tests=tests, **more)
    return target_for(failure, given, reader(FILES), environment)


@pytest.mark.parametrize(
    ("logged", "built"),
    [
        ("pip install -e .\nuv run --with x pytest -k 'a and not (b)' | tee log", "pytest -k 'a and not (b)'"),
        ("pytest tests; curl -d @f localhost; ./other.sh", "pytest tests"),
        ("pytest $(id) `id` $HOME /etc ../up .?/up @file tests", "pytest tests"),
        ("pytest -p other -pother -o a=b --pdbcls=a:B --junitxml /tmp/x -p no:cov tests", "pytest -p no:cov tests"),
        ("LD_PRELOAD=a.so PATH=. BASH_ENV=x PYTEST_PLUGINS=x TZ=UTC /usr/bin/pytest", "TZ=UTC pytest"),
        ("NODE_OPTIONS='--require x' npx --yes eslint --fix --rulesdir r src", "eslint src"),
        ("mocha -r other -r ./setup.js --require ts-node/register",
         "mocha --reporter=spec -r ./setup.js --require ts-node/register"),
        ("npx tape -r other -r ./setup.js test/*.js", "tape -r ./setup.js test/*.js"),
        ("node --eval 1 --import data:text/javascript,1 --test", "node --test"),
        ("go test -exec sh -toolexec=sh -race ./...", "go test -race ./..."),
        ("RUSTC_WRAPPER=sh cargo clippy --config a=b -- -D warnings", "cargo clippy -- -D warnings"),
        ("gcc -fplugin=a.so -wrapper sh -Wall -o /tmp/a a.c", "gcc -Wall a.c"),
        ("mvn -DargLine=-javaagent:a exec:java verify", "mvn --offline verify"),
        ("make -j2 test SHELL=sh --eval=x", "make -j2 test"),
        ("black src", "black --check src"),
        ("ruff check --fix src/*.py", "ruff check --no-fix src/*.py"),
        ("prettier --write .", "prettier --check ."),
        ("npm run lint -- --fix --max-warnings 0", "npm run lint -- --max-warnings 0"),
        ("cd api\nmypy $GITHUB_WORKSPACE", "cd api && mypy ."),
        ("cd api\nmypy .\ncd $GITHUB_WORKSPACE/web\nmypy .", "cd api && mypy . && cd ../web && mypy ."),
        ("cd api\nmypy .\ncd $GITHUB_WORKSPACE\npytest", "cd api && mypy . && cd .. && pytest"),
        ("cd api\nmypy .\ncd --\npytest", "cd api && mypy ."),
        ("cd api\nmypy .\ncd -\npytest", "cd api && mypy . && cd .. && pytest"),
        ("cd api\nmypy .\ncd ../web\npytest", "cd api && mypy . && cd ../web && pytest"),
        ("cd api\nmypy .\ncd ../..\npytest", "cd api && mypy ."),
        ("(cd api && mypy .)\npytest", "cd api && mypy . && cd .. && pytest"),
        ("cd api\nmypy .\ncd $PWD/web\npytest", "cd api && mypy . && cd web && pytest"),
        ('cd api\nmypy .\ncd "$GITHUB_WORKSPACE/web"\npytest', "cd api && mypy . && cd ../web && pytest"),
        ("cd $CI_PROJECT_DIR/api\nmypy .\ncd $CI_PROJECT_DIR\npytest", "cd api && mypy . && cd .. && pytest"),
        ("cd build && ctest", "cmake -S . -B build && cmake --build build && cd build && ctest"),
    ],
)  # fmt: skip
def test_only_known_tools_and_checked_words_are_taken_from_a_log(logged, built):
    assert target(logged).script(whole=True) == built


@pytest.mark.parametrize(
    ("logged", "why"),
    [
        (None, "was recognised"),
        ("./ci.sh", "no tool"),
        ("cd /etc && mypy .", "no tool"),
        ("npm run absent", "no tool"),
        ("npm ci", "installs"),
        ("mvn deploy", "deploys"),
        ("npm run check", "deploys"),
        ("make all", "deploys"),
    ],
)
def test_any_other_step_is_refused_with_the_reason(logged, why):
    with pytest.raises(NoCommand, match=f"{why}.*--tests"):
        target(logged)


@pytest.mark.parametrize("given", ["npm run check", "pip install . && pytest"])
def test_a_given_command_that_deploys_or_installs_is_refused(given):
    with pytest.raises(NoCommand, match="not repeated"):
        target(None, TEST, given)


@pytest.mark.parametrize(
    ("given", "alone"),
    [
        ("ruff . && ./gen > a && TZ=A uv run pytest -n 4 -p own tests", "./gen > a && TZ=A uv run pytest -p own"),
        ("make test", "python3 -m pytest -W error"),
        ("pytest tests 2>&1 | tee log", "pytest"),
    ],
)  # fmt: skip
def test_a_given_command_is_narrowed_and_keeps_what_leads_up_to_it(given, alone):
    made = target(None, TEST, given)

    assert (made.script(whole=True), made.script(whole=False)) == (given, f"{alone} {TEST}")


def test_an_unknown_command_is_run_as_it_is_given():
    made = target("pytest", TEST, "./ci.sh")

    assert (made.can_select, made.script(whole=False)) == (False, "./ci.sh")


def test_a_package_script_is_narrowed_without_its_linter():
    assert target("npm test", "cart total").script(whole=False).startswith("mocha ")


def test_a_runner_that_an_unknown_program_started_gets_its_usual_command():
    made = target("tox -e py", TEST, reproduce=f"pytest {TEST}")

    assert made.script(whole=False) == f"python -m pytest {TEST}"


@pytest.mark.parametrize("name", ["--basetemp=a.py::b", "../a.py::test", "/etc/a.py", "@a.py::b", "a.py::b[…]"])
def test_a_name_that_is_no_test_of_the_tree_is_not_selected(name):
    assert not target("pytest", name).can_select


def test_logged_variables_are_checked_and_no_hash_seed_is_added():
    logged = {"MODE": "strict", "API_TOKEN": "a", "LD_PRELOAD": "a.so", "CFLAGS": "-fplugin=a", "X": "$(id)"}

    variables = target("mypy .", environment=logged.items()).variables

    assert variables == {"CI": "true", "MODE": "strict"}


@pytest.mark.parametrize(
    ("command", "category", "may_flake"),
    [
        ("npm run lint", "lint", False),
        ("ruff check . && mypy", "typecheck", False),
        ("go test ./...", "compile", False),
        ("go test ./...", "lint", True),
        ("./check.sh", "lint", True),
        ("make check", "lint", True),
        ("./build.sh", "compile", True),
        ("ruff check . && ./check.sh", "lint", True),
        ("npm test", "lint", True),
        ("tape test/*.js", "compile", True),
        ("eslint .", "resource", True),
    ],
)
def test_only_the_verdict_of_a_known_checker_is_believed_without_repeats(command, category, may_flake):
    failure = Failure(command=command, category=category, summary="no", fingerprint="f")

    assert target_for(failure, command, reader(FILES)).may_flake == may_flake
