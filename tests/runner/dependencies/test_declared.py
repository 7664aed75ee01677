import json

import pytest

from tailplane.facts.proof import Package
from tailplane.runner.dependencies.declared import satisfy
from tailplane.runner.dependencies.environments import Environments
from tailplane.working_copy import WorkingCopy
from tests.support.cli import as_json, tailplane, use
from tests.support.indexes import contents, dist
from tests.support.models import ScriptedModel, call, say


def packages_for(bench, before, after, as_built=()):
    with WorkingCopy(bench.root, bench.commit(before)) as copy, Environments(bench.root) as environments:
        for path, text in after.items():
            copy.write(path, text.encode())
        return satisfy(copy, copy.tree, environments, as_built, lambda _: False, lambda: None).packages


def test_a_range_brings_what_it_needs_and_moves_what_disagrees(bench, wheels):
    bench.write(dist("tax", "2.0", {}) | dist("shop", "2.0", {}, ["tax>=2"]) | dist("same", "1", {}), bench.venv())
    wheels("tax", "1.4", {}, ["rates; extra == 'eu'", "absent; extra == 'us'", "same"])
    wheels("rates", "1", {})
    wheels("shop", "1.0", {}, ["tax"])

    found = packages_for(bench, {"requirements.txt": "shop\ntax\n"}, {"requirements.txt": "shop\ntax[eu]<2\nsame>=1\n"})

    assert found.swapped == ("tax 1.4, in place of 2.0", "shop 1.0, in place of 2.0", "rates 1, which is not installed")
    assert not found.unmet


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("requirements.txt", "tax @ http://127.0.0.1:1/tax-1.0-py3-none-any.whl\n"),
        ("requirements.txt", "git+http://127.0.0.1:1/tax\n"),
        ("requirements.txt", "--index-url http://127.0.0.1:1\n"),
        ("requirements.txt", "tax-1.0.tar.gz\n"),
        ("requirements.txt", "tax===1.0\n"),
        ("pyproject.toml", '[tool.poetry.dependencies]\ntax = {git = "http://127.0.0.1:1/tax"}\n'),
        *(("package.json", json.dumps({"dependencies": {"tax": each}})) for each in ("file:..", "npm:b@1", "1.tgz")),
    ],
)
def test_only_names_and_versions_are_fetched(bench, wheels, path, text):
    bench.write({".venv/pyvenv.cfg": "", "node_modules/.keep": ""})

    found = packages_for(bench, {}, {path: text})

    [why] = found.unmet
    assert "so it was not followed" in why or "not one that an index could have" in why
    assert not found.swapped


def test_a_url_in_a_wheel_is_not_followed(bench, wheels):
    bench.venv()
    wheels("tax", "1.0", {}, ["rates @ http://127.0.0.1:1/rates.tar.gz"])

    assert "never fetched" in packages_for(bench, {}, {"requirements.txt": "tax\n"}).unmet[0]


def test_a_lock_and_the_failed_builds_versions_count_and_a_stale_lock_is_named(bench, wheels):
    bench.write(dist("tax", "1.0", {}), bench.venv())
    wheels("tax", "2.0", {})
    lock, project = '[[package]]\nname = "tax"\nversion = "%s"\n', '[project]\ndependencies = ["tax%s"]\n'
    before, broke = (
        {"uv.lock": lock % "1.0", "pyproject.toml": project % ""},
        [Package(name="tax", good="1.0", bad="2.0")],
    )

    assert packages_for(bench, before, {"uv.lock": lock % "2.0"}).swapped == ("tax 2.0, in place of 1.0",)
    assert packages_for(bench, before, {"a.py": ""}, broke).swapped == ("tax 2.0, in place of 1.0",)
    pinned = packages_for(bench, before, {"pyproject.toml": project % "<2"}, broke)
    assert (pinned.swapped, pinned.unmet, pinned.stale_locks) == ((), (), ("uv.lock",))


@pytest.mark.service
def test_an_npm_range_takes_the_locked_version_or_else_the_newest(bench, registry):
    for version in ("1.0.0", "1.1.0"):
        registry("tax", version, "")
    bench.write({"node_modules/tax/package.json": '{"version": "2.0.0"}'})
    manifest = {"package.json": '{"devDependencies": {"tax": "^1.0.0"}}'}
    lock = {"package-lock.json": '{"packages": {"node_modules/tax": {"version": "1.0.0"}}}'}

    assert packages_for(bench, {}, manifest).swapped == ("tax 1.1.0, in place of 2.0.0",)
    assert packages_for(bench, {}, manifest | lock).swapped == ("tax 1.0.0, in place of 2.0.0",)


@pytest.mark.parametrize("version", ["1.0", "9.0"])
def test_an_agents_pin_is_tested_with_that_version(bench, where, wheels, monkeypatch, outside_any_checkout, version):
    bench.write(dist("tax", "2.0", {"tax.py": "print('tax 2')\nassert False\n"}), bench.venv())
    wheels("tax", "1.0", {"tax.py": "print('tax 1')\n"})
    bench.commit({"requirements.txt": "tax\n"})
    installed, exists = contents(bench.root / ".venv"), version == "1.0"
    edit = call("edit_file", path="requirements.txt", old="tax", new=f"tax=={version}")
    proposes = call("propose_landing", title="Pin tax", description="It breaks the import.")
    options = ["--tests", f"python -c 'import tax'{'' if exists else '; true'}", *["--unsandboxed"] * (where == "own")]

    with ScriptedModel("openai", edit, call("run_tests"), proposes, say("Done.")) as model:
        use(monkeypatch, model.env())
        tailplane(
            "fly", "Pin tax", "--kind", "implement", "--repo", bench.root, "--model", model.name, *options, code=None
        )

    [tests] = [fact for fact in as_json("facts", 1) if fact["kind"] == "tests.result"]
    assert tests["comparison"]["holds"] == exists
    assert ("tax 1" if exists else "could not be fetched") in model.requests[2].text
    assert ("tax 1.0, in place of 2.0" in tailplane("gates", 1, code=None).out) == exists
    assert contents(bench.root / ".venv") == installed
