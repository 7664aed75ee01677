"""Each test runner's single tests, selected and judged. Those that may be missing here are replayed from real runs."""

import shutil

import pytest

from tailplane.logs.commands.tools import TOOLS
from tailplane.logs.outcomes import RUNNERS
from tests.support.shops import SHOPS, live, replayed, verdicts

LIVE = {"pytest": "sh", "unittest": "sh", "node": "node"}
KEEPS_NO_ORDER = ("maven", "ctest")


def test_every_runner_that_is_read_can_be_selected():
    assert {tool.name for tool in TOOLS if tool.tests} == {runner.name for runner in RUNNERS}


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.service] * (name == "node")) for name in SHOPS])
def test_a_run_is_judged_by_the_same_test_and_the_same_error(name):
    if name in LIVE and not shutil.which(LIVE[name]):
        pytest.skip(f"{LIVE[name]} is not installed")

    seen = verdicts(name, live(name) if name in LIVE else replayed(name))

    polluted = {"whole polluted": "failed", "alone": "passed", "after": "failed"}
    assert {state: "missing" if each.missing else each.result for state, each in seen.items()} == {
        "red": "failed",
        "green": "passed",
        "crashing": "other",
        "missing": "missing",
        "broken": "other",
        "whole green": "passed",
        "whole missing": "missing",
        **({"whole polluted": "passed"} if name in KEEPS_NO_ORDER else polluted),
    }
    assert (seen["whole green"].others_failed, seen["whole missing"].others_failed) == (False, True)
    assert ["first" in each.lower() for each in seen["whole polluted"].ran_before] == [True] * (
        name not in KEEPS_NO_ORDER
    )
