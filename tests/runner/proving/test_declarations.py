"""What the change chose among the installed packages, which the base is run with too."""

import json
import subprocess

import pytest

from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.proving.declarations import Declarations
from tests.support.cli import as_json
from tests.support.indexes import dist

LOCK = '[[package]]\nname = "tax"\nversion = "%s"\n'
CHECK = (
    "import unittest, price\nclass T(unittest.TestCase):\n    def test_rate(self): self.assertEqual(price.RATE, 1)\n"
)


def npm(**dependencies):
    return json.dumps({"dependencies": dependencies})


@pytest.mark.parametrize(
    ("path", "was", "now", "chosen"),
    [
        ("requirements.txt", "tax<2", "tax>=2", ["tax"]),
        ("requirements.txt", "tax>=1", "tax>=2", []),
        ("requirements.txt", "tax<2", "tax < 2  # for now", []),
        ("requirements.txt", "", "tax", []),
        ("requirements.txt", "gone", "", ["gone"]),
        ("requirements.txt", "absent<2", "absent>=2\nother", []),
        ("requirements.txt", "tax[eu]", "tax", ["tax"]),
        ("requirements.txt", "-c pins.txt\ntax", "tax", ["-c pins.txt"]),
        ("uv.lock", LOCK % "1.0.0", LOCK % "2.0.0", ["tax"]),
        ("package.json", npm(tax="^1"), npm(tax="^2"), ["tax"]),
        ("package.json", npm(), npm(tax="^2"), []),
    ],
)
def test_the_packages_that_a_change_chose(bench, path, was, now, chosen):
    bench.write(dist("tax", "2.0.0", {}), bench.venv())
    bench.write({"node_modules/tax/package.json": '{"version": "2.0.0"}'})
    base = bench.commit({path: was})
    bench.commit({path: now})

    with Environments(bench.root) as environments:
        found = Declarations(bench.trees(), base, environments, environments.versions).chosen()

    assert found == chosen


def test_an_added_package_comes_with_all_that_it_requires(bench):
    bench.write(dist("tax", "1", {}, ["Rates>=1"]) | dist("rates", "1", {}, ["tax", "six"]), bench.venv())
    base = bench.commit({"requirements.txt": ""})
    bench.commit({"requirements.txt": "tax\nlogged\nunused\n"})

    with Environments(bench.root) as environments:
        versions = environments.versions | {("python", "logged"): "1"}
        added = Declarations(bench.trees(), base, environments, versions).added()

    assert added == [("tax", {"rates", "tax", "six"}), ("logged", None)]


@pytest.mark.service
@pytest.mark.parametrize(("can_be_had", "attribution"), [(True, "this-change"), (False, "unknown")])
def test_a_moved_range_is_not_blamed_on_the_old_commit_that_uses_the_package(
    bench, sandbox, wheels, can_be_had, attribution
):
    bench.write(dist("tax", "2.0", {"tax.py": "RATE = 2\n"}), bench.venv())
    if can_be_had:
        wheels("tax", "1.5", {"tax.py": "RATE = 1\n"})
    bench.commit({"requirements.txt": "tax<2\n", "price.py": "RATE = 1\n", "test_price.py": CHECK})
    base = bench.commit({"price.py": "from tax import RATE\n"})
    bump = bench.commit({"requirements.txt": "tax>=2\n"})
    ran = subprocess.run([".venv/bin/python", "-B", "-m", "unittest"], cwd=bench.root, capture_output=True)
    (log := bench.folder / "ci.log").write_bytes(ran.stderr)

    flight = as_json("diagnose", log, "--repo", bench.root, "--base", base, "--prove", "--tests", "python -m unittest")

    proof = flight["failures"][0]["proof"]
    assert (proof["confirmed"], proof["attribution"]) == (True, attribution)
    if can_be_had:
        assert (proof["commit"], [(one["good"], one["bad"]) for one in proof["packages"]]) == (bump, [("1.5", "2.0")])
    else:
        assert "the change edits requirements.txt" in proof["obstacle"]
