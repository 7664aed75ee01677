"""The program that makes the sandbox."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tailplane.facts.errors import BadInput
from tailplane.sandbox.limits import Limits

_ISOLATION = (
    "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--new-session", "--die-with-parent",
    "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev",
)  # fmt: skip
# The kernel's process limit counts threads too. It is a backstop between two checks by the `Meter`.
_THREADS_A_PROCESS = 8

APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# Ubuntu lets the namespace be made but withholds its capabilities, so the first step that needs one fails.
_DENIED_IN_NAMESPACE = re.compile(r"loopback: Failed RTM_NEW|setting up uid map: Permission denied")
_LOAD_PROFILE = (
    "load Ubuntu's profile for /usr/bin/bwrap with `sudo apt install bubblewrap apparmor-profiles && "
    "sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
)


class NoSandbox(BadInput):
    def __init__(self, why: str) -> None:
        self.why, self.remedy = why, "install bubblewrap 0.8 or later on Linux and allow it user namespaces"
        if _DENIED_IN_NAMESPACE.search(why) and _apparmor_restricts():
            self.why, self.remedy = f"AppArmor restricts user namespaces and {why}", _LOAD_PROFILE
        super().__init__(
            f"There is no sandbox to run code in, because {self.why}: {self.remedy}, "
            "or use --unsandboxed, with --tests unless the rules name them, to run the code with your own rights."
        )


def wrapped(command: Sequence[str], mounts: Sequence[str], folder: Path, limits: Limits) -> list[str]:
    """The bwrap command line. Start it with a clean environment, which the sandboxed code can read."""
    sealed = ("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(folder))
    bounds = ("--core=0", f"--fsize={limits.disk}", f"--nproc={limits.processes * _THREADS_A_PROCESS}")
    return [_program(), *_ISOLATION, *mounts, *sealed, "--", "/usr/bin/prlimit", *bounds, "--", *command]


def check_sandbox() -> str:
    """Start an empty sandbox to check that it works, and return bubblewrap's version."""
    system = [word for name in ("/usr", "/bin", "/lib", "/lib64") for word in ("--ro-bind-try", name, name)]
    _ask(wrapped(["/bin/sh", "-c", ":"], system, Path("/"), Limits(seconds=10)))
    return _ask([_program(), "--version"])


def _apparmor_restricts() -> bool:
    try:
        return APPARMOR_SWITCH.read_bytes().strip() == b"1"
    except OSError:
        return False


def _program() -> str:
    if not (program := shutil.which("bwrap")):
        raise NoSandbox("`bwrap` is not on the PATH")
    return str(Path(program).absolute())


def _ask(command: Sequence[str]) -> str:
    try:
        done = subprocess.run(command, env={}, capture_output=True, errors="replace", timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoSandbox(f"`bwrap` did not run ({type(error).__name__})") from None
    if done.returncode:
        complaint = done.stderr.strip().partition("\n")[0][:200]
        raise NoSandbox(f"`bwrap` failed ({complaint})")
    return done.stdout.strip()
