import pytest

from tailplane.logs.scan import scan
from tests.support.failures import failures_in, fixture


def fingerprint(text, command=None):
    return failures_in(text, command)[0].fingerprint


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("at 2026-01-02T03:04:05.678Z", "at 2026-11-12T13:14:15Z"),
        ("after 5.01s", "after 1m3s"),
        ("<Cart object at 0x7fe5c1f3f450>", "<Cart object at 0x000001D2A>"),
        ("order 3f2b8c1e-0a4d-4e6f-9b1a-2c3d4e5f6a7b", "order 00000000-1111-4222-8333-444444444444"),
        ("to 127.0.0.1:40123", "to localhost:5555"),
        ("(host='db', port=40123)", "(host='db', port=5555)"),
        ("in pid 12", "in pid 9931"),
        ("in cart.py:12", "in cart.py:57"),
        ("'/tmp/pytest-of-runner/pytest-0/test_a0/x.db'", "'/tmp/pytest-of-ci/pytest-7/popen-gw1/test_a0/x.db'"),
        ("'/tmp/tmpab12cd'", "'/var/folders/x1/y2/T/tmpzz99yy'"),
        ("'/home/runner/work/shop/shop/a.json'", r"'D:\\a\\shop\\shop\\a.json'"),
    ],
)
def test_what_varies_between_runs_is_ignored(one, other):
    assert fingerprint(f"FAILED a.py::t - OSError: lost {one}") == fingerprint(
        f"FAILED b.py::u - OSError: lost {other}"
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("FAILED a.py::test_a - assert False", "FAILED a.py::test_b - assert False"),
        ("FAILED a.py::t - AssertionError: 1 != 2", "FAILED a.py::u - AssertionError: 1 != 2"),
        ("FAILED a.py::t - KeyError: 'currency'", "FAILED a.py::t - KeyError: 'amount'"),
        ("FAILED a.py::t - HTTPError: 404", "FAILED a.py::t - HTTPError: 500"),
        ("FAILED a.py::t - OSError: GET /api/users/1", "FAILED a.py::t - OSError: GET /api/orders/1"),
        ("a.c:1:1: error: expected ';'", "b.c:1:1: error: expected ';'"),
        ("a.py:1:1: F401 'os' unused", "a.py:1:1: F401 'os' unused\nb.py:1:1: F401 're' unused"),
    ],
)
def test_different_causes_stay_apart(one, other):
    assert fingerprint(one) != fingerprint(other)


def test_code_that_moves_and_a_new_command_keep_the_fingerprint():
    moved = fixture("gcc").replace("cart.c:3:", "/builds/shop/cart.c:41:")
    assert fingerprint(moved, "make -j4") == fingerprint(fixture("gcc"), "make")


def test_pytests_traceback_style_does_not_matter():
    long, short = (
        [failure.fingerprint for failure in failures_in(fixture(name))] for name in ("pytest", "pytest-short")
    )
    assert long == short


def test_a_bare_exit_code_matches_only_the_same_command():
    text = "Process completed with exit code 1."
    assert fingerprint(text, "make docs") != fingerprint(text, "make deploy")


def test_one_helpers_assertion_is_one_cause():
    report = "____ {0} ____\na.py:3: in {0}\n    login()\nauth.py:9: in login\nE   assert 500 == 200\n"
    (failure,) = failures_in(report.format("test_a") + report.format("test_b"))
    assert failure.tests == ("a.py::test_a", "a.py::test_b")


# As 0.1.0 printed them. Teams keep these in known-failures.yaml.
RELEASED = {
    "cargo-build": "3dff1ded15be", "cargo-fmt": "69a2d92bdec5", "cargo-test": "9204579a96a3",
    "clippy": "d2182200829e", "cmake": "4323184dbbcb", "ctest": "3ffad8f2e7f1", "eslint": "7d02888a1307",
    "gcc": "f642f5f8193c", "go-build": "8b36d542c9de", "go-test-v": "0eb69a387ff5", "go-test": "0eb69a387ff5",
    "javac": "f2aaab313ec9", "jest": "be7097b2aece", "junit": "cce55c34b02b", "ld": "131a571be7bb",
    "minitest": "27c6fc1de6d0", "mocha": "be7097b2aece", "mypy": "eb333a25bbc2", "node-spec": "701ee7aa38f0",
    "node-tap": "a0b09013f3e9", "node": "ccf0c831a571", "npm-install": "7c1c39ab49ee", "npm-script": "f37a9fa551a8",
    "phpunit": "9923fabf7eab", "pip": "df2591ab5400", "prettier": "93beadb3cfff", "pytest-collect": "92d371f95f4c",
    "pytest-native": "d15e5aaf914b", "pytest-short": "d15e5aaf914b", "pytest": "d15e5aaf914b",
    "rspec": "27c6fc1de6d0", "ruff-format": "ad6182b476ed", "ruff": "9af790af0531", "shell": "d68b8a4952b5",
    "traceback": "6bff4d75e88a", "tsc": "66fc68e4e04b", "unittest": "d15e5aaf914b", "vitest": "be7097b2aece",
}  # fmt: skip


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_fingerprint_still_finds_its_failure(name):
    failures = scan([fixture(name).encode()]).first_pass().failures
    assert RELEASED[name] in {each.cause for failure in failures for each in failure.instances}


REJECTED = "remote: error: {}\n ! [remote rejected] main -> main (hook declined)"
ENFORCER = "[ERROR] Rule 0: org.example.EnforceBytecodeVersion failed with message:\n[ERROR] {}\n[INFO] BUILD FAILURE"
COMPILER_PANIC = (
    "thread 'rustc' panicked at /rustc/compiler/query.rs:184:31:\n{}\nstack backtrace:\n"
    "error: the compiler unexpectedly panicked. this is a bug."
)
# The fingerprints that 0.1.0 gave these logs, under another headline.
REWORDED = {
    "813db9155dba": "╷\n│ Error: Error acquiring the state lock\n│\n│ Error message: the lock is held\n╵",
    "4fbd4574a933": "ERROR: unable to select packages:\n  tax (no such package):\n    required by: world[tax]",
    "cfa832864d37": "Testhost process exited with error: You must install or update .NET to run this application.\n"
    "Framework: 'App', version '6.0.0'",
    "9fd8c535314b": REJECTED.format("GH006: Protected branch update failed"),
    "c5fa9d503d46": ENFORCER.format("Found Banned Dependency: org.example:tax:jar:3.1"),
}


@pytest.mark.parametrize("released", REWORDED)
def test_a_fuller_headline_keeps_the_released_fingerprint(released):
    log = f"{REWORDED[released]}\n##[error]Process completed with exit code 1.\n"
    (failure,) = scan([log.encode()]).first_pass().failures
    assert failure.fingerprint == released
    assert "Process completed" not in failure.summary


@pytest.mark.parametrize(
    "log",
    [
        REJECTED,
        ENFORCER,
        COMPILER_PANIC,
        "--2026-01-02 03:04:05--  https://example.com/{}\n2026-01-02 03:04:06 ERROR 404: Not Found.",
    ],
)
def test_a_tools_stock_words_do_not_join_unrelated_failures(log):
    assert fingerprint(log.format("tax")) != fingerprint(log.format("rates"))
