import os
import shutil
import subprocess
import sysconfig
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest

from tailplane.facts.diagnosis import Failure
from tailplane.proof.experiments import Experiment, Setup
from tests.support.lab import PYTEST, run, said

TEST = "import shop\n\ndef test_rate():\n    assert shop.RATE == 1\n"
UNITTEST = (
    "import unittest, shop\nclass T(unittest.TestCase):\n  def test_rate(self): self.assertEqual(shop.rate(), 1)\n"
)
WRONG_RATE = Failure(category="test", summary="AssertionError: 2 != 1", tests=("test_it.T.test_rate",), fingerprint="f")
EXTENSION = """\
#include <Python.h>
static PyObject *rate(PyObject *self, PyObject *none) { return PyLong_FromLong(%d); }
static PyMethodDef methods[] = {{"rate", rate, METH_NOARGS}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "shop", NULL, -1, methods};
PyMODINIT_FUNC PyInit_shop(void) { return PyModule_Create(&module); }
"""


def results(lab, *commits):
    return [run(lab, commit).outcome.result for commit in commits]


def test_an_editable_install_imports_the_tree_under_test(bench, where):
    (bench.venv(with_pytest=True) / "shop.pth").write_text(f"{bench.root}/src\n")
    base = bench.commit({"src/shop.py": "RATE = 1\n", "test_it.py": TEST})
    head = bench.commit({"src/shop.py": "RATE = 2\n"})

    with bench.lab(PYTEST, where) as lab:
        assert results(lab, head, base) == ["failed", "passed"]
        assert not lab.doubts


def test_an_install_of_the_project_that_is_not_editable_is_named(bench, where):
    bad = "def rate(): return 2\n"
    bench.write({"shop.py": bad, "shop-1.dist-info/RECORD": "shop.py,,\n"}, bench.venv())
    project = {"pyproject.toml": '[project]\nname = "shop"\n', "test_it.py": UNITTEST}
    base = bench.commit({**project, "src/shop.py": "def rate(): return 1\n"})
    head = bench.commit({"src/shop.py": bad})

    with bench.lab("python -m unittest", where, WRONG_RATE) as lab:
        assert results(lab, head, base) == ["failed", "other"]
        assert lab.doubts == [
            "Python imported an installed copy of src/shop.py, and not the one under test: "
            "install the project with `pip install -e`."
        ]
    with bench.lab("PYTHONPATH=src:$PYTHONPATH python -m unittest", where, WRONG_RATE) as lab:
        assert results(lab, base) == ["passed"]


@pytest.mark.service
def test_an_extension_built_from_the_head_does_not_fail_the_base(bench, where):
    if not shutil.which("cc"):
        pytest.skip("Install a C compiler.")
    bench.venv()
    base = bench.commit({"shop.c": EXTENSION % 1, "test_it.py": UNITTEST})
    same_sources = bench.commit({"shop.c": EXTENSION % 2})
    head = bench.commit({"notes.txt": ""})
    building = ["cc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "shop.c", "-o", "shop.so"]
    subprocess.run(building, cwd=bench.root, check=True)

    with bench.lab("python -m unittest", where, WRONG_RATE) as lab:
        assert results(lab, head, same_sources, base) == ["failed", "failed", "other"]
        assert "shop.so was built from other sources" in lab.doubts[0]


def test_a_run_sees_nothing_that_an_earlier_one_left(bench, where):
    head = bench.commit({"a/kept": "one\n", "gone": "two\n", "swapped/file": "three\n"})
    (outside := bench.folder / "outside").mkdir()
    (outside / "file").write_text("mine\n")
    script = f"""
        cat a/kept gone swapped/file; ls -A . a "${{TMPDIR:-/tmp}}" | grep left; git status --short
        cp -p a/kept .was; echo two > a/kept; touch -r .was a/kept; rm -r gone swapped; ln -s {outside} swapped
        mkdir a/left; touch left a/left/x "${{TMPDIR:-/tmp}}/left"; chmod 0 a/left
    """

    with bench.lab(script, where) as lab:
        assert [said(lab, head).split() for _ in range(2)] == [["one", "two", "three"]] * 2
    assert (outside / "file").read_text() == "mine\n"


def test_the_copy_is_a_repository_of_its_own_without_hidden_files(bench, where):
    base = bench.commit({"a": "1\n", "vault/plan": "walnut\n", "prod.env": "API_TOKEN=almond-42\n"})
    bench.git("tag", "v1.2")
    bench.git("remote", "add", "origin", "http://user:hazel@127.0.0.1:9/x")
    head = bench.commit({"a": "2\n"})
    script = """
        git diff --exit-code && git diff-index --quiet HEAD && git describe --tags
        git fsck --no-dangling && git show HEAD:a
        cat prod.env vault/plan .git/config; git cat-file --batch-all-objects --batch
    """

    with bench.lab(script, where, is_hidden=lambda path: path.startswith("vault/"), is_secret="prod.env".__eq__) as lab:
        outputs = [said(lab, commit) for commit in (head, base, base)]

    assert [output.split()[:2] for output in outputs] == [["v1.2", "2"], ["v1.2", "1"], ["v1.2", "1"]]
    assert "API_TOKEN=" in outputs[0]
    assert not [word for word in ("walnut", "almond", "hazel") if word in "".join(outputs)]


def test_a_hang_fails_at_a_limit_taken_from_passing_runs_but_not_at_the_budgets_end(bench, where):
    bench.venv()
    base = bench.commit({"shop.py": "def rate(): return 1\n", "test_it.py": UNITTEST})
    head = bench.commit({"shop.py": "import time\ndef rate(): time.sleep(600)\n"})
    hang = Failure(
        category="resource", summary="The job timed out while test_it.T.test_rate was running: x", fingerprint="f"
    )

    with bench.lab("python -m unittest", where, hang) as lab:
        assert run(lab, base, seconds=600).outcome.result == "passed"
        assert not list(lab.run([Experiment("repeat", Setup(head))] * 3, seconds=1, check=lambda: None))
        assert run(lab, head, seconds=600).outcome.result == "failed"


def test_stopping_kills_the_runs_and_leaves_no_files(bench, where, monkeypatch):
    (temporary := bench.folder / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    head, sleepers = bench.commit({}), set()

    def stop_once_all_run():
        children = psutil.Process().children(recursive=True)
        sleepers.update(each for each in children if each.as_dict(["cmdline"])["cmdline"] == ["sleep", "600"])
        if len(sleepers) == (2 if where == "sandbox" else 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), bench.lab("mktemp; sleep 600", where) as lab:
        list(lab.run([Experiment("repeat", Setup(head))] * 3, seconds=60, check=stop_once_all_run))

    assert all(each.status() == "zombie" for each in psutil.wait_procs(sleepers, 3)[1])
    assert not list(temporary.iterdir())


@pytest.mark.service
def test_the_clock_is_set_to_the_passing_builds_date(bench, where, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(__file__).parents[3]}/.cache/faketime/usr/bin")
    if not shutil.which("faketime"):
        pytest.skip("Run .ci/fetch-faketime.")
    head = bench.commit({})

    with bench.lab("sleep 0.01; date -u +%F", where, passed_at=datetime(2021, 3, 4, 12, tzinfo=UTC)) as lab:
        earlier = run(lab, Setup(head, earlier_clock=True))
        assert lab.can_set_clock
        assert (earlier.output.strip(), earlier.run.varied) == (b"2021-03-04", "with the clock at 2021-03-04 12:00")
        assert said(lab, head) > "2025"
