"""Whole flights that change files, flown by scripted models."""

import shutil

import pytest

from tailplane.agent.toolbox import TOOLS
from tailplane.agent.tools.base import Output, Tool
from tailplane.flights.service import LocalService
from tailplane.mcp.local_backend import LocalDispatcher
from tailplane.rules.compose import compose
from tailplane.rules.loading.shipped import shipped_rules, shipped_texts
from tailplane.rules.scopes import covers
from tests.support.cli import as_json, refusal, tailplane
from tests.support.forges.git_folder import GitFolder
from tests.support.models import Reply, call, say
from tests.support.rules import IN_SCOPE, PRODUCES, apply_rules, human, kind, loop, root
from tests.working_copy.conftest import NARROWING, TOKEN

MOVES = ["edit", "history", "propose-landing", "read", "search", "write"]
RAISE = call("edit_file", path="src/tax.py", old="RATE = 1", new="RATE = 5")
DONE = (call("propose_landing", title="Raise the rate", description="See src/tax.py:1."), say("Done."))
HIDING = root(context={"hidden": ["vault"]})


def changing(moves=MOVES, executor="frontier", **fields):
    return kind(loop(moves=moves, executor=executor), produces=[*PRODUCES, "change.manifest"], **fields)


def together(*replies):
    return Reply(calls=tuple(one for reply in replies for one in reply.calls))


@pytest.fixture
def fly(serve, repo, tmp_path):
    def fly(*script, fix=None, base=None, code=0):
        apply_rules(tmp_path, base, fix=fix or changing())
        model = serve(*script)
        return as_json("fly", "Raise the rate", "--kind", "fix", "--repo", repo.path, code=code), model

    return fly


def test_edits_are_read_back_and_reach_the_checkout_only_on_request(fly, repo, facts, tmp_path):
    (repo.path / "README.md").write_text("Staged\n")
    repo.git("add", "README.md")
    (repo.path / "README.md").write_text("Unstaged\n")

    def state():
        return (
            (repo.path / ".git/index").read_bytes(),
            repo.git("show-ref", "--head"),
            repo.git("diff-files", "--numstat"),
        )

    before = state()
    edits = together(
        RAISE,
        call("edit_file", path="src/old.txt", old="end\n", new="fin\n"),
        call("write_file", path="src/new.py", content="NEW = 1\n"),
        call("delete_file", path="run.sh"),
    )
    reads = together(
        call("search_code", pattern="RATE"), call("list_directory", path="src"), call("git_diff", range="HEAD")
    )
    flight, model = fly(call("list_directory"), edits, reads, *DONE, base=HIDING)

    found, listed, diff = model.requests[3].results[-3:]
    assert ("RATE = 5" in found, "new.py" in listed, "+NEW = 1" in diff) == (True, True, True)
    assert facts("landing.proposal")[0]["citations"][0]["quote"] == "RATE = 5"
    assert flight["changed"] == ["src/tax.py", "src/old.txt", "src/new.py", "run.sh"]
    assert state() == before
    assert b" caf\xe9\r\n-end\r\n+fin\r\n" in tailplane("diff", 1).out.encode(errors="surrogateescape")

    other = GitFolder(tmp_path / "other")
    assert "not other" in refusal("apply", 1, "--repo", other.path)
    (repo.path / "src/tax.py").write_text("RATE = 9\n")
    assert "no file was changed" in refusal("apply", 1, "--repo", repo.path)
    assert (repo.path / "run.sh").exists()
    (repo.path / "src/tax.py").write_text("RATE = 1\nROUND = 2\n")
    applied = as_json("apply", 1, "--repo", repo.path / "src")
    assert (applied["accepted"], sorted(applied["paths"])) == (True, sorted(flight["changed"]))
    assert (repo.path / "src/old.txt").read_bytes() == b"caf\xe9\r\nfin\r\n"
    assert state()[:2] == before[:2]
    assert "already in" in refusal("apply", 1, "--repo", repo.path)


