import gzip
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.cli import SHOP_LOG, as_json, refusal, start, tailplane

TEXT = SHOP_LOG.read_text("utf-8")
PASSING = "+ python -m pytest\ncollected 4 items\n\ntests/test_invoice.py ....\n\n====== 4 passed in 0.02s ======\n"


def saved(name, data):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def test_first_pass_names_the_cause_the_tests_and_the_source_line(shop):
    flight = as_json("diagnose", SHOP_LOG, "--repo", shop, "--base", "HEAD~1")

    assert (flight["kind"], flight["ending"], flight["outcome"]) == ("triage", "landed", "completed")
    assert set(flight["obligations"].values()) <= {"satisfied", "not-attached"}
    assert "- widen-root  Does not apply. " in tailplane("show", 1).out
    assert flight["usage"] == dict.fromkeys(
        ("model_calls", "tool_calls", "input_tokens", "cached_tokens", "output_tokens", "cost"), 0
    )
    [failure] = flight["failures"]
    assert (failure["summary"], failure["category"], failure["count"]) == ("KeyError: 'currency'", "test", 2)
    assert failure["locations"][0] == "shop/invoice.py:11"
    assert "test_guest_is_billed_in_euros" in failure["reproduce"]
    assert flight["diagnosis"]["evidence"][-1]["quote"] == '    code = order["currency"]'
    assert "KeyError" in flight["finding"]


def test_every_log_citation_is_the_text_at_its_line_numbers():
    evidence = as_json("diagnose", SHOP_LOG)["diagnosis"]["evidence"]

    assert evidence
    for citation in evidence:
        lines = TEXT.split("\n")[citation["first"] - 1 : citation["last"]]
        assert citation["quote"].split() == " ".join(lines).split()


def test_the_example_really_fails_as_its_log_says(shop, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    run = subprocess.run([sys.executable, "-m", "pytest"], cwd=shop, capture_output=True)

    fresh = as_json("diagnose", saved("fresh.log", run.stdout))

    assert fresh["failures"][0]["fingerprint"] == as_json("diagnose", SHOP_LOG)["failures"][0]["fingerprint"]


def test_the_screen_shows_cause_then_evidence_then_command_and_says_it_is_a_first_pass(shop):
    result = tailplane("diagnose", SHOP_LOG, "--repo", shop)

    parts = ("KeyError", "log 25", "Reproduce", "First pass", "Add a model: --model")
    order = [result.out.index(text) for text in parts]
    assert order == sorted(order)
    assert "Fix" not in result.out
    assert result.out.count("\n") <= 24
    assert [line.split()[1] for line in result.err.strip().split("\n")] == [
        "locate", "context", "investigate", "diagnose",
    ]  # fmt: skip


def test_a_fix_follows_the_evidence():
    log = saved("tool.log", b"./build.sh: line 3: frob: command not found\nProcess completed with exit code 127.\n")

    shown = tailplane("diagnose", log).out

    assert shown.index("log 1") < shown.index("Fix: Install `frob`") < shown.index("First pass")


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        "".join(f"\x1b[31m{line}\x1b[0m\n" for line in TEXT.splitlines()).encode(),
        "".join(f"test\tUnit tests\t2026-01-02T03:04:05.1234567Z {line}\n" for line in TEXT.splitlines()).encode(),
        gzip.compress(TEXT.encode()),
    ],
    ids=["crlf", "bom", "utf-16", "colour", "gh", "gzip"],
)
def test_a_log_gives_the_same_diagnosis_however_it_was_saved(data):
    clean, variant = as_json("diagnose", SHOP_LOG), as_json("diagnose", saved("variant.log", data))

    assert variant["diagnosis"] == clean["diagnosis"]
    assert len(as_json("flights", "--intent", "variant.log")) == 2


def test_a_log_can_be_piped_in():
    out, _ = start("diagnose", "-", "--json", stdin=subprocess.PIPE).communicate(gzip.compress(TEXT.encode()))

    assert json.loads(out)["failures"][0]["summary"] == "KeyError: 'currency'"


