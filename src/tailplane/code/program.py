"""Runs the git program, with limits on its time and output and no way for it to prompt."""

import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import IO, NamedTuple

from tailplane.facts.errors import BadInput, ServiceError, check_room, needing_room

TIME_LIMIT_SECONDS = 20.0
MAX_OUTPUT_BYTES = 32 << 20

# Set inside git hooks and by some users, these would point git at another repository or change what it prints.
UNSAFE_GIT_VARIABLE = re.compile(r"GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|DIFF_OPTS|\w+_PATHSPECS)")
_SETTINGS = {"GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "en"}
COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Output(NamedTuple):
    status: int
    data: bytes
    complaint: str
    """The line of standard error that says what went wrong."""
    cut: bool
    """Git had more to print than `MAX_OUTPUT_BYTES`, and was stopped."""
    unfetched: bool = False
    """This is a partial clone, and git could not fetch an object that it lacks."""

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


def run_git(
    folder: Path, *arguments: str, feed: bytes = b"", variables: Mapping[str, str] = {}, seconds: float | None = None
) -> Output:
    seconds = seconds or TIME_LIMIT_SECONDS
    with needing_room("temporary files"), tempfile.TemporaryFile() as errors, tempfile.TemporaryFile() as fed:
        fed.write(feed)
        fed.seek(0)
        process = _start(folder, arguments, variables, fed, errors)
        read: list[bytes] = []
        # A thread, because Windows cannot wait on a pipe with a time limit.
        reader = threading.Thread(target=_read_output, args=(process, read), daemon=True)
        reader.start()
        try:
            reader.join(seconds)
            if reader.is_alive():
                raise BadInput(f"git took more than {seconds:g} seconds: narrow the path, the range or the pattern.")
        finally:
            process.kill()
            process.wait()
        errors.seek(0)
        said = errors.read(1 << 16).decode(errors="replace")
        if process.returncode > 0:
            check_room(folder, said)
            # With no room here either, git's complaint was lost, and this raises.
            os.write(errors.fileno(), b"\n")
        complaint = _complaint(said)
    cut = len(read[0]) > MAX_OUTPUT_BYTES
    return Output(0 if cut else process.returncode, read[0], complaint, cut, "from promisor remote" in said)


def git_output(folder: Path, *arguments: str, feed: bytes = b"") -> Output:
    """For a command whose arguments were checked, so that a failure is git's or the repository's."""
    output = run_git(folder, *arguments, feed=feed)
    if output.status and output.unfetched:
        raise cannot_fetch(folder, output.complaint)
    if output.status:
        raise ServiceError(f"git could not read {folder} ({output.complaint}): check it with `git status`.")
    return output


def cannot_fetch(folder: Path, why: str) -> ServiceError:
    return ServiceError(
        f"{folder} is a partial clone, and git could not fetch the files that it lacks ({why}): "
        "make `git fetch` work there with no prompt, or use a full clone."
    )


def resolve_commit(folder: Path, rev: str) -> str | None:
    if not rev or rev.startswith("-"):
        return None
    found = run_git(folder, "rev-parse", "--verify", "--quiet", f"{rev}^{{commit}}")
    return found.text.strip() if found.status == 0 and COMMIT_ID.fullmatch(found.text.strip()) else None


def is_shallow(folder: Path) -> bool:
    return run_git(folder, "rev-parse", "--is-shallow-repository").text.strip() == "true"


def _start(
    folder: Path, arguments: tuple[str, ...], variables: Mapping[str, str], fed: IO[bytes], errors: IO[bytes]
) -> subprocess.Popen[bytes]:
    if sum(map(len, arguments)) > 8000:
        raise BadInput("The path, revision or pattern is too long for git: shorten it.")
    environment = {name: value for name, value in os.environ.items() if not UNSAFE_GIT_VARIABLE.fullmatch(name)}
    try:
        return subprocess.Popen(
            ["git", "-C", str(folder), "-c", "core.fsmonitor=", *arguments],
            stdin=fed,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment | _SETTINGS | dict(variables),
        )
    except ValueError:
        raise BadInput("The path, revision or pattern holds a NUL or an invalid character: remove it.") from None
    except OSError as error:
        raise ServiceError(f"git could not be run ({error.strerror}): install git and put it on the PATH.") from None


def _read_output(process: subprocess.Popen[bytes], read: list[bytes]) -> None:
    assert process.stdout
    with process.stdout:
        read.append(process.stdout.read(MAX_OUTPUT_BYTES + 1))
    if len(read[0]) <= MAX_OUTPUT_BYTES:
        process.wait()


def _complaint(errors: str) -> str:
    fatal = re.search(r"^(?:fatal|error): (.*)", errors, re.MULTILINE)
    return (fatal[1] if fatal else errors.strip().partition("\n")[0])[:300]
