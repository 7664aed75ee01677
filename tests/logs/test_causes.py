"""Telling a cause from what surrounds it. Every sample is typed, not captured."""

import pytest

from tailplane.facts.errors import BadInput
from tailplane.logs.advice import suggest_fix
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import MARKER, Redactor
from tailplane.logs.scan import scan
from tests.support.failures import failures_in

PREAMBLE = "Image: ubuntu\nRegion: north\nComplete job name: all\n"
EXIT = "Process completed with exit code 1."


def only(text, command=None, best=""):
    (failure,) = failures_in(text, command, best)
    return failure


def test_a_wrappers_error_gives_way_to_the_childs():
    failure = only(
        "--- FAIL: TestSync (1s)\n    a_test.go:7: sync error: exit status 2\n        stderr:\n"
        "        │ Error: cannot fetch the index\n        │ dial tcp: no such host"
    )
    assert (failure.category, failure.summary) == ("network", "Error: cannot fetch the index: dial tcp: no such host")
    assert failure.tests == ("TestSync",)


def test_a_subprocess_explains_the_traceback_below_it():
    text = (
        'frob: cannot open the ledger\nTraceback (most recent call last):\n  File "a.py", line 1, in f\n'
        "subprocess.CalledProcessError: Command 'frob' returned non-zero exit status 1."
    )
    assert only(text).summary == "frob: cannot open the ledger"


def test_a_conflict_marker_is_named_as_the_cause():
    failure = only(
        'Traceback (most recent call last):\n  File "/v/site-packages/shop/cart.py", line 9\n    <<<<<<< HEAD\n'
        "SyntaxError: invalid syntax\nThe above exception was the direct cause of the following exception:\n"
        'Traceback (most recent call last):\n  File "/v/site-packages/tool.py", line 2\nRuntimeError: no docs',
        best="no docs",
    )
    assert failure.summary.startswith("Unresolved merge conflict")
    assert " at shop/cart.py:9 " in suggest_fix(failure)


@pytest.mark.parametrize(
    "text",
    [
        "error[E0407]: no method\n --> /h/.cargo/registry/dep/lib.rs:3:1\nhelp: remove this method",
        "FAILED a.py::test_a - KeyError: 1\n",
        "a.Boom: no ledger\n\tat scala.Function1.apply(lib.scala:3)",
    ],
)
def test_advice_never_points_into_a_dependency(text):
    failure = only(text)
    fix = suggest_fix(failure.model_copy(update={"locations": ("/v/site-packages/lib.py:3", *failure.locations)}))
    assert "lib." not in fix
    assert "remove" not in fix


def test_a_projects_folder_is_not_taken_for_gos_own():
    assert " at /w/src/runtime/a.c:3." in suggest_fix(only("/w/src/runtime/a.c:3:1: error: 'b.h' file not found"))


@pytest.mark.parametrize(
    ("script", "output"),
    [('test "failure" = "success"', ""), ("./gate", "Error: One or more required jobs failed\n")],
)
def test_a_gate_job_says_that_another_failed(script, output):
    failure = only(f"{PREAMBLE}Run {script}\n{output}{EXIT}", script)
    assert "another job" in failure.summary
    assert "that job's log" in suggest_fix(failure)
    assert failure.reproduce is None


@pytest.mark.parametrize(("output", "cause"), [("", EXIT), ("3 stale rows\n", "3 stale rows")])
def test_the_runners_preamble_is_never_the_cause(output, cause):
    log = f"{PREAMBLE}##[group]Run frob\nfrob\n##[endgroup]\n{output}##[error]{EXIT}\n"
    assert [each.summary for each in scan([log.encode()]).first_pass().failures] == [cause]


@pytest.mark.parametrize(
    ("text", "command", "category"),
    [
        ("a.md:4:Line too long", "npm test", "lint"),
        ("ReferenceError: total is not defined", "npm test", "test"),
        ("fatal: bad object 12ab", None, "config"),
        ("entry 4 is out of order", "./verify-list", "lint"),
    ],
)
def test_an_unknown_tools_error_gets_a_category(text, command, category):
    assert only(text, command).category == category


