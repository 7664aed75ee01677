"""Committed secret files, under rules that say nothing of them. Every secret holds the word `walnut`."""

import pytest

from tailplane.code.git import GitRepository
from tailplane.facts.errors import BadInput
from tailplane.runner.hidden import HiddenFiles
from tests.support.cli import as_json
from tests.support.forges.git_folder import GitFolder
from tests.support.models import call, say
from tests.support.rules import apply_rules, human, root

SECRETS = (".env.production", "config/master.key", ".netrc", "ops/.PGPASS")
END = (call("propose_landing", title="A", description="Done."), say("Done."))


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = GitFolder(tmp_path_factory.mktemp("secrets") / "shop")
    was, became = "RATE walnut was a secret\n", "RATE walnut became one\n"
    folder.commit("Start", {"tax.py": "RATE = 1\n", ".env.old": was, "first.txt": became, "gone.py": "RATE gone\n"})
    folder.commit("Move", {".env.old": None, "between.txt": was, "first.txt": None, "prod.tfvars": became})
    folder.commit("Move again", {"between.txt": None, "notes.txt": was, "gone.py": None})
    folder.commit("Add", {name: f"RATE walnut {name}\n" for name in SECRETS} | {".env.example": "RATE=fill-in\n"})
    return folder.path


def test_no_tool_shows_a_secret_file_under_any_of_its_names(fly):
    refused = [
        *(call("read_file", path=name) for name in (*SECRETS, "notes.txt", "./config/../.netrc")),
        *(call("git_show", path=name, rev="HEAD~3") for name in (".env.old", "first.txt")),
        call("git_show", path="between.txt", rev="HEAD~2"),
        call("git_blame", path=".netrc", first=1, last=1),
    ]
    shown = [
        call("git_diff"),
        call("git_diff", range="HEAD~3..HEAD"),
        call("read_file", path=".env.example"),
        call("git_show", path="gone.py", rev="HEAD~3"),
    ]

    _, model = fly(*refused, *shown, *END)

    results = model.requests[-1].results
    assert all("secret file" in result for result in results[: len(refused)])
    assert ["fill-in" in result for result in results[len(refused) : -1]] == [True, True, True, False]
    assert "RATE gone" in results[-2]
    assert "walnut" not in f"{results}{as_json('facts', 1)}"


@pytest.mark.parametrize("traced", [True, False])
def test_a_search_and_a_diff_leave_them_out_with_or_without_a_checkout(repo, traced):
    visible = HiddenFiles(GitRepository(repo, "HEAD"), (), repo if traced else None)

    assert "walnut" not in str(visible.changes("HEAD~3"))
    assert {match.path for match in visible.search("RATE", None, 20)} == {".env.example", "tax.py"}
    with pytest.raises(BadInput, match="secret file"):
        HiddenFiles(GitRepository(repo, "HEAD"), (), repo if traced else None).read("first.txt", "HEAD~3")


@pytest.mark.parametrize("traced", [True, False])
def test_a_template_made_from_a_secret_file_is_readable_only_if_it_was_edited(tmp_path, traced):
    folder, settings = GitFolder(tmp_path / "shop"), "".join(f"SETTING_{n}=on\n" for n in range(9))
    folder.commit("Start", {".env": f"{settings}KEY=walnut\n", "a/.env": "OTHER=walnut\n"})
    templates = {".env.example": f"{settings}KEY=\n", "a/.env.example": "OTHER=walnut\n"}
    folder.commit("Make templates", {".env": None, "a/.env": None} | templates)
    visible = HiddenFiles(GitRepository(folder.path, "HEAD"), (), folder.path if traced else None)

    assert [change.status for change in visible.changes(None) if not change.patch] == ["renamed"] * 2
    assert visible.paths() == [".env.example"]


def test_locate_does_not_read_them(repo):
    assert {place["path"] for place in as_json("locate", "walnut RATE", "--repo", repo)["files"]} <= {
        "tax.py",
        ".env.example",
    }


def test_the_rules_can_let_tools_read_one_unless_they_hide_it(fly):
    context = {"readable": [".env.production", ".netrc"], "hidden": [".netrc"]}

    _, model = fly(*(call("read_file", path=name) for name in SECRETS), *END, base=root(context=context))

    assert ["walnut" in result for result in model.requests[-1].results[:4]] == [True, False, False, False]


def test_letting_tools_read_one_waits_at_a_gate(tmp_path):
    guard = {"widen": human("owner", when="envelope widens")}
    apply_rules(tmp_path, root(guard))

    asked = apply_rules(tmp_path, root(guard, context={"readable": ".env.test"}), code=3)

    assert [(one["field"], one["direction"]) for one in asked["changes"]] == [("root: context.readable", "loosens")]
