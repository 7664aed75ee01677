"""For tests of other processes and threads."""

import socket
import time
from threading import Thread


def until(look, what="it", seconds=90):
    """Returns the first true thing that `look` gives. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}."
        time.sleep(0.05)
    return seen


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def once(condition, action):
    """Does `action` on another thread, as soon as `condition` holds."""
    Thread(target=lambda: (until(condition), action()), daemon=True).start()