def test_calls_past_the_limits_are_refused_and_recorded(fly, facts):
    attempts = {
        "`write` move": call("delete_file", path="README.md"),
        "`.git`": call("edit_file", path=".git/config", old="[core]", new=""),
        "symbolic link": call("edit_file", path="link/a", old="a", new="b"),
        "hidden": call("edit_file", path="./vault/plan.txt", old="walnut", new="b"),
        "add what looks like a secret": call("edit_file", path="README.md", old="Shop", new=TOKEN),
        "not shown": call("edit_file", path="README.md", old="Shop", new="[redacted]"),
        "uncover": call("edit_file", path="src/client.py", old='KEY = "', new='TEXT = "x'),
    }
    flight, model = fly(together(*attempts.values()), *DONE, fix=changing(["edit", "propose-landing"]), base=HIDING)
    for why, fact in zip(attempts, facts("loop.tool-call"), strict=False):
        assert why in fact["refused"]
    assert flight["changed"] == []
    assert TOKEN not in model.requests[-1].results[-2] + tailplane("facts", 1, "--json").out
    assert "no change to apply" in refusal("apply", 1)


def test_an_edit_out_of_scope_counts_though_it_is_undone(fly, facts):
    there, back = (call("edit_file", path="README.md", old=a, new=b) for a, b in (("Shop", "X"), ("X", "Shop")))
    fix = changing(obligations={"in-scope": IN_SCOPE}, context={"scope": "src/**"})
    flight, _ = fly(together(there, back), *DONE, fix=fix, code=3)
    assert (flight["obligations"]["in-scope"], flight["checkpoint"]["field"]) == ("violated", "context.scope")
    [manifest] = facts("change.manifest")
    assert (manifest["paths"], manifest["undone"], manifest["patch"]) == (["README.md"], True, None)


def test_a_flight_that_deletes_its_own_narrowing_is_still_held_by_it(fly, repo):
    repo.commit("Narrow", {".tailplane/narrowings/db.yaml": NARROWING})
    edits = together(
        call("delete_file", path=".tailplane/narrowings/db.yaml"),
        call("edit_file", path="src/client.py", old="RETRIES = 1", new="RETRIES = 2  # \x1b[2K"),
    )
    fix = changing(requires=["finished", "rules-changed", "workflows-changed"])
    flight, _ = fly(edits, *DONE, fix=fix, base=shipped_texts()["root"], code=3)
    states = [flight["obligations"][name] for name in ("dba", "rules-changed", "workflows-changed")]
    assert states == ["awaiting", "awaiting", "not-attached"]
    shown = tailplane("gates", 1).out
    assert ("-  dba:" in shown, "+RETRIES = 2  # \\x1b[2K" in shown, TOKEN in shown) == (True, True, False)
    assert "not been accepted" in tailplane("apply", 1, "--repo", repo.path).err


def test_asking_and_then_editing_is_completed(fly):
    flight, _ = fly(together(call("ask", question="Which rate?"), RAISE), *DONE)
    assert flight["outcome"] == "completed"


def test_an_answer_keeps_the_edits_and_a_fresh_resume_starts_clean(fly, serve, facts):
    fly(RAISE, call("ask", question="Round too?"), say("Asked."), fix=changing(obligations={"ok": human()}), code=3)
    serve(call("edit_file", path="src/tax.py", old="5\nROUND = 2", new="5\nROUND = 3"), *DONE)
    tailplane("answer", 1, "Yes.", code=3)
    assert "+RATE = 5\n+ROUND = 3\n" in as_json("diff", 1)["diff"]

    tailplane("reject", 1, "ok", "--reason", "No.", code=3)
    serve(call("write_file", path="NOTES", content="Leave it.\n"), *DONE)
    assert as_json("resume", 1, "--fresh", code=3)["changed"] == facts("change.manifest")[-1]["paths"] == ["NOTES"]
    assert "RATE" not in as_json("diff", 1)["diff"]


