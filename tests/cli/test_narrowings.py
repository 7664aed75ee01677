import pytest

from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane, use
from tests.support.forges.git_folder import GitFolder
from tests.support.forges.github import GitHubServer
from tests.support.rules import apply_rules, human, kind, loop, root

FOLDER = ".tailplane/narrowings/"
REVIEW = kind(loop(executor="human"))


def requiring(*names):
    return "obligations:\n" + "".join(f"  {name}:\n    check: human\n    approver: lead\n" for name in names)


class Repository(GitFolder):
    def narrow(self, **files):
        return self.commit("Narrow", {f"{FOLDER}{name}.yaml": text for name, text in files.items()})

    def fly(self):
        return as_json("fly", "Look", "--kind", "review", "--repo", self.path, code=3)

    def refusal(self):
        return refusal("fly", "Look", "--kind", "review", "--repo", self.path)

    def required(self):
        return required_by(self.fly())


def required_by(flight):
    return set(as_json("facts", flight["flight"])[0]["envelope"]["destination"]["requires"]) - {"finished"}


def gates():
    return [gate["flight"] for gate in as_json("gates") if gate["obligation"] == "widen"]


@pytest.fixture
def repo(tmp_path):
    repo = Repository(tmp_path / "app")
    repo.narrow(db=requiring("dba", "legal"))
    return repo


@pytest.fixture
def guarded(tmp_path, repo):
    apply_rules(tmp_path, root({"widen": human("owner", when="envelope widens")}), review=REVIEW)
    assert repo.required() == {"dba", "legal"}


def test_new_tighter_and_renamed_narrowings_apply_at_once(repo, guarded):
    repo.narrow(db=requiring("dba", "legal", "ops"))
    commit = repo.commit("More", {f"{FOLDER}ui.yaml": requiring("design").encode("utf-16"), f"{FOLDER}README.md": "Hi"})
    assert repo.required() == {"dba", "legal", "ops", "design"}
    assert [one["commit"] for one in as_json("rules", "history", "--repository", "APP")][:2] == [commit, commit]

    repo.narrow(db=None, data=requiring("dba", "legal", "ops"))

    flight = repo.fly()
    assert required_by(flight) == {"dba", "legal", "ops", "design"}
    assert as_json("facts", flight["flight"])[0]["envelope"]["versions"]["narrowings/data"] == 1
    assert gates() == []


def test_a_branch_cannot_change_its_own_rules(repo, guarded):
    repo.git("switch", "-c", "feature")
    repo.narrow(db=None, mine="not: a narrowing")

    assert repo.required() == {"dba", "legal"}
    assert gates() == []


@pytest.mark.parametrize(("text", "left"), [(requiring("dba"), {"dba"}), (None, set())])
def test_a_loosening_waits_at_one_gate_while_other_files_tighten(repo, guarded, text, left):
    repo.narrow(db=text, ui=requiring("design"))

    assert repo.required() == {"dba", "legal", "design"}
    [gate] = gates()
    repo.narrow(ui=requiring("design") + "# An unrelated edit.\n")
    [notice] = repo.fly()["notices"]
    assert gates() == [gate]
    assert f"{FOLDER}db.yaml" in notice
    assert f"tailplane gates {gate}" in notice
    assert as_json("approve", gate, "widen")["ending"] == "landed"
    flight = repo.fly()
    assert (required_by(flight), flight["notices"]) == ({*left, "design"}, [])


def test_an_obligation_that_moves_out_of_a_loosened_file_waits_with_it(repo, guarded):
    repo.narrow(db=None, data=requiring("dba"))

    assert repo.required() == {"dba", "legal"}
    tailplane("approve", *gates(), "widen")
    assert repo.required() == {"dba"}


def test_a_rejected_loosening_is_not_asked_for_again(repo, guarded):
    repo.narrow(db=None)
    repo.fly()
    [gate] = gates()
    tailplane("reject", gate, "widen", "--reason", "We need it", code=3)

    assert f"flight {gate} did not approve" in repo.fly()["notices"][0]
    tailplane("stop", gate)
    repo.narrow(ui=requiring("design"))
    assert repo.required() == {"dba", "legal", "design"}
    assert gates() == []


def test_a_loosening_that_is_reverted_is_withdrawn(repo, guarded):
    repo.narrow(db=None)
    repo.fly()
    [gate] = gates()
    repo.narrow(db=requiring("dba", "legal"))

    assert repo.fly()["notices"] == []
    assert as_json("show", gate, code=None)["ending"] == "withdrawn"


