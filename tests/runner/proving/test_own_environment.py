"""Experiments with no sandbox, which must neither use nor touch the user's files."""

import os
import shutil
import subprocess
import sys

import pytest

from tailplane.runner.proving.obstacles import without_large_files
from tests.support.lab import run, said


@pytest.fixture(autouse=True)
def plain_path(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_has_the_users_variables_and_ignored_files_but_not_their_build(bench, monkeypatch):
    head = bench.commit({".gitignore": ".env\ngenerated\ndist\n", "sub/a": "committed\n"})
    bench.write({".env": "KEY=walnut-77\n", "generated/b": "made\n", "dist/c": "stale\n", "sub/a": "edited\n"})
    monkeypatch.setenv("DATA", str(bench.root / "sub"))
    script = f"""
        echo "$HOME"; cat a "$DATA/a" {bench.root}/sub/a ../generated/b ../.env; test -e ../dist || echo clean
        echo x >> ../.env; echo x >> ../generated/b
    """

    with bench.lab(script, "own", folder="sub") as lab:
        first, second = said(lab, head), said(lab, head)

    assert first == second
    assert first.split()[:5] == [os.environ["HOME"], "committed", "committed", "committed", "made"]
    assert "KEY=" in first
    assert "walnut" not in first
    assert first.endswith("clean")


def test_a_large_ignored_folder_is_left_out_and_named(bench):
    head = bench.commit({".gitignore": "models\n.env\n"})
    bench.write({"models/weights": "", ".env": ""})
    os.truncate(bench.root / "models/weights", 257 << 20)

    with bench.lab("ls -A", "own") as lab:
        assert said(lab, head).split() == [".env", ".git", ".gitignore"]
        assert "The runs went without `models`" in without_large_files("It passes here.", lab.too_large)


def test_with_unsandboxed_a_run_gets_none_of_them(bench, monkeypatch):
    head = bench.commit({})
    bench.write({".env": "KEY=1\n"})
    monkeypatch.setenv("DATA", "walnut")

    with bench.lab(f'echo "[$DATA]"; ls -A; test "$HOME" = {os.environ["HOME"]} && echo home', "unsandboxed") as lab:
        assert said(lab, head).split() == ["[]", ".git", ".gitignore"]


def test_a_command_that_reinstalls_or_commits_changes_nothing_of_the_users(bench, monkeypatch):
    bench.write({"lib.py": "1\n"}, bench.venv(active := bench.folder / "active"))
    head = bench.commit({"a": "1\n"})
    bench.write({"node_modules/left-pad/index.js": "1\n", "a": "2\n"})
    bench.write({"summary": ""}, bench.folder)
    monkeypatch.setenv("PATH", f"{active}/bin:/usr/bin:/bin")
    monkeypatch.setenv("GIT_INDEX_FILE", str(bench.root / ".git/index"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(bench.folder / "summary"))
    before = contents(bench.root), contents(active)
    script = """set -e
        echo 2 >> node_modules/left-pad/index.js; rm -r node_modules; echo 2 > "$GITHUB_STEP_SUMMARY"
        python -c 'import lib; open(lib.__file__, "a").write("2")'; echo 3 > a; git add a; echo done
    """

    with bench.lab(script, "own") as lab:
        assert [said(lab, head), said(lab, head)] == ["done", "done"]

    assert (contents(bench.root), contents(active)) == before
    assert not (bench.folder / "summary").read_text()


@pytest.mark.parametrize("is_virtual", [True, False])
def test_an_editable_install_outside_the_checkout_is_turned_to_the_copy(bench, monkeypatch, is_virtual):
    base = bench.commit({"src/shop.py": "print('base')\n"})
    bench.commit({"src/shop.py": "print('head')\n"})
    if is_virtual:
        library, python = bench.venv(bench.folder / "active"), bench.folder / "active/bin/python"
        programs = python.parent
    else:
        monkeypatch.setenv("HOME", str(bench.folder / "home"))
        library = bench.folder / "home/.local/lib/python{}.{}/site-packages".format(*sys.version_info)
        (programs := bench.folder / "home/.local/bin").mkdir(parents=True)
        (python := programs / "python").symlink_to(os.path.realpath(sys.executable))
    bench.write({"__editable__.shop.pth": f"{bench.root}/src\n"}, library)
    bench.write({"shop": f"#!{python}\nimport shop\n"}, programs)
    (programs / "shop").chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:/usr/bin:/bin")
    assert subprocess.check_output(["shop"]) == b"head\n"

    with bench.lab("shop", "own") as lab:
        assert said(lab, base) == "base"


def test_an_import_that_still_reaches_the_checkout_is_named(bench):
    (bench.folder / "elsewhere").symlink_to(bench.root / "src")
    (bench.venv() / "shop.pth").write_text(f"{bench.folder}/elsewhere\n")
    base = bench.commit({"src/shop.py": "RATE = 1\n"})
    bench.commit({"src/shop.py": "RATE = 2\n"})

    with bench.lab(".venv/bin/python -c 'import shop'", "own") as lab:
        assert run(lab, base).why == "Python imported src/shop.py from the checkout, and not from the copy under test."


@pytest.mark.service
def test_a_workspaces_package_is_the_copys(bench):
    if not shutil.which("node"):
        pytest.skip("Install Node.js.")
    base = bench.commit({"packages/tax/index.js": "console.log('base')"})
    bench.commit({"packages/tax/index.js": "console.log('head')"})
    bench.write({"node_modules/plugin/index.js": "require('tax')"})
    (bench.root / "node_modules/tax").symlink_to("../packages/tax")

    with bench.lab("""node -e 'require("plugin")'""", "own") as lab:
        assert said(lab, base) == "base"


def test_a_submodule_is_copied_without_its_repository(bench):
    bench.write({"inner/file": "held\n"})
    for words in (["init", "-q"], ["add", "file"], ["commit", "-qm", "Start"]):
        bench.git("-C", "inner", *words)
    head = bench.commit({})

    with bench.lab("cat inner/file; ls -A inner", "own") as lab:
        assert [said(lab, head).split() for _ in range(2)] == [["held", "file"]] * 2
