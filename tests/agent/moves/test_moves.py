"""What an agent may do, through `tailplane fly` with scripted models."""

import pytest

from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane
from tests.support.forges.git_folder import GitFolder
from tests.support.models import Reply, call, say
from tests.support.rules import CITED, IN_SCOPE, PRODUCES, apply_rules, kind, loop, root

DONE = say("Done.")


def propose(description):
    return call("propose_landing", title="Round once", description=description)


def test_a_task_in_plain_text_lands_with_its_citations_digest_and_empty_manifest(fly, facts):
    look = kind(obligations={"cited": CITED, "in-scope": IN_SCOPE}, produces=[*PRODUCES, "change.manifest"])
    text = "See `shop/tax.py:1` and ./shop/tax.py:1-3, not 10:30, python:3.11 or https://a.invalid/b.py:9."

    flight, model = fly(call("read_file", path="shop/tax.py"), propose(text), DONE, look=look)

    assert all(words in model.requests[0].text for words in ("Why is the tax wrong?", "Look into it."))
    assert (flight["outcome"], flight["ending"], flight["finding"]) == ("completed", "landed", text)
    assert [cited["quote"] for cited in flight["proposal"]["citations"]] == ["RATE = 0.2", "RATE = 0.2\n\nROUND = 2"]
    assert set(flight["obligations"].values()) == {"satisfied"}
    assert [manifest["paths"] for manifest in facts("change.manifest")] == [[]]
    [digest] = facts("loop.digest")
    assert all(words in digest["text"] for words in ("completed", "read_file", "Round once"))


def test_a_long_description_is_refused_and_the_longest_is_kept_whole(fly, facts):
    longest = "café " * 3276 + "ends"
    assert len(longest) == 16_384

    flight, model = fly(propose(longest + "!"), propose(longest), DONE)

    assert "16,385 characters" in model.requests[1].results[0]
    assert flight["finding"] == longest
    assert len(facts("landing.proposal")) == 1


@pytest.mark.parametrize(("repairs", "state"), [(True, "satisfied"), (False, "violated")])
def test_wrong_references_get_one_chance_at_repair(fly, repairs, state):
    wrong = ["shop/tax.py:4", "shop/tax.py:0", "shop/tax.py:2", "shop/tax.py:3-1", "shop/gone.py:1"]
    first = propose(", ".join(["shop/tax.py:1", *wrong]))
    second = propose("shop/tax.py:1") if repairs else first

    flight, model = fly(first, second, DONE, look=kind(obligations={"cited": CITED}), code=0 if repairs else 3)

    assert all(reference in model.requests[1].results[0] for reference in wrong)
    assert [bad["quote"] for bad in flight["proposal"]["rejected"]] == ([] if repairs else wrong)
    assert flight["obligations"]["cited"] == state


def test_calls_outside_the_moves_are_refused_and_recorded(fly, facts):
    table = [
        ("search_code", {"pattern": "RATE"}, "`search` move"),
        ("git_show", {"path": "shop/tax.py", "rev": "HEAD"}, "`history` move"),
        ("propose_landing", {"title": "A", "description": "B"}, "`propose-landing` move"),
        ("ask", {"question": "May I?"}, "`loop.question`"),
        ("write_file", {"path": "a"}, "`write` move"),
    ]
    look = kind(loop(moves=["read"]), produces=["loop.outcome"])

    flight, model = fly(Reply(calls=tuple(row[:2] for row in table)), DONE, look=look)

    assert model.requests[0].tools == ["read_file", "list_directory"]
    for (tool, _, why), fact, told in zip(table, facts("loop.tool-call"), model.requests[1].results, strict=True):
        assert (fact["tool"], why in fact["refused"], why in told) == (tool, True, True)
    assert (flight["outcome"], flight["proposal"], flight["questions"]) == ("completed", None, [])
    assert facts("loop.digest") == facts("change.manifest") == []


def test_a_result_can_be_handed_in_after_the_last_tool_call(fly):
    look = kind(loop(budget={"tool-calls": 1}))

    flight, model = fly(call("list_directory"), propose("Round once."), DONE, look=look)

    assert model.requests[1].tools == ["propose_landing", "ask"]
    assert flight["finding"] == "Round once."


def test_a_model_outside_roots_list_is_never_called(serve, tmp_path, repo):
    model = serve(DONE)
    apply_rules(tmp_path, root(models=[model.name]), look=kind(), diagnose=kind())

    for command in (("fly", "Why?", "--kind", "look"), ("diagnose", SHOP_LOG)):
        assert "is not allowed" in refusal(*command, "--repo", repo, "--model", "openai-chat:other")
    assert model.requests == []
    assert as_json("fly", "Why?", "--kind", "look", "--repo", repo)["flight"] == 1


@pytest.mark.parametrize("pattern", ["vault/**", "vault"])
def test_no_tool_shows_a_hidden_file(fly, pattern):
    table = [
        ("read_file", {"path": "vault/plan.txt"}, "hidden"),
        ("read_file", {"path": "./shop/../vault/plan.txt"}, "hidden"),
        ("list_directory", {}, "shop/"),
        ("list_directory", {"path": "vault"}, "no such directory"),
        ("search_code", {"pattern": "RATE"}, "RATE = 0.2"),
        ("git_diff", {"range": "HEAD~2..HEAD"}, "+RATE = 0.2"),
        ("git_diff", {"range": "HEAD~2..HEAD", "path": "old.txt"}, "hidden"),
        ("git_log", {"path": "vault/plan.txt"}, "hidden"),
        ("git_show", {"path": "vault/plan.txt", "rev": "HEAD"}, "hidden"),
        ("git_show", {"path": "old.txt", "rev": "HEAD~2"}, "hidden"),
        ("git_blame", {"path": "vault/plan.txt", "first": 1, "last": 1}, "hidden"),
        ("propose_landing", {"title": "A", "description": "vault/plan.txt:1"}, "hidden"),
    ]
    base = root(context={"hidden": [pattern, "CODEOWNERS"]})

    _, model = fly(Reply(calls=tuple(row[:2] for row in table)), DONE, base=base)

    for row, told in zip(table, model.requests[1].results, strict=True):
        assert row[2] in told, row
    assert "walnut" not in model.requests[1].text + tailplane("replay", 1).out


@pytest.mark.parametrize("hidden", [False, True])
def test_the_diff_quotes_and_team_files_leave_out_what_is_hidden(serve, tmp_path, hidden):
    folder = GitFolder(tmp_path / "shop")
    folder.commit("Start", {"shop/invoice.py": "start = 1\n" * 12, "CODEOWNERS": "* @walnut-owners\n"})
    folder.commit("Break", {"shop/invoice.py": "walnut = 2\n" * 12})
    base = root(context={"hidden": ["shop/**", "CODEOWNERS"]}) if hidden else root()
    apply_rules(tmp_path, base, diagnose=kind())
    model = serve(DONE)

    flight = tailplane("diagnose", SHOP_LOG, "--repo", folder.path, "--base", "HEAD~1", "--json").out

    prompt = model.requests[0].text
    assert "Source `diff`" in prompt
    assert ["walnut = 2" in prompt, "walnut = 2" in flight, "@walnut-owners" in flight] == [not hidden] * 3
