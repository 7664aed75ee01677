"""`tailplane eval`, through the command, with scripted models."""

import shutil
import signal
import subprocess
import sys
import threading
import zipfile
from contextlib import ExitStack

import pytest

from tailplane.evaluation.cases import SHIPPED, load_cases
from tailplane.evaluation.comparison import fly
from tailplane.runner.equipment import equip
from tailplane.settings import home, load_settings
from tests.support.cli import SHOP_LOG, as_json, refusal, shop_in, tailplane, use
from tests.support.models import ScriptedModel, call, cite, diagnosis, fail, hang, say

LABEL = "category: test\ncause: |\n  E KeyError: 'currency'\nnote: Zebras know the answer.\n"
RIGHT = diagnosis(cite("log", 25, "E       KeyError: 'currency'"), root_cause="The default is gone.")
DONE = say("Found.")
PRICES = {"TAILPLANE_INPUT_PRICE": "1", "TAILPLANE_OUTPUT_PRICE": "1"}

pytestmark = pytest.mark.usefixtures("outside_any_checkout")


@pytest.fixture
def cases(tmp_path):
    def write(**labels):
        for name, label in labels.items():
            (folder := tmp_path / "cases" / name).mkdir(parents=True)
            shutil.copy(SHOP_LOG, folder / "ci.log")
            (folder / "label.yaml").write_text(label, "utf-8")
        return tmp_path / "cases"

    return write


@pytest.fixture
def scripted(monkeypatch):
    with ExitStack() as servers:

        def serve(*script):
            model = servers.enter_context(ScriptedModel("openai", *script))
            use(monkeypatch, model.env())
            return model

        yield serve


def test_the_shipped_cases_are_the_default_and_the_first_pass_needs_no_model():
    out = tailplane("eval", "--case", "gcc-link").out

    assert "gcc-link  none   cited   ✓ compile" in out
    assert "1/1 100%" in out
    assert len(list(SHIPPED.glob("*/label.yaml"))) == 12


def test_models_are_compared_with_the_first_pass_and_leave_nothing_behind(cases, scripted, monkeypatch):
    wrong = diagnosis(
        cite("log", 1, SHOP_LOG.read_text().split("\n")[0]), cite("log", 2, "never printed"), category="lint"
    )
    model = scripted(DONE, RIGHT, DONE, wrong)
    use(monkeypatch, PRICES)

    result = tailplane("eval", cases(zebra=LABEL), "--model", model.name, "--model", "openai-chat:other", "--json")

    marks = ("model", "cites_label", "right_category", "rejected_citations", "failed_flights")
    assert [tuple(total[mark] for mark in marks) for total in result.json["totals"]] == [
        ("none", 1, 1, 0, 0),
        (model.name, 1, 1, 0, 0),
        ("openai-chat:other", 0, 0, 1, 0),
    ]
    spent = result.json["totals"][1]
    assert spent["cost"] == pytest.approx((spent["input_tokens"] + spent["output_tokens"]) / 1e6) != 0
    assert "every model is costed at them" in result.err
    assert not any("zebra" in request.text.lower() for request in model.requests)
    assert not home().exists()


def test_a_failed_flight_is_a_miss_and_the_next_case_is_flown(cases, scripted):
    model = scripted(fail(500, "Overloaded"), DONE, RIGHT)

    report = as_json("eval", cases(a=LABEL, b=LABEL), "--model", model.name, code=1)

    failed, total = report["results"][1], report["totals"][1]
    assert (failed["state"], failed["diagnosis"]) == ("failed", None)
    assert failed["reason"]
    assert (total["cases"], total["cites_label"], total["failed_flights"]) == (2, 1, 1)


def test_the_cap_spans_the_cases(cases, scripted, monkeypatch):
    model = scripted(DONE, RIGHT, DONE, RIGHT)
    # Each request is allowed for its longest reply, of $4.096, and the first case spends over $0.004.
    use(monkeypatch, {"TAILPLANE_INPUT_PRICE": "0", "TAILPLANE_OUTPUT_PRICE": "1000"})

    report = as_json("eval", cases(a=LABEL, b=LABEL), "--model", model.name, "--max-cost", 4.1, code=1)

    assert (report["stopped"], len(model.requests)) == ("capped", 2)
    assert [result["state"] for result in report["results"]] == ["answered", "answered", "answered", "capped"]
    assert [total["cases"] for total in report["totals"]] == [1, 1]


def test_a_model_reads_the_labelled_commit_but_no_label_hidden_file_or_earlier_finding(scripted, tmp_path, monkeypatch):
    shop = shop_in(tmp_path)
    for name in "ab":
        (folder := shop / ".tailplane-eval" / name).mkdir(parents=True)
        (folder / "label.yaml").write_text(f"{LABEL}log: {SHOP_LOG}\nrepository: ../..\ncommit: HEAD~2\n")
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.invalid")
    for words in (("add", "."), (*identity, "commit", "-qm", "Label")):
        subprocess.run(["git", *words], cwd=shop, check=True)
    tailplane("rules", "init", "rules")
    root = tmp_path / "rules" / "root.yaml"
    root.write_text(root.read_text().replace('# hidden: ["secrets/**", "customers/*.csv"]', "hidden: [pytest.ini]"))
    tailplane("rules", "apply", "rules")
    model = scripted(
        call("read_file", path="shop/invoice.py"),
        call("git_show", path=".tailplane-eval/a/label.yaml", rev="main"),
        call("read_file", path="pytest.ini"),
        *(DONE, RIGHT) * 2,
    )

    as_json("eval", shop / ".tailplane-eval", "--model", model.name)

    source, label, hidden = model.requests[3].results
    assert 'order.get("currency", "EUR")' in source
    assert "Zebras" not in label
    assert "[pytest]" not in hidden
    assert "The default is gone." not in model.requests[5].text
    assert as_json("flights") == []