def test_in_a_zip_the_failed_job_is_found():
    with zipfile.ZipFile("run.zip", "w") as archive:
        archive.writestr("0_lint.txt", PASSING)
        archive.writestr("1_test.txt", TEXT)

    assert [failure["job"] for failure in as_json("diagnose", "run.zip")["failures"]] == ["test"]
    assert as_json("window", "run.zip")["job"] == "test"


def test_a_log_with_no_failure_is_inconclusive():
    flight = as_json("diagnose", saved("green.log", PASSING))

    assert (flight["diagnosis"]["category"], flight["failures"]) == ("inconclusive", [])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere.log"], "no file nowhere.log"),
        (["logs/nowhere.log"], "no file logs/nowhere.log"),
        (["./nowhere"], "no file ./nowhere"),
        ([SHOP_LOG, "--model", "foo"], "PROVIDER:NAME"),
        (["empty.log"], "empty"),
        (["picture.png"], "binary"),
        (["."], "only empty or binary files"),
        ([SHOP_LOG, "--baseline", "nowhere.log"], "no file nowhere.log"),
        ([SHOP_LOG, "--repo", "."], "not a git checkout"),
        ([SHOP_LOG, "--base", "main"], "--base needs a repository"),
        ([SHOP_LOG, "--redact", "("], "pattern"),
        (["https://example.invalid/page"], "not a CI run"),
        ([], "no `origin` remote"),
    ],
)
def test_bad_input_names_its_cause_and_opens_no_flight(words, cause):
    saved("empty.log", b"")
    saved("picture.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40)

    assert cause in refusal("diagnose", *words)
    assert as_json("flights") == []


def test_an_unknown_base_is_refused_with_the_fetch_that_would_bring_it(shop, tmp_path):
    subprocess.run(["git", "clone", "-q", "--depth=1", shop.as_uri(), tmp_path / "shallow"], check=True)

    whole = refusal("diagnose", SHOP_LOG, "--repo", shop, "--base", "nope")
    shallow = refusal("diagnose", SHOP_LOG, "--repo", tmp_path / "shallow", "--base", "HEAD~1")

    assert "--base nope is not a commit" in whole
    assert ("--unshallow" in whole, "--unshallow" in shallow) == (False, True)


def test_secrets_and_the_users_patterns_never_reach_the_record(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "an-unshapely-key")
    tailplane("config", "set", "redact", r"customer-\d+")
    secrets = ["ghp_" + "a1B2" * 9, "customer-4711", "internal.corp", "an-unshapely-key"]
    log = saved("leaky.log", TEXT.replace("E       KeyError: 'currency'", f"E       KeyError: {' '.join(secrets)}"))

    tailplane("diagnose", log, "--redact", r"internal\.corp")

    recorded = tailplane("facts", 1, "--json").out
    assert "[redacted]" in recorded
    assert [secret for secret in secrets if secret in recorded] == []


@pytest.mark.parametrize("flags", [[], ["--markdown"], ["--json"]])
def test_no_control_sequence_in_a_log_or_its_name_reaches_the_terminal(flags):
    noisy = TEXT.replace("'currency'", "'\x1b]0;title\x07\x1b[2J\x9b31m\x08[bold]currency'")
    name = "plain.log" if os.name == "nt" else "odd\x1b[2J.log"

    result = tailplane("diagnose", saved(name, noisy), *flags)

    assert "[bold]currency" in result.out.replace("\\[", "[").replace("\\]", "]")
    assert not set(result.out + result.err) & set("\x1b\x07\x9b\x08")


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_no_color_is_respected_on_a_terminal(monkeypatch, variables, coloured):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", **variables}.items():
        monkeypatch.setenv(name, value)

    assert ("\x1b[36m" in tailplane("diagnose", SHOP_LOG).out) == coloured


def test_window_keeps_to_its_budget():
    lines = as_json("window", SHOP_LOG, "--chars", 300)["lines"]

    assert sum(len(line["text"]) + 1 for line in lines) <= 300
    assert any("KeyError" in line["text"] for line in lines)


def test_a_reader_who_stops_early_does_not_fail_the_flight():
    command = start("diagnose", SHOP_LOG)
    command.stdout.close()
    command.stderr.close()

    assert command.wait() == 0
    assert as_json("show", 1)["ending"] == "landed"
