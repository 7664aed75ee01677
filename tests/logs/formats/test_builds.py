"""Whole jobs that really failed, with noise around the cause. tests/fixtures/builds/README.md says how."""

from pathlib import Path

import pytest

from tailplane.evaluation.cases import SHIPPED, load_cases
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
from tests.support.failures import failures_in

BUILDS = Path(__file__).parents[2] / "fixtures" / "builds"
FOLDERS = {folder.name: folder for parent in (SHIPPED, BUILDS / "cases") for folder in parent.iterdir()}
# Part of the summary, the location, and the command that reproduces it. A log with no runner names no command.
EXPECTED = {
    "cargo-borrow": ("borrow of moved value: `items`", "src/lib.rs:11", "cargo build --all-targets"),
    "cargo-feature": ("with feature `serde` but `money` does not have", None, None),
    "cargo-manifest": ("Cargo.toml: duplicate key", "Cargo.toml:9", "cargo check"),
    "cargo-overflow": (
        "subtract with overflow",
        "src/lib.rs:2",
        "RUST_BACKTRACE=1 cargo test --no-fail-fast takes_too_many -- --nocapture --test-threads 1",
    ),
    "eslint-among-warnings": ("(eqeqeq)", "src/cart.js:3", "npm run lint"),
    "gcc-header": ("rdkafka.h: No such file", "queue.c:2", None),
    "gcc-link": ("undefined reference to `pow'", "src/loan.c:4", "cmake --build build"),
    "gcc-sanitizer": ("heap-buffer-overflow", "sku.c:6", None),
    "gcc-template": ("no match for ‘operator<’", "src/main.cpp:10", "cmake --build build"),
    "go-nil-map": ("nil map", "cart/cart.go:6", "go test example.com/shop/cart -run '^TestAdd$/^empty_cart$'"),
    "go-sum": ("missing go.sum entry", "cart/cart.go:3", None),
    "go-timeout": (
        "timed out after 2s in TestCheckout",
        "cart/cart.go:8",
        "go test -timeout 2s example.com/shop/cart -run '^TestCheckout$'",
    ),
    "go-vet": ("has arg sku of wrong type", "cart/cart.go:6", "go vet ./..."),
    "jest-workspace": (
        '- "tea": 2, + "tea": 1',
        "packages/cart/cart.test.js:6",
        "npx -w @shop/cart jest ./cart.test.js -t 'cart adds an item twice'",
    ),
    "make-not-executable": ("./tools/version.sh: Permission denied", None, "make all"),
    "maven-artifact": ("example:payments:jar:2.4.0", None, None),
    "maven-null": (
        "NullPointerException",
        "Cart.java:7",
        "mvn -o test '-Dtest=shop.CartTest#unknownItemIsFree' -Dsurefire.failIfNoSpecifiedTests=false",
    ),
    "maven-types": ("Long cannot be converted to int", "src/main/java/shop/Cart.java:7", "mvn -B -o test"),
    "mypy-optional": ('has no attribute "title"', "shop/users.py:9", "mypy --strict --pretty shop"),
    "node-heap": ("heap out of memory", None, "npm run catalog"),
    "node-read-only": ("EACCES", "tools/bundle.js:4", "npm run bundle"),
    "npm-peer-conflict": ('peer react@"^18.3.1"', None, "npm install --no-audit"),
    "pip-conflict": ("urllib3==1.20; requests 2.31.0 depends on urllib3<3", None, "pip install -r requirements.txt"),
    "pip-index-down": (
        "could not reach the package index",
        None,
        "python tools/mirror.py pip install --retries 2 --no-cache-dir --index-url http://127.0.0.1:18473/simple "
        "shop-sdk==2.1",
    ),
    "pytest-assertion": (
        "1188 == 1189",
        "tests/test_prices.py:13",
        "pytest -o log_cli=true 'tests/test_prices.py::test_vat[rounds up]'",
    ),
    "pytest-missing-variable": ("'SHOP_DATABASE_URL': the environment", "shop/settings.py:3", "python -m pytest tests"),
    "pytest-timeout": (
        "Timeout (>2.0s)",
        "shop/worker.py:3",
        "pytest --timeout 2 tests/test_worker.py::test_empty_queue",
    ),
    "tsc-argument": ("TS2345", "src/cart.ts:4", "npm run build"),
}
# What passing tests and other steps printed.
NOISE = (
    "payment failed", "card declined", "rate service", "cache is cold", "no such item", "imported but unused",
    "after_script", "CMakeCache.txt", "du -sh", "npm ls", "go list", "generated-sources",
)  # fmt: skip


def first_pass(data):
    return scan(clean([data], Redactor())).first_pass()


@pytest.mark.parametrize("name", sorted(project.stem for project in (BUILDS / "projects").iterdir()))
def test_the_first_pass_explains_it(name):
    [case] = load_cases(FOLDERS[name], [], Redactor())
    summary, location, command = EXPECTED[name]

    found = first_pass(case.build.log.read_bytes())

    [failure], evidence = found.failures, found.diagnosis.evidence
    assert failure.category in case.categories
    assert summary in failure.summary
    assert next((place.removeprefix("/tmp/ci/work/shop/") for place in failure.locations), None) == location
    assert failure.reproduce == command
    assert any(map(case.is_cited_by, evidence))
    assert [word for word in NOISE for citation in evidence if word in citation.quote] == []


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("gcc-header", "Install the package that provides the header"),
        ("gcc-link", "Link the library"),
        ("go-sum", "go get example.com/shop/cart"),
        ("pytest-missing-variable", "Set the variable in the job"),
    ],
)
def test_the_next_step_fits_the_cause(name, advice):
    assert advice in first_pass((FOLDERS[name] / "ci.log").read_bytes()).diagnosis.fix


def test_a_long_after_script_in_gitlabs_own_markup_is_not_blamed():
    script, _, end = (FOLDERS["eslint-among-warnings"] / "ci.log").read_bytes().partition(b"Running after_script\n")
    header = b"section_start:1700000000:after_script\r\x1b[0K\x1b[0K\x1b[36;1mRunning after_script\x1b[0;m\n"
    services = b"$ docker compose logs\n" + b"db-1  | ERROR:  relation does not exist\n" * 12_000

    [failure] = first_pass(script + header + services + end).failures

    assert (failure.command, failure.category) == ("npm run lint", "lint")


def test_a_package_that_an_index_lacks_is_no_network_failure():
    [failure] = failures_in(
        "WARNING: Retrying (Retry(total=4, connect=None)) after connection broken by 'ProtocolError()': /simple/shop/\n"
        "ERROR: Could not find a version that satisfies the requirement shop (from versions: none)"
    )
    assert failure.category == "dependency"


def test_a_key_in_capitals_need_not_be_a_variable():
    [failure] = failures_in(
        'Traceback (most recent call last):\n  File "a.py", line 2, in <module>\n    RATES["EUR"]\nKeyError: \'EUR\'',
        best="KeyError",
    )
    assert failure.summary == "KeyError: 'EUR'"
