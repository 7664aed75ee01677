import os
from datetime import timedelta
from threading import Event

import anyio
import pytest
from mcp import Client

from tailplane.agent.tools.code import ReadFile
from tailplane.facts.lifecycle import Leased
from tailplane.flights import leases
from tailplane.mcp.server import build_server
from tests.support.cli import SHOP_LOG, as_json, tailplane

STOP = ("request_stop", {"reason": "goal_answered"})
PROPOSE = ("propose_landing", {"title": "Tax twice", "description": "See total.py:1."})


def shown():
    return as_json("show", 1, code=None)


@pytest.mark.parametrize(("first", "last"), [(STOP, PROPOSE), (PROPOSE, STOP)])
def test_a_concluded_ledger_and_an_answer_land_in_either_order(agent, first, last):
    assert "Change nothing" in agent.open()["briefing"]
    assert "no hypothesis" in agent(STOP[0], error=True, **STOP[1])
    agent.prove()
    agent(first[0], **first[1])
    assert shown()["waiting"] == "host"
    assert "ended, landed" in agent(last[0], **last[1])
    assert "See total.py:1." in shown()["finding"]
    assert "has ended" in agent("read_file", error=True, path="total.py")


def test_an_answer_from_before_the_decision_is_asked_for_again(agent):
    agent.open()
    agent(PROPOSE[0], **PROPOSE[1])
    agent.prove()
    assert "changed after your answer" in agent(STOP[0], **STOP[1])
    assert "landed" in agent(PROPOSE[0], **PROPOSE[1])


@pytest.mark.parametrize("leaving", ["hang_up", "close_forgotten"])
def test_a_host_that_concludes_and_walks_away_leaves_its_ledger_as_the_finding(agent, monkeypatch, leaving):
    agent.open()
    agent.prove()
    agent.desk.host.hang_up()
    assert "propose_landing" in agent(STOP[0], **STOP[1])
    agent.desk.host.close_forgotten()
    assert shown()["waiting"] == "host"
    monkeypatch.setattr("tailplane.drivers.host.TIME_TO_PROPOSE", timedelta())
    getattr(agent.desk.host, leaving)()
    assert shown()["ending"] == "landed"
    assert "Tax is added twice." in shown()["finding"]


def test_parallel_calls_queue_in_order_and_obey_the_rounds_limit(agent):
    agent.open()
    results = {}

    async def drive():
        async with Client(build_server(agent.desk)) as client, anyio.create_task_group() as tasks:

            async def read(n):
                results[n] = await client.call_tool("read_file", {"flight": 1, "path": "total.py"})

            for n in range(1, 17):
                tasks.start_soon(read, n)

    anyio.run(drive)
    assert [results[n].content[0].text.split()[0] for n in range(1, 16)] == [f"E{n}" for n in range(1, 16)]
    assert results[16].is_error
    assert "Round 2 of 6" in agent("record_round")
    assert agent("read_file", path="total.py").startswith("E16")


def test_a_log_is_briefed_and_what_cannot_be_read_is_reported(agent):
    briefing = agent.open(log=str(SHOP_LOG))["briefing"]
    assert "Why is the total wrong?" in briefing
    assert "KeyError" in briefing
    assert "KeyError" in agent("search_log", pattern="KeyError")
    seen = {"summary": "Slow.", "kind": "observation", "quote": "p99 is 4 s"}
    assert "not verified" in agent("add_evidence", source="the latency dashboard", **seen)
    agent("add_evidence", error=True, source="total.py", **seen)


def test_a_question_waits_for_a_person_and_the_next_call_brings_the_answer(agent):
    agent.open()
    agent("add_hypothesis", statement="Tax is added twice.")
    assert "tailplane answer 1" in agent("ask", question="Which country?")
    assert "waits for an answer" in agent("confrontation", error=True)
    assert as_json("answer", 1, "Norway", code=3)["waiting"] == "host"
    reply = agent("confrontation")
    assert "Norway" in reply
    assert "H1 Tax is added twice." in reply
    assert "Norway" not in agent("confrontation")


def test_a_stop_takes_effect_inside_a_call(agent, monkeypatch):
    agent.open()
    run = ReadFile.run
    monkeypatch.setattr(ReadFile, "run", lambda *both: tailplane("stop", 1) and run(*both))
    assert "stopped" in agent("read_file", error=True, path="total.py")
    assert shown()["ending"] == "grounded"


