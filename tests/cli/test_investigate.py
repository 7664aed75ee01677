"""`investigate` and `diagnose --deep`, with scripted models, and how their ledgers are shown."""

from contextlib import ExitStack

import pytest

from tailplane.facts.ledger import DepthBudget, Evidence, Gap, Hypothesis, LedgerChanged, LedgerConcluded, LedgerOpened
from tailplane.facts.loop import PhaseChanged
from tailplane.settings import home
from tailplane.store.home import Store
from tests.flights.lifecycle.scripted import (
    COMPLETED,
    FAILED,
    PRODUCES,
    PROPOSAL,
    ScriptedFlight,
    envelope,
    exhausted,
    human,
)
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane, use
from tests.support.models import Reply, ScriptedModel, call, cite, diagnosis, hang, say
from tests.support.rules import apply_rules, kind, loop

QUESTION = "Why do guest orders fail at checkout?"
OPENED = LedgerOpened(goal=QUESTION, budget=DepthBudget())
CUT_SHORT = [PhaseChanged(phase="investigate", state=state) for state in ("started", "failed")]


def calls(*replies):
    return Reply(calls=tuple(reply.calls[0] for reply in replies))


PROVES_IT = (
    calls(
        call("add_hypothesis", statement="The invoice reads a currency that guest orders do not have"),
        call("add_hypothesis", statement="The tax rate is missing for guests"),
        call("add_gap", question="Does anything supply a default currency?", blocks=["H1"]),
        call("request_stop", reason="goal_answered"),
    ),
    say("It must be the currency."),
    call("read_file", path="shop/invoice.py"),
    calls(
        call("add_evidence", summary="The key is read with no default", kind="observation",
             source="shop/invoice.py", quote='code = order["currency"]'),
        call("resolve_gap", gap="G1", cites=["E2"]),
        call("decide_hypothesis", hypothesis="H1", verdict="supported", cites=["E1", "E2"]),
        call("decide_hypothesis", hypothesis="H2", verdict="refuted", cites=["E1"]),
        call("propose_landing", title="Guest orders have no currency",
             description="shop/invoice.py:11 reads the currency with no default, and a guest's order has none."),
    ),
    say("Done."),
)  # fmt: skip


@pytest.fixture
def scripted(monkeypatch):
    with ExitStack() as servers:

        def serve(*script, **options):
            model = servers.enter_context(ScriptedModel("openai", *script, **options))
            use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})

        yield serve


@pytest.fixture
def recorded():
    store = Store(home())
    yield lambda *facts, **rules: ScriptedFlight(store, envelope(produces=(*PRODUCES, "loop.ledger"), **rules)).work(
        *facts
    )
    store.database.close()


def assert_in_order(text, *parts):
    for part in parts:
        assert part in text
        text = text.partition(part)[2]


def test_hypotheses_turn_in_the_trace_and_the_result_accounts_for_each(scripted, shop):
    scripted(*PROVES_IT)

    result = tailplane("investigate", QUESTION, "--repo", shop)

    for trace in (result.err, tailplane("replay", 1).out):
        assert_in_order(
            trace, "? H1 The invoice", "? G1 Does", "request_stop refused", "Round 1 ended. Confronted", "│ H2 The tax",
            "→ E1 read_file", "G1 resolved by E2", "✓ H1 supported by E1, E2", "✗ H2 refuted by E1", "Goal answered",
        )  # fmt: skip
        assert "add_hypothesis(" not in trace
        assert trace.count("The goal is not answered") == 1
    for shown in (result.out, tailplane("show", 1).out, tailplane("show", 1, "--markdown").out):
        assert_in_order(
            shown, QUESTION, "Guest orders have no currency", "shop/invoice.py:11", 'code = order["currency"]',
            "Supported", "H1", "E2 The key is read", "Ruled out", "H2", "Tokens in",
        )  # fmt: skip
        assert "Still open" not in shown
    flight = as_json("show", 1)
    assert [spent["tool_calls"] for spent in flight["rounds"]] == [0, 2]
    assert flight["usage"]["tool_calls"] == 2
    assert sum(spent["input_tokens"] for spent in flight["rounds"]) == flight["usage"]["input_tokens"]


def test_a_deep_diagnosis_that_proves_nothing_says_so(scripted):
    def stubborn(request):
        return say("Sure of it.") if request.tools else diagnosis(cite("log", 25, "KeyError: 'currency'"))

    scripted(call("add_hypothesis", statement="The default is gone"), stubborn)

    result = tailplane("diagnose", SHOP_LOG, "--deep")

    for shown in (result.out, tailplane("show", 1, "--markdown").out, as_json("show", 1)["finding"]):
        assert all(
            part in shown for part in ("Budget exhausted, with H1 still open.", "The default is gone", "KeyError")
        )


