from pathlib import Path

import pytest

from tailplane.code.git import GitRepository
from tailplane.code.staleness import Drift
from tailplane.logs.redaction import Redactor
from tests.flights.findings.support import cited, opened, pinned, proposal
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane
from tests.support.forges.git_folder import GitFolder

TOKEN = "ghp_" + "a1B2" * 9
BODY = "".join(f"line_{n} = {n}\n" for n in range(12))
# Each file before and after, what was cited in it, and what became of that.
CASES = {
    "same.py": ("a\nb\n", "a\nb\nc\n", 2, "b", "unchanged", None),
    "crlf.py": ("aa\nbb\n", "\ufeffaa\r\nbb\r\n", 1, "aa\nbb", "unchanged", None),
    "down.py": ("d\ne\n", "x\nd\ne\n", 1, "d\ne", "moved", "down.py:2-3"),
    "swap.py": ("f\ng\nh\ni\n", "g\nh\ni\nf\n", 1, "f", "moved", "swap.py:4"),
    "old näme.py": (BODY, None, 2, "line_1 = 1", "moved", "new näme.py:2"),
    "edit.py": ("x = 1\n", "x = 10\n", 1, "x = 1", "changed", None),
    "twin.py": ("f:\n return\ng:\n return\n", "f:\n raise\ng:\n return\n", 2, " return", "changed", None),
    "binary.py": ("j\n", b"\0", 1, "j", "changed", None),
    "cut.py": ("k\nl\nm\n", "k\nm\n", 2, "l", "gone", None),
    "removed.py": ("n\n", None, 1, "n", "gone", None),
    "secret.py": (f"t = '{TOKEN}'\n", f"\nt = '{TOKEN}'\n", 1, "t = '[redacted]'", "moved", "secret.py:2"),
    "long.py": ("start middle end\n", "start middle other\n", 1, "start…", "changed", None),
}


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    folder = GitFolder(tmp_path_factory.mktemp("verify") / "shop")
    then = folder.commit("Before", {name: case[0] for name, case in CASES.items()})
    folder.commit("After", {name: case[1] for name, case in CASES.items()} | {"new näme.py": BODY})
    return pinned(folder, then)


def citing(*names):
    return proposal("See them.", *(cited(name, *CASES[name][2:4]) for name in names))


def test_each_citation_is_followed_to_the_new_commit(field, moved):
    field.flown(opened(repository=moved), citing(*CASES))
    result = as_json("verify", 1, "--repo", moved.path, code=1)
    assert result["intact"]
    found = {one["source"]: (one["status"], one["now"]) for one in result["citations"]}
    assert found == {name: case[4:] for name, case in CASES.items()}


def test_lines_that_only_moved_still_hold_and_the_flights_checkout_is_the_default(field, moved):
    field.flown(opened(repository=moved), citing("down.py"))
    assert "down.py:1-2 moved to down.py:2-3" in tailplane("verify", 1).out
    field.flown(opened(repository=moved.model_copy(update={"path": None})), citing("down.py"))
    assert "--repo" in refusal("verify", 2)
    assert "not a git checkout" in refusal("verify", 1, "--repo", "nowhere")


def test_without_the_cited_commit_the_quotes_are_looked_for(moved):
    drift = Drift(GitRepository(Path(moved.path), "HEAD"), "0" * 40, Redactor().redact)
    statuses = [drift.of(one).status for one in citing("same.py", "down.py", "edit.py", "removed.py").citations]
    assert statuses == ["unchanged", "moved", "changed", "gone"]


def test_a_log_is_checked_in_the_store_until_it_is_pruned(field):
    tailplane("diagnose", SHOP_LOG)

    def statuses(code):
        result = as_json("verify", 1, code=code)
        return result["intact"], {one["status"] for one in result["citations"]}

    assert statuses(0) == (True, {"unchanged"})
    for damage in ("UPDATE blob_parts SET data = x'00'", "DELETE FROM blob_parts", "UPDATE blobs SET parts = 0"):
        field.sql(damage)
        assert statuses(1) == (False, {"damaged"})
    assert "Blob " in tailplane("verify", 1, code=1).out
    tailplane("prune", "--older-than", "0s")
    assert statuses(0) == (True, {"pruned"})


@pytest.mark.parametrize(
    ("tampering", "said"),
    [
        ("UPDATE facts SET body = replace(body, 'once', 'twice')", "Fact 2 (landing.proposal) does not match"),
        ("UPDATE facts SET body = '{' WHERE seq = 1", "Fact 1 "),
        ("UPDATE facts SET at = 'noon' WHERE seq = 2", "Fact 2 "),
        ("UPDATE facts SET kind = 'loop.prose' WHERE seq = 2", "Fact 2 "),
        ("DELETE FROM facts WHERE seq = 2", "between fact 1 and fact 3"),
        ("DELETE FROM facts WHERE seq = 3", "should end at fact 3"),
        ("DELETE FROM facts", "should end at fact 3"),
        ("UPDATE flights SET last_hash = 'x'", "last fact's hash"),
        ("UPDATE flights SET intent_key = 'item:shop#2'", "row in the index"),
    ],
)
def test_tampering_is_named(field, tampering, said):
    field.flown()
    field.sql(tampering)
    result = as_json("verify", 1, code=1)
    assert not result["intact"]
    (problem,) = result["broken"]
    assert said in problem
