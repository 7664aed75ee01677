"""The terminal, Markdown and HTML say the same things of one result. The diagnosis here is made up."""

import io
import re
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt
from markupsafe import Markup
from rich.console import Console

from tailplane.cli.render.flight import print_flight
from tailplane.facts.diagnosis import Advice, Citation, Diagnosis, Failure, LeftOut, RejectedCitation, Rival, Seen
from tailplane.facts.lifecycle import Checkpoint
from tailplane.reports.markdown import flight_as_markdown
from tailplane.reports.view import FlightView
from tailplane.web.rendering import templates
from tests.support.cli import SHOP_LOG, as_json

DAY = datetime(2026, 3, 4, tzinfo=UTC)


@pytest.fixture
def view(outside_any_checkout):
    return FlightView.model_validate(as_json("diagnose", SHOP_LOG))


def quoted(line, text):
    return (Citation(source="log", first=line, last=line, quote=text),)


def with_rich_diagnosis(view, odd=""):
    """`odd` is added to every text that a log, a model or a repository supplies."""
    first = Failure(
        job="unit",
        category="test",
        summary=f"KeyError: 'currency'{odd}",
        fingerprint="f1",
        attribution="this-change",
        because=(f"It fails at a line that the diff changes.{odd}",),
        count=2,
        tests=(f"test_guest{odd}", "test_member"),
        reproduce=f"pytest -k guest{odd}",
        evidence=quoted(25, f"E KeyError{odd}"),
        changed_lines=(f"-old = 1{odd}", "+new = 2"),
        more_changed_lines=4,
        owners=(f"@billing{odd}",),
        advice=Advice(text=f"Refresh the rates.{odd}", runbook=f"docs/rates.md{odd}"),
        seen=Seen(builds=2, first_at=DAY, last_at=DAY, flight=7, attribution="flaky", found=f"Stale rates{odd}"),
    )
    second = Failure(
        job=f"lint{odd}",
        category="lint",
        summary=f"F401 unused import{odd}",
        fingerprint="f2",
        because=("No base run was found.",),
        evidence=quoted(40, "a.py:1: F401"),
    )
    own = Diagnosis(
        category="test",
        root_cause=first.summary,
        fix=f"Restore the default.{odd}",
        confidence=0.5,
        evidence=first.evidence,
        candidates=(Rival(summary=f"Timed out{odd}", line=9),),
    )
    models = Diagnosis(
        category="network", root_cause=f"An outage{odd}", fix=f"Wait.{odd}", confidence=1, evidence=quoted(3, "GET")
    )
    return view.model_copy(
        update={
            "diagnosis": models,
            "first_pass": False,
            "first_pass_diagnosis": own,
            "doubts": (f"It quotes no line of the log's own failure.{odd}",),
            "failures": (first, second),
            "failed_tests": 2,
            "left_out": LeftOut(causes=3, tests=0, attributions={"flaky": 3}),
            "rejected_citations": (RejectedCitation(source="log", quote=f"made up{odd}", reason="not found"),),
            "set_aside_citations": quoted(2, "PASSED"),
            "unchecked_citations": 2,
        }
    )


def drawn(view, template):
    """Each form as it is sent: the terminal's text, and the HTML of the Markdown and of the page."""
    screen = io.StringIO()
    print_flight(Console(file=screen, soft_wrap=True), view, in_full=True)
    markdown = MarkdownIt("commonmark").render(flight_as_markdown(view))
    return screen.getvalue(), markdown, templates.get_template(template).render(view=view, exported=True)


def words(text):
    """Case, colons and spacing belong to the layout."""
    return re.sub(r"[\s:]", "", text).casefold()


def unsaid(statements, view, template):
    screen, markdown, page = drawn(view, template)
    forms = {"terminal": screen, "markdown": Markup(markdown).striptags(), "html": Markup(page).striptags()}
    return [(form, one) for form, text in forms.items() for one in statements if words(one) not in words(text)]


def test_the_three_forms_say_the_same_of_a_diagnosis(view):
    statements = [
        "Likely your change",
        "KeyError: 'currency'",
        "First pass, no model · test, not sure",
        "2 failed tests, 5 causes",
        "E KeyError",
        "Or the cause may be: Timed out (log 9)",
        "old = 1",
        "new = 2",
        "… and 4 more changed lines",
        "It fails at a line that the diff changes.",
        "Owner: @billing",
        "Seen in 2 other builds since 2026-03-04; flight 7 found: Stale rates",
        "Known failure: Refresh the rates. Runbook: docs/rates.md",
        "Fix: Restore the default. Reproduce: pytest -k guest",
        "2 tests: test_guest, test_member",
        "The model gives a cause that is in doubt: An outage It quotes no line of the log's own failure.",
        "Its fix: Wait.",
        "1 quote set aside (log 2): passing lines and runner boilerplate are no evidence.",
        "The model gave 2 quotes past the limit, neither checked nor shown.",
        "1 quote dropped: not in the source named.",
        "F401 unused import (lint)",
        "Your change? Not known. No base run was found.",
        "And 3 more causes (3 likely flaky).",
    ]
    assert unsaid(statements, with_rich_diagnosis(view), "flight/diagnosis.html") == []


def test_the_three_forms_set_the_logs_failure_beside_a_models_cause(view):
    trusted = with_rich_diagnosis(view).model_copy(update={"doubts": ()})
    statements = ["An outage", "network, supported by the model's reading", "The log's own failure: KeyError"]
    assert unsaid(statements, trusted, "flight/diagnosis.html") == []


@pytest.mark.parametrize(
    ("state", "statement"),
    [
        ({"ending": "failed", "phases": {"investigate": "failed"}}, "Failed in the investigate phase. No key."),
        ({"ending": "grounded"}, "No key."),
        ({"ending": None, "waiting": "person", "landing_failed": True}, "Accepted, but it could not land. No key."),
        (
            {"ending": None, "waiting": "runner", "checkpoint": Checkpoint(stage="ready", field="environments")},
            "stage ready, field environments",
        ),
    ],
)
def test_the_three_forms_say_the_same_of_how_a_flight_stands(view, state, statement):
    assert unsaid([statement], view.model_copy(update={"reason": "No key.", **state}), "flight/standing.html") == []


def test_untrusted_text_stays_text_in_each_form(view):
    odd = " <marquee>[a](http://127.0.0.1/) \x1b[2J\u202e"
    screen, markdown, page = drawn(with_rich_diagnosis(view, odd), "flight/diagnosis.html")
    assert "<marquee>[a](http://127.0.0.1/)" in screen
    for html in (markdown, page):
        assert "&lt;marquee&gt;" in html
        assert "<marquee" not in html
        assert "<a " not in html
    for form in (screen, markdown, Markup(page).striptags()):
        assert "\x1b" not in form
        assert "\u202e" not in form


def test_the_terminal_loads_no_markdown_or_template_library():
    script = "import sys, tailplane.cli.render.flight, tailplane.cli.render.gates; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "tailplane.reports.causes" in loaded
    assert not {"markdown_it", "jinja2", "markupsafe"} & set(loaded)
