"""What a runner's token can do, tried with the tokens of this test's own runners."""

import pytest

from tests.support.fleet_scripts import ENDING, Pause
from tests.support.models import call

pytestmark = pytest.mark.service
PROPOSE, DONE = ENDING
NOTICE = {"kind": "loop.notice", "text": "From outside."}
CONTROL_PLANE = [
    {"kind": "gate.answered", "obligation": "ok", "approved": True, "by": "bob", "shown": "0" * 64},
    {"kind": "flight.evaluated", "obligations": {}},
    {"kind": "flight.admitted"},
    {"kind": "flight.ended", "ending": "landed"},
    {"kind": "flight.leased", "generation": 9, "runner": "me"},
]


def test_a_token_writes_only_its_own_work_to_a_flight_that_it_has_leased(team):
    write = call("write_file", path="tax.py", content="RATE = 0.21\n")
    script = team.model.script(write, pause := Pause(PROPOSE), DONE)
    flight = team.open(script, "guarded", "--repo", team.shop.path, kind="change")
    unleased = team.open("Nobody takes this.", "deserted")
    holder, other = team.add_runner("guarded").token, team.on_the_store("runners", "add", "other")["token"]
    pause.wait()
    before = team.facts(flight)
    leased = max(at for at, fact in enumerate(before) if fact["kind"] == "flight.leased")
    generation, sent = before[leased]["generation"], len(before) - leased - 1
    lease = f"/api/runner/flights/{flight}/leases/{generation}"

    def report(token, *facts, to=lease, after=sent):
        return team.request("POST", f"{to}/facts", token, json={"after": after, "facts": facts}).status_code

    assert report(holder) == 204
    assert report(other, NOTICE) == 409
    assert report(team.token, NOTICE) == 403
    assert report(holder, NOTICE, to=f"/api/runner/flights/{flight}/leases/{generation + 1}") == 409
    assert report(holder, NOTICE, to=f"/api/runner/flights/{unleased}/leases/0", after=0) == 409
    assert [report(holder, fact) for fact in CONTROL_PLANE] == [422] * len(CONTROL_PLANE)
    assert report(holder, NOTICE, {"kind": "landing.done", "summary": "Past the gate."}) == 400
    blob = f"{lease}/blobs/{next(fact['patch'] for fact in before if fact.get('patch'))}"
    assert [team.request("GET", blob, token).status_code for token in (holder, other)] == [200, 409]
    assert team.request("POST", f"{lease}/blobs", other, content=b"").status_code == 409
    team.request("DELETE", lease, other)
    advert = {"name": "other", "environments": ["guarded", "deserted"], "concurrency": 1, "version": "0"}
    wanted = {"runner": advert, "turn": {"run": "none", "activity": "1", "attempt": 1}}
    for one in (flight, unleased):
        assert team.request("POST", f"/api/runner/flights/{one}/leases", other, json=wanted).status_code == 409
    assert (team.facts(flight), len(team.facts(unleased))) == (before, 1)

    pause.release()
    team.waiting(flight, "gate")
    at_gate = team.facts(flight)
    [gate] = team.request("GET", f"/api/flights/{flight}/gates").json()
    decision = {"obligation": "ok", "shown": gate["shown"], "reason": "Mine."}
    for action in ("approve", "reject", "stop", "resume"):
        assert team.request("POST", f"/api/flights/{flight}/{action}", holder, json=decision).status_code == 403
    assert team.request("GET", f"/api/flights/{flight}", holder).status_code == 403
    assert {report(holder, NOTICE, after=after) for after in range(len(at_gate))} <= {204, 409}, "204 is a repeat."
    assert team.facts(flight) == at_gate