@pytest.mark.parametrize(
    ("command", "offered"),
    [
        ("for f in *.log; do cat $f; done", None),
        ("cat out.log | tail -n 50", None),
        ('if [ "$A" = 1 ]; then make; fi', None),
        ('bash -c "', None),
        ("travis_retry make all || travis_terminate 1", "make all"),
        ('check "${ARCHIVE}" --strict; RESULT=$?', None),
        ("make test DB=$DB", None),
        ("OUT=build; make -C $OUT -I $PWD", "OUT=build; make -C $OUT -I $PWD"),
        ("frob --match '^a$b'", "frob --match '^a$b'"),
        ("cd web && make all", "cd web && make all"),
    ],
)
def test_only_a_command_that_does_the_work_is_offered(command, offered):
    assert only("frob: cannot open the ledger", command).reproduce == offered


def test_passed_and_skipped_checks_are_not_the_cause():
    text = "rejects invalid rows: OK (0.1s)\nSkipping the missing rows\ndocs/a.md:3: row 4 is out of order"
    failure = only(text)
    assert (failure.summary, failure.locations) == ("docs/a.md:3: row 4 is out of order", ("docs/a.md:3",))


def test_an_indented_note_is_part_of_the_diagnostic_above():
    assert only("# shop\na.go:9:2: total redeclared\n\ta.go:4:2: other declaration").summary == "total redeclared"


def test_cargos_closing_line_is_no_second_cause():
    verdict = "FAIL [ 0.1s] shop sums"
    text = f"{verdict}\nthread 'sums' panicked at a.rs:1:1:\nno rate\nSummary [ 1s]\n{verdict}\nerror: test run failed"
    assert only(text).summary == "no rate"


@pytest.mark.parametrize(
    ("text", "summary", "remedy"),
    [
        ("Please run make tidy on:\nsrc/a.c", "Please run make tidy on: src/a.c", "Please run make tidy on: src/a.c"),
        ("Error: the index is stale. Run `make index`", "Error: the index is stale.", "Run `make index`"),
        ("fatal: no upstream\nTo set one, use:\n\n\tgit push -u", "fatal: no upstream", "To set one, use: git push -u"),
        ("error: failed to run `frob`", "error: failed to run `frob`", None),
    ],
)
def test_the_cause_and_the_remedy_are_told_apart(text, summary, remedy):
    failure = only(text, "make style")
    assert (failure.summary, failure.remedy) == (summary, remedy)


@pytest.mark.parametrize("end", [b"", b"\r", b"\n"])
def test_lines_that_end_in_a_bare_carriage_return_are_refused(end):
    with pytest.raises(BadInput, match="carriage return"):
        list(clean([b"building\rerror: no ledger\rcleaning up", end], Redactor()))


def test_a_bar_with_many_captions_is_no_reason_to_refuse():
    assert b"".join(clean([b"fetch\runpack\rlink\nerror"], Redactor())) == b"link\nerror\n"


@pytest.mark.parametrize(
    "line", ["password: {}", "  DB_PASSWORD: {}", "- client_secret: '{}'", '  "password": "{}",', "db.password={}"]
)
def test_a_plain_word_in_a_dump_is_hidden(line):
    assert Redactor().redact(f"a\n{line.format('swordfish')}\nb") == f"a\n{line.format(MARKER)}\nb"


@pytest.mark.parametrize(
    "line",
    [
        "  password: string",
        "  password: str",
        "    password: SecretStr",
        "  password: hashedValue",
        "password: required",
        "password: must not be blank",
        "  id-token: write",
        "token: identifier",
        "    password=given",
    ],
)
def test_types_and_remarks_about_a_password_stay(line):
    assert Redactor().redact(line) == line


@pytest.mark.parametrize("value", ["x", "pw", "123"])
def test_a_password_is_hidden_however_short(value):
    assert Redactor().redact(f"password: {value}") == f"password: {MARKER}"


def test_a_very_long_value_is_judged_without_backtracking():
    assert Redactor().redact(f"token={'key' * 100_000}+1") == f"token={MARKER}"


@pytest.mark.parametrize(("option", "advice"), [("--no-index", "drop `--no-index`"), ("-q", "Correct the name")])
def test_no_registry_is_said_to_lack_what_it_may_not_have_been_asked_for(option, advice):
    fix = suggest_fix(only("ERROR: No matching distribution found for tea", f"pip install {option} tea"))
    assert advice in fix
    assert "registry has" not in fix
