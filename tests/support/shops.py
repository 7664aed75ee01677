"""One small project for each test runner, in the states that experiments meet.

`python -m tests.support.shops NAME` records a runner's real output for the tests that cannot count on having it.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tailplane.logs.commands.targets import Ended, target_for
from tailplane.logs.outcomes import REPORT_FILES
from tests.support.failures import failures_in

RECORDED = Path(__file__).parents[1] / "fixtures" / "experiments"


class Shop(NamedTuple):
    """In its files, `first` sets a price to FIRST, and the test NAME runs BODY and expects the price to be WANT."""

    command: str
    files: dict[str, str]
    crash: str
    """A statement that fails, but not by an assertion."""


# The slots of each state, beside those of `red`.
STATES = {
    "red": {},
    "green": {"WANT": "1"},
    "crashing": {},
    "missing": {"NAME": "renamed"},
    "broken": {"BODY": "((("},
    "polluted": {"FIRST": "3", "WANT": "1"},
}
_JAVASCRIPT = """let price = 1;
describe('cart (eur)', () => {
  it('first', () => { price = FIRST; });
  it('NAME', () => { BODY; assert.strictEqual(price, WANT); });
  it('total twice', () => {});
});
"""
_REQUIRE = "const assert = require('assert');\n"
_JAVA = """package shop;
import org.junit.jupiter.api.*;
class CartTest {
  static int price = 1;
  @Test void NAME() { BODY; Assertions.assertEquals(WANT, price); }
  @Test void totalTwice() {}
}
"""
_POM = """<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId>
<version>1</version><properties><maven.compiler.source>11</maven.compiler.source>
<maven.compiler.target>11</maven.compiler.target></properties><dependencies><dependency>
<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version></dependency>
</dependencies><build><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build></project>
"""


def _package(script, path, head):
    return {"package.json": json.dumps({"scripts": {"test": script}}), path: head + _JAVASCRIPT}


SHOPS = {
    "pytest": Shop(
        "python -m pytest -q tests",
        {
            "tests/test_cart.py": "price = [1]\ndef test_first():\n    price[0] = FIRST\n"
            "def test_NAME():\n    BODY\n    want = WANT\n    assert price[0] == want\n"
            "def test_total_twice():\n    pass\n"
        },
        "len(1)",
    ),
    "unittest": Shop(
        "python -m unittest discover -s tests",
        {
            "tests/test_cart.py": "import unittest\nprice = [1]\nclass Cart(unittest.TestCase):\n"
            "    def test_first(self):\n        price[0] = FIRST\n"
            "    def test_NAME(self):\n        BODY\n        self.assertEqual(price[0], WANT)\n"
            "    def test_total_twice(self):\n        pass\n"
        },
        "len(1)",
    ),
    "node": Shop(
        "node --test",
        {"test/cart.test.js": _REQUIRE + "const { describe, it } = require('node:test');\n" + _JAVASCRIPT},
        "null.x",
    ),
    "jest": Shop("npm test", _package("jest --ci", "test/cart.test.js", _REQUIRE), "null.x"),
    "vitest": Shop(
        "npm test", _package("vitest run --globals", "test/cart.test.mjs", "import assert from 'assert';\n"), "null.x"
    ),
    "mocha": Shop("npm test", _package("mocha test/*.js", "test/cart.js", _REQUIRE), "null.x"),
    "go": Shop(
        "go test ./...",
        {
            "go.mod": "module shop\ngo 1.20\n",
            "cart_test.go": 'package shop\nimport "testing"\nvar price = 1\n'
            "func TestFirst(t *testing.T) { price = FIRST }\n"
            'func TestCart(t *testing.T) { t.Run("NAME", func(t *testing.T) {\nBODY\n'
            'if price != WANT { t.Errorf("got %d, want %d", price, WANT) } }) }\n',
        },
        'if price > 0 { panic("no cart") }',
    ),
    "cargo": Shop(
        "cargo test --lib -- --test-threads=1",
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "use std::sync::atomic::{AtomicU8, Ordering::SeqCst};\n"
            "static PRICE: AtomicU8 = AtomicU8::new(1);\n#[test] fn first() { PRICE.store(FIRST, SeqCst) }\n"
            "#[test] fn NAME() { BODY; assert_eq!(PRICE.load(SeqCst), WANT) }\n#[test] fn total_twice() {}\n",
        },
        "None::<u8>.unwrap()",
    ),
    "maven": Shop("mvn -B test", {"pom.xml": _POM, "src/test/java/shop/CartTest.java": _JAVA}, '"".charAt(1)'),
    "ctest": Shop(
        "cmake -S . -B build && cmake --build build && ctest --test-dir build",
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(shop C)\nenable_testing()\n"
            'add_executable(cart cart.c)\nadd_test("NAME" cart)\nadd_test(total_twice true)\n',
            "cart.c": "int main(void) { BODY; return 1 != WANT; }\n",
        },
        "*(volatile int *)0 = 1",
    ),
}


def files_of(name, state):
    shop = SHOPS[name]
    slots = {"FIRST": "1", "WANT": "2", "NAME": "total", "BODY": "pass" if name in ("pytest", "unittest") else ""}
    slots |= {"BODY": shop.crash} if state == "crashing" else STATES[state]
    return {path: re.sub("|".join(slots), lambda found: slots[found[0]], text) for path, text in shop.files.items()}


def reader(files):
    return lambda path: files[path].encode() if path in files else None


def run(files, script, variables=None, folder=None, seconds=200):
    """Runs a script on these files. A folder that is given keeps its build."""
    with tempfile.TemporaryDirectory() as fresh:
        folder = Path(folder or fresh)
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            if not (folder / path).exists() or (folder / path).read_text() != text:
                (folder / path).write_text(text)
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "COV"))}
        environment |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": "1"}
        environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NO_COLOR": "1", **(variables or {})}
        done = subprocess.run(
            ["timeout", str(seconds), "sh", "-c", script],
            cwd=folder, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False,
        )  # fmt: skip
        paths = [path for path in folder.rglob("TEST-*.xml") if REPORT_FILES.search(str(path))]
        reports = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
        return Ended(done.returncode, done.stdout.replace(str(folder), "/shop"), reports, done.returncode == 124)


def live(name, folder=None):
    return lambda state, script, variables=None: run(files_of(name, state), script, variables, folder)


def replayed(name):
    """Answers only the very commands that were recorded."""
    runs = json.loads((RECORDED / f"{name}.json").read_text())

    def replay(state, script, variables=None):
        status, output, reports = runs[f"{state}{'' if variables else ' in CI'}: {script}"]
        return Ended(status, "\n".join(output), {path: text.encode() for path, text in reports.items()})

    return replay


def verdicts(name, runs):
    """What each experiment shows of the failure in the red state's log."""

    command = SHOPS[name].command

    def target_at(state, log):
        failure = next((each for each in failures_in(log.output, command) if each.tests), None)
        return failure and target_for(failure, None, reader(files_of(name, state)))

    def judged(target, state, whole, after=()):
        return target.judge(runs(state, target.script(whole, after), target.variables), whole)

    # Maven would otherwise go to the network.
    target = target_at("red", runs("red", command.replace("mvn ", "mvn -o ")))
    seen = {state: judged(target, state, False) for state in ("red", "green", "crashing", "missing", "broken")}
    seen |= {f"whole {state}": judged(target, state, True) for state in ("green", "missing")}
    # The polluted test expects another price, so its failure is not the red state's.
    polluted = runs("polluted", target.script(True), target.variables)
    target = (polluted.status and target_at("polluted", polluted)) or target
    seen["whole polluted"] = target.judge(polluted, True)
    if before := seen["whole polluted"].ran_before:
        seen |= {"alone": judged(target, "polluted", False), "after": judged(target, "polluted", False, before)}
    return seen


def _record(name, folder):
    runs, real = {}, live(name, folder)

    def recording(state, script, variables=None):
        ended = real(state, script, variables)
        # Stack frames and properties name the recording machine's folders.
        lines = [
            line for line in ended.output.split("\n") if not re.match(r"\s+at .*(?:node_modules|node:|\.java)", line)
        ]
        reports = {
            path: re.sub(r'(?s)<properties>.*</properties>|\n\tat [^\n<\]]*| hostname="[^"]*"', "", data.decode())
            for path, data in ended.reports.items()
        }
        lines = [re.sub(r"/(?:tmp|root)/\S*/(?=node_modules|src/)", "/opt/", line) for line in lines]
        runs[f"{state}{'' if variables else ' in CI'}: {script}"] = ended.status, lines, reports
        return ended

    verdicts(name, recording)
    (RECORDED / f"{name}.json").write_text(json.dumps(runs, indent=0, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as kept:
        # Configuring takes CMake long, and it writes no reports that could go stale.
        _record(sys.argv[1], kept if sys.argv[1] == "ctest" else None)
