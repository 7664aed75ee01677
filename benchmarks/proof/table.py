"""The projects, and one row a case. To add a case, add a row; `held_out=True` puts it in the set reported apart."""

from dataclasses import replace

from benchmarks.proof.kinds import Row
from benchmarks.proof.projects import Project

PYTEST, PYTEST_7, MOCHA = {"pytest": "8.3.3"}, {"pytest": "7.4.4"}, {"mocha": "10.7.3"}
GO_TEST, CARGO_TEST = "go test -count=1 ./...", "cargo test --lib --tests"

TOOLZ = Project("toolz", "python", "toolz==0.12.1", "python -m pytest toolz", "toolz/*toolz.py", PYTEST, "toolz/tests")
SQLPARSE = Project("sqlparse", "python", "sqlparse==0.5.0", "pytest -v", "sqlparse/**/*.py", PYTEST, editable=True)
INFLECTION = Project("inflection", "python", "inflection==0.5.1", "python -m pytest -q", "inflection/*.py", PYTEST)
CACHETOOLS = Project(
    "cachetools", "python", "cachetools==5.3.3", "python -m unittest", "src/cachetools/*.py", editable=True
)
RUFF_FORMAT = replace(
    CACHETOOLS,
    name="cachetools-ruff",
    command="ruff format --check src",
    packages={"ruff": "0.6.9"},
    editable=False,
    prepare="ruff format src",
)
RUFF_CHECK = replace(
    TOOLZ, name="toolz-ruff", command="ruff check --select F,E71 toolz/*toolz.py", packages={"ruff": "0.6.9"}
)
FLASK = {"flask": "2.2.5", "werkzeug": "2.2.3", "jinja2": "3.1.2", "itsdangerous": "2.1.2", "click": "8.1.7"}
FLASK_LOGIN = Project(
    "flask-login",
    "python",
    "Flask-Login==0.6.2",
    "pytest -W default",
    "src/flask_login/*.py",
    PYTEST_7 | FLASK | {"asgiref": "3.7.2", "blinker": "1.6.2", "semantic-version": "2.10.0"},
    editable=True,
)
FLASK_WTF = Project(
    "flask-wtf",
    "python",
    "Flask-WTF==1.0.1",
    # One test predates Flask 2.2, and fails with it.
    "python -m pytest -W default -k 'not default_message_language'",
    "src/flask_wtf/*.py",
    PYTEST_7 | FLASK | {"werkzeug": "2.3.8", "wtforms": "3.0.1", "blinker": "1.6.2"},
    editable=True,
)

OBJECT_PATH = Project(
    "object-path",
    "javascript",
    "object-path@0.11.4",
    "npm test",
    "index.js",
    MOCHA | {"chai": "3.5.0"},
    script="mocha test.js",
)
JSON_POINTER = Project(
    "json-pointer",
    "javascript",
    "json-pointer@0.6.2",
    "npx mocha",
    "index.js",
    MOCHA | {"chai": "1.10.0", "foreach": "2.0.6", "seamless-immutable": "5.2.0"},
    tests="test",
)
REF_RESOLVER = Project(
    "ref-resolver", "javascript", "json-schema-ref-resolver@2.0.1", "node --test", "index.js", {"dequal": "2.0.3"}
)
CSS_TO_NATIVE = Project(
    "css-to-react-native",
    "javascript",
    "css-to-react-native@3.2.0",
    "npm test",
    "src/**/*.js",
    {"jest": "29.7.0", "@babel/plugin-transform-modules-commonjs": "7.25.7", "postcss-value-parser": "4.2.0"},
    script="jest --runInBand src",
    # The release leaves out its Babel configuration.
    prepare="""echo '{"plugins": ["@babel/plugin-transform-modules-commonjs"]}' > .babelrc""",
)
# Its tests were written for Mocha, and run unchanged under Vitest.
TRAVERSE = Project(
    "json-schema-traverse",
    "javascript",
    "json-schema-traverse@1.0.0",
    "npm test",
    "index.js",
    {"vitest": "2.1.9"},
    script="vitest run --globals",
)
PRETTIER = replace(
    REF_RESOLVER,
    name="ref-resolver-prettier",
    command="npx prettier --check index.js",
    packages={"dequal": "2.0.3", "prettier": "3.3.3"},
    prepare="npx prettier --write index.js",
)

