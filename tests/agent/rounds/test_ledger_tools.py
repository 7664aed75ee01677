from dataclasses import replace

import pytest

from tailplane.agent.progress import MOST_LEDGER_CALLS
from tailplane.agent.toolbox import Toolbox
from tailplane.facts.lifecycle import Rerun
from tailplane.facts.reading import ledger_of
from tests.agent.rounds.support import CLAIM, DECIDE, READ, again, deep
from tests.agent.support import CHANGED, ERROR, ERROR_LINE, assign


def after(assignment, *replies):
    toolbox = Toolbox(assignment)
    for reply in replies:
        toolbox.call(*reply.calls[0])
    return toolbox


@pytest.mark.parametrize(
    ("executor", "source", "quote", "stored"),
    [
        ("frontier", "log", "E KeyError: 'currency'", (f"log:{ERROR_LINE}", ERROR, True)),
        ("host", "billing/invoice.py:9", "RATES[order['currency']]", ("billing/invoice.py:2", CHANGED, True)),
        ("host", "kubectl logs api", "OOMKilled", ("kubectl logs api", "OOMKilled", False)),
        ("host", "/var/log/api.log", "OOMKilled", ("/var/log/api.log", "OOMKilled", False)),
        ("frontier", "kubectl logs api", "OOMKilled at noon", None),
        ("frontier", "log", "", None),
        ("host", "", "OOMKilled", None),
        ("host", "log", "a line that was never printed", None),
        ("host", "billing/invoice.py", "return the_wrong_thing", None),
        ("host", "billing/invented", "return order['amount']", None),
        ("host", "invented.py", "return order['amount']", None),
    ],
)
def test_an_observation_is_checked_against_its_source(repository, executor, source, quote, stored):
    toolbox = Toolbox(deep(executor=executor, repository=repository))
    result = toolbox.call("add_evidence", {"summary": "Seen.", "kind": "observation", "source": source, "quote": quote})
    assert result.refused == (stored is None)
    entries = toolbox.progress.ledger.evidence
    assert [(entry.source, entry.quote, entry.verified) for entry in entries] == ([stored] if stored else [])


@pytest.mark.parametrize(
    ("tool", "arguments", "says"),
    [
        ("decide_hypothesis", {"hypothesis": "H2", "verdict": "refuted", "cites": ["E1"]}, "use H1"),
        ("decide_hypothesis", {"hypothesis": "H1", "verdict": "refuted", "cites": []}, "`cites` is empty"),
        ("decide_hypothesis", {"hypothesis": "H1", "verdict": "maybe", "cites": ["E1"]}, "'supported' or 'refuted'"),
        ("request_stop", {"reason": "goal_answered"}, "H1 An order has no currency."),
        ("read_evidence", {"evidence": "E2"}, "use E1"),
        ("read_log", {"first": 1, "last": 2}, "cap of 1 entries"),
    ],
)
def test_a_bad_call_says_what_to_do_and_changes_nothing(tool, arguments, says):
    toolbox = after(deep(budget={"evidence": 1}), CLAIM, READ)
    before = toolbox.progress.ledger
    result = toolbox.call(tool, arguments)
    assert result.refused != result.failed
    assert says in result.text()
    assert toolbox.progress.ledger == before


def test_ledger_calls_use_no_tool_calls_but_are_bounded_in_each_round():
    toolbox = Toolbox(deep(tool_calls=1))
    refused = [toolbox.call("confrontation", {}).refused for _ in range(MOST_LEDGER_CALLS + 1)]
    assert refused == [False] * MOST_LEDGER_CALLS + [True]
    assert not toolbox.spent
    assert toolbox.end_round()
    assert not toolbox.call("confrontation", {}).refused


def test_the_ledger_spans_attempts_and_is_rebuilt_from_the_facts():
    assignment = deep()
    first = after(assignment, CLAIM, READ, DECIDE)
    assert first.end_round() is None
    assert first.call(*CLAIM.calls[0]).refused
    assignment.port.report(Rerun(cause="resumed", reason=""))

    second = Toolbox(again(assignment))
    assert second.call("read_log", {"first": 9, "last": 9}).text().startswith("E2 ")
    assert "Collecting rates" in second.call("read_evidence", {"evidence": "E1"}).text()
    newer = {"hypothesis": "H1", "statement": "The rate is missing.", "cites": ["E2"]}
    assert second.call("supersede_hypothesis", newer).text() == "H2 supersede_hypothesis: supported"
    assert second.progress.ledger == Toolbox(again(assignment)).progress.ledger
    assert second.progress.ledger.as_ledger() == ledger_of(assignment.port.facts)


def test_a_host_cannot_report_a_hidden_file(repository):
    assignment = deep(executor="host", repository=repository)
    envelope = assignment.claim.envelope.model_copy(update={"hidden": ("secrets",)})
    toolbox = Toolbox(replace(assignment, claim=assignment.claim.model_copy(update={"envelope": envelope})))
    seen = {"summary": "Seen.", "kind": "observation", "source": "secrets/prod", "quote": "region is north"}
    assert toolbox.call("add_evidence", seen).refused


def test_the_ledger_is_redacted():
    assignment = deep(executor="host", patterns=("hunter2-[a-z]+",))
    toolbox, secret = Toolbox(assignment), "the key is hunter2-abc"
    toolbox.call("add_hypothesis", {"statement": secret})
    toolbox.call("add_gap", {"question": secret, "blocks": ["H1"]})
    toolbox.call("add_evidence", {"summary": secret, "kind": "observation", "source": secret, "quote": secret})
    assert len(toolbox.progress.ledger.evidence) == 1
    assert "hunter2" not in assignment.port.everything()


def test_only_a_kind_that_produces_a_ledger_keeps_one():
    toolbox = Toolbox(assign())
    assert toolbox.call(*CLAIM.calls[0]).refused
    assert (toolbox.end_round(), toolbox.progress.ledger) == (None, None)
