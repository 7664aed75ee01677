import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tailplane.facts.errors import BadInput
from tailplane.facts.proof import Hunk, Package, Proof, ProofEnded
from tailplane.logs.redaction import Redactor
from tailplane.runner.commands import WorkingCopyCommands
from tailplane.runner.fixing.pins import Pinner
from tailplane.runner.fixing.repairs import repair_for
from tailplane.sandbox.pythons import python_in
from tailplane.working_copy import WorkingCopy
from tests.support.indexes import add_wheel, dist, served

TAX = Package(name="tax-rules", good="1.4", bad="2.0")
NPM_TAX = Package(name="tax", good="1.0.0", bad="2.0.0", ecosystem="npm")


def pin(bench, files, package=TAX, hunks=()):
    """The files that change, and what is said of them."""
    for path, text in files.items():
        (bench.root / path).parent.mkdir(parents=True, exist_ok=True)
        (bench.root / path).write_bytes(text.encode())
    with WorkingCopy(bench.root, bench.commit({})) as copy:
        pinner = Pinner(copy, lambda _: False, python_in(bench.root / ".venv"), lambda: None)
        said = " ".join(pinner.pin(Proof(packages=(package,), hunks=hunks)))
        changed = copy.differences(copy.pinned_tree, copy.tree)
        return {each.path: copy.blob(each.blob).decode() for each in changed}, said


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("requirements.txt", "\ufeff# tax-rules\r\nTax_Rules[eu]%s ; os_name != 'x'  # why\r\nb\r\n", ">=1", "==1.4"),
        ("requirements/ci.in", "-r base.in\ntax-rules%s # why", "", "==1.4"),
        ("constraints.txt", "tax-rules %s\ntax-rules-extra>=1\n", ">= 1", "== 1.4"),
        (
            "pyproject.toml",
            "[project]\nkeywords = ['tax-rules']\ndependencies = [\n  'tax-rules%s',  # why\n]\n",
            ">=1, <3",
            ">=1, <=1.4",
        ),
        ("pyproject.toml", '[project.optional-dependencies]\r\neu = ["a", "tax-rules[eu]%s"]\r\n', "~=2.0", "==1.4"),
        (
            "pyproject.toml",
            '[dependency-groups]\ndev = [{include-group = "a"}, "tax-rules%s; os_name != \'x\'"]\n',
            "",
            "==1.4",
        ),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.9"\ntax-rules = "%s"  # why\n', "^2.0", "1.4"),
        (
            "pyproject.toml",
            '[tool.poetry.group.a.dependencies]\ntax-rules = { version = "%s", extras = ["eu"] }\n',
            "*",
            "1.4",
        ),
        ("setup.cfg", "[options]\ninstall_requires =\n    a\n    tax-rules%s\nzip_safe = no\n", ">=1", ">=1,<=1.4"),
        ("setup.cfg", "[options.extras_require]\na = b\neu = tax-rules%s\n[other]\nc = tax-rules\n", "", "==1.4"),
        ("setup.py", "NEEDS = ['é', 'tax-rules%s']\nsetup(name='tax-rules', install_requires=NEEDS)\n", ">=2", "==1.4"),
    ],
)
def test_only_the_versions_change(bench, path, text, old, new):
    others = {"docs/requirements.txt": "tax-rules\n", "requirements-old.txt": "tax-rules==0.9\n"}

    changed, said = pin(bench, {path: text % old, **others})

    assert changed == {path: text % new}
    assert "A pin only buys time" in said


@pytest.mark.parametrize(
    ("path", "text", "added"),
    [
        ("requirements.txt", "a\r\nshop  # why\r\n%sz\r\n", "tax-rules==1.4\r\n"),
        (
            "pyproject.toml",
            '[project]\ndependencies = ["a"]\n[dependency-groups]\ndev = [\n  "shop",\n%s]\n',
            '  "tax-rules==1.4",\n',
        ),
        ("pyproject.toml", '[tool.poetry.dependencies]\nshop = "*"\n%s', 'tax-rules = "1.4"\n'),
        ("setup.cfg", "[options]\ninstall_requires = shop\n%s", "    tax-rules==1.4\n"),
        ("setup.py", 'setup(install_requires=[\n    "shop",\n%s])\n', '    "tax-rules==1.4",\n'),
    ],
)
def test_an_indirect_package_goes_beside_what_brings_it_in(bench, path, text, added):
    installed = dist("shop", "1", {}, ["cart"]) | dist("cart", "1", {}, ["tax-rules"])
    bench.write(installed, bench.root / ".venv/lib/python3.11/site-packages")

    assert pin(bench, {path: text % ""})[0] == {path: text % added}


def test_a_fetched_commits_pin_is_placed_by_the_packages_of_the_checkout(bench):
    commit = bench.commit({"requirements.txt": "a\n", "tools/requirements.txt": "cart\n"})
    subprocess.run(["git", "clone", "-q", bench.root, fetched := bench.folder / "fetched"], check=True)
    bench.venv()
    bench.write(dist("cart", "1", {}, ["tax-rules"]), next(bench.root.glob(".venv/lib/*/site-packages")))
    ended = ProofEnded(fingerprint="f", proof=Proof(verdict="dependency", confirmed=True, packages=(TAX,)))

    with WorkingCopy(fetched, commit) as copy:
        assignment = SimpleNamespace(
            claim=SimpleNamespace(running=SimpleNamespace(own_job=None)),
            port=SimpleNamespace(check_lease=lambda: None),
            working_copy=copy,
            commands=WorkingCopyCommands(None, copy, None, bench.root, None, None),
            redactor=Redactor(),
            is_hidden=lambda _: False,
            is_secret=lambda _: False,
        )
        repair = repair_for(None, ended, assignment)

    assert "to tools/requirements.txt" in repair.sentences[0]