# The versions are Debian 12's.
HUMANIZE = Project(
    "go-humanize",
    "go",
    "golang-github-dustin-go-humanize-dev=1.0.0-3",
    "go test -vet=off -count=1 ./...",
    "*.go",
    prepare=r"printf 'module github.com/dustin/go-humanize\n\ngo 1.16\n' > go.mod",
)
GO_VERSION = Project("go-version", "go", "golang-github-hashicorp-go-version-dev=1.3.0-1", GO_TEST, "[cv]*.go")
STRSIM = Project("strsim", "rust", "librust-strsim-dev=0.10.0-1", CARGO_TEST, "src/*.rs")
SHLEX = Project("shlex", "rust", "librust-shlex-dev=1.1.0-1", CARGO_TEST, "src/*.rs")

# Only held-out rows use the projects below.
SCHEDULE = Project("schedule", "python", "schedule==1.2.2", "python -m unittest test_schedule", "schedule/*.py")
SEMANTIC = Project(
    "semantic-version",
    "python",
    "semantic_version==2.10.0",
    "python -m unittest discover",
    "semantic_version/base.py",
    editable=True,
)
HYPERFRAME = Project(
    "hyperframe",
    "python",
    "hyperframe==6.0.1",
    "pytest test/test_flags.py test/test_frames.py",
    "src/hyperframe/f*.py",
    PYTEST,
    editable=True,
)
BLACK = replace(
    SCHEDULE,
    name="schedule-black",
    command="black --check schedule",
    packages={"black": "24.8.0"},
    prepare="black schedule",
)
JINJA = Project(
    "jinja",
    "python",
    "Jinja2==2.11.3",
    "python -m pytest -W default tests/test_filters.py",
    "src/jinja2/filters.py",
    PYTEST_7 | {"markupsafe": "2.0.1"},
    editable=True,
)
URL_JOIN = Project(
    "url-join",
    "javascript",
    "url-join@4.0.1",
    "npm test",
    "lib/*.js",
    MOCHA | {"should": "1.2.2"},
    script="mocha --require should",
)
MINIMIST = Project("minimist", "javascript", "minimist@1.2.8", "npx tape 'test/*.js'", "index.js", {"tape": "4.13.3"})
RADIX = Project("go-radix", "go", "golang-github-armon-go-radix-dev=1.0.0-2", GO_TEST, "*.go")
SHELL_WORDS = Project("shell-words", "rust", "librust-shell-words-dev=1.1.0-1", "cargo test --lib", "src/*.rs")

WRONG_PLURAL = """import inflection


def test_pluralizes_latin_words():
    assert inflection.pluralize("campus") == "campi"
"""

