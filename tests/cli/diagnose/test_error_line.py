"""The text output quotes the error's own line, however long the trace above it."""

import pytest

from tests.support.cli import tailplane

FRAMES = range(1, 9)
CONFTEST = "".join(f"shop/m{n}.py:{n}: in <module>\n    import m{n + 1}\n" for n in FRAMES)
TRACE = "".join(f'  File "shop/m{n}.py", line {n}, in <module>\n    import m{n + 1}\n' for n in FRAMES)


@pytest.mark.parametrize(
    "above",
    [
        f"ImportError while loading conftest '/w/conftest.py'.\n{CONFTEST}E   ",
        f"Traceback (most recent call last):\n{TRACE}",
    ],
)
def test_a_trace_is_cut_at_its_top(tmp_path, above):
    log = tmp_path / "job.log"
    log.write_text(f"{above}ModuleNotFoundError: No module named 'm9'\n##[error]Process completed with exit code 1.\n")
    lines = tailplane("diagnose", str(log), "--model", "none").out.splitlines()
    assert any("log 18 " in line and "No module named 'm9'" in line for line in lines)