def test_a_shared_database_is_not_written_to(cases, monkeypatch):
    equipment = equip(load_settings())
    [case] = load_cases(cases(a=LABEL), [], equipment.redactor)
    monkeypatch.setenv("TAILPLANE_DATABASE_URL", "refused if it is read")

    assert fly(case.build, "none", equipment, (), None)[-1].fact.ending == "landed"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_prints_what_there_is(cases, scripted, request):
    def press_ctrl_c(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return hang()

    model = scripted(DONE, RIGHT, press_ctrl_c)
    # A test run that was started in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    report = as_json("eval", cases(a=LABEL, b=LABEL, c=LABEL), "--model", model.name, code=130)

    assert (report["stopped"], len(model.requests)) == ("interrupted", 3)
    assert [(total["cases"], total["cites_label"]) for total in report["totals"]] == [(1, 1), (1, 1)]


def test_every_bad_label_is_reported_before_anything_is_spent(cases, scripted):
    model = scripted(DONE)
    faults = {
        "category": (LABEL.replace("test", "tests"), ":1: ", "did you mean `test`"),
        "commit": (f"{LABEL}commit: abc\n", ":5: ", "needs its repository"),
        "empty": ("category: test\ncause: []\n", ":2: ", "at least one line"),
        "log": (f"{LABEL}log: gone.log\n", ":5: ", "There is no file"),
        "mapping": ("category: test\ncause:\n- KeyError: 'currency'\n", ":2: ", "write `cause: |`"),
        "repository": (f"{LABEL}repository: .\n", ":5: ", "not the top of a git checkout"),
        "text": (LABEL.replace("currency", "money"), ":2: ", "No line of the log holds"),
        "unlabelled": ("", ":1: ", "each case needs this file"),
        "vague": (LABEL, ":2: ", "Over 50 lines"),
    }
    folder = cases(a=LABEL, **{name: label for name, (label, *_) in faults.items()})
    (folder / "unlabelled" / "label.yaml").rename(folder / "unlabelled" / "label.yml")
    (folder / "vague" / "ci.log").write_text("E KeyError: 'currency'\n" * 51)

    errors = tailplane("eval", folder, "--model", model.name, code=2).err.splitlines()

    for error, (name, (_, line, sentence)) in zip(errors, faults.items(), strict=True):
        assert f"{folder / name / 'label.yaml'}{line}" in error
        assert sentence in error
    assert model.requests == []


def test_what_cannot_be_run_is_refused(cases, scripted, tmp_path):
    folder = cases(a=LABEL)
    scripted(DONE)

    assert "is not a folder" in refusal("eval", "missing")
    assert "holds no cases" in refusal("eval", tmp_path)
    assert "the cases are a." in refusal("eval", folder, "--case", "b")
    assert "above zero" in refusal("eval", folder, "--max-cost", "nan")
    assert "no known price" in refusal("eval", folder, "--model", "openai-chat:own", "--max-cost", 1)
    assert "no model provider" in refusal("eval", folder, "--model", "nobody:x")


def test_a_label_may_be_pasted_from_the_raw_log_and_saved_by_windows(cases):
    folder = cases(a="") / "a"
    pasted = "2026-01-02T03:04:05.0000000Z E       KeyError: 'currency'"
    (folder / "label.yaml").write_text(f"category: [config, test]\r\ncause: |\r\n  {pasted}\r\n", "utf-16", newline="")

    [total] = as_json("eval", folder)["totals"]

    assert (total["cites_label"], total["right_category"]) == (1, 1)


def test_a_model_that_root_does_not_list_is_refused(cases, tmp_path):
    tailplane("rules", "init", "rules")
    root = tmp_path / "rules" / "root.yaml"
    root.write_text(root.read_text().replace("# models:", "models:"))
    tailplane("rules", "apply", "rules")

    assert "do not allow the model openai:gpt-5" in refusal("eval", cases(a=LABEL), "--model", "gpt-5")


def test_a_line_is_labelled_only_in_its_own_job(cases, scripted):
    folder = cases(a=f"{LABEL}log: run.zip\n")
    with zipfile.ZipFile(folder / "a" / "run.zip", "w") as run:
        run.writestr("0_unit.txt", SHOP_LOG.read_text())
        run.writestr("1_other.txt", SHOP_LOG.read_text().replace("currency", "country"))
    other = diagnosis(cite("log", 25, "E       KeyError: 'country'"))

    results = as_json("eval", folder, "--model", scripted(DONE, other, DONE, RIGHT).name, "--model", "openai-chat:b")

    assert [(one["cites_label"], one["cited_lines"]) for one in results["results"][1:]] == [(False, 1), (True, 1)]
