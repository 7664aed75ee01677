"""A base that fails does not clear a change whose source was copied, or run, by an installer."""

import json
import subprocess

import pytest

from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.proving.installed_copies import InstalledCopies
from tests.support.cli import as_json
from tests.support.indexes import dist

CORE = {"core/package.json": '{"name": "@acme/core"}', "core/index.js": "1", "app.js": "1"}
LIBRARY = {
    "lib/pyproject.toml": '[project]\nname = "rates"',
    "lib/rates/__init__.py": "",
    "lib/rates/eu.py": "RATE = 1",
}


def doubt(bench, base):
    with Environments(bench.root) as environments:
        return InstalledCopies(bench.trees(), base, bench.root, environments).doubt


@pytest.mark.parametrize(
    ("is_a_link", "edited", "is_doubted"),
    [
        (False, "core/index.js", True),
        (False, "core/prompt.md", True),
        (False, "core/index.test.js", False),
        (False, "app.js", False),
        (True, "core/index.js", False),
    ],
)
def test_a_local_npm_package(bench, is_a_link, edited, is_doubted):
    base = bench.commit({"package.json": "{}", **CORE})
    bench.commit({edited: "2"})
    (installed := bench.root / "node_modules/alias").parent.mkdir(parents=True)
    installed.symlink_to("../core") if is_a_link else bench.write(
        {"package.json": CORE["core/package.json"]}, installed
    )

    assert (edited in str(doubt(bench, base))) == is_doubted


@pytest.mark.parametrize(
    ("scripts", "is_doubted"),
    [
        ({"postinstall": "npm run generate"}, True),
        ({"postinstall": "patch-package && node gen.js"}, True),
        ({"prepare": "node ./gen.js"}, True),
        ({"postinstall": "patch-package", "prepare": "husky"}, False),
        ({"prepare": "tsc", "build": "node gen.js"}, False),
    ],
)
def test_a_script_that_npm_runs_as_it_installs(bench, scripts, is_doubted):
    base = bench.commit({"package.json": json.dumps({"scripts": scripts}), "gen.js": "", "schema.js": "1"})
    bench.commit({"schema.js": "2"})
    bench.write({"node_modules/client/index.js": "2"})

    assert ("schema.js" in str(doubt(bench, base))) == is_doubted


@pytest.mark.parametrize(
    ("is_editable", "edit", "is_doubted"),
    [
        (False, {"lib/rates/eu.py": None}, True),
        (False, {"lib/rates/prompt.md": "2"}, True),
        (False, {"lib/rates/eu.py": "RATE = 2"}, False),
        (False, {"site/page.html": "2"}, False),
        (True, {"lib/rates/eu.py": None}, False),
    ],
)
def test_a_python_package_of_the_repository(bench, is_editable, edit, is_doubted):
    origin = json.dumps({"url": (bench.root / "lib").as_uri(), "dir_info": {"editable": is_editable}})
    bench.write(
        dist("rates", "1", {"rates/__init__.py": "", "rates-1.dist-info/direct_url.json": origin}), bench.venv()
    )
    base = bench.commit(LIBRARY)
    bench.commit(edit)

    assert (next(iter(edit)) in str(doubt(bench, base))) == is_doubted


@pytest.mark.service
def test_a_renamed_module_is_not_blamed_on_the_old_commit_that_imports_it(bench, sandbox):
    bench.write(dist("rates", "1", {"rates/__init__.py": "", "rates/europe.py": "RATE = 1"}), bench.venv())
    check = "import unittest\nclass T(unittest.TestCase):\n    def test_rate(self): import price\n"
    bench.commit({**LIBRARY, "price.py": "RATE = 1\n", "test_price.py": check})
    base = bench.commit({"price.py": "from rates.eu import RATE\n"})
    bench.commit({"lib/rates/eu.py": None, "lib/rates/europe.py": "RATE = 1"})
    ran = subprocess.run([".venv/bin/python", "-B", "-m", "unittest"], cwd=bench.root, capture_output=True)
    (log := bench.folder / "ci.log").write_bytes(ran.stderr)

    flight = as_json("diagnose", log, "--repo", bench.root, "--base", base, "--prove", "--tests", "python -m unittest")

    proof = flight["failures"][0]["proof"]
    assert (proof["confirmed"], proof["attribution"]) == (True, "unknown")
    assert "rates is installed as a copy" in proof["obstacle"]
