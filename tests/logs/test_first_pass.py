"""What a first pass quotes. Every sample is typed, not captured."""

from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
from tests.support.forges.gitlab_trace import trace

TWO_CAUSES = """\
=================================== FAILURES ===================================
__________________________________ test_guest __________________________________
>       code = order["currency"]
E       KeyError: 'currency'

shop/invoice.py:5: KeyError
_________________________________ test_refresh _________________________________
>       wait()
E       TimeoutError: no reply

tests/test_rates.py:3: TimeoutError
=========================== short test summary info ============================
FAILED tests/test_invoice.py::test_guest - KeyError: 'currency'
FAILED tests/test_rates.py::test_refresh - TimeoutError: no reply
"""
TAP = """\
not ok 1 - works
  ---
  duration_ms: 1.5
  location: '/w/a.test.js:2:1'
  failureType: 'testCodeFailure'
  error: |-
    Expected values to be strictly equal:

    null !== 'ok'

  code: 'ERR_ASSERTION'
  ...
"""


def read(command, output):
    diagnosis = scan(clean([trace(command, output).encode()], Redactor())).first_pass().diagnosis
    return diagnosis, [cited.quote for cited in diagnosis.evidence]


def test_a_cause_is_quoted_with_its_statement_and_without_another_tests_error():
    _, quotes = read("pytest", TWO_CAUSES)
    assert '>       code = order["currency"]\nE       KeyError' in quotes[0]
    assert not any("TimeoutError" in quote or "summary info" in quote for quote in quotes)


def test_compared_values_are_whole_and_quoted():
    diagnosis, quotes = read("npm test", TAP)
    assert diagnosis.root_cause.endswith("null !== 'ok'")
    assert [quote.strip() for quote in quotes[:2]] == ["Expected values to be strictly equal:", "null !== 'ok'"]
    assert diagnosis.fix == ""


def test_gos_compiler_is_known_without_its_heading():
    for command, error in (("make", "undefined: x"), ("go build ./...", "label L defined twice")):
        diagnosis, quotes = read(command, f"./a.go:4:2: {error}")
        assert diagnosis.category == "compile"
        assert not any("Cleaning up" in quote or "Job failed" in quote for quote in quotes)


def test_a_gate_is_quoted_by_its_one_line():
    assert read("./gate", "Some required jobs failed")[1] == ["Some required jobs failed"]
