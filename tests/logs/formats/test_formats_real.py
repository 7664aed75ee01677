"""The fixtures are what each tool really printed for a small broken project, with its paths changed to a runner's."""

import pytest

from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
from tests.support.failures import FIXTURES, failures_in, fixture

UNDEFINED = "Cannot read properties of undefined (reading 'amount')"
# The counts of all failures, then the first one's category, summary and location.
EXPECTED = {
    "cargo-build": ([1], "compile", "cannot find value `amont`", "src/lib.rs:3"),
    "cargo-fmt": ([1], "lint", "rustfmt", "src/lib.rs:4"),
    "cargo-test": ([2, 1], "test", "ParseIntError", "src/lib.rs:2"),
    "clippy": ([1], "lint", "unneeded `return`", "src/lib.rs:2"),
    "cmake": ([1], "dependency", 'provided by "Ledger"', "CMakeLists.txt:3"),
    "ctest": ([1], "test", "cart_total failed", None),
    "eslint": ([2, 1], "lint", "(no-unused-vars)", "src/tax.js:2"),
    "gcc": ([1], "compile", "undeclared", "cart.c:3"),
    "go-build": ([1], "compile", "undefined: prises", "cart/cart.go:4"),
    "go-test": ([1, 1], "test", "got 2, want 3", "cart_test.go:6"),
    "go-test-v": ([1, 1], "test", "got 2, want 3", "cart_test.go:6"),
    "javac": ([1], "compile", "cannot find symbol 'variable amont'", "Cart.java:3"),
    "jest": ([2, 1], "test", UNDEFINED, "src/cart.js:2"),
    "junit": ([1], "test", "expected:<3> but was:<2>", "CartTest.java:3"),
    "ld": ([1], "compile", "undefined reference to `tax'", None),
    "minitest": ([1, 1], "test", "key not found: :currency", "lib/cart.rb:2"),
    "mocha": ([2, 1], "test", UNDEFINED, "src/cart.js:2"),
    "mypy": ([1], "typecheck", "Incompatible return value", "rates.py:4"),
    "node": ([1], "dependency", "Cannot find module 'left-padd'", "build.js:1"),
    "node-spec": ([2, 1], "test", UNDEFINED, "src/cart.js:2"),
    "node-tap": ([2, 1], "test", UNDEFINED, "src/cart.js:2"),
    "npm-install": ([1], "dependency", "No matching version found for is-number", None),
    "npm-script": ([1], "config", 'Missing script: "biuld"', None),
    "phpunit": ([1, 1], "test", "RuntimeException: no currency", "tests/CartTest.php:4"),
    "pip": ([1], "dependency", "six==99.0", None),
    "prettier": ([1], "lint", "Code style issues", "src/tax.js"),
    "pytest": ([3, 1], "test", "KeyError: 'currency'", "billing/invoice.py:2"),
    "pytest-collect": ([1], "dependency", "No module named 'stripe_client'", "tests/test_pay.py:1"),
    "pytest-native": ([3, 1], "test", "KeyError: 'currency'", "billing/invoice.py:2"),
    "pytest-short": ([3, 1], "test", "KeyError: 'currency'", "billing/invoice.py:2"),
    "rspec": ([2, 1], "test", "key not found: :currency", "lib/cart.rb:2"),
    "ruff": ([2], "lint", "F401 `os` imported but unused", "rates.py:1"),
    "ruff-format": ([1], "lint", "would be reformatted", "rates.py:3"),
    "shell": ([1], "config", "terrafrom: command not found", "deploy.sh:3"),
    "traceback": ([1], "inconclusive", "JSONDecodeError", "release.py:4"),
    "tsc": ([1, 1], "typecheck", "TS2322", "src/price.ts:1"),
    "unittest": ([2, 1], "test", "KeyError: 'currency'", "billing/invoice.py:2"),
    "vitest": ([2, 1], "test", UNDEFINED, "src/cart.js:2"),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_whole_log_gives_its_failures(name):
    counts, category, summary, location = EXPECTED[name]
    raw = (FIXTURES / f"{name}.log").read_bytes() + b"##[error]Process completed with exit code 1.\n"
    failures = scan(clean([raw], Redactor())).first_pass().failures
    assert [failure.count for failure in failures] == counts
    assert failures[0].category == category
    assert summary in failures[0].summary
    assert failures[0].locations[0].endswith(location) if location else not failures[0].locations


@pytest.mark.parametrize("name", EXPECTED)
def test_evidence_is_the_logs_own_text(name):
    lines = fixture(name).split("\n")
    for failure in failures_in(fixture(name)):
        assert 1 <= len(failure.evidence) <= 3
        for citation in failure.evidence:
            assert citation.quote == "\n".join(lines[citation.first - 1 : citation.last])


@pytest.mark.parametrize("prefix", ["#12 3.45 ", "@shop/web:test: ", "packages/web test: ", "app-1  | "])
@pytest.mark.parametrize("name", ["pytest", "jest", "cargo-test", "go-test", "tsc", "unittest"])
def test_a_wrappers_prefix_changes_nothing(name, prefix):
    wrapped = "\n".join(prefix + line for line in fixture(name).split("\n"))
    assert [failure.model_dump(exclude={"evidence", "confidence"}) for failure in failures_in(wrapped)] == [
        failure.model_dump(exclude={"evidence", "confidence"}) for failure in failures_in(fixture(name))
    ]


@pytest.mark.parametrize(
    ("name", "command", "expected"),
    [
        ("pytest", "uv run pytest -q --cov tests", "uv run pytest 'tests/test_invoice.py::test_guest[1]'"),
        (
            "pytest-collect",
            "pip install pytest\ncd api && python -m pytest",
            "cd api && python -m pytest tests/test_pay.py",
        ),
        (
            "pytest-collect",
            "uv run --with pytest pytest -c ci.ini",
            "uv run --with pytest pytest -c ci.ini tests/test_pay.py",
        ),
        ("pytest-collect", "make test", "pytest tests/test_pay.py"),
        ("unittest", "python manage.py test", "python manage.py test test_cart.CartTest.test_empty"),
        ("jest", "yarn jest --ci", r"yarn jest a/cart.test.js -t 'cart adds \(two\) items'"),
        ("cargo-test", "cargo test --features tax -v", "cargo test --features tax tests::blank"),
        ("go-test", "go test -race ./...", "go test -race example.com/shop/cart -run '^TestTotal$/^two_items$'"),
        ("rspec", "bin/rspec", "bin/rspec ./spec/cart_spec.rb:3"),
        ("mypy", "mypy src", "mypy src"),
        ("mypy", "setup\nmypy src", "mypy src"),
        ("mypy", "setup\nmake types", None),
    ],
)
def test_reproduce_narrows_the_steps_command(name, command, expected):
    assert failures_in(fixture(name), command)[0].reproduce == expected


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("clippy", "help: remove `return`"),
        ("eslint", "1 error and 0 warnings potentially fixable with the `--fix` option."),
        ("gcc", "did you mean ‘amount’?"),
        ("prettier", "Run Prettier with --write to fix."),
        ("ruff", "help: Remove unused import: `os`"),
        ("cargo-test", None),
        ("pytest-collect", None),
    ],
)
def test_remedy_is_the_tools_own_words(name, remedy):
    assert failures_in(fixture(name))[0].remedy == remedy
