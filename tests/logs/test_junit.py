"""The pytest report and log are from one real run. The other reports are typed."""

import pytest

from tailplane.facts.errors import BadInput
from tailplane.logs.junit import MAX_REPORT_BYTES, read_report, with_reports
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import MARKER, Redactor
from tailplane.logs.scan import scan
from tests.support.failures import FIXTURES

REPORT = (FIXTURES.parent / "junit" / "pytest.xml").read_text(encoding="utf-8")
LOG = (FIXTURES.parent / "junit" / "pytest.log").read_text(encoding="utf-8")
SILENT = "running the suite\n##[error]Process completed with exit code 1.\n"
TOTALS = ("tests/test_invoice.py::test_total[guest]", "tests/test_invoice.py::test_total[member]")
HALF = ("tests/test_invoice.py::TestRounding::test_half",)
FLAKED = '<testcase classname="shop.RatesTest" name="refresh"><flakyFailure message="no reply"/></testcase>'


def first_pass(log, *reports):
    found = scan(clean([log.encode()], Redactor())).first_pass()
    return with_reports(found, [read_report(each.encode(), "report.xml") for each in reports], Redactor())


def suite(cases, name="all"):
    return f'<testsuites><testsuite name="{name}">{cases}</testsuite></testsuites>'


def failed(classname, name, text="", attributes=""):
    return f'<testcase classname="{classname}" name="{name}"><failure {attributes}>{text}</failure></testcase>'


def test_a_report_names_the_causes_that_the_log_leaves_out():
    result = first_pass(SILENT, REPORT)
    missing, rounding = result.failures[:2]
    assert (missing.summary, missing.tests, missing.count) == ("KeyError: 'currency'", TOTALS, 2)
    assert missing.locations[0] == "billing/invoice.py:2"
    assert (rounding.tests, rounding.reproduce) == (HALF, f"pytest {HALF[0]}")
    assert result.diagnosis.root_cause == "KeyError: 'currency'"


def test_what_only_a_report_shows_cites_no_log_line():
    top = first_pass(SILENT, REPORT).failures[0]
    assert (top.evidence, top.because) == ((), ("Read from the test report report.xml.",))


def test_a_report_and_its_log_give_the_same_fingerprints():
    from_log = [each.fingerprint for each in first_pass(LOG).failures]
    assert [each.fingerprint for each in first_pass(SILENT, REPORT).failures[:2]] == from_log


def test_what_the_log_shows_is_not_counted_twice():
    result = first_pass(LOG, REPORT, REPORT)
    assert [(each.tests, each.count) for each in result.failures] == [(TOTALS, 2), (HALF, 1)]
    assert result.diagnosis == first_pass(LOG).diagnosis


def test_an_error_in_the_log_stays_ahead_of_the_reports():
    result = first_pass(f"a.c:3:5: error: no such member\n{SILENT}", REPORT)
    assert [each.category for each in result.failures] == ["compile", "test", "test"]


def test_a_report_with_no_failure_changes_nothing():
    assert first_pass(LOG, suite('<testcase name="a"/><testcase name="b"><skipped/></testcase>')) == first_pass(LOG)


@pytest.mark.parametrize(
    ("report", "test", "summary", "place"),
    [
        (
            suite(failed("a.CartTest", "sum", "java.lang.IllegalStateException: shut\n\tat a.Cart.sum(Cart.java:9)")),
            "a.CartTest.sum",
            "IllegalStateException: shut",
            "Cart.java:9",
        ),
        (
            suite(failed("a/cart", "TestSum", "=== RUN   TestSum\n    cart_test.go:6: got 2, want 3"), "a/cart"),
            "TestSum",
            "got 2, want 3",
            "cart_test.go:6",
        ),
        (
            suite(failed("cart sums", "cart sums", "TypeError: no amount\n    at sum (src/cart.js:2:9)")),
            "cart sums",
            "TypeError: no amount",
            "src/cart.js:2",
        ),
        (
            suite(failed("shop", "cart::sums", "thread 'cart::sums' panicked at src/lib.rs:2:5:\nno amount")),
            "cart::sums",
            "no amount",
            "src/lib.rs:2",
        ),
        (
            '<testsuite xmlns="urn:x"><testcase classname="Cart" name="sum" file="cart.lua">'
            '<error message="no amount"/></testcase></testsuite>',
            "Cart.sum",
            "no amount",
            "cart.lua",
        ),
    ],
)
def test_each_tools_report_gives_the_test_message_and_place(report, test, summary, place):
    top = first_pass(SILENT, report).failures[0]
    assert top.tests == (test,)
    assert top.summary.endswith(summary)
    assert top.locations[0].endswith(place)