def test_the_wall_clock_interrupts_a_hung_tool_and_resume_returns_to_the_host(agent, monkeypatch):
    agent.open()
    freed = Event()
    with monkeypatch.context() as patch:
        patch.setattr(leases, "seconds_worked", lambda _: 1199.8)
        patch.setattr(ReadFile, "run", lambda *_: freed.wait())
        assert "wall clock" in agent("read_file", error=True, path="total.py")
    freed.set()
    assert shown()["outcome"] == "exhausted"
    assert as_json("resume", 1, code=3)["waiting"] == "host"
    assert agent("read_file", path="total.py").startswith("E1")


def test_resume_gives_a_dead_lease_back_to_the_host(agent):
    agent.open()
    with agent.desk.store.records.locked(1) as record:
        record.append(Leased(generation=9, runner="gone"))
    assert as_json("resume", 1, code=3)["waiting"] == "host"


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("window", {"log": "-"}, "save its text"),
        ("window", {"log": os.devnull}, "save its text"),
        ("window", {"log": "a\0b"}, "NUL"),
        ("diagnose", {"source": "-"}, "save its text"),
        ("diagnose", {"source": "a.log", "model": "gpt-5"}, "model"),
        ("open_investigation", {"goal": "Why?", "log": "-"}, "save its text"),
        ("open_investigation", {"goal": "Why?", "log": "a.log", "paths": ["shop"]}, "leave it out"),
        ("open_investigation", {"goal": " "}, "goal is empty"),
        ("open_investigation", {"goal": "Why?", "repo": "nowhere"}, "not a git checkout"),
        ("open_investigation", {"goal": "Why?", "kind": "investigate"}, "executor: host"),
        ("read_file", {"path": "total.py"}, "flight"),
        ("read_file", {"flight": 10**30, "path": "total.py"}, "no flight"),
        ("nothing", {}, "no such tool"),
    ],
)
def test_bad_input_is_a_tool_error_and_opens_no_flight(agent, tool, arguments, said):
    assert said in agent.ask(tool, error=True, **arguments)
    assert as_json("flights") == []


def test_minimal_diagnoses_with_no_model_and_offers_nothing_else(agent):
    async def names():
        async with Client(build_server(agent.desk)) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    agent.desk.minimal = True
    assert anyio.run(names) == ["diagnose", "window"]
    flight = agent.ask("diagnose", source=str(SHOP_LOG), whole=True)
    assert (flight["ending"], flight["usage"]["model_calls"]) == ("landed", 0)
    assert agent.ask("window", log=str(SHOP_LOG), chars=300) == as_json("window", SHOP_LOG, "--chars", 300)
    assert "--minimal" in agent.ask("open_investigation", error=True, goal="Why?")


def test_the_answer_about_a_log_is_shown_rather_than_its_first_pass(agent):
    agent.open(log=str(SHOP_LOG))
    agent.prove()
    agent(STOP[0], **STOP[1])
    agent(PROPOSE[0], **PROPOSE[1])
    printed = tailplane("show", 1).out
    assert "Tax twice" in printed
    assert "Add a model" not in printed


@pytest.mark.parametrize(
    "source", ["total.py line 1", "total.py, lines 1 to 2", "total.py (Line 1)", "total.py L1", "`total.py:1`"]
)
def test_a_made_up_quote_is_refused_however_its_place_is_spelled(agent, source):
    agent.open()
    seen = {"summary": "Seen.", "kind": "observation", "quote": "this is not in the file"}

    assert "not in this source" in agent("add_evidence", error=True, source=source, **seen)


def test_the_agent_is_told_when_its_decision_rests_on_a_report(agent):
    agent.open()
    agent("add_hypothesis", statement="Load did it.")
    agent("add_evidence", summary="Slow.", kind="observation", source="the load dashboard", quote="p99 is 4 s")

    assert "not verified" in agent("decide_hypothesis", hypothesis="H1", verdict="supported", cites=["E1"])


def test_the_step_that_show_offers_ends_the_flight(agent):
    agent.open()

    offered = tailplane("show", 1).out.partition("or tailplane ")[2].splitlines()[0]

    assert as_json(*offered.split())["ending"] == "grounded"
