"""The innermost error of builds and containers. The samples are written from knowledge of each tool's format."""

import pytest

from tailplane.logs.formats.readers import read_all
from tailplane.logs.sightings.page import Page
from tests.support.failures import failures_in, numbered


def goal(plugin, message):
    return f"[ERROR] Failed to execute goal org.example:{plugin}:3.0:check (default) on project shop: {message}"


def gradle(task, *lines):
    return "\n".join(("* What went wrong:", f"Execution failed for task '{task}'.", *lines, "* Try:"))


def docker_run(*lines):
    output = (f"#8 1.20 {line}" for line in lines)
    return "\n".join((*output, '#8 ERROR: process "/bin/sh -c ./setup" did not complete successfully: exit code: 1'))


TREE = (
    "Dependency convergence error for org.tax:rates:jar:1.2 paths to dependency are:\n+-org.shop:shop:jar:1\n"
    "  +-org.tax:rates:jar:1.2:compile\nand\n+-org.shop:shop:jar:1\n  +-org.tax:rates:jar:2.0:compile"
)
CONVERGENCE = "Rule 0: org.apache.maven.plugins.enforcer.DependencyConvergence failed with message:"
DIVERGED = "DependencyConvergence failed: Dependency convergence error for org.tax:rates:jar:1.2 (versions 1.2, 2.0)"
RACE = (
    "WARNING: DATA RACE\nWrite at 0x00c1 by goroutine 7:\n  runtime.mapassign()\n"
    "      /usr/local/go/src/runtime/map.go:203 +0x0\n  shop.Add()\n      /w/cart.go:12 +0x64\n"
    "Previous read at 0x00c1 by goroutine 6:\n  shop.Sum()\n      /w/cart.go:30 +0x1c\n==================\n"
)
DASHES = "-" * 79

