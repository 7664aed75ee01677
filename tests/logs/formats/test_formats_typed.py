"""Samples written from knowledge of each tool's format. None of them is captured output."""

import pytest

from tests.support.failures import failures_in

# The text, then its one failure's category, summary and location.
SAMPLES = {
    "pyright": (
        '  /w/a.py:3:5 - error: "x" is not defined (reportUndefinedVariable)',
        "typecheck",
        '"x" is',
        "/w/a.py:3",
    ),
    "flake8": ("a.py:1:80: E501 line too long (88)\nb.py:4:80: E501 line too long (91)", "lint", "E501", "a.py:1"),
    "black": ("would reformat a.py\nwould reformat b.py\nOh no!", "lint", "Files would be", "a.py"),
    "doctest": (
        "____ [doctest] a.f ____\n004 >>> f()\nExpected:\n    3\nGot:\n    2\n/w/a.py:4: DocTestFailure\n"
        "=== short test summary info ===\nFAILED a.py::a.f",
        "test",
        "[doctest] a.f: Expected: 3 Got: 2",
        "/w/a.py:4",
    ),
    "uv": (
        "  × No solution found when resolving dependencies:\n  ╰─▶ Because shop depends on six==99",
        "dependency",
        "No solution found when resolving dependencies: Because",
        None,
    ),
    "poetry": (
        "pyproject.toml changed significantly since poetry.lock was last generated.",
        "dependency",
        "pyproject",
        None,
    ),
    "pre-commit": (
        "trim whitespace.....Failed\n- hook id: trim\n- files were modified by this hook",
        "lint",
        "pre-commit hook trim: files were modified",
        None,
    ),
    "pre-commit around mypy": (
        "mypy.....Failed\n- hook id: mypy\na.py:1: error: Bad  [misc]",
        "typecheck",
        "Bad",
        "a.py:1",
    ),
    "playwright": (
        "  1) [chromium] › a.spec.ts:3:5 › pays ───\n    Error: no button\n      at /w/a.spec.ts:9:3\n"
        "  2) [chromium] › a.spec.ts:13:5 › loads ───\n    Error: slow\n  1 failed\n"
        "    [chromium] › a.spec.ts:3:5 › pays\n"
        "  1 flaky\n    [chromium] › a.spec.ts:13:5 › loads ───",
        "test",
        "Error: no button",
        "/w/a.spec.ts:9",
    ),
    "mocha with a nameless suite": (
        "  1 failing\n  1)\n     sums:\n   Error: no tax\n    at a.js:3:1",
        "test",
        "Error: no tax",
        "a.js:3",
    ),
    "karma": ("Chrome Headless 120.0 (Linux) cart sums FAILED\n\tExpected 2 to be 3.", "test", "Expected 2", None),
    "yarn": (
        "error Your lockfile needs to be updated, but yarn was run with `--frozen-lockfile`.",
        "dependency",
        "Your lockfile",
        None,
    ),
    "pnpm": (
        " ERR_PNPM_OUTDATED_LOCKFILE  Cannot install with frozen-lockfile",
        "dependency",
        "ERR_PNPM_OUTDATED",
        None,
    ),
    "npm token": (
        "npm ERR! code E401\nnpm ERR! 401 Unauthorized - GET https://npm.example/x",
        "permission",
        "E401",
        None,
    ),
    "npm offline": (
        "npm ERR! code ENOTFOUND\nnpm ERR! network request to https://npm.example/x failed",
        "network",
        "ENOTFOUND",
        None,
    ),
    "golangci": ("a.go:9:2: Error return value is not checked (errcheck)", "lint", "Error return", "a.go:9"),
    "go modules": (
        "go: updates to go.mod needed; to update it:\n\tgo mod tidy",
        "dependency",
        "updates to go.mod",
        None,
    ),
    "nextest": (
        "  FAIL [   0.01s] shop tests::sums\n  stderr ───\n"
        "    thread 'tests::sums' panicked at src/lib.rs:4:5:\n    no tax\n"
        "  Summary [   0.02s] 1 test run\n  FAIL [   0.01s] shop tests::sums",
        "test",
        "no tax",
        "src/lib.rs:4",
    ),
    "maven compiler": (
        "[ERROR] /w/A.java:[3,9] ';' expected\n"
        "[ERROR] Failed to execute goal o:maven-compiler-plugin:3:compile (x) on project shop: Compilation failure",
        "compile",
        "';' expected",
        "/w/A.java:3",
    ),
    "surefire": (
        "[ERROR] Tests run: 2, Failures: 1, Time elapsed: 0.1 s <<< FAILURE! -- in a.CartTest\n"
        "[ERROR] a.CartTest.sums -- Time elapsed: 0.01 s <<< FAILURE!\n"
        "org.opentest4j.AssertionFailedError: expected: <3>\n"
        "\tat org.junit.jupiter.api.Assertions.fail(Assertions.java:1)\n\tat a.CartTest.sums(CartTest.java:8)",
        "test",
        "org.opentest4j.AssertionFailedError",
        "CartTest.java:8",
    ),
    "maven artifact": (
        "[ERROR] Failed to execute goal on project shop: Could not resolve dependencies for a:b -> [Help 1]",
        "dependency",
        "Could not resolve",
        None,
    ),
    "gradle test": (
        "CartTest > sums() FAILED\n    java.lang.IllegalStateException at CartTest.java:8\n1 tests completed\n"
        "* What went wrong:\nExecution failed for task ':test'.\n* Try:",
        "test",
        "java.lang.IllegalStateException",
        "CartTest.java:8",
    ),
    "kotlinc": ("e: file:///w/Cart.kt:3:9 Unresolved reference: amont", "compile", "Unresolved", "/w/Cart.kt:3"),
    "clang": ("src/a.cpp:1:10: fatal error: 'tax.h' file not found", "compile", "'tax.h' file", "src/a.cpp:1"),
    "msvc": (r"D:\a\a.cpp(3,9): error C2065: 'x': undeclared [D:\a\a.vcxproj]", "compile", "C2065", r"D:\a\a.cpp:3"),
    "gtest in ctest": (
        "[ RUN      ] Cart.Sums\n/w/a.cc:8: Failure\nValue of: ok\n  Actual: false\n[  FAILED  ] Cart.Sums (0 ms)\n"
        "The following tests FAILED:\n\t  1 - unit (Failed)",
        "test",
        "Value of: ok Actual: false",
        "/w/a.cc:8",
    ),
    "rubocop": (
        "a.rb:1:5: C: [Correctable] Style/StringLiterals: Prefer single quotes.",
        "lint",
        "Style/String",
        "a.rb:1",
    ),
    "bundler": (
        "Could not find gem 'rails (= 99)' in locally installed gems.",
        "dependency",
        "Could not find gem",
        None,
    ),
    "phpstan": (
        " ---- ----\n  Line   src/A.php\n ---- ----\n  12     Undefined variable: $x\n ---- ----",
        "typecheck",
        "Undefined",
        "src/A.php:12",
    ),
    "composer": (
        "  Problem 1\n    - a/b 2.0 requires php >=8.3 -> your php version does not satisfy it.",
        "dependency",
        "a/b 2.0",
        None,
    ),
    "csc": (
        "/w/A.cs(3,9): error CS0103: The name 'x' does not exist [/w/A.csproj]\n" * 2,
        "compile",
        "CS0103",
        "/w/A.cs:3",
    ),
    "nuget": (
        "/w/A.csproj : error NU1101: Unable to find package Tax. [/w/A.sln]",
        "dependency",
        "NU1101",
        "/w/A.csproj",
    ),
    "dotnet test": (
        "  Failed Shop.CartTests.Sums [3 ms]\n  Error Message:\n   Assert.Equal() Failure\nExpected: 3\nActual:   2\n"
        "  Stack Trace:\n     at Shop.CartTests.Sums() in /w/CartTests.cs:line 9",
        "test",
        "Assert.Equal() Failure (Expected: 3, Actual: 2)",
        "/w/CartTests.cs:9",
    ),
    "docker": ("ERROR: failed to solve: shop:9: not found", "container", "failed to solve", None),
    "apt in docker": (
        '#7 1.52 E: Unable to locate package libtax\nERROR: failed to solve: process "/bin/sh -c apt" did not complete',
        "dependency",
        "Unable to locate package libtax",
        None,
    ),
    "runner's script": (
        "/home/runner/work/_temp/a1.sh: line 1: ./gradlew: Permission denied",
        "permission",
        "./gradlew",
        None,
    ),
    "time limit": (
        "The job running on runner 4 has exceeded the maximum execution time of 60 minutes.",
        "resource",
        "The job",
        None,
    ),
    "full disk": ("FAILED a.py::test_a - OSError: [Errno 28] No space left on device", "resource", "OSError", "a.py"),
    "curl": ("curl: (6) Could not resolve host: rates.example", "network", "curl: (6)", None),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_tools_report_is_one_failure(name):
    text, category, summary, location = SAMPLES[name]
    (failure,) = failures_in(text)
    assert failure.category == category
    assert failure.summary.startswith(summary)
    assert failure.locations[:1] == ((location,) if location else ())


@pytest.mark.parametrize(
    ("name", "command", "expected"),
    [
        (
            "surefire",
            "./mvnw -B -Pci verify",
            "./mvnw -Pci test '-Dtest=a.CartTest#sums' -Dsurefire.failIfNoSpecifiedTests=false",
        ),
        ("gradle test", "./gradlew build", "./gradlew test --tests CartTest.sums"),
        (
            "dotnet test",
            "dotnet test Shop.sln",
            "dotnet test Shop.sln --filter 'FullyQualifiedName~Shop.CartTests.Sums'",
        ),
        ("playwright", "pnpm exec playwright test", "pnpm exec playwright test a.spec.ts:3 --project=chromium"),
    ],
)
def test_reproduce_selects_the_test(name, command, expected):
    assert failures_in(SAMPLES[name][0], command)[0].reproduce == expected
