import subprocess
import sys
from pathlib import Path

import pytest

from tailplane.runner.tool_fixes import calls_in
from tests.support.cli import as_json, tailplane

CLEAN = "def tax(price):\n    return price * 2\n"


@pytest.mark.parametrize(
    ("step", "fix"),
    [
        ("uv run ruff format --check --diff src", "ruff format src"),
        ("ruff check --unsafe-fixes --no-fix --select F .", "ruff check --fix --no-unsafe-fixes --select F ."),
        ("python -m isort --check-only -p shop .", "python3 -m isort -p shop ."),
        ("npm run lint", "eslint --fix --quiet lib"),
        ("npx prettier -c 'lib/**'", "prettier --write 'lib/**'"),
        ("cargo +nightly fmt --all -- --check", "cargo +nightly fmt --all --"),
        ('test -z "$(gofmt -s -l .)"', "gofmt -w -s ."),
        ("clang-format-18 --dry-run -Werror a.c", "clang-format-18 -i a.c"),
    ],
)
def test_a_check_becomes_its_fix_and_keeps_its_other_options(step, fix):
    [call] = calls_in(f"mypy . && {step}", {"package.json": b'{"scripts": {"lint": "eslint lib"}}'}.get)

    assert call.script(call.fixer.fixes).rpartition("&&")[2].split() == fix.split()


@pytest.mark.parametrize(
    ("step", "added", "mended", "title"),
    [
        ("ruff format --check .", "RATE=3\n", "RATE = 3\n", "Format cart.py with ruff format"),
        ("ruff check --select F .", "RATE = f'3'\n", "RATE = '3'\n", "Apply the fixes of ruff check to cart.py"),
        ("ruff check --select E711 .", "FREE = tax == None\n", "", "Undo the breaking edit to cart.py"),
    ],
)
def test_the_tools_safe_fix_comes_before_an_undo(bench, monkeypatch, outside_any_checkout, step, added, mended, title):
    bench.venv()
    (bench.root / ".venv/bin/ruff").symlink_to(Path(sys.executable).with_name("ruff"))
    monkeypatch.setenv("PATH", f"{bench.root}/.venv/bin:/usr/bin:/bin")
    monkeypatch.setenv("RUFF_NO_CACHE", "true")
    base = bench.commit({"cart.py": f"{CLEAN}\n\nNAME = 1\n"})
    bench.commit({"cart.py": f"{CLEAN}\n\nNAME = 1\n{added}"})
    said = subprocess.run(
        step.split(), cwd=bench.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout
    (log := bench.folder / "log").write_text(
        f"##[group]Run {step}\n##[endgroup]\n{said}##[error]Process completed with exit code 1.\n"
    )

    flight = as_json("fix", log, "--repo", bench.root, "--base", base, "--tests", step, "--unsandboxed", code=3)
    tailplane("apply", flight["flight"], "--repo", bench.root)

    assert (flight["proposal"]["title"], flight["changed"]) == (title, ["cart.py"])
    assert (bench.root / "cart.py").read_text() == f"{CLEAN}\n\nNAME = 1\n{mended}"


def test_a_formatter_is_offered_for_a_test_file_and_is_named_if_it_is_gone(bench, monkeypatch, outside_any_checkout):
    bench.venv()
    (ruff := bench.root / ".venv/bin/ruff").symlink_to(Path(sys.executable).with_name("ruff"))
    monkeypatch.setenv("PATH", f"{ruff.parent}:/usr/bin:/bin")
    base, step = bench.commit({"test_cart.py": CLEAN}), "ruff format --check --no-cache ."
    bench.commit({"test_cart.py": f"{CLEAN}RATE=3\n"})
    said = subprocess.run(step.split(), cwd=bench.root, stdout=subprocess.PIPE, text=True).stdout
    (log := bench.folder / "log").write_text(f"$ {step}\n{said}")
    words = log, "--repo", bench.root, "--base", base, "--tests", step, "--unsandboxed"

    assert "Mend it: tailplane fix" in tailplane("diagnose", "--prove", *words).out
    assert as_json("fix", *words, code=3)["changed"] == ["test_cart.py"]
    ruff.unlink()
    assert "`ruff` cannot be found" in as_json("fix", *words, code=1)["reason"]


def test_a_missing_test_runner_is_named_and_the_patch_is_not_blamed(bench, monkeypatch, outside_any_checkout):
    (checker := bench.venv() / "checker.py").write_text("import cart\n")
    monkeypatch.setenv("PATH", f"{bench.root}/.venv/bin:/usr/bin:/bin")
    base, step = bench.commit({"cart.py": CLEAN}), "python -B -m checker"
    bench.commit({"cart.py": f"{CLEAN}tax(None)\n"})
    said = subprocess.run(step.split(), cwd=bench.root, stderr=subprocess.PIPE, text=True).stderr
    (log := bench.folder / "log").write_text(f"$ {step}\n{said}")
    words = log, "--repo", bench.root, "--base", base, "--tests", step, "--unsandboxed"
    tailplane("diagnose", "--prove", *words)
    checker.unlink()

    assert "`checker` cannot be found" in as_json("fix", "--flight", 1, "--unsandboxed", code=1)["reason"]
