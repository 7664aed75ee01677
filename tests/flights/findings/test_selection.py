import pytest

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Diagnosis, Failure
from tailplane.facts.findings import Consulted, FindingsConsulted
from tailplane.facts.ledger import DepthBudget, Evidence, Gap, Hypothesis, LedgerChanged, LedgerConcluded, LedgerOpened
from tailplane.facts.lifecycle import Ended, Released, Rerun
from tailplane.facts.loop import ModelCalled, Notice
from tailplane.flights.findings import findings_for
from tailplane.flights.leases import claim
from tailplane.reports.findings import finding_of
from tests.flights.findings.support import opened, proposal
from tests.support.cli import as_json, refusal, tailplane


@pytest.mark.parametrize(
    ("ending", "handed"), [("landed", [1]), ("failed", []), ("grounded", []), ("withdrawn", []), (None, [])]
)
def test_only_a_landed_flight_leaves_a_finding(field, ending, handed):
    field.flown(ending=ending)
    assert field.handed() == handed


@pytest.mark.parametrize(
    ("earlier", "later", "handed"),
    [
        (opened(key=None), opened(), []),
        (opened(), opened(key=None), []),
        (opened(key=None), opened(key=None), []),
        (opened(key="item:shop#2"), opened(), []),
        (opened(None), opened(), []),
        (opened(None), opened(None), []),
        (opened("review"), opened(), []),
        (opened(), opened("implement"), []),
        (opened(), opened("implement", consults=["investigate"]), [1]),
        (opened("survey", "investigate"), opened(), [1]),
        (opened("survey", "investigate"), opened("implement", consults=["investigate"]), [1]),
    ],
)
def test_the_intent_and_the_family_must_match(field, earlier, later, handed):
    field.flown(earlier)
    assert field.handed(later) == handed


@pytest.mark.parametrize(("between", "handed"), [(19, [1]), (20, [])])
def test_only_the_twenty_most_recent_other_flights_count(field, between, handed):
    field.flown()
    for _ in range(between):
        field.flown(ending="failed")
    field.flown(opened(key="item:shop#2"))
    assert field.handed() == handed


def test_each_kind_gives_its_newest_finding_and_never_to_itself(field):
    slow = field.flown(opened(), Notice(text="At work."), ending=None)
    field.flown()
    field.flown(opened("survey", "investigate"))
    field.flown(opened(), Notice(text="Nothing was handed in."))
    assert field.handed() == [3, 2]
    with field.store.records.locked(slow) as record:
        record.append(proposal(), Ended(ending="landed"))
    assert field.handed() == [1, 3]
    assert [one.provenance.flight for one in findings_for(field.store, [opened()], slow)] == [3, 2]


@pytest.mark.parametrize("damage", ["body = '{'", "at = 'noon'"])
def test_a_failure_while_reading_gives_none_and_the_flight_starts(field, caplog, damage):
    field.flown()
    field.sql(f"UPDATE facts SET {damage} WHERE seq = 2")
    assert field.handed() == []
    assert field.store.records.standing(2).leased
    assert "could not be read" in caplog.text


def test_an_attempt_keeps_its_findings_and_the_next_chooses_again(field):
    field.flown()
    flight = field.claim().flight
    field.flown()
    told = FindingsConsulted(findings=(Consulted(flight=1, trees={}),))
    for facts, expected in (((told, Released(reason="Cut off.")), 1), ((Rerun(cause="resumed", reason=""),), 3)):
        with field.store.records.locked(flight) as record:
            record.append(*facts)
        (finding,) = claim(field.store, flight, "scripted", ["dev"]).findings
        assert finding.provenance.flight == expected


def test_a_finding_carries_its_provenance_and_what_is_unproven(field):
    hypothesis, gap = Hypothesis(id="H1", statement="Taxed twice"), Gap(id="G1", question="Which rate?", blocks=("H1",))
    field.flown(
        opened(model="openai:scripted", versions={"work-kinds/investigate": 3}),
        proposal("From an attempt that was rejected."),
        Rerun(cause="resumed", reason=""),
        LedgerOpened(goal="Why?", budget=DepthBudget()),
        ModelCalled(model="claims-to-be-another", tools=(), input_tokens=1, output_tokens=1, cost=None),
        LedgerChanged(hypotheses=(hypothesis,)),
        LedgerChanged(gaps=(gap,)),
        LedgerChanged(evidence=(Evidence(id="E1", kind="observation", summary="Read"),)),
        LedgerChanged(evidence=(Evidence(id="E2", kind="observation", summary="A dashboard", verified=False),)),
        LedgerConcluded(stop_reason="budget_exhausted"),
        proposal(),
    )
    (finding,) = field.claim().findings
    assert finding == finding_of(1, field.store.records.entries(1))
    assert (finding.text, finding.unproven) == ("Round once.", ("H1 Taxed twice", "G1 Which rate?"))
    provenance = as_json("show", 1)["provenance"]
    assert (provenance["chain"], provenance["models"]) == ({"investigate": 3}, ["openai:scripted"])
    told = field.instructions()
    for part in ("budget exhausted", "Still open: G1 Which rate?", "Reported, not verified: E2 A dashboard"):
        assert part in told


def test_a_dispute_travels_with_a_finding_that_is_wrong_now(field):
    field.flown(opened(), proposal(), Ended(ending="landed", reason="Accepted."), ending=None)
    for _ in range(2):
        view = as_json("dispute", 1, "--reason", "The rate is right. ghp_" + "a1B2" * 9)
    assert (view["ending"], view["reason"]) == ("landed", "Accepted.")
    assert [one["reason"] for one in view["disputes"]] == ["The rate is right. [redacted]"]
    for shown in (field.instructions(), tailplane("show", 1).out, tailplane("show", 1, "--markdown").out):
        assert "The rate is right." in shown
        assert "Round once." in shown
    assert "trust what you observe, and say so" in field.instructions()
    assert as_json("verify", 1)["intact"]


def test_a_recurring_failure_stops_quoting_a_disputed_finding(field):
    diagnosis = Diagnosis(category="test", root_cause="", fix="", confidence=1, evidence=())
    first_pass = FirstPass(diagnosis=diagnosis, failures=(Failure(category="test", summary="", fingerprint="f"),))
    field.flown(opened(model="openai:scripted"), first_pass, proposal())
    later = field.store.records.standing(field.flown(opened(key="log:other")))
    assert field.store.sightings.before(later, ["f"])["f"].found == "Tax"
    tailplane("dispute", 1, "--reason", "Wrong.")
    assert field.store.sightings.before(later, ["f"])["f"].found is None


def test_a_dispute_needs_a_finding_and_a_reason(field):
    field.flown(ending="failed")
    assert "left no finding" in refusal("dispute", 1, "--reason", "Wrong.")
    assert "needs a reason" in refusal("dispute", 1, "--reason", " ")
    assert "shorten it" in refusal("dispute", 1, "--reason", "x" * 2001)
    assert "no flight 9" in refusal("dispute", 9, "--reason", "Wrong.")
