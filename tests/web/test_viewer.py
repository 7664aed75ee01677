"""What a citation opens, and what it must not."""

import json
import re
import shutil

import pytest

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Citation
from tailplane.facts.errors import BadInput
from tailplane.facts.record import newest
from tailplane.web.viewer.cited_text import source_of
from tailplane.web.viewer.source_text import SeekableLog
from tests.support.cited_flights import FAILURE, TOKEN, diagnose, scripted, shop, write_log
from tests.support.cli import as_json, refusal, tailplane, use
from tests.support.forges.landing_flights import apply_kind
from tests.support.models import call, say
from tests.support.server import client_for, make_site, running_server
from tests.working_copy.test_own_lines import KIND

pytestmark = pytest.mark.usefixtures("outside_any_checkout")


@pytest.fixture
def repo(tmp_path):
    return shop(tmp_path)


def ask(client, source, path="", status=200, **query):
    reply = client.get(
        f"/flights/1/source{path}", params={"source": source, **query}, headers={"Accept": "application/json"}
    )
    assert reply.status_code == status, reply.text
    return reply.json()


def excerpts(page):
    carried = json.loads(re.search(r'id="excerpts">(.*?)</script>', page)[1])
    return {json.loads(cite)["source"]: excerpt for cite, excerpt in carried.items()}


def test_a_flights_sources_are_read_as_it_saw_them_until_they_are_gone(monkeypatch, repo, tmp_path):
    long = "a " * 3_000 + "Needle" + " b" * 3_000
    diagnose(monkeypatch, repo, write_log(tmp_path, 300, 200, at_7=long, at_8=f"token {TOKEN}"), 200)
    repo.commit("Later", {"src/tax.py": "RATE = 9\n"})
    client = client_for()

    log = ask(client, "log", start=199, count=3)
    assert (log["total"], log["lines"]) == (300, ["step 199", FAILURE, "step 201"])
    clipped, secret = ask(client, "log", start=7, count=2)["lines"]
    assert (clipped, secret) == (long[:4000] + "… [8,006 characters]", "token [redacted]")
    found = ask(client, "log", "/find", words="needle", start=100)
    assert (found["line"], found["text"]) == (7, f"[5,800 characters] …{long[5_800:9_800]}… [2,206 characters]")
    assert ask(client, "log", start=301)["lines"] == []
    assert "+RATE = 2" in ask(client, "diff")["lines"]
    assert ask(client, "src/tax.py", start=100, count=2)["lines"] == ["RATE = 2", 'KEY = "[redacted]"']
    assert ask(client, "src/tax.py", "/find", words="band_9 ", start=5, backwards=True)["line"] == 9
    for source in ("log", "src/tax.py"):
        assert ask(client, source, "/find", words=TOKEN[:12])["line"] is None
    for source in ("vault/plan.txt", "../ci.log", str(tmp_path / "ci.log"), ".git/config"):
        assert "cites no such file" in ask(client, source, status=404)["detail"]
    assert "no ticket" in ask(client, "ticket", status=404)["detail"]
    assert "count" in ask(client, "log", status=422, count=501)["detail"]

    shutil.rmtree(repo.path)
    as_json("prune", "--older-than", "0s")
    client = client_for()
    assert "has been pruned" in ask(client, "log", status=410)["detail"]
    assert "has moved or lost its commit" in ask(client, "src/tax.py", status=400)["detail"]
    assert "has been pruned" in excerpts(client.get("/flights/1/export").text)["log"]["detail"]


def test_a_hidden_file_stays_hidden_even_if_a_record_cites_it(repo, tmp_path):
    as_json("diagnose", write_log(tmp_path, 9, 5), "--repo", repo.path)
    site, cited = make_site(), Citation(source="vault/plan.txt", first=1, last=1, quote="walnut")
    opened, *facts = (entry.fact for entry in site.store.records.entries(1))
    first_pass = newest(facts, FirstPass)
    citing = first_pass.model_copy(update={"diagnosis": first_pass.diagnosis.model_copy(update={"evidence": [cited]})})
    hiding = opened.model_copy(update={"envelope": opened.envelope.model_copy(update={"hidden": ("vault/**",)})})

    assert source_of(site.store.blobs, site.equipment.redactor, [opened, citing], cited).text.total == 1
    with pytest.raises(BadInput, match="hidden by the rules"):
        source_of(site.store.blobs, site.equipment.redactor, [hiding, citing], cited)


