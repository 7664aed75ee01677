import subprocess
from pathlib import Path

import pytest

from tests.cli.diagnose.test_prove import GIVEN, Shop
from tests.support.cli import SHOP_LOG, as_json, tailplane, use
from tests.support.models import ScriptedModel, cite, diagnosis, say

TEXT = SHOP_LOG.read_text("utf-8")
KNOWN = "failures:\n  - pattern: KeyError. 'curr\n    advice: Guests have no currency.\n    runbook: docs/guests.md\n"


def another_build(n, text=TEXT):
    Path(f"build-{n}.log").write_text(text.replace("0.03s", f"{n}.50s"), "utf-8")
    return f"build-{n}.log"


def commit(shop, name, text):
    (shop / name).parent.mkdir(exist_ok=True)
    (shop / name).write_bytes(text.encode())
    for words in (["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", name]):
        subprocess.run(["git", *words], cwd=shop, check=True)


def top_failure(log, *flags):
    return as_json("diagnose", log, *flags)["failures"][0]


def test_a_cause_is_counted_once_for_each_other_build_of_the_same_repository(shop):
    assert top_failure(another_build(1), "--repo", shop)["seen"] is None
    assert top_failure(another_build(1), "--repo", shop)["seen"] is None
    assert top_failure(another_build(2))["seen"] is None
    assert top_failure(another_build(3, TEXT.replace("'currency'", "'vat'")), "--repo", shop)["seen"] is None

    assert top_failure(another_build(4), "--repo", shop)["seen"]["builds"] == 1
    assert "Seen in 2 other builds" in tailplane("diagnose", another_build(5), "--repo", shop).out
    [recurring] = as_json("failures")
    assert (recurring["repository"], recurring["builds"], recurring["flight"]) == ("shop", 3, 6)
    assert "KeyError: 'currency'" in tailplane("failures").out
    assert as_json("failures", "--repository", "other/repo") == []


def test_a_guess_that_recurs_is_not_called_a_failure_that_recurs():
    lines = ["0.03s", "cannot open the quota of widgets", "the till is not found", "the ledger of gadgets is wrong"]
    vague = "\n".join([*lines, "bye", "##[error]Process completed with exit code 1.\n"])
    tailplane("diagnose", another_build(1, vague))

    out = " ".join(tailplane("diagnose", another_build(2, vague)).out.split())

    assert "not sure" in out
    assert "The same guess was made for 1 other build" in out
    assert "Seen in" not in out


def test_what_a_model_found_then_is_repeated(monkeypatch):
    found = diagnosis(cite("log", 25, "E       KeyError: 'currency'"), root_cause="The default is gone.")
    with ScriptedModel("openai", say("Clear."), found) as model:
        use(monkeypatch, model.env())
        tailplane("diagnose", another_build(1), "--model", model.name)
    tailplane("diagnose", another_build(2))

    seen = top_failure(another_build(3))["seen"]

    assert (seen["builds"], seen["flight"], seen["found"]) == (2, 1, "The default is gone.")


@pytest.mark.parametrize("text", [KNOWN, "\ufeff" + KNOWN.replace("\n", "\r\n")], ids=["clean", "windows"])
def test_a_known_failure_brings_its_advice_and_runbook(shop, text):
    commit(shop, ".tailplane/known-failures.yaml", text)

    out = tailplane("diagnose", SHOP_LOG, "--repo", shop).out

    assert "Guests have no currency." in out
    assert "docs/guests.md" in out


def test_a_branch_cannot_write_its_own_advice(shop):
    subprocess.run(["git", "switch", "-qc", "topic"], cwd=shop, check=True)
    commit(shop, ".tailplane/known-failures.yaml", KNOWN)

    assert top_failure(SHOP_LOG, "--repo", shop)["advice"] is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [(KNOWN.replace("runbook", "runbok"), ":4: Unknown field `runbok`"), (KNOWN.replace("KeyError.", "("), ":2: ")],
)
def test_a_broken_list_is_named_and_the_diagnosis_still_comes(shop, text, cause):
    commit(shop, ".tailplane/known-failures.yaml", text)

    flight = as_json("diagnose", SHOP_LOG, "--repo", shop)

    assert flight["failures"]
    assert any(f"known-failures.yaml{cause}" in notice for notice in flight["notices"])


def test_the_owner_of_the_failing_file_is_named(shop):
    commit(shop, ".github/CODEOWNERS", "* @acme/all\n/shop/ @acme/payments\n")

    assert top_failure(SHOP_LOG, "--repo", shop)["owners"] == ["@acme/payments"]


def test_a_proof_of_an_earlier_build_is_named_as_that_builds(tmp_path, outside_any_checkout):
    (tmp_path / "own").mkdir()
    (shop := Shop(tmp_path / "own")).break_tax()
    tailplane(*shop.words(*GIVEN))
    shop.build(LATER="1")

    said = tailplane("diagnose", shop.log, "--repo", shop.path).out

    assert "flight 1 found: that build's change, proved there" in said
    assert said.lower().count("proved") == 1
    shop.build(LATEST="1")
    again = tailplane("diagnose", shop.log, "--repo", shop.path).out
    assert "flight 1 found: that build's change, proved there" in again
