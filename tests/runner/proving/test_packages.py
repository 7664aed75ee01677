import json
import os

import pytest

from tailplane.logs.versions import read_versions
from tailplane.proof.experiments import Pin, Setup
from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.dependencies.locks import locked
from tailplane.runner.dependencies.swapping import NotFetched
from tailplane.runner.proving import packages
from tests.support.indexes import contents, dist, tarball
from tests.support.lab import FAILURE, run, said


def differences(bench, failing, passing, base=None, summary="boom"):
    logs = (
        log if log is None else read_versions([f"Successfully installed {log}\n".encode()])
        for log in (failing, passing)
    )
    with Environments(bench.root) as environments:
        found = packages.differences(
            environments, FAILURE.model_copy(update={"summary": summary}), *logs, bench.trees(), base
        )
    return [[(each.name, each.good, each.bad) for each in some] for some in found]


def test_the_logs_differences_come_likeliest_first_without_the_project_itself(bench):
    library, same = bench.venv(), "a-1 b-1 c-1 d-1 e-1 f-1"
    for name, version in {"patch": "1.0.1", "major": "2.0.0", "named": "1.0.1", "lagging": "1.0", "shop": "2"}.items():
        bench.write(dist(name, version, {}), library)
    bench.commit({"pyproject.toml": '[project]\nname = "Shop"\n'})
    passing = f"{same} patch-1.0.0 major-1.0.0 named-1.0.0 lagging-1.0 gone-3.0 shop-1 odd-1.0.zip"
    failing = f"{same} patch-1.0.1 major-2.0.0 named-1.0.1 lagging-1.1 shop-2 odd-2.0"

    found, unlike = differences(bench, failing, passing, summary="cannot import name 'x' from 'named'")

    assert [name for name, _, _ in found] == ["named", "gone", "major", "lagging", "patch"]
    assert found[:2] == [("named", "1.0.0", "1.0.1"), ("gone", "3.0", None)]
    assert unlike == [("lagging", "1.0", "1.1")]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("requirements/ci.txt", "\ufeffTax[eu]==%s ; python_version > '3'\r\nother==1\r\n"),
        ("uv.lock", '[[package]]\nname = "tax"\nversion = "%s"\n'),
        ("pyproject.toml", '[project]\ndependencies = ["tax == %s"]\n'),
        ("Pipfile.lock", '{"default": {"tax": {"version": "==%s"}}}'),
        ("package-lock.json", '{"packages": {"node_modules/tax": {"version": "%s"}}}'),
        ("yarn.lock", 'tax@^1, tax@^2:\n  version "%s"\n'),
        ("pnpm-lock.yaml", "packages:\n\n  tax@%s:\n    resolution: {}\n"),
    ],
)
@pytest.mark.parametrize("here", ["1.0.0", "2.0.0"])
def test_with_no_passing_log_the_lock_files_say_what_changed(bench, path, text, here):
    bench.write({"pyvenv.cfg": ""}, bench.root / ".venv")
    bench.write(dist("tax", here, {}), bench.root / ".venv/lib/python3/site-packages")
    bench.write({"node_modules/tax/package.json": json.dumps({"version": here})})
    base = bench.commit({path: text % "1.0.0"})
    bench.commit({path: text % "2.0.0"})

    change = [("tax", "1.0.0", "2.0.0")]
    assert differences(bench, "", None, base) == [change, change if here == "1.0.0" else []]


def test_a_wheel_replaces_its_package_whole_and_a_dropped_one_comes_back(bench, where, wheels):
    library = bench.venv()
    new = {"tax/__init__.py": "def main(): print(2)\n", "tax/added/__init__.py": "", "../../../bin/tax": "echo 2\n"}
    bench.write(dist("tax", "2.0", new) | dist("extra", "1.0", {"extra.py": ""}), library)
    (bench.root / ".venv/bin/tax").chmod(0o755)
    (library / "start.pth").write_text(
        f"import os; os.getcwd().endswith('project') or open('{bench.folder}/ran', 'w')\n"
    )
    programs = {"tax-1.0.dist-info/entry_points.txt": "[console_scripts]\ntax = tax:main\n"}
    wheels("tax", "1.0", {"tax/__init__.py": "def main(): print(1)\n", **programs})
    wheels("gone", "1.0", {"gone.py": ""})
    head, before = bench.commit({}), contents(bench.root / ".venv")
    pins = (Pin("python", "tax", "1.0"), Pin("python", "gone", "1.0"), Pin("python", "extra", None))
    script = "tax; for name in tax.added gone extra; do python -c \"import $name; print('$name')\" 2>/dev/null; done"

    with bench.lab(script, where) as lab:
        assert said(lab, Setup(head, pins=pins)).split() == ["1", "gone"]
        assert said(lab, Setup(head, pins=pins[1:2])).split() == ["2", "tax.added", "gone", "extra"]
        assert contents(bench.root / ".venv") == before
    assert not (bench.folder / "ran").exists()


