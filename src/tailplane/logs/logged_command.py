"""The command that a step ran, as its runner echoed it."""

import numpy as np

from tailplane.logs.ranking.layout import Layout


def command_of(layout: Layout, step: int) -> str | None:
    """What the step ran, where the runner echoes it."""
    rows = np.flatnonzero(layout.step == step)
    header, *echo = (layout.lines[int(row)].text for row in rows[:40])
    if header.startswith("$ "):
        return header.removeprefix("$ ")
    if not header.startswith("Run "):
        return None
    # GitHub lists a script and then its shell. An action has inputs instead, and is no command.
    shell = next((at for at, text in enumerate(echo) if text.startswith("shell: ")), None)
    if shell and not echo[0].startswith("with:"):
        return "\n".join(echo[:shell])
    name = header.removeprefix("Run ")
    return None if " " not in name and ("@" in name or echo[:1] == ["with:"]) else name
