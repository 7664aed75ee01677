"""What `make fleet` runs."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import postgresql, temporal

PROJECT = Path(__file__).parents[3]


@pytest.mark.service
def test_the_printed_commands_fly_and_ctrl_c_leaves_nothing_behind():
    if not (temporal.PROGRAM.exists() and postgresql.INSTALLED.exists()):
        pytest.skip("Temporal or PostgreSQL is not installed: run .ci/fetch-temporal and .ci/fetch-postgresql")
    command, said = [sys.executable, "examples/local_fleet.py", "--port", "0"], ""
    with subprocess.Popen(command, cwd=PROJECT, stdout=subprocess.PIPE, text=True, start_new_session=True) as fleet:
        try:
            while "Ctrl-C" not in said and (line := fleet.stdout.readline()):
                said += line
            started, typed = psutil.Process(fleet.pid).children(recursive=True), re.findall(r"^  (.+)", said, re.M)
            shown = subprocess.check_output(["sh", "-ec", "\n".join(typed)], cwd=PROJECT, text=True)
        finally:
            os.killpg(fleet.pid, signal.SIGINT)
            fleet.communicate()

    assert "environment=ui" in shown
    assert "KeyError: 'currency'" in shown
    assert fleet.returncode == 0
    assert len(started) >= 5
    assert [process for process in started if process.is_running()] == []
    assert not Path(typed[0].removeprefix(". ")).parent.exists()
