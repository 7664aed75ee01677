"""Inputs that are large in one respect. None is timed: at these sizes, quadratic work takes many minutes."""

import io
import zipfile

import pytest

from tailplane.facts.errors import BadInput
from tailplane.flights.intents.tickets import name_in
from tailplane.forges.addresses import parse_run_address
from tailplane.forges.github.actions import parse_workflow
from tailplane.forges.items.addresses import find_address
from tailplane.forges.items.names import parse_name
from tailplane.logs.junit import read_report
from tailplane.logs.reading.archives import open_logs
from tailplane.reports.escaping import markdown_text
from tailplane.rules.loading.parsing import parse_narrowing, parse_rules
from tailplane.rules.scopes import covers
from tailplane.settings import config_path
from tests.support.cli import refusal

ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
MAY_FAIL = "jobs: {lint: {continue-on-error: true}}\n"


def zipped(names, method):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name in names:
            archive.writestr(name, "error: no\n")
    return packed


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_that_cannot_be_unpacked_in_bounded_memory_is_refused(method):
    with pytest.raises(BadInput, match="compressed in an unusual way: unpack it"):
        open_logs(zipped(["build.log"], method), "run.zip")


def test_a_zip_of_too_many_jobs_is_refused():
    with pytest.raises(BadInput, match="over 2,000 jobs"):
        open_logs(zipped((f"0_job {n}.txt" for n in range(2001)), zipfile.ZIP_STORED), "run.zip")


def test_a_message_of_megabytes_in_a_report_is_read_whole():
    message = "é" * 2_500_000
    report = f'<testsuite><testcase name="a"><failure message="{message}"/></testcase></testsuite>'
    assert [case.message for case in read_report(report.encode(), "report").cases] == [message]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (ALIAS_BOMB, "aliases are not allowed"),
        ("a: " + "[" * 900_000, "nested too deeply|nesting depth"),
        ("a: b\n" + "-" * 900_000 + "\n: : [", "not valid YAML"),
        (f'obligations: {{a: {{check: human, when: "change.manifest touches{" " * 900_000}a\\nb"}}}}', "no condition"),
    ],
    ids=["aliases", "brackets", "dashes", "spaces"],
)
def test_an_extreme_rule_file_is_refused(text, said):
    with pytest.raises(BadInput, match=said):
        parse_narrowing(text, "a.yaml")


def test_a_great_many_wrong_names_are_not_each_explained():
    names = ", ".join(f"n{n}" for n in range(1000))
    with pytest.raises(BadInput, match="over 200 faults") as refused:
        parse_rules({"root": f"destinations: {{none: {{kind: none, requires: [{names}]}}}}"})
    assert len(refused.value.problems) == 201


def test_a_pattern_of_many_stars_does_not_backtrack():
    pattern = "*a" * 30 + "*b"
    assert covers(pattern, "a" * 200 + "b")
    assert not covers(pattern, "a" * 200 + "bc")


@pytest.mark.parametrize(
    ("rest", "allowed"),
    [(ALIAS_BOMB, True), ("a: " + "[" * 90_000 + "]" * 90_000, False), ("? [[a]]\n: b", False)],
    ids=["aliases", "brackets", "a list as a key"],
)
def test_an_extreme_workflow_is_read_or_allows_nothing(rest, allowed):
    assert parse_workflow(MAY_FAIL + rest).allows_to_fail("lint") == allowed


def test_settings_nested_too_deeply_are_refused():
    config_path().parent.mkdir()
    config_path().write_text("redact = " + "[" * 5000)
    assert "cannot be read as UTF-8 TOML" in refusal("config", "show")


@pytest.mark.parametrize("rest", ["/runs/" + "9" * 5000, "?query=branch:\udcff"], ids=["huge id", "undecoded byte"])
def test_an_address_that_no_forge_could_give_names_no_run(rest):
    assert parse_run_address("https://github.com/acme/shop/actions" + rest) is None


def test_a_link_too_long_to_be_a_file_is_a_link():
    assert name_in(f"gitlab.com/acme/shop/-/issues/4?{'a' * 5000}.md").host == "gitlab.com"


def test_a_long_link_to_a_queue_is_read(monkeypatch):
    monkeypatch.setenv("JIRA_URL", "https://jira.example")
    queue = "https://jira.example/" + "queues/" * 50_000
    assert find_address(parse_name(queue + "SHOP-1"), None).id == "SHOP-1"
    assert find_address(parse_name(queue + "!"), None) is None


def test_the_mention_at_the_end_of_a_long_word_is_still_inert():
    word = "a" * 5000
    assert markdown_text(f"{word} {word}@team") == f"{word} {word[200:]}`{word[:200]}@team`"