@pytest.mark.parametrize("model", [(), ("--model", "none")])
def test_deep_with_no_model_says_that_it_was_ignored(model):
    assert "--deep was ignored" in tailplane("diagnose", SHOP_LOG, "--deep", *model).out
    assert "--deep was ignored" in as_json("show", 1)["notices"][0]
    assert "--deep" not in tailplane("diagnose", SHOP_LOG, *model).out


def test_a_model_that_gave_no_diagnosis_is_not_called_no_model(scripted):
    scripted(Reply("I cannot help.", ends="refused"))

    footer = tailplane("diagnose", SHOP_LOG, code=1).out.splitlines()[-1]

    assert footer.startswith("No diagnosis from the model · openai-chat:")


@pytest.mark.parametrize(("reason", "said"), [("abandoned", "Abandoned"), ("budget_exhausted", "Budget exhausted")])
def test_open_items_go_wherever_the_finding_does(recorded, reason, said):
    left = LedgerChanged(
        hypotheses=(Hypothesis(id="H1", statement="Ask @ana \x1b[2J<b>"),),
        gaps=(Gap(id="G1", question="Since when?", blocks=("H1",)),),
    )
    facts = (OPENED, left, LedgerConcluded(stop_reason=reason, open=("H1", "G1")), PROPOSAL, COMPLETED)
    recorded(*facts)
    recorded(*facts, obligations={"review": human()})

    markdown, caveat = tailplane("show", 1, "--markdown").out, f"{said}, with H1, G1 still open."
    for shown in (tailplane("show", 1).out, markdown, as_json("show", 1)["finding"], tailplane("gates").out):
        assert caveat in shown
        assert "Since when? (blocks H1)" in shown
        assert "\x1b" not in shown
    assert caveat in tailplane("flights").out
    assert r"`@ana` \[2J\<b\>" in markdown


def test_what_rests_on_a_report_is_set_apart(recorded):
    reported = LedgerChanged(
        evidence=(Evidence(id="E1", kind="observation", summary="Load rose", source="Grafana", verified=False),),
        hypotheses=(Hypothesis(id="H1", statement="Load did it", status="supported", cites=("E1",), verified=False),),
        gaps=(Gap(id="G1", question="Did load change?", blocks=("H1",), status="resolved", cites=("E1",)),),
    )
    recorded(OPENED, reported, LedgerConcluded(stop_reason="goal_answered"), PROPOSAL, COMPLETED)

    for shown in (tailplane("replay", 1).out, tailplane("show", 1, "--markdown").out):
        lines = [line for line in shown.splitlines() if "load" in line.lower()]
        assert len(lines) >= 3
        assert all("reported, not verified" in line for line in lines)
        assert "Supported by a report" in shown
    assert "reported, not verified: E1. It underlies H1, G1." in as_json("show", 1)["finding"]


@pytest.mark.parametrize(
    ("ended", "handoff", "said"),
    [
        (
            exhausted(),
            "handoff-to-agent",
            "! investigate The wall-clock budget ran out.\n↻ Handed off to a new attempt",
        ),
        (exhausted(), "handoff-to-human", "! investigate The wall-clock budget ran out.\n↳ Handed off to a person."),
        (FAILED, "handoff-to-agent", "✗ investigate failed\n\n"),
    ],
)
def test_a_spent_budget_is_a_handoff_and_not_a_failure(recorded, ended, handoff, said):
    recorded(*CUT_SHORT, ended, on_exhaustion=handoff)

    assert tailplane("replay", 1).out.startswith(said)


def test_a_handoff_is_announced_live(scripted, shop, tmp_path):
    scripted(hang())
    apply_rules(tmp_path / "rules", quick=kind(loop("1s")))

    trace = tailplane("investigate", QUESTION, "--repo", shop, "--kind", "quick", code=3).err

    assert "ran out.\n↳ Handed off to a person." in trace
    assert "failed" not in trace


def test_bad_input_opens_no_flight(shop):
    assert "--kind" in refusal("diagnose", SHOP_LOG, "--deep", "--kind", "triage")
    assert "Say what" in refusal("investigate", " ", "--repo", shop)
    assert as_json("flights") == []


def test_a_cost_cap_with_no_price_opens_no_flight(scripted, shop, tmp_path):
    scripted(say("Done."), model="home-made")
    apply_rules(tmp_path, capped=kind(loop(budget={"cost": 0.01})))
    asking = ("investigate", QUESTION, "--repo", shop, "--kind", "capped")

    assert "no known price" in refusal(*asking)
    assert "no known price" in refusal("diagnose", SHOP_LOG, "--kind", "capped")
    assert as_json("flights") == []

    for price in ("input-price", "output-price"):
        tailplane("config", "set", price, 100)
    assert as_json(*asking, code=3)["outcome"] == "exhausted"