def test_a_secret_file_is_not_shown_though_an_earlier_record_cites_it(repo, tmp_path):
    repo.commit("Add", {".env.production": "GREETING=walnut\n"})
    as_json("diagnose", write_log(tmp_path, 9, 5), "--repo", repo.path)
    site, cited = make_site(), Citation(source=".env.production", first=1, last=1, quote="GREETING")
    opened, *facts = (entry.fact for entry in site.store.records.entries(1))
    first_pass = newest(facts, FirstPass)
    citing = first_pass.model_copy(update={"diagnosis": first_pass.diagnosis.model_copy(update={"evidence": [cited]})})

    with pytest.raises(BadInput, match="secret file"):
        source_of(site.store.blobs, site.equipment.redactor, [opened, citing], cited)


def test_a_pattern_given_to_one_flight_still_holds(monkeypatch, repo, tmp_path):
    diagnose(monkeypatch, repo, write_log(tmp_path, 9, 5), 5, "--redact", r"build-host-\d+")
    assert "redacted a pattern" in ask(client_for(), "src/tax.py", status=400)["detail"]
    assert "build-host-7" not in tailplane("export", 1, "-o", "-").out
    page = tailplane("export", 1, "-o", "-", "--redact", r"build-host-\d+").out
    assert excerpts(page)["src/tax.py"]["lines"][-1] == 'HOST = "[redacted]"'


def test_a_flights_own_lines_are_shown_with_its_change(monkeypatch, repo, tmp_path):
    apply_kind(tmp_path, KIND)
    (tmp_path / "ticket.md").write_text("Raise the rate\n\nIt is <b>low</b>.\n")
    edit = call("edit_file", path="src/tax.py", old="RATE = 2", new="RATE = 5")
    proposal = call("propose_landing", title="Raise", description="See src/tax.py:100.")
    scripted(monkeypatch, ("fly", "ticket.md", "--kind", "mine", "--repo", repo.path), edit, proposal, say("Done."))
    client = client_for()
    shown = ask(client, "src/tax.py", first=100, last=100, edited=True, start=100, count=1)
    assert shown["lines"] == ["RATE = 5"]
    assert shown["about"].endswith("with this flight's change")
    assert "It is <b>low</b>." in ask(client, "ticket")["lines"]
    assert "<span>+RATE = 5</span>" in client.get("/flights/1/export").text


def test_an_export_is_the_same_here_and_through_a_server(monkeypatch, repo, tmp_path):
    as_json("diagnose", write_log(tmp_path, 300, 200), "--repo", repo.path)
    assert as_json("export", 1)["file"] == str(tmp_path / "flight-1.html")
    page = (tmp_path / "flight-1.html").read_text("utf-8")
    log = excerpts(page)["log"]
    assert log["lines"][200 - log["start"]] == FAILURE
    assert {"step 160", "step 240"} <= set(log["lines"])
    assert "<img" not in page
    assert "cannot be written" in refusal("export", 1, "-o", tmp_path / "absent" / "a.html")
    assert "no flight 2" in refusal("export", 2, "-o", "flight-1.html")
    with running_server() as server:
        use(monkeypatch, {"TAILPLANE_URL": server.url, "TAILPLANE_TOKEN": server.token})
        monkeypatch.setenv("TAILPLANE_HOME", str(tmp_path / "elsewhere"))
        tailplane("export", 1, "-o", "remote.html")
        assert "no flight 2" in refusal("export", 2)
    assert (tmp_path / "remote.html").read_text("utf-8") == (tmp_path / "flight-1.html").read_text("utf-8") == page


@pytest.mark.parametrize("size", [5, 16, 1000])
def test_line_numbers_are_true_wherever_a_log_was_split(size):
    lines = [f"{'odd' if n % 2 else 'Even'} {n}" for n in range(1, 13)]
    text, stored = "\n".join(lines).encode(), make_site().store.blobs
    log = SeekableLog(stored, stored.put(text[at : at + size] for at in range(0, len(text), size)), 12)
    for n in range(1, 13):
        assert log.lines(n, n + 2) == list(enumerate(lines, 1))[n - 1 : n + 2]
        assert list(log.matches("even", n, False)) == [m for m in range(n, 13) if m % 2 == 0]
        assert list(log.matches("even", n, True)) == [m for m in range(n, 0, -1) if m % 2 == 0]