# The text, then its one failure's category and whole summary.
SAMPLES = {
    "enforcer, above its rule": (
        f"[WARNING]\n{TREE}\n[WARNING] {CONVERGENCE}\nFailed while enforcing releasability. See above.\n[INFO] ---\n"
        + goal("maven-enforcer-plugin", "Some Enforcer rules have failed."),
        "dependency",
        DIVERGED,
    ),
    "enforcer, below its goal": (
        goal("maven-enforcer-plugin", "").rstrip()
        + "".join(f"\n[ERROR] {line}" for line in (CONVERGENCE, *TREE.split("\n"), "-> [Help 1]")),
        "dependency",
        DIVERGED,
    ),
    "enforcer, Java version": (
        "[WARNING] Rule 1: org.apache.maven.plugins.enforcer.RequireJavaVersion failed with message:\n"
        "Detected JDK Version: 11 is not in the allowed range 17.\n" + goal("maven-enforcer-plugin", "Some failed."),
        "config",
        "RequireJavaVersion failed: Detected JDK Version: 11 is not in the allowed range 17.",
    ),
    "Werror": (
        "[WARNING] /w/Cart.java:[9,5] sum() in Tax has been deprecated\n"
        "[ERROR] /w/Cart.java: warnings found and -Werror specified",
        "compile",
        "warnings found and -Werror specified: Cart.java:[9,5] sum() in Tax has been deprecated",
    ),
    "class file version": (
        "[ERROR] /w/Cart.java:[3,8] cannot access org.tax.Rate\n  bad class file: /m2/tax.jar\n"
        "    class file has wrong version 61.0, should be 55.0",
        "compile",
        "cannot access org.tax.Rate: class file has wrong version 61.0, should be 55.0",
    ),
    "PMD": (
        "[WARNING] PMD Failure: shop.Cart:9 Rule:UnusedLocalVariable Priority:3 Avoid 'x'.\n"
        + goal("maven-pmd-plugin", "You have 1 PMD violation. For more details see: pmd.xml"),
        "lint",
        "PMD Failure: shop.Cart:9 Rule:UnusedLocalVariable Priority:3 Avoid 'x'. (You have 1 PMD violation)",
    ),
    "RAT": (
        "[WARNING] Files with unapproved licenses:\n  src/Cart.java\n"
        + goal("apache-rat-plugin", "Too many files with unapproved license: 1 See RAT report in: rat.txt"),
        "lint",
        "src/Cart.java (Too many files with unapproved license: 1)",
    ),
    "Spotless": (
        goal("spotless-maven-plugin", "The following files had format violations:") + "\n[ERROR]     src/Cart.java",
        "lint",
        "The following files had format violations: src/Cart.java",
    ),
    "Maven's stack trace": (
        goal("site-plugin", "Invalid config -> [Help 1]")
        + "\nCaused by: a.MojoException: Invalid config\nCaused by: a.SkinException: no skin named teal",
        "config",
        "a.SkinException: no skin named teal",
    ),
    "crashed fork": (
        goal("maven-surefire-plugin", "There are test failures.")
        + "\n[ERROR] The forked VM terminated without properly saying goodbye. VM crash or System.exit called?"
        "\n[ERROR] Process Exit Code: 134\n[ERROR] Crashed tests:\n[ERROR] shop.CartTest",
        "test",
        "The forked VM terminated without properly saying goodbye (Process Exit Code: 134) in shop.CartTest",
    ),
    "surefire's list": (
        "[ERROR] Failures:\n[ERROR]   CartTest.sums:14 expected:<3> but was:<2>\n[ERROR] Tests run: 4, Failures: 1",
        "test",
        "expected:<3> but was:<2>",
    ),
    "bare assertion": (
        "[ERROR] shop.CartTest.sums  Time elapsed: 0.1 s  <<< FAILURE!\njava.lang.AssertionError",
        "test",
        "java.lang.AssertionError in CartTest.sums",
    ),
    "Gradle's deepest line": (
        gradle(
            ":a:compileJava",
            "> Could not resolve all files for ':a'.",
            "   > Could not find org.tax:rates:9.",
            "     Required by:",
            "   > Could not find org.tax:zones:9.",
        ),
        "dependency",
        "Could not find org.tax:rates:9. (task ':a:compileJava')",
    ),
    "Ant": (
        "BUILD FAILED\n/w/build.xml:9: The following error occurred while executing this line:\n"
        "/w/sub.xml:4: /w/lib does not exist.\nTotal time: 1 second",
        "config",
        "/w/lib does not exist.",
    ),
    "Ant's junit": (
        "    [junit] Testcase: sums(shop.CartTest):\tFAILED\n    [junit] off by one\n"
        "    [junit] junit.framework.AssertionFailedError: off by one",
        "test",
        "junit.framework.AssertionFailedError: off by one",
    ),
    "JUnit's console": (
        "  JUnit Jupiter:CartTest:sums()\n    MethodSource [className = 'CartTest']\n    => a.TaxException: no rate",
        "test",
        "a.TaxException: no rate",
    ),
    "ScalaTest": (
        "[info] - adds tax *** FAILED ***\n[info]   2 did not equal 3 (CartSpec.scala:9)",
        "test",
        "adds tax FAILED: 2 did not equal 3 (CartSpec.scala:9)",
    ),
    "Scala 3": (
        "[error] -- [E006] Not Found Error: /w/Cart.scala:4:2\n[error] 4 |  totl\n[error]   |  ^^^^\n"
        "[error]   |  Not found: totl",
        "compile",
        "Not Found Error: Not found: totl",
    ),
    "apk": (
        docker_run("ERROR: unable to select packages:", "  tax (no such package):", "    required by: world[tax]"),
        "dependency",
        "ERROR: unable to select packages: tax (no such package): required by: world[tax]",
    ),
    "apt": (
        docker_run(" tax : Depends: rates but it is not installable", "E: Unable to correct problems."),
        "dependency",
        "Unable to correct problems: tax : Depends: rates but it is not installable",
    ),
    "wget": (
        docker_run(
            "--2026-01-02 10:00:00--  https://example.com/a.tgz?key=1", "2026-01-02 10:00:01 ERROR 404: Not Found."
        ),
        "dependency",
        "ERROR 404: Not Found for https://example.com/a.tgz",
    ),
    "rpmbuild": (
        "error: Failed build dependencies:\n\ttax-devel is needed by shop-1.0\nRPM build errors:",
        "dependency",
        "error: Failed build dependencies: tax-devel is needed by shop-1.0",
    ),
    "rustc with no place": (
        "error[E0463]: can't find crate for `std`\n  |\n  = note: the `wasm32-wasip1` target may not be installed",
        "compile",
        "error[E0463]: can't find crate for `std`: the `wasm32-wasip1` target may not be installed",
    ),
    "rustc's linker": (
        'error: linking with `cc` failed: exit status: 1\n  = note: "cc" "-m64"\n'
        "  = note: /usr/bin/ld: final link failed: No space left on device",
        "resource",
        "linking with `cc` failed: exit status: 1: ld: final link failed: No space left on device",
    ),
    "build script": (
        "error: failed to run custom build command for `tax-sys v1.0.0 (/w/tax)`\nCaused by:\n  --- stderr\n"
        "  The system library `tax` required by crate `tax-sys` was not found.",
        "dependency",
        "failed to run custom build command for `tax-sys v1.0.0`: The system library `tax` required by crate "
        "`tax-sys` was not found.",
    ),
    "nextest crash": (
        "     SIGABRT [   0.2s] shop cart::sums\nfatal runtime error: stack overflow\n"
        "     Summary [ 1.0s] 1 test run\n     SIGABRT [   0.2s] shop cart::sums",
        "test",
        "cart::sums ended with SIGABRT: fatal runtime error: stack overflow",
    ),
    "stack overflow": (
        "thread 'cart::sums' (2002) has overflowed its stack\nfatal runtime error: stack overflow",
        "test",
        "thread 'cart::sums' has overflowed its stack",
    ),
    "data race": (
        f"{RACE}--- FAIL: TestSum (0.00s)\n    testing.go:1617: race detected during execution of test",
        "test",
        "DATA RACE (write at cart.go:12, previous read at cart.go:30) in TestSum",
    ),
    "testify": (
        "--- FAIL: TestSum (0.00s)\n    cart_test.go:9:\n        Error Trace:\tcart_test.go:9\n"
        "        Error:      \tReceived unexpected error:\n                \tno rate\n        Test:       \tTestSum",
        "test",
        "Received unexpected error: no rate",
    ),
    "quicktest": (
        "--- FAIL: TestSum (0.00s)\n    cart_test.go:9:\n        error:\n          values are not equal\n"
        "        got:\n          int(2)\n        want:\n          int(3)\n        stack:\n          /w/cart_test.go:9",
        "test",
        "values are not equal got: int(2) want: int(3)",
    ),
    "go-cmp": (
        "--- FAIL: TestSum (0.00s)\n    cart_test.go:9: Sum() mismatch (-want +got):\n          Cart{\n"
        "        - \tTotal: 3,\n        + \tTotal: 2,\n          }",
        "test",
        "Sum() mismatch (-want +got): - Total: 3,; + Total: 2,",
    ),
    "translated gcc": ("a.c:4:2: erreur: « taux » non déclaré", "compile", "« taux » non déclaré"),
    "GHC": (
        "src/Cart.hs:9:5: error: [GHC-88464]\n    Variable not in scope: totl\n  |\n9 | x = totl",
        "compile",
        "Variable not in scope: totl",
    ),
    "erlc": ("src/cart.erl:9:5: variable 'Totl' is unbound", "compile", "variable 'Totl' is unbound"),
    "Swift Testing": (
        "✘ Test sums() recorded an issue at CartTests.swift:9:5: Expectation failed: (total → 2) == 3",
        "test",
        "Expectation failed: (total → 2) == 3",
    ),
    "Catch2": (
        f"{DASHES}\nsums\n{DASHES}\ncart.cpp:5\ncart.cpp:9: FAILED:\n  REQUIRE( sum == 3 )\nwith expansion:\n  2 == 3",
        "test",
        "REQUIRE( sum == 3 ) with expansion: 2 == 3",
    ),
    "CMake": (
        'CMake Error at CMakeLists.txt:4 (find_package):\n  By not providing "FindTax.cmake" this project has\n'
        '  CMake did not find one.\n  Could not find a package configuration file provided by "Tax" with',
        "dependency",
        'Could not find a package configuration file provided by "Tax"',
    ),
    "ninja": (
        "FAILED: gen/rates.h\n./gen rates\ngen: cannot open rates.csv\nninja: build stopped: subcommand failed.",
        "compile",
        "gen: cannot open rates.csv",
    ),
    "make": ("Makefile:4: *** missing separator.  Stop.", "config", "missing separator"),
    "Bazel": ("ERROR: /w/BUILD:3:10: no such package 'tax'", "config", "no such package 'tax'"),
    "dotnet": (
        "You must install or update .NET to run this application.\nApp: /w/a.dll\nFramework: 'App', version '6.0.0'",
        "dependency",
        "You must install or update .NET to run this application: Framework: 'App', version '6.0.0'",
    ),
    "Terraform": (
        '╷\n│ Error: Unsupported argument\n│\n│   on main.tf line 3, in resource "a" "b":\n│    3:   nme = 1\n│\n'
        '│ An argument named "nme" is not\n│ expected here.\n╵',
        "config",
        'Error: Unsupported argument: An argument named "nme" is not expected here.',
    ),
    "rejected push": (
        "remote: error: GH006: Protected branch update failed\n ! [remote rejected] main -> main (hook declined)",
        "config",
        "! [remote rejected] main -> main (hook declined): GH006: Protected branch update failed",
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_summary_is_the_innermost_error(name):
    text, category, summary = SAMPLES[name]
    assert [(each.category, each.summary) for each in failures_in(text)] == [(category, summary)]


def is_verdict(text):
    return any(each.firm for each in read_all(Page(numbered(text))))


@pytest.mark.parametrize(
    ("survived", "ending"),
    [
        ("sh: 1: tax: not found", "make: *** [Makefile:3: all] Error 127"),
        ("'tax' is not recognized as an internal or external command,", "Process completed with exit code 9009."),
        ("CONFLICT (content): Merge conflict in a.c", "Automatic merge failed; fix conflicts"),
        ("E: Unable to locate package tax", "The command '/bin/sh -c x' returned a non-zero code: 100"),
        (f"[WARNING] {CONVERGENCE}", goal("maven-enforcer-plugin", "Some Enforcer rules have failed.")),
    ],
)
def test_an_error_is_a_verdict_only_when_the_build_stopped_at_it(survived, ending):
    assert not is_verdict(survived)
    assert any(each.firm and each.at == 0 for each in read_all(Page(numbered(f"{survived}\n{ending}"))))


def test_another_stages_error_is_not_the_failed_runs():
    assert not is_verdict(docker_run("building").replace("\n", "\n#9 0.50 curl: (6) Could not resolve host: a\n"))


def test_a_race_is_located_in_the_projects_code():
    assert failures_in(RACE)[0].locations == ("/w/cart.go:12", "/w/cart.go:30")


def test_each_failed_gradle_task_is_a_cause():
    text = "\n".join(gradle(f":{name}:jar", f"> Could not find org.tax:{name}:9.") for name in ("a", "b"))
    assert len(failures_in(text)) == 2


@pytest.mark.parametrize(
    ("name", "selector"),
    [
        ("CartTest > WhenEmpty > sums()", "'CartTest$WhenEmpty.sums'"),
        ("Gradle suite > Gradle test > shop.CartTest > sums", "shop.CartTest.sums"),
        ("shop.CartTest.sums", "shop.CartTest.sums"),
        ("CartTest > adds the tax", "CartTest"),
    ],
)
def test_gradle_reruns_the_failed_test(name, selector):
    (failure,) = failures_in(f"{name} FAILED\n    java.lang.AssertionError: off by one", "./gradlew check")
    assert failure.reproduce == f"./gradlew test --tests {selector}"


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [
        ("PMD", "Cart", "Till"),
        ("Spotless", "Cart", "Till"),
        ("crashed fork", "Cart", "Till"),
        ("Scala 3", "totl", "taks"),
        ("rustc's linker", "final link failed", "cannot find -ltax"),
    ],
)
def test_a_wrappers_stock_words_are_no_shared_fingerprint(name, ours, theirs):
    text = SAMPLES[name][0]
    assert failures_in(text)[0].fingerprint != failures_in(text.replace(ours, theirs))[0].fingerprint