@pytest.mark.parametrize(("earlier", "new"), [(">=1,<2", ">=1,<2"), (">=1", "==1.4")])
def test_the_changes_own_bump_is_undone_if_that_keeps_the_bad_version_out(bench, earlier, new):
    hunk = Hunk(
        path="requirements.txt", first=1, last=2, lines=("-a==1", f"-tax-rules{earlier}", "+a==2", "+tax-rules>=2")
    )

    changed, _ = pin(bench, {"requirements.txt": "a==2\ntax-rules>=2\n"}, hunks=(hunk,))

    assert changed == {"requirements.txt": f"a==2\ntax-rules{new}\n"}


def test_what_cannot_be_edited_is_named(bench):
    with pytest.raises(BadInput, match="pin it by hand"):
        pin(bench, {"setup.py": "setup(install_requires=read())\n"})

    changed, said = pin(
        bench, {"requirements.in": "tax-rules\n", "requirements.txt": "tax-rules==2.0 \\\n  --hash=sha256:0\n"}
    )

    assert list(changed) == ["requirements.in"]
    assert "requirements.txt must be compiled again" in said


@pytest.mark.parametrize(("lock", "table"), [("README", "overrides"), ("yarn.lock", "resolutions")])
def test_an_indirect_npm_package_is_overridden(bench, lock, table):
    text = '{\r\n\t"dependencies": {"shop": "^1"}%s\r\n}\r\n'

    changed, said = pin(bench, {"package.json": text % "", lock: ""}, NPM_TAX)

    assert changed == {"package.json": text % f',\r\n\t"{table}": {{\r\n\t\t"tax": "1.0.0"\r\n\t}}'}
    assert ("yarn.lock must be refreshed" in said) == (lock == "yarn.lock")


@pytest.mark.service
@pytest.mark.parametrize("direct", [True, False])
def test_npms_lock_is_refreshed_with_no_script_and_no_mirror(bench, registry, direct):
    scripts = dict.fromkeys(("preinstall", "prepare"), f"touch {bench.folder}/ran")
    for version in ("1.0.0", "2.0.0"):
        registry("tax", version, "", scripts=scripts)
    registry("shop", "1.0.0", "", dependencies={"tax": ">=1"})
    needs = {"shop": "^1.0.0", **({"tax": ">=1"} if direct else {})}
    bench.write({"package.json": json.dumps({"name": "a", "scripts": scripts, "dependencies": needs}, indent=4)})
    subprocess.run(
        ["npm", "install", "--package-lock-only", "--ignore-scripts", "--no-audit", "--no-update-notifier"],
        cwd=bench.root,
        check=True,
    )
    old = (bench.root / "package-lock.json").read_text().replace(registry.args[1], "http://127.0.0.1:1")
    registry("shop", "1.1.0", "")

    changed, said = pin(bench, {"package-lock.json": old}, NPM_TAX)

    was, now = (json.loads(text)["packages"] for text in (old, changed["package-lock.json"]))
    [tax] = [each for place, each in now.items() if place.endswith("/tax")]
    assert tax["resolved"] == "http://127.0.0.1:1/tax/-/tax-1.0.0.tgz"
    assert now["node_modules/shop"] == was["node_modules/shop"]
    assert "It refreshes package-lock.json." in said
    assert not (bench.folder / "ran").exists()


@pytest.mark.service
def test_uvs_lock_is_refreshed_unless_that_would_run_code_or_name_a_mirror(bench, monkeypatch):
    (index := bench.folder / "index/tax-rules").mkdir(parents=True)
    for version in ("1.4", "2.0"):
        add_wheel(index, "tax_rules", version, {})
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    project = '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["tax-rules"]\n'
    bench.write({"pyproject.toml": project})
    with served(index.parent) as url, served(index.parent) as mirror:
        monkeypatch.setenv("UV_DEFAULT_INDEX", url)
        subprocess.run(["uv", "lock", "--no-cache"], cwd=bench.root, check=True)

        assert 'name = "tax-rules"\nversion = "1.4"' in pin(bench, {})[0]["uv.lock"]

        backend = '[build-system]\nrequires = []\nbuild-backend = "json"\n'
        dynamic = project.replace('version = "1"', 'dynamic = ["version", "optional-dependencies"]') + backend
        assert "its tool failed here" in pin(bench, {"pyproject.toml": dynamic})[1]
        assert (
            "is not contacted" in pin(bench, {"pyproject.toml": f'{project}[[tool.uv.index]]\nurl = "{mirror}"\n'})[1]
        )
        monkeypatch.setenv("UV_DEFAULT_INDEX", mirror)
        changed, said = pin(bench, {"pyproject.toml": project})

    assert list(changed) == ["pyproject.toml"]
    assert "uv.lock must be refreshed" in said
    assert "this machine's index would have been written" in said
