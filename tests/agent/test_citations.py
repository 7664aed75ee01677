import pytest

from tailplane.agent.evidence.citations import DraftCitation, check_citation
from tailplane.agent.evidence.sources import Sources
from tailplane.facts.diagnosis import Citation, RejectedCitation
from tests.agent.support import CHANGED, ERROR, ERROR_LINE, LOG, assign


def check(source, first, quote, **settings):
    return check_citation(
        DraftCitation(source=source, first=first, last=first, quote=quote), Sources(assign(**settings))
    )


@pytest.mark.parametrize(
    ("claimed", "quote", "first", "last"),
    [
        (ERROR_LINE, ERROR, 102, 102),
        (3, "E KeyError:  'currency'", 102, 102),
        (-5, f"{ERROR_LINE}| {ERROR}", 102, 102),
        (10**12, "KeyError: 'currency'\nbilling/invoice.py:2", 102, 104),
        (ERROR_LINE, "Collecting rates==2.0.1", 1, 1),
        (1, "assert total(…) == 3", 101, 101),
        (1, "Killed", 105, 105),
    ],
)
def test_a_real_quote_is_anchored_and_stored_in_the_logs_own_words(claimed, quote, first, last):
    expected = Citation(source="log", first=first, last=last, quote="\n".join(LOG[first - 1 : last]))
    assert check("log", claimed, quote) == expected


@pytest.mark.parametrize(
    ("source", "quote", "reason"),
    [
        ("log", "KeyError: 'amount'", "not in this source"),
        ("log", "keyerror: 'CURRENCY'", "not in this source"),
        ("log", "KeyError.*currency", "not in this source"),
        ("log", f"{ERROR}\nProcess completed with exit code 1.", "not in this source"),
        ("log", CHANGED, "not in this source"),
        ("diff", ERROR, "not in this source"),
        ("billing/invoice.py", "return order['amount']\n}", "not in this source"),
        ("log", "", "too short"),
        ("log", "Error", "too short"),
        ("log", "102| E", "too short"),
        ("log", "K…e…y…E…r…r…o…r…c", "too short"),
        ("deploy.pem", "[redacted]", "too short"),
        ("deploy.pem", "NotARealKey0NotARealKey0", "not in this source"),
        ("billing/missing.py", CHANGED, "missing.py"),
        ("../billing/invoice.py", CHANGED, "invoice.py"),
    ],
)
def test_a_quote_that_proves_nothing_is_rejected(repository, source, quote, reason):
    rejected = check(source, ERROR_LINE, quote, repository=repository)
    assert isinstance(rejected, RejectedCitation)
    assert reason in rejected.reason


def test_the_diff_and_files_have_their_own_line_numbers(repository):
    assert check("diff", 2, CHANGED) == Citation(source="diff", first=5, last=5, quote=f"+{CHANGED}")
    assert check("./windows.txt", 9, "second line of two", repository=repository) == Citation(
        source="windows.txt", first=2, last=2, quote="second line of two"
    )


def test_a_file_cannot_be_cited_with_no_repository():
    assert "no repository" in check("billing/invoice.py", 2, CHANGED).reason


def test_a_repeated_line_is_anchored_nearest_to_where_it_was_cited():
    assert check("log", 160, ERROR, logs={None: LOG * 3}, window=1).first == ERROR_LINE + len(LOG)


def test_with_several_logs_a_citation_names_its_job():
    logs = {"unit": LOG, "lint": ["ruff check — café", "F401 unused import os", ERROR]}
    assert check("log", 1, "F401 unused import", logs=logs).job == "lint"
    assert check("log", 3, ERROR, logs=logs).job == "lint"
    assert check("log", ERROR_LINE, ERROR, logs=logs).job == "unit"


def test_of_a_very_long_line_only_the_quoted_part_is_stored():
    line = "é" * 5000 + " undefined is not a function " + "y" * 5000
    assert check("log", 1, "undefined is not a function", logs={None: [line]}).quote == "undefined is not a function"
