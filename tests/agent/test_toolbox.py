import pytest

from tailplane.agent.prompting.text import estimate_tokens
from tailplane.agent.toolbox import Toolbox
from tailplane.agent.tools.base import RESULT_TOKENS
from tailplane.code.git import GitRepository
from tailplane.facts.loop import ToolCalled
from tests.agent.support import CHANGED, ERROR, LOG, assign
from tests.support.forges.git_folder import GitFolder


def bound(**settings):
    return [tool.name for tool in Toolbox(assign(**settings)).bound()]


def test_tools_are_bound_by_the_moves_and_by_what_exists(repository):
    assert bound() == ["read_log", "search_log"]
    assert bound(repository=repository, moves=("read",)) == ["read_file", "list_directory", "read_log"]
    everything = set(bound(repository=repository, moves=("anything",)))
    assert {"read_file", "git_blame", "edit_file", "propose_document", "run_command"} <= everything
    assert not {"run_tests", "ask", "add_hypothesis"} & everything
    assert bound(repository=repository, tool_calls=0) == []


def test_a_call_outside_the_moves_is_refused_recorded_and_counted(repository):
    assignment = assign(repository=repository, moves=("read",), tool_calls=1)
    toolbox = Toolbox(assignment)
    assert toolbox.call("git_log", {}).text() == "Refused: the rules do not allow the `history` move."
    (fact,) = assignment.port.of(ToolCalled)
    assert (fact.move, fact.evidence, bool(fact.refused), toolbox.spent) == ("history", None, True, True)


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("read_file", {"path": "billing/invoice.py", "first": "2", "last": 99}, f">\n2| {CHANGED}\n<"),
        ("list_directory", {}, ">\nbilling/\ndeploy.pem\nlong.txt\nwindows.txt\n<"),
        ("list_directory", {"path": "./billing/"}, ">\ninvoice.py\n<"),
        ("read_log", {"first": 0, "last": 1}, ">\n1| Collecting rates==2.0.1\n<"),
        ("search_log", {"pattern": "KeyError: '"}, f">\n102| {ERROR}\n<"),
        ("search_log", {"pattern": "passed"}, "first 40 matches of more"),
        ("search_code", {"pattern": "RATES", "path": "billing"}, f"billing/invoice.py:2| {CHANGED}"),
        ("search_code", {"pattern": "nowhere"}, "0 matches"),
        ("git_diff", {}, f"+{CHANGED}"),
        ("git_log", {"path": "deploy.pem"}, "Test: Add totals"),
        ("git_show", {"path": "billing/invoice.py", "rev": "HEAD~1"}, "2|     return order['amount']\n"),
        ("git_blame", {"path": "billing/invoice.py", "first": 1, "last": 5}, f"Convert currencies\n2| {CHANGED}"),
    ],
)
def test_a_result_starts_with_its_evidence_id(repository, tool, arguments, expected):
    text = Toolbox(assign(repository=repository)).call(tool, arguments).text()
    assert text.startswith(f"E1 {tool}: ")
    assert expected in text


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("read_file", {"path": "../outside"}),
        ("read_file", {"path": "billing/invoice.py", "first": 3}),
        ("read_file", {"file": "billing/invoice.py"}),
        ("read_log", {"first": 9, "last": 2}),
        ("list_directory", {"path": "bill"}),
        ("search_log", {"pattern": "("}),
        ("git_show", {"path": "billing/invoice.py", "rev": "no-such-branch"}),
    ],
)
def test_a_bad_argument_is_explained_and_is_not_evidence(repository, tool, arguments):
    assignment = assign(repository=repository)
    assert Toolbox(assignment).call(tool, arguments).text().startswith("The call failed:")
    (fact,) = assignment.port.of(ToolCalled)
    assert fact.evidence is None
    assert fact.summary


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("read_file", {"path": "deploy.pem", "first": 3, "last": 3}),
        ("search_code", {"pattern": "AbCd"}),
        ("git_blame", {"path": "deploy.pem", "first": 3, "last": 3}),
        ("git_show", {"path": "deploy.pem", "rev": "HEAD~1", "first": 3}),
    ],
)
def test_the_middle_of_a_private_key_is_redacted(repository, tool, arguments):
    text = Toolbox(assign(repository=repository)).call(tool, arguments).text()
    assert "3| [redacted]" in text
    assert "NotARealKey" not in text


def test_a_long_result_is_cut_and_says_so(repository):
    text = Toolbox(assign(repository=repository)).call("read_file", {"path": "long.txt"}).text()
    assert estimate_tokens(text) < RESULT_TOKENS + 100
    assert text.endswith("ask for less to see the rest.")


def test_another_jobs_log_is_read_by_name():
    toolbox = Toolbox(assign(logs={"unit": LOG, "lint": ["F401 unused import"]}))
    assert "job" in toolbox.bound()[0].parameters["properties"]
    assert "1| F401" in toolbox.call("read_log", {"first": 1, "last": 1, "job": "lint"}).text()
    assert "unit, lint" in toolbox.call("read_log", {"first": 1, "last": 1, "job": "docs"}).text()


def test_a_match_in_a_file_that_cannot_be_shown_does_not_fail_the_search(tmp_path):
    folder = GitFolder(tmp_path / "app")
    files = {"a.py": "needle = 1\n", "data.txt": "needle\n" + "filler line\n" * 1000 + "\0"}
    repository = GitRepository(folder.path, folder.commit("Start", files))

    text = Toolbox(assign(repository=repository)).call("search_code", {"pattern": "needle"}).text()

    assert "a.py:1| needle = 1\ndata.txt:1 matches, in a file that is binary or too large" in text
