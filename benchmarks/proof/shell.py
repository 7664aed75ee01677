"""Runs commands, timing them, and frames their output as GitHub Actions prints it."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Timer

# Python's bytecode goes stale between commits of equal size and time, so none is written.
QUIET = {"CI": "true", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1", "RUST_BACKTRACE": "0"}
OFFLINE = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CARGO_NET_OFFLINE": "true", "npm_config_update_notifier": "false"}


class Unmade(Exception):
    """A case could not be made, or its truth does not hold."""


@dataclass(frozen=True)
class Run:
    command: str
    output: str
    status: int
    timed_out: bool
    wall: float
    cpu: float

    @property
    def green(self) -> bool:
        return self.status == 0


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def timed(command: str, folder: Path, environment: dict[str, str], limit: float) -> Run:
    expired = Event()
    with TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-ec", command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        timer = Timer(limit, lambda: (expired.set(), kill_group(process.pid)))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            timer.cancel()
            kill_group(process.pid)
        process.returncode = os.waitstatus_to_exitcode(status)
        wall = time.perf_counter() - started
        output.seek(0)
        text = output.read().decode(errors="replace")
    return Run(command, text, process.returncode, expired.is_set(), wall, usage.ru_utime + usage.ru_stime)


def run(command: str, folder: Path, limit: float = 300, variables: dict[str, str] | None = None) -> Run:
    """Run a command as a job would, with the checkout's virtual environment active."""
    active = {"PATH": f"{folder}/.venv/bin:{os.environ['PATH']}", "VIRTUAL_ENV": f"{folder}/.venv"}
    return timed(command, folder, {**os.environ, **QUIET, **OFFLINE, **active, **(variables or {})}, limit)


def must(command: str, folder: Path) -> Run:
    done = run(command, folder)
    if not done.green:
        raise Unmade(f"`{command}` failed in {folder}:\n{done.output[-1500:]}")
    return done


def job_log(steps: list[Run], checkout: Path, name: str, clock: datetime) -> str:
    """The steps' real output. Only the checkout's path is changed, to the one that a hosted runner has."""
    stamped = []
    for step in steps:
        lines = [f"##[group]Run {step.command}", step.command, "shell: /usr/bin/bash -e {0}", "##[endgroup]"]
        lines += step.output.replace(str(checkout), f"/home/runner/work/{name}/{name}").splitlines()
        if step.timed_out:
            lines.append("##[error]The operation was canceled.")
        elif not step.green:
            lines.append(f"##[error]Process completed with exit code {step.status}.")
        for line in lines:
            clock += timedelta(seconds=step.wall / len(lines))
            stamped.append(f"{clock:%Y-%m-%dT%H:%M:%S.%f}0Z {line}\n")
    return "".join(stamped)
