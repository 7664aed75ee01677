import subprocess
import sys
import tempfile

from tailplane.drivers.fleet.disk import own_temporary_folder

RUNNER = """
import sys, tempfile
from tailplane.drivers.fleet.disk import own_temporary_folder
with own_temporary_folder():
    print(tempfile.mkdtemp(), flush=True)
    sys.stdin.read()
"""


def test_a_runner_removes_a_killed_runners_files_and_not_a_live_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with subprocess.Popen([sys.executable, "-c", RUNNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        working_copy = tmp_path / other.stdout.readline().decode().strip()
        with own_temporary_folder():
            assert working_copy.is_dir()
        other.kill()
    with own_temporary_folder():
        assert not working_copy.exists()
    assert not list(tmp_path.glob("tailplane-runner-*"))
