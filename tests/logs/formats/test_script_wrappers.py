"""The message inside a wrapper or a check. The samples are written from knowledge of each tool's format."""

import shutil
import subprocess
import sys

import pytest

from tests.support.failures import failures_in, fixture

EXIT = "\nError: Process completed with exit code 1."
DIFF = (
    "diff --git a/api/schema.json b/api/schema.json\nindex 1a2b3c4..5d6e7f8 100644\n--- a/api/schema.json\n"
    '+++ b/api/schema.json\n@@ -1,2 +1,2 @@\n-  "error": "cannot connect"\n+  "error": "fatal: not found"'
)
UPDATER = "updater | 2026/01/02 03:04:05 {} <job_7> {}\n"
TABLE = (
    "Dependabot encountered '1' error(s) during execution, please check the logs for more details.\n+---+\n{}\n+---+"
)

# The text, then the first failure's category and summary.
SAMPLES = {
    "git diff": (DIFF + EXIT, "lint", "Files differ: api/schema.json"),
    "git diff, explained": (
        f"{DIFF}\nGenerated code is out of date{EXIT}",
        "lint",
        "Generated code is out of date (api/schema.json)",
    ),
    "diff -u": (
        "--- go.sum.orig\t2026-01-02\n+++ go.sum\t2026-01-02\n@@ -1 +1 @@\n-a v1\n+a v2" + EXIT,
        "lint",
        "Files differ: go.sum",
    ),
    "git diff --stat": (
        "".join(f" {name}.c | 2 +-\n" for name in "abcde") + " 5 files changed, 5 insertions(+), 5 deletions(-)" + EXIT,
        "lint",
        "5 files changed, 5 insertions(+), 5 deletions(-): a.c, b.c, c.c and 2 more",
    ),
    "git status --porcelain": (
        " M dist/app.js\n?? dist/new.js\nThe working tree is dirty" + EXIT,
        "lint",
        "The working tree is dirty (dist/app.js, dist/new.js)",
    ),
    "git status": (
        'Changes not staged for commit:\n  (use "git add <file>..." to update)\n\tmodified:   go.mod\n'
        'no changes added to commit (use "git add")' + EXIT,
        "lint",
        "Files differ: go.mod",
    ),
    "gofmt -l": ("+ gofmt -s -l .\ncart/sum.go\nmain.go" + EXIT, "lint", "Files differ: cart/sum.go, main.go"),
    "a hook's files": (
        "fix end of files.....Failed\n- hook id: eof\n- exit code: 1\n- files were modified by this hook\n"
        "Fixing a/b.md",
        "lint",
        "pre-commit hook eof: files were modified by this hook: a/b.md",
    ),
    "a hook's diff": (
        "tidy.....Failed\n- hook id: tidy\n- files were modified by this hook\npre-commit hook(s) made changes.\n"
        f"All changes made by hooks:\n{DIFF}{EXIT}",
        "lint",
        "pre-commit hook tidy: files were modified by this hook: api/schema.json",
    ),
    "a hook's finding": (
        "large files.....Failed\n- hook id: large\n- exit code: 1\ndemo.mp4 (900 KB) exceeds 500 KB.",
        "lint",
        "pre-commit hook large failed: demo.mp4 (900 KB) exceeds 500 KB.",
    ),
    "Dependabot's reason": (
        UPDATER.format("INFO", "The latest possible version of six that can be installed is 1.0")
        + TABLE.format("| security_update_not_possible |"),
        "dependency",
        "Dependabot: security_update_not_possible: The latest possible version of six that can be installed is 1.0.",
    ),
    "Dependabot's exception": (
        UPDATER.format("ERROR", "Error processing six (Dependabot::HelperFailed)")
        + UPDATER.format("ERROR", "The lock file is corrupt")
        + TABLE.format("| six | unknown_error |"),
        "dependency",
        "Dependabot: unknown_error for six: The lock file is corrupt.",
    ),
    "pip": (
        "Collecting fastsum==2.0\n  error: subprocess-exited-with-error\n  ╰─> [3 lines of output]\n"
        "      running egg_info\n      error: can't find Rust compiler\n      [end of output]\n"
        "  note: This error originates from a subprocess\nERROR: Failed building wheel for fastsum",
        "dependency",
        "error: can't find Rust compiler (building fastsum==2.0)",
    ),
    "uv": (
        "  × Failed to build `fastsum==2.0`\n  ├─▶ The build backend returned an error\n"
        "  ╰─▶ Call to `b.build_wheel` failed (exit status: 1)\n      [stderr]\n"
        "      Traceback (most recent call last):\n"
        "        File \"<string>\", line 1, in <module>\n      ModuleNotFoundError: No module named 'distutils'\n"
        "      hint: This usually indicates a problem with the package",
        "dependency",
        "ModuleNotFoundError: No module named 'distutils' (building fastsum==2.0)",
    ),
    "Poetry's build": (
        "  ChefBuildError\n  Backend subprocess exited when trying to invoke build_wheel\n  running build\n"
        "  Error: sum_config executable not found.\nNote: This error originates from the build backend, and is likely "
        "not a problem with poetry but with fastsum (2.0) not supporting PEP 517 builds.",
        "dependency",
        "Error: sum_config executable not found. (building fastsum (2.0))",
    ),
    "Poetry's solver": (
        "Because a (1.0) depends on six (<1)\n and shop depends on six (>=2), version solving failed.",
        "dependency",
        "Because a (1.0) depends on six (<1) and shop depends on six (>=2), version solving failed.",
    ),
    "node-gyp": (
        "npm error code 1\nnpm error path /w/node_modules/@a/sum\nnpm error command failed\n"
        "npm error command sh -c node-gyp rebuild\nnpm error gyp info using node@22\n"
        "npm error gyp ERR! configure error\nnpm error gyp ERR! stack Error: Could not find any Python installation\n"
        "npm error gyp ERR! not ok",
        "dependency",
        "Error: Could not find any Python installation (building @a/sum)",
    ),
    "Yarn": (
        "error /w/node_modules/fastsum: Command failed.\nExit code: 1\nCommand: node-gyp rebuild\nOutput:\n"
        "gyp ERR! build error\ngyp ERR! stack Error: not found: make",
        "dependency",
        "Error: not found: make (building fastsum)",
    ),
    "pnpm": (
        ".../node_modules/fastsum install$ node get.js\n.../node_modules/fastsum install: Error: no binary for arm64\n"
        ".../node_modules/fastsum install: Failed",
        "dependency",
        "Error: no binary for arm64 (building fastsum)",
    ),
    "a gem": (
        "Gem::Ext::BuildError: ERROR: Failed to build gem native extension.\ncurrent directory: /g/gems/pg-1.5/ext\n"
        "Can't find the 'libpq-fe.h header\n*** extconf.rb failed ***\nAn error occurred while installing pg (1.5)",
        "dependency",
        "Can't find the 'libpq-fe.h header (building pg-1.5)",
    ),
    "RSpec outside examples": (
        "An error occurred while loading ./spec/a_spec.rb.\nFailure/Error: Cart.new\nNameError:\n"
        "  uninitialized constant Cart\n# ./spec/a_spec.rb:3:in `<top>'\nNo examples found.",
        "test",
        "NameError: uninitialized constant Cart",
    ),
    "xdist": (
        "Fatal Python error: Segmentation fault\nworker 'gw1' crashed while running 'a.py::test_b'\n"
        "FAILED a.py::test_b",
        "test",
        "worker 'gw1' crashed while running 'a.py::test_b' (Fatal Python error: Segmentation fault)",
    ),
    "pytest's own crash": (
        "INTERNALERROR> Traceback (most recent call last):\nINTERNALERROR> KeyError: 'shard'",
        "test",
        "INTERNALERROR> KeyError: 'shard'",
    ),
    "Vitest": (
        '⎯⎯⎯ Unhandled Rejection ⎯⎯⎯\nError: closed\nThis error originated in "a.test.ts" test file.\n⎯⎯⎯⎯⎯',
        "test",
        "Error: closed (unhandled, while a.test.ts ran)",
    ),
    "Playwright inside Playwright": (
        "  1) a.spec.ts:1:1 › inner ───\n    Error: meant\n  1 failed\n    a.spec.ts:1:1 › inner\n  1 passed\n"
        "  1) b.spec.ts:2:1 › outer ───\n    Error: unequal\n    Expected: 1\n    Received: 2\n  1 failed\n"
        "    b.spec.ts:2:1 › outer",
        "test",
        "Error: unequal (Expected: 1, Received: 2)",
    ),
    "a missing browser": (
        "browserType.launch: Executable doesn't exist at /c/chrome",
        "dependency",
        "browserType.launch: Executable doesn't exist at /c/chrome",
    ),
    "github-script": (
        "ReferenceError: pr is not defined\n    at eval (x.js:1:1)\n"
        "Error: Unhandled error: ReferenceError: pr is not defined",
        "config",
        "ReferenceError: pr is not defined",
    ),
    "tape": (
        "not ok 2 sums\n  ---\n    operator: equal\n    expected: 3\n    actual: |-\n      2\n  ...",
        "test",
        "not ok 2 sums (expected: 3, actual: 2)",
    ),
    "testthat": (
        "── Failure ('test-a.R:3:3'): sums ─────\ntotal (`actual`) not equal to 3.\n[ FAIL 1 | PASS 2 ]\n"
        "Error: Test failures",
        "test",
        "sums: total (`actual`) not equal to 3.",
    ),
    "run-tests.php": (
        "========DIFF========\n001+ int(2)\n001- int(3)\n========DONE========\nFAIL Sums [t/a.phpt]\n"
        "EXPECTED FAILED TEST SUMMARY\nKnown [t/b.phpt]\n" + "=" * 30 + "\nFAILED TEST SUMMARY\nSums [t/a.phpt]",
        "test",
        "Sums: int(2)",
    ),
    "ExUnit": (
        "  1) test sums (CartTest)\n     test/cart_test.exs:4\n     Assertion with == failed\n     left:  2\n"
        "     right: 3",
        "test",
        "Assertion with == failed (left: 2, right: 3)",
    ),
    "prove": (
        "#   Failed test 'adds'\n#   at t/a.t line 1.\n#          got: '2'\n#     expected: '3'\n"
        "# Looks like you failed",
        "test",
        "Failed test 'adds': got: '2', expected: '3'",
    ),
    "Sphinx": (
        "/w/docs/a.rst:4: WARNING: undefined label: 'cart'\n"
        "build finished with problems, 1 warning (with warnings treated as errors).",
        "lint",
        "undefined label: 'cart'",
    ),
    "older Sphinx": ("Warning, treated as error:\n/w/a.rst:4:Title too short.", "lint", "Title too short."),
    "MkDocs": ("WARNING -  a.md links to b.md\nAborted with 1 warnings in strict mode!", "lint", "a.md links to b.md"),
    "codespell": ("./a.py:3: teh ==> the", "lint", "Misspelling: teh ==> the"),
    "typos": ("error: `teh` should be `the`\n  --> ./a.md:3:1", "lint", "`teh` should be `the`"),
    "cspell": ("a.md:3:1 - Unknown word (teh)", "lint", "Unknown word (teh)"),
    "lychee": (
        "[404] https://a.example/x | Not Found\n🔍 2 Total 🚫 1 Error",
        "lint",
        "[404] https://a.example/x | Not Found",
    ),
    "markdownlint": ("a.md:3:81 MD013/line-length Line length", "lint", "MD013/line-length Line length"),
    "stylelint": (
        "a.css\n  3:1  ✖  Unexpected empty block  block-no-empty",
        "lint",
        "Unexpected empty block (block-no-empty)",
    ),
    "Biome": (
        "a.ts:3:1 lint/style/useConst  FIXABLE  ━━━━\n  ! A warning.\nb.ts:1:1 lint/suspicious/noDebugger ━━━━\n"
        "  × No debugger.",
        "lint",
        "No debugger. (lint/suspicious/noDebugger)",
    ),
    "an unknown linter": ("a.page:3: PG004 End with a period", "lint", "a.page:3: PG004 End with a period"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_headline_is_the_innermost_message(name):
    text, category, summary = SAMPLES[name]
    first = failures_in(text)[0]
    assert (first.category, first.summary) == (category, summary)


@pytest.mark.parametrize(
    "before",
    [
        DIFF,
        "Fast-forward\n a.c | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)",
        " M dist/app.js",
        "/w/docs/a.rst:4: WARNING: undefined label: 'cart'\nbuild succeeded, 1 warning.",
        "  ╰─> [1 lines of output]\n  error: invalid command 'bdist_wheel'\n  note: This error originates from a "
        "subprocess\nSuccessfully installed six-1.0",
    ],
)
def test_what_a_passing_script_prints_too_is_no_verdict(before):
    (failure,) = failures_in(f"{before}\nfatal: the tag v2 already exists{EXIT}", best="fatal: the tag")
    assert failure.summary == "fatal: the tag v2 already exists"


@pytest.mark.parametrize(
    "closing",
    [
        " NX   Running target build for 3 projects failed",
        "Failed tasks:",
        "ERROR  run failed: command  exited (1)",
        "web#build: command (/w/web) /bin/pnpm run build exited (1)",
        "lerna ERR! npm run build exited 1 in 'web'",
        "py312: exit 1 (0.52 seconds) /w> python check.py pid=31",
        "  py312: FAIL code 1 (3.10=setup[2.58]+cmd[0.52] seconds)",
        "  evaluation failed :( (3.20 seconds)",
        "nox > Session tests-3.12 failed.",
        "nox > Command python check.py failed with exit code 1",
        " ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL  web@1.0.0 build: `node b.js`",
    ],
)
def test_a_task_runners_closing_words_are_not_the_cause(closing):
    first = failures_in(f"The bundle is 12 kB over its budget\n{closing}{EXIT}", best=closing)[0]
    assert first.summary == "The bundle is 12 kB over its budget"


def printed(folder, *command):
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    assert done.returncode
    return done.stdout


CHILD = "echo 'error: the tag v2 is taken' >&2; for n in a b c d; do echo tidied $n >&2; done; exit 2"


def test_a_python_scripts_failed_child_speaks_for_it(tmp_path):
    text = printed(
        tmp_path, sys.executable, "-c", "import subprocess as s, sys; s.check_call(sys.argv[1:])", "sh", "-c", CHILD
    )
    assert failures_in(text, best="CalledProcessError")[0].summary == "error: the tag v2 is taken"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_node_scripts_failed_child_speaks_for_it(tmp_path):
    (tmp_path / "tag.sh").write_text(CHILD)
    text = printed(tmp_path, "node", "-e", "require('child_process').execSync('sh tag.sh', {stdio: 'pipe'})")
    assert failures_in(text, best="Command failed")[0].summary == "error: the tag v2 is taken"


def test_pytests_one_line_reports_give_each_test_its_whole_message_and_place(tmp_path):
    name = "test_with_a_name_so_long_that_the_short_summary_has_little_room"
    (tmp_path / "test_x.py").write_text(f"def {name}_a():\n    assert 1 == 2\ndef {name}_b():\n    {{}}['key']\n")
    command = ("env", "COLUMNS=80", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", "--tb=line")

    found = failures_in(printed(tmp_path, *command))

    assert sorted((each.tests[0][-1], each.summary, each.locations[0][-11:]) for each in found) == [
        ("a", "assert 1 == 2", "test_x.py:2"),
        ("b", "KeyError: 'key'", "test_x.py:4"),
    ]


@pytest.mark.parametrize("best", ["***Failed", "--rerun-failed", "Errors while"])
def test_ctests_progress_and_closing_lines_are_no_second_cause(best):
    assert [each.summary for each in failures_in(fixture("ctest"), best=best)] == ["cart_total failed"]


def test_doctest_gives_the_values_or_the_exception(tmp_path):
    (tmp_path / "sums.txt").write_text(">>> 1 + 1\n3\n>>> 1 / 0\n1\n")
    assert [each.summary for each in failures_in(printed(tmp_path, sys.executable, "-m", "doctest", "sums.txt"))] == [
        "[doctest] sums.txt: Expected: 3 Got: 2",
        "[doctest] sums.txt: ZeroDivisionError: division by zero",
    ]