def test_the_parent_of_a_failed_subtest_is_no_second_failure():
    cases = failed("cart", "TestSum") + failed("cart", "TestSum/empty", "    cart_test.go:6: got 2")
    assert [each.tests for each in first_pass(SILENT, suite(cases, "cart")).failures if each.tests] == [
        ("TestSum/empty",)
    ]


def test_a_test_that_passed_on_a_rerun_is_flaky_and_not_the_diagnosis():
    result = first_pass(LOG, suite(FLAKED))
    assert (result.failures[-1].attribution, result.failures[-1].tests) == ("flaky", ("shop.RatesTest.refresh",))
    assert result.diagnosis == first_pass(LOG).diagnosis


@pytest.mark.parametrize(
    "cases",
    [
        FLAKED + failed("shop.RatesTest", "load", attributes='message="no reply"'),
        FLAKED.replace("<flakyFailure", '<failure message="no reply"/><rerunFailure'),
        failed("a.B", "twin", attributes='message="no reply"') + '<testcase classname="a.B" name="twin"/>',
    ],
)
def test_a_cause_with_a_lasting_failure_is_not_flaky(cases):
    top = first_pass(SILENT, suite(cases)).failures[0]
    assert (top.summary, top.attribution) == ("no reply", "unknown")


def test_secrets_and_escapes_in_a_report_are_removed():
    token = "ghp_" + "a1" * 18
    result = first_pass(SILENT, suite(failed("a.B", "c", attributes=f'message="#x1B[31mbad {token}"')))
    assert result.failures[0].summary == f"bad {MARKER}"


@pytest.mark.parametrize(
    "saved",
    [
        REPORT.encode("utf-8-sig"),
        REPORT.replace("\n", "\r\n").encode(),
        f"\n{REPORT}".encode(),
        f"\n{REPORT}".encode("utf-8-sig"),
        REPORT.encode("utf-16"),
        REPORT.replace("utf-8", "utf-16").encode("utf-16"),
        REPORT.replace("utf-8", "utf-16").encode(),
    ],
    ids=["bom", "crlf", "blank line", "bom and blank line", "saved again as utf-16", "utf-16", "wrongly declared"],
)
def test_a_report_reads_the_same_however_it_was_saved(saved):
    assert read_report(saved, "r.xml") == read_report(REPORT.encode(), "r.xml")


def test_a_declared_encoding_is_honoured():
    report = '<?xml version="1.0" encoding="ISO-8859-1"?>' + suite(failed("a", "café"))
    assert read_report(report.encode("latin-1"), "r.xml").cases[0].name == "café"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\xef\xbb\xbf\n", "is empty"),
        (REPORT.encode()[:400], "is not well-formed"),
        (b'<?xml version="1.0" encoding="nonesuch"?><testsuite/>', "is not well-formed"),
        (b"<coverage/>", "is not a JUnit report"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>', "declares XML entities"),
    ],
    ids=["empty", "cut short", "unknown encoding", "another format", "entities"],
)
def test_a_bad_report_is_refused_by_name_and_cause(data, cause):
    with pytest.raises(BadInput, match=rf"r\.xml {cause}"):
        read_report(data, "r.xml")


def test_a_huge_report_is_refused():
    with pytest.raises(BadInput, match="too large"):
        read_report(bytes(MAX_REPORT_BYTES + 1), "r.xml")
