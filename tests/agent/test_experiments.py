"""What an agent is given of a proof, and may do with it. The proofs are the planner's, made in made-up worlds."""

import json
from dataclasses import replace

import pytest

from tailplane import ledger
from tailplane.agent.evidence.citations import DraftCitation, check_citation
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.model.turns import Turn
from tailplane.agent.prompting.prompt import Abilities, diagnosis_request, investigation_request, show_prompt
from tailplane.agent.prompting.text import estimate_tokens
from tailplane.agent.toolbox import Toolbox
from tailplane.facts.diagnosis import RejectedCitation
from tailplane.facts.lifecycle import Rerun
from tailplane.facts.proof import ExperimentRan, Hunk
from tailplane.facts.reading import ledger_of
from tailplane.reports.ledger import sections
from tailplane.web.ledger_graph import graph_of
from tests.agent.support import assign
from tests.support import proofs
from tests.support.proofs import GUESS, first_pass_with


def after_experiments(proof):
    assignment = assign(first_pass=first_pass_with(proof), produces=("loop.diagnosis", "loop.ledger"))
    outputs = (f"collected 1 item\nrun number {n}: 1 {run.result}\n" for n, run in enumerate(proof.runs, 1))
    blobs = (assignment.port.put_blob([output.encode()]) for output in outputs)
    runs = [ExperimentRan(fingerprint="f", run=run, blob=next(blobs), key="k") for run in proof.runs]
    return replace(assignment, experiments=runs)


def opened(assignment):
    (toolbox := Toolbox(assignment)).open_ledger()
    return toolbox


def test_both_requests_give_the_proof_in_place_of_the_guess():
    assignment = assign(first_pass=first_pass_with(proofs.commit()))
    for prompt in (show_prompt(assignment), diagnosis_request(assignment, [], "", Abilities(None)).message):
        assert "explain why" in prompt
        assert "- your change, proved, for KeyError: 'currency'" in prompt
        assert "src/a.py:500\n  -\n  +rest = reversed(rest)\n  With it: failed 5 of 5." in prompt
        assert GUESS not in prompt
    assert "likely your change, not proved" in show_prompt(assign(first_pass=first_pass_with(proofs.out_of_budget())))


def test_a_diagnosis_stays_under_8000_estimated_tokens_however_large_the_proofs(repository):
    dense = [f"{n:x}9f3e/{n * 7919}.o: [{n}] ==> 0x{n**5:x}" for n in range(3000)]
    hunks = tuple(Hunk(path=line, first=1, last=9, lines=(f"+{line * 50}",) * 20) for line in dense[-20:])
    found = first_pass_with(proofs.commit().model_copy(update={"hunks": hunks}), line=2700)
    assignment = assign(
        logs=dict.fromkeys("abcde", dense),
        window=400,
        diff="\n".join(dense),
        first_pass=found.model_copy(update={"failures": found.failures * 90}),
        repository=repository,
    )
    first = investigation_request(assignment, Toolbox(assignment), [], Abilities(None))
    second = diagnosis_request(assignment, [Turn("And so on. " * 50, (), None)], "", Abilities(None))
    assert first.size() + second.size() + estimate_tokens(json.dumps(second.schema)) < 8000
    for request in (first, second):
        assert "your change, proved" in request.message
        assert "\n2700| " in request.message


@pytest.mark.parametrize("make", [proofs.commit, proofs.new_test, proofs.order, proofs.flaky, proofs.dependency])
def test_each_run_is_an_observation_and_a_confirmed_proof_is_a_proved_hypothesis(make):
    toolbox = opened(assignment := after_experiments(proof := make()))
    recorded = ledger_of(assignment.port.facts)
    assert [entry.body for entry in recorded.evidence] == [ran.blob for ran in assignment.experiments]
    (section,) = sections(recorded)
    assert (section.title, graph_of(recorded).standings) == ("Proved by experiment", [("proved", 1)])
    assert any("failed" in entry.summary for entry in section.items[0].evidence)
    assert toolbox.call("read_log", {"first": 1, "last": 3}).text().startswith(f"E{len(proof.runs) + 1} read_log")


def test_an_unconfirmed_proof_gives_its_runs_and_proves_nothing():
    state = opened(after_experiments(proofs.out_of_budget())).progress.ledger
    assert (len(state.evidence), len(state.hypotheses)) == (10, 0)


def test_a_run_is_read_and_its_quotes_are_checked():
    toolbox = opened(assignment := after_experiments(proofs.commit()))
    assert "collected 1 item\nrun number 2: 1 passed" in toolbox.call("read_evidence", {"evidence": "E2"}).text()

    def check(source):
        cited = DraftCitation(source=source, first=1, last=1, quote="run number 2: 1 passed")
        return check_citation(cited, Sources(assignment, toolbox.progress))

    assert (check("E2").source, check("E2").first) == ("E2 (experiment)", 2)
    assert isinstance(check("E1"), RejectedCitation)
    assert isinstance(check("log"), RejectedCitation)


def test_an_agent_can_neither_claim_a_proof_nor_undo_one():
    toolbox = opened(after_experiments(proofs.commit()))
    toolbox.call("add_hypothesis", {"statement": "The rates are stale."})
    toolbox.call("read_log", {"first": 1, "last": 3})
    assert toolbox.call("decide_hypothesis", {"hypothesis": "H2", "verdict": "proved", "cites": ["E1"]}).failed
    assert toolbox.call("decide_hypothesis", {"hypothesis": "H1", "verdict": "refuted", "cites": ["E18"]}).refused
    replacing = {"hypothesis": "H1", "statement": "It is a flake.", "cites": ["E18"]}
    assert "proved by experiment" in toolbox.call("supersede_hypothesis", replacing).text()
    toolbox.call("decide_hypothesis", {"hypothesis": "H2", "verdict": "supported", "cites": ["E1"]})
    assert [one.status for one in toolbox.progress.ledger.hypotheses] == ["proved", "supported"]
    with pytest.raises(ledger.Refused, match="Only experiments"):
        ledger.add_proved(toolbox.progress.ledger, "The rates are stale.", ["E18"])


@pytest.mark.parametrize("since", [(), (Rerun(cause="resumed", by="someone", reason=""),)])
def test_a_later_lease_or_attempt_adds_nothing_twice(since):
    opened(assignment := after_experiments(proofs.commit()))
    claim = assignment.claim.model_copy(update={"earlier": (*assignment.port.facts, *since)})
    toolbox = opened(replace(assignment, claim=claim))
    assert toolbox.call("read_log", {"first": 1, "last": 3}).text().startswith("E18 read_log")
    assert (len(toolbox.progress.ledger.evidence), len(toolbox.progress.ledger.hypotheses)) == (18, 1)
