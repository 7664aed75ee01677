import json

import pytest

from tests.support.cli import as_json, tailplane
from tests.support.forges.proposing import proposing, refusals, scripted
from tests.support.rules import apply_rules, human, kind, loop, root

pytestmark = pytest.mark.usefixtures("outside_any_checkout")
GATED = root({"widen": human("owner", when="envelope widens")})


@pytest.fixture
def legislate(tmp_path, monkeypatch):
    def legislate(*documents, base=GATED, code=3):
        apply_rules(tmp_path, base, law=proposing("propose-document", "envelope-change"), fix=kind())
        calls = [("propose_document", {"name": name, "content": json.dumps(one)}) for name, one in documents]
        return scripted(monkeypatch, calls, "fly", "Tune the rules", "--kind", "law", code=code)[0]

    return legislate


def versions():
    return [one["version"] for one in as_json("rules", "history", "work-kinds/fix")]


@pytest.mark.parametrize(("clock", "direction"), [("1m", "tightens"), ("1h", "loosens")])
def test_a_document_waits_at_a_gate_whichever_way_it_goes(legislate, clock, direction):
    legislate(("work-kinds/fix", kind(loop("5m"))), ("work-kinds/fix.yaml", kind(loop(clock))))

    [gate] = as_json("gates")
    assert (gate["obligation"], gate["rules"]["direction"], gate["rules"]["by_agent"]) == ("widen", direction, True)
    assert f'"{clock}"' in tailplane("gates", 1).out
    assert versions() == [1]
    assert as_json("approve", 1, "widen")["ending"] == "landed"
    assert versions() == [2, 1]


def test_evidence_that_the_work_lacks_does_not_detach_the_gate(legislate):
    base = root({"widen": human(when="envelope widens", evidence=["change.manifest"])})
    assert legislate(("work-kinds/fix", kind(loop("1h"))), base=base)["waiting"] == "gate"


def test_a_faulty_document_is_refused_at_the_call(legislate):
    flight = legislate(("work-kinds/fix", kind(breif="x")), ("narrowings/care", {}), ("../root", root()), code=1)

    misspelt, narrowing, stray = refusals(1)
    assert "work-kinds/fix.yaml:1" in misspelt
    assert "breif" in misspelt
    assert "root or work-kinds/NAME" in narrowing
    assert stray == narrowing
    assert "no rule document" in flight["reason"]


def test_one_that_disagrees_with_the_rest_is_held_and_the_next_attempt_is_told(legislate, monkeypatch):
    flight = legislate(("work-kinds/fix", kind(requires=["nowhere"])))
    assert (flight["waiting"], as_json("gates")) == ("person", [])

    mended = ("propose_document", {"name": "work-kinds/fix", "content": json.dumps(kind(loop("1m")))})
    flight, model = scripted(monkeypatch, [mended], "resume", 1, code=3)
    assert "nowhere" in model.requests[0].text
    assert flight["waiting"] == "gate"


def test_with_no_approver_in_root_it_is_refused(legislate):
    legislate(("work-kinds/fix", kind(loop("1m"))), base=root(), code=1)
    assert "`envelope widens`" in refusals(1)[0]
    assert versions() == [1]


def test_an_approval_does_not_apply_it_over_newer_rules(legislate, tmp_path):
    legislate(("work-kinds/fix", kind(loop("1h"))))
    apply_rules(tmp_path, GATED, fix=kind(loop("2m")))

    assert "the rules changed" in as_json("approve", 1, "widen", code=1)["reason"]
    assert versions() == [2, 1]