def test_a_python_with_no_virtual_environment_gets_one_laid_over_it(bench, where, wheels, monkeypatch):
    bench.venv(bench.folder / "any")
    monkeypatch.setenv("PATH", f"{(bench.folder / 'any/bin/python').resolve().parent}:{os.environ['PATH']}")
    wheels("tax", "1.0", {"tax.py": "print(1)\n"})
    head = bench.commit({})

    with bench.lab("python3 -c 'import tax'", where) as lab:
        assert said(lab, Setup(head, pins=(Pin("python", "tax", "1.0"),))) == "1"
        assert "No module named 'tax'" in said(lab, head)


@pytest.mark.service
def test_a_source_package_is_never_built_and_does_not_hold_up_the_others(bench, sandbox, wheels):
    bench.venv()
    source = tarball({"old-1.0/setup.py": f"open('{bench.folder}/ran', 'w')"})
    (bench.folder / "wheels/old-1.0.tar.gz").write_bytes(source)
    wheels("tax", "1.0", {"tax.py": "print(1)\n"})
    head, old, tax = bench.commit({}), Pin("python", "old", "1.0"), Pin("python", "tax", "1.0")

    with bench.lab("python -c 'import tax'") as lab:
        both, alone = (run(lab, Setup(head, pins=pins)) for pins in ((old, tax), (old,)))

    assert (both.output.strip(), both.run.varied) == (b"1", "with tax 1.0")
    assert (alone.outcome.result, [alone.why]) == ("other", lab.doubts)
    assert alone.why.startswith("old 1.0 could not be fetched as a wheel")
    assert not (bench.folder / "ran").exists()


@pytest.mark.parametrize(
    "pin",
    [
        Pin("python", "--index-url", "1"),
        Pin("python", "a", "1 --pre"),
        Pin("python", "a", "1+b.zip"),
        Pin("python", "../a", None),
        Pin("npm", "a", "file:.."),
        Pin("npm", "a", "1.0.0-b.tgz"),
        Pin("npm", "owner/repository", "1.0.0"),
        Pin("npm", "a\n", "1.0.0"),
        Pin("cargo", "a", "1.0.0"),
    ],
)
def test_a_name_or_version_that_could_mean_something_else_is_refused(bench, pin):
    bench.write({".venv/pyvenv.cfg": ""})
    with Environments(bench.root) as environments, pytest.raises(NotFetched, match="not one that an index could have"):
        environments.with_pins([pin])


@pytest.mark.service
def test_an_npm_package_comes_with_its_own_dependencies_and_runs_no_script(registry, bench, where):
    source = "#!/usr/bin/env node\nconsole.log('tax 1 with', require('rate'))"
    scripts = {"postinstall": f"touch {bench.folder}/ran"}
    registry("tax", "1.0.0", source, dependencies={"rate": "1.0.0"}, bin={"tax": "index.js"}, scripts=scripts)
    registry("rate", "1.0.0", "module.exports = 'rate 1'", scripts=scripts)
    for name in ("tax", "rate"):
        files = {"package.json": '{"version": "2.0.0"}', "index.js": f"module.exports = '{name} 2'"}
        bench.write(files, bench.root / "node_modules" / name)
    head, before = bench.commit({}), contents(bench.root / "node_modules")

    with bench.lab("""node_modules/.bin/tax; node -p 'require("rate")'""", where) as lab:
        assert said(lab, Setup(head, pins=(Pin("npm", "tax", "1.0.0"),))) == "tax 1 with rate 1\nrate 2"
        assert contents(bench.root / "node_modules") == before
    assert not (bench.folder / "ran").exists()


@pytest.mark.service
def test_an_npm_package_whose_dependency_would_be_built_from_git_is_refused(registry, bench):
    manifest = {"name": "rate", "version": "1.0.0", "scripts": {"prepare": f"touch {bench.folder}/ran"}}
    bench.commit({"package.json": json.dumps(manifest), "node_modules/.keep": ""})
    registry("tax", "1.0.0", "", dependencies={"rate": f"git+file://{bench.root}"})

    with Environments(bench.root) as environments, pytest.raises(NotFetched, match="could not be fetched"):
        environments.with_pins([Pin("npm", "tax", "1.0.0")])
    assert not (bench.folder / "ran").exists()


def test_requirements_that_powershell_saved_as_utf16_are_read():
    files = {"requirements.txt": "Tax==1.0\r\n".encode("utf-16")}

    assert locked(files, files.get) == {("python", "tax"): "1.0"}