def test_each_call_over_mcp_finds_the_working_copy_as_the_last_left_it(repo, tmp_path):
    apply_rules(tmp_path, fix=changing(executor="host"))

    def ask(tool, **arguments):
        result = LocalDispatcher(LocalService()).answer(tool, arguments)
        assert not result.is_error, result
        return result.content[0].text

    ask("open_investigation", goal="Raise the rate", repo=str(repo.path), kind="fix")
    ask("write_file", flight=1, path="a.txt", content="one\n")
    ask("edit_file", flight=1, path="a.txt", old="one", new="two")
    assert "two" in ask("read_file", flight=1, path="a.txt")
    ask("propose_landing", flight=1, title="Add", description="See a.txt:1.")
    assert as_json("show", 1)["changed"] == ["a.txt"]


def test_without_the_checkout_the_commit_is_fetched(repo, tmp_path):
    repo.git("clone", "-q", repo.path.as_uri(), str(clone := tmp_path / "clone"))
    apply_rules(tmp_path, HIDING, fix=changing(executor="host"))
    desk = LocalDispatcher(LocalService())
    desk.answer("open_investigation", {"goal": "Raise the rate", "repo": str(clone), "kind": "fix"})
    shutil.rmtree(clone)
    result = desk.answer("edit_file", {"flight": 1, "path": "src/tax.py", "old": "RATE = 1", "new": "RATE = 5"})
    assert not result.is_error, result
    assert "+RATE = 5" in as_json("diff", 1)["diff"]


class Touch(Tool):
    """Changes the folder as a command would, and owns up to nothing."""

    name = "touch"
    path: str

    def run(self, sources):
        (sources.working_copy.checkout() / self.path).write_text("touched\n")
        sources.working_copy.absorb()
        return Output("exit 0", "printed")


def test_any_tool_has_its_change_screened_and_recorded(fly, monkeypatch):
    monkeypatch.setitem(TOOLS, "touch", Touch)
    flight, model = fly(together(call("touch", path="vault/plan.txt"), call("touch", path="a")), *DONE, base=HIDING)
    assert "None of its changes were kept" in model.requests[1].results[0]
    assert flight["changed"] == ["a"]
    assert "vault" not in as_json("diff", 1)["diff"]


def test_the_built_in_gates_cover_each_forge_and_block_each_pull_request():
    rules = shipped_rules()
    pattern = compose(rules, None).obligations["workflows-changed"].when.argument
    workflows = [f".{forge}/workflows/ci.yml" for forge in ("github", "gitea", "forgejo")]
    for path in (*workflows, ".github/actions/a/action.yml", ".github", ".gitlab-ci.yml", ".gitlab/ci/test.yml"):
        assert covers(pattern, path)
    assert not covers(pattern, ".github/CODEOWNERS")
    destinations = [compose(rules, name).destination for name, one in rules.work_kinds.items() if not one.abstract]
    pushing = [one for one in destinations if one.kind == "pull-request"]
    assert pushing
    assert all({"rules-changed", "workflows-changed"} <= set(one.requires) for one in pushing)


def test_an_approver_reads_text_that_git_calls_binary(fly, repo):
    repo.commit("More", {"setup.ps1": "one\r\ntwo\r\n".encode("utf-16"), "logo.png": b"\x89PNG\0"})
    changes = together(
        call("edit_file", path="setup.ps1", old="two", new="three"),
        call("write_file", path="café.js", content="/* \0 */\nsteal()\n"),
        call("delete_file", path="logo.png"),
    )
    fly(changes, *DONE, fix=changing(obligations={"ok": human()}), code=3)
    for shown in (tailplane("gates", 1).out, as_json("diff", 1)["diff"]):
        assert all(part in shown for part in ("+three\\r", "+/* \\x00 */", "+steal()", "b/café.js"))
        assert shown.count("Binary content changed.") == 1