@pytest.mark.parametrize("loosened", [None, requiring("dba")])
def test_a_reverted_loosening_cannot_be_approved_though_no_flight_has_seen_the_revert(repo, guarded, loosened):
    repo.narrow(db=loosened)
    repo.fly()
    repo.narrow(ui=requiring("design"))
    [gate] = as_json("gates")
    assert gate["stale"] is None
    repo.narrow(db=requiring("dba", "legal"))

    assert "has since changed .tailplane/narrowings/db.yaml" in as_json("gates")[0]["stale"]
    assert "was withdrawn, so nothing was applied" in refusal("approve", gate["flight"], "widen")
    assert repo.required() == {"dba", "legal", "design"}


def test_the_forge_is_asked_for_a_revert_where_there_is_no_checkout(repo, tmp_path, monkeypatch):
    apply_rules(
        tmp_path, root({"widen": human("owner", when="envelope widens")}), diagnose=kind(loop(executor="human"))
    )
    with GitHubServer() as github:
        use(monkeypatch, github.env())
        github.add_repository("acme/shop", repo.path)
        for text in (requiring("dba"), None):
            (run := github.add_run(commit=repo.narrow(db=text))).add_job("test", SHOP_LOG.read_bytes())
            tailplane("diagnose", run.url, code=3)
        [gate] = gates()
        repo.narrow(db=requiring("dba"))

        assert "was withdrawn, so nothing was applied" in refusal("approve", gate, "widen")


def test_with_no_approver_the_earlier_version_stays(repo, tmp_path):
    apply_rules(tmp_path, review=REVIEW)
    repo.fly()
    repo.narrow(db=None)

    flight = repo.fly()

    assert required_by(flight) == {"dba", "legal"}
    assert "no `envelope widens` obligation" in flight["notices"][0]


def test_a_checkout_that_is_behind_asks_for_nothing(repo, guarded):
    repo.narrow(ui=requiring("design"))
    repo.fly()
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD~1")

    assert repo.required() == {"dba", "legal", "design"}
    assert gates() == []


@pytest.mark.parametrize(
    ("text", "named"),
    [("", "bad.yaml"), (b"a\0b", "bad.yaml"), ("obligatoins: {}", "obligatoins"), (requiring("finished"), "finished")],
)
def test_one_that_cannot_be_used_opens_no_flight_and_is_not_recorded(repo, tmp_path, text, named):
    apply_rules(tmp_path, review=REVIEW)
    repo.narrow(bad=text)

    assert named in tailplane("fly", "Look", "--kind", "review", "--repo", repo.path, code=2).err
    assert as_json("flights") == []
    repo.narrow(bad=None)
    assert repo.required() == {"dba", "legal"}


def test_a_misnamed_one_is_not_skipped(repo, guarded):
    repo.commit("More", {f"{FOLDER}ui.yml": requiring("design")})

    assert "ui.yml on the default branch would not be read" in repo.refusal()


def test_a_name_that_root_later_takes_is_mended_through_the_gate(repo, guarded, tmp_path):
    apply_rules(tmp_path, root({"widen": human("owner", when="envelope widens"), "legal": human()}))
    assert "Root also declares the obligation `legal`" in repo.refusal()
    repo.narrow(db=requiring("dba"))

    assert "tailplane gates 2" in repo.refusal()
    tailplane("approve", 2, "widen")
    assert repo.required() == {"dba"}


def test_an_unknown_default_branch_refuses_only_a_commit_with_narrowings(repo, guarded):
    repo.git("branch", "-m", "trunk")
    repo.git("branch", "other")

    assert "default branch is not known" in repo.refusal()
    repo.narrow(db=None)
    assert repo.required() == {"dba", "legal"}


def test_they_hold_for_a_repository_that_root_supplies(repo, tmp_path):
    apply_rules(tmp_path, root(repositories="app"), review=REVIEW)
    repo.fly()

    assert required_by(as_json("fly", "Look", "--kind", "review", code=3)) == {"dba", "legal"}


def test_a_preview_records_nothing(repo):
    tailplane("diagnose", SHOP_LOG, "--repo", repo.path, "--show-prompt")

    assert as_json("rules", "history") == []


def test_a_run_with_no_checkout_reads_them_from_the_forge(repo, monkeypatch):
    repo.git("switch", "-c", "feature")
    commit = repo.narrow(db=None)
    with GitHubServer() as github:
        use(monkeypatch, github.env())
        github.add_repository("acme/shop", repo.path)
        run = github.add_run(commit=commit)
        run.add_job("test", SHOP_LOG.read_bytes())

        assert required_by(as_json("diagnose", run.url, code=3)) == {"dba", "legal"}
