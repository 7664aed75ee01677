"""pytest names a file from its rootdir in some lines, and from the working folder in others."""

import os
import subprocess
import sys

import pytest

from tests.support.failures import failures_in

GONE = "import gone\n"


def failures(root, files, folder, *arguments):
    for name, text in {"pytest.ini": "", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / folder).mkdir(exist_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", "--import-mode=importlib", *arguments]
    variables = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = subprocess.run(command, cwd=root / folder, env=variables, capture_output=True, text=True, check=False)
    return failures_in(ran.stdout)


@pytest.mark.parametrize(
    ("folder", "arguments", "tests"),
    [
        ("shop", ["tests"], "tests"),
        ("shop", ["-rN", "tests"], "tests"),
        ("docs", ["../shop/tests"], "../shop/tests"),
        ("..", ["project/shop/tests"], "project/shop/tests"),
    ],
)
def test_a_file_that_is_not_collected_counts_once(tmp_path, folder, arguments, tests):
    files = {"shop/tests/test_a.py": GONE, "shop/tests/test_b.py": GONE}

    [found] = failures(tmp_path / "project", files, folder, *arguments)

    assert found.tests == (f"{tests}/test_a.py", f"{tests}/test_b.py")
    assert found.reproduce == f"pytest {tests}/test_a.py"


def test_files_of_one_name_keep_their_own_errors(tmp_path):
    files = {"shop/tests/test_a.py": "import inner\n", "tests/test_a.py": "import outer\n"}

    found = failures(tmp_path, files, "shop", "tests", "../tests")

    assert {each.summary.split("'")[1]: each.tests for each in found} == {
        "inner": ("tests/test_a.py",),
        "outer": ("../tests/test_a.py",),
    }


def test_the_working_folder_changes_no_fingerprint(tmp_path):
    files = {"shop/test_a.py": "assert 1 == 2\n"}

    [above], [inside] = (failures(tmp_path, files, folder) for folder in (".", "shop"))

    assert above.fingerprint == inside.fingerprint


@pytest.mark.parametrize("option", ["-v", "-rN", "--tb=line"])
def test_a_failed_test_counts_once(tmp_path, option):
    [found] = failures(tmp_path, {"shop/tests/test_a.py": "def test_a():\n    assert 1 == 2\n"}, "shop", option)

    assert (found.tests, found.reproduce) == (("tests/test_a.py::test_a",), "pytest tests/test_a.py::test_a")


def test_a_test_that_crashed_its_worker_counts_once(tmp_path):
    files = {"shop/tests/test_a.py": "import os\ndef test_a():\n    os._exit(1)\n"}

    [found] = failures(tmp_path, files, "shop", "-p", "xdist.plugin", "-n1")

    assert found.tests == ("tests/test_a.py::test_a",)
