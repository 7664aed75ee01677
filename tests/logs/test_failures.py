import random
import shlex
from typing import get_args

import pytest

from tailplane.facts.diagnosis import Category, Failure
from tailplane.logs.advice import suggest_fix
from tests.support.failures import FIXTURES, failures_in


def failing(messages):
    return "\n".join(f"FAILED tests/a.py::test_{n} - {message}" for n, message in enumerate(messages))


def test_ninety_tests_with_one_error_are_one_failure_and_come_first():
    many, one = failures_in(failing(["ValueError: no rate", *["KeyError: 'currency'"] * 90]))
    assert (many.summary, many.count, len(many.tests)) == ("KeyError: 'currency'", 90, 90)
    assert one.tests == ("tests/a.py::test_0",)


def test_results_are_bounded():
    assert len(failures_in(failing(f"KeyError: 'k{n}'" for n in range(60)))) == 60
    (failure,) = failures_in(failing(["KeyError: " + "x" * 100_000] * 150))
    assert (failure.count, len(failure.tests), len(failure.summary)) == (150, 150, 240)
    assert len(failure.evidence[0].quote) == 400
    assert failure.evidence[0].quote.endswith("…")


def test_a_compile_error_comes_before_failed_tests():
    failures = failures_in(failing(["KeyError: 'a'"]) + "\na.c:1:1: error: no type")
    assert [failure.category for failure in failures] == ["compile", "test"]


def test_errors_that_the_ranker_passes_over_are_not_failures():
    noise = 't.c:3:1: error: x\n.\n.\n.\n.\nTraceback (most recent call last):\n  File "a.py", line 1\nOSError: ok'
    (failure,) = failures_in(f"{noise}\n.\n.\nfrob: cannot open the ledger", best="frob")
    assert failure.summary == "frob: cannot open the ledger"


def test_unknown_output_skips_the_echoed_command_warnings_and_boilerplate():
    text = "$ frob --fail-fast\nwarning: cannot cache\nmake: *** [all] Error 2\nfrob: invalid option -z"
    (failure,) = failures_in(text, "frob --fail-fast")
    assert (failure.summary, failure.category) == ("frob: invalid option -z", "config")
    assert failure.evidence[0].first == 4


def test_a_ranked_frame_stands_for_its_error():
    (failure,) = failures_in("a.Boom: no ledger\n\tat a.B.c(B.java:3)\n\tat a.B.main(B.java:9)", best="main")
    assert (failure.summary, failure.locations[0]) == ("a.Boom: no ledger", "B.java:3")


def test_a_folders_name_does_not_set_the_category():
    assert failures_in("frob rejected src/tests/lint/a.txt")[0].category == "inconclusive"


def test_log_text_stays_one_argument():
    test = "a.py::test_a[$(touch x); 'y']"
    assert shlex.split(failures_in(f"FAILED {test} - assert 0")[0].reproduce) == ["pytest", test]
    assert failures_in("FAILED -pevil.py::test_a - assert 0")[0].reproduce is None


def test_logs_cut_and_spliced_anywhere_still_give_true_citations():
    chance = random.Random(1)
    logs = [path.read_text(encoding="utf-8").split("\n") for path in sorted(FIXTURES.glob("*.log"))]
    for _ in range(600):
        texts = ["start"] * chance.randrange(2)
        for log in chance.sample(logs, 2):
            start = chance.randrange(len(log))
            texts += [text for text in log[start : start + chance.randint(1, 30)] if chance.random() < 0.9]
        for failure in failures_in("\n".join(texts)):
            assert failure.summary
            assert all(cited.quote == "\n".join(texts[cited.first - 1 : cited.last]) for cited in failure.evidence)


@pytest.mark.parametrize("category", get_args(Category))
def test_the_fix_is_the_tools_remedy_or_nothing(category):
    failure = Failure(category=category, summary="x", fingerprint="0")
    assert suggest_fix(failure) == ""
    assert suggest_fix(failure.model_copy(update={"remedy": "Run `cargo fmt`"})) == "The tool says: Run `cargo fmt`"


def test_the_fix_names_the_place():
    failure = Failure(category="test", summary="No module named 'tax'", fingerprint="0", locations=("{0}.py:3",))
    assert suggest_fix(failure).endswith("correct the import at {0}.py:3.")