ROWS = [
    Row("regression", TOOLZ, 1, commits=10),
    Row("regression", TOOLZ, 2, commits=200),
    Row("regression", SQLPARSE, 3, commits=120),
    Row("regression", INFLECTION, 4, commits=25),
    Row("regression", CACHETOOLS, 5, commits=40),
    Row("regression", CACHETOOLS, 6, commits=150),
    Row("regression", OBJECT_PATH, 7, commits=60),
    Row("regression", JSON_POINTER, 8, commits=15),
    Row("regression", REF_RESOLVER, 9, commits=30),
    Row("regression", REF_RESOLVER, 10, commits=100),
    Row("regression", CSS_TO_NATIVE, 11, commits=50),
    Row("regression", TRAVERSE, 12, commits=12),
    Row("regression", HUMANIZE, 13, commits=20),
    Row("regression", HUMANIZE, 14, commits=200),
    Row("regression", GO_VERSION, 15, commits=70),
    Row("regression", STRSIM, 16, commits=35),
    Row("regression", STRSIM, 17, commits=90),
    Row("regression", SHLEX, 18, commits=10),
    Row("regression", OBJECT_PATH, 19, commits=180),
    Row("compile", GO_VERSION, 20, commits=30),
    Row("compile", SHLEX, 21, commits=16),
    Row("format", RUFF_FORMAT, 22, commits=20),
    Row("format", PRETTIER, 23),
    Row("lint", RUFF_CHECK, 24, commits=25),
    Row("dependency", FLASK_LOGIN, 25, upgrades={"werkzeug": "3.0.0", "jinja2": "3.1.4", "asgiref": "3.8.1"}),
    Row("dependency-edited", FLASK_WTF, 26, upgrades={"flask": "2.3.3", "wtforms": "3.1.2", "six": "1.16.0"}),
    Row("dependency-chosen", FLASK_LOGIN, 27, upgrades={"werkzeug": "3.0.0", "blinker": "1.7.0"}),
    Row("dependency", OBJECT_PATH, 28, upgrades={"chai": "4.5.0", "mocha": "10.8.2"}),
    Row("dependency-chosen", OBJECT_PATH, 29, upgrades={"chai": "4.5.0"}),
    Row("old-flake", INFLECTION, 30, rate=0.5),
    Row("old-flake", JSON_POINTER, 31, rate=0.15),
    Row("new-flake", CACHETOOLS, 32, rate=0.3),
    Row("new-flake", OBJECT_PATH, 33, rate=0.7),
    Row("polluter", TOOLZ, 34, commits=20),
    Row("polluter", JSON_POINTER, 35),
    Row("merge", SQLPARSE, 36, commits=18),
    Row("merge", HUMANIZE, 37),
    Row("base-broken", CACHETOOLS, 38),
    Row("wrong-test", INFLECTION, 39, test=("test_plurals.py", WRONG_PLURAL)),
    Row("hang", SQLPARSE, 40, commits=10),
    Row("not-reproduced", TOOLZ, 41, variables={"PYTHONOPTIMIZE": "2"}),
    Row("not-reproduced", GO_VERSION, 42),
    Row("regression", SCHEDULE, 101, commits=45, held_out=True),
    Row("regression", SEMANTIC, 102, commits=200, held_out=True),
    Row("regression", HYPERFRAME, 103, commits=80, held_out=True),
    Row("regression", URL_JOIN, 104, commits=14, held_out=True),
    Row("regression", MINIMIST, 105, commits=130, held_out=True),
    Row("regression", RADIX, 106, commits=10, held_out=True),
    Row("regression", SHELL_WORDS, 107, commits=160, held_out=True),
    Row("regression", SEMANTIC, 108, commits=22, held_out=True),
    Row("regression", RADIX, 109, commits=55, held_out=True),
    Row("regression", SHELL_WORDS, 110, commits=28, held_out=True),
    Row("dependency", JINJA, 111, upgrades={"markupsafe": "2.1.5", "pytest": "8.3.3"}, held_out=True),
    Row("dependency", JSON_POINTER, 112, upgrades={"chai": "5.1.1", "mocha": "10.8.2"}, held_out=True),
    Row("format", BLACK, 113, commits=18, held_out=True),
    Row("compile", SHELL_WORDS, 114, commits=24, held_out=True),
    Row("old-flake", SCHEDULE, 115, rate=0.35, held_out=True),
    Row("new-flake", URL_JOIN, 116, rate=0.4, held_out=True),
    Row("polluter", SEMANTIC, 117, commits=16, held_out=True),
    Row("merge", SEMANTIC, 118, commits=15, held_out=True),
    Row("base-broken", HYPERFRAME, 119, commits=14, held_out=True),
    Row("not-reproduced", SCHEDULE, 120, held_out=True),
    Row("regression", HYPERFRAME, 121, commits=33, held_out=True),
]
