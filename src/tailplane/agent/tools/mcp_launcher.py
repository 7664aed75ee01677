"""`mcp_launcher.py NAME,NAME PROGRAM ARGUMENT...` runs a program with only those variables, until its parent dies.

The MCP SDK adds variables of its own, and cannot stop a server once the runner has been killed. It starts this script
as the leader of a new process group.
"""

import os
import signal
import subprocess
import sys
import time

_POLL_SECONDS = 0.05


def main(names: str, *command: str) -> None:
    runner = os.getppid()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        program = subprocess.Popen(command, env={name: os.environ[name] for name in names.split(",") if name})
        while program.poll() is None and os.getppid() == runner:
            time.sleep(_POLL_SECONDS)
    finally:
        # On Windows, the SDK's job object does this.
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
