"""The command that a step ran, as its runner echoed it."""

import numpy as np

from tailplane.logs.ranking.layout import Layout
from tailplane.logs.sightings.page import WIDTH, Page, compiled

_ECHO_LINES = 400
_JENKINS_SHELL = r"\[Pipeline\] (?:sh|bat)$|\[[^\]]+\] \$ \S*sh -xe? "
_SETS_UP = r"(?:cd \S+|(?:export )?[A-Za-z_]\w*=\S*)$"
# An added line of a diff also begins with `+ `.
_TRACED = (
    r"\+ (?!(?:Received|expected|actual|where|and|import|from|return)\b)([\w./][\w./+-]*(?:=\S*)?(?: (?![=:]).*)?)$"
)
_PROGRAM = (
    r"\./\S|(?:npm|npx|yarn|pnpm|pip3?|python3?|pytest|uv|poetry|tox|bundle|go|cargo|mvn|make"
    r"|docker|git|dotnet) (?!ERR|error|WARN|warn|run v\d)"
    r"|(?:pytest|make|tox)$"
)
_DIFF = r"- |-$|@@ |\+\+\+ "


def command_of(layout: Layout, step: int) -> str | None:
    """What the step ran, where the runner echoes it."""
    rows = np.flatnonzero(layout.step == step)
    header, *echo = (layout.lines[int(row)].text for row in rows[:_ECHO_LINES])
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


def environment_of(page: Page) -> list[tuple[str, str]]:
    """The variables that GitHub lists under a step's `env:`."""
    shell = page.first("shell: ", range(_ECHO_LINES))
    if shell is None or page.text(shell + 1) != "env:":
        return []
    listed = []
    for line in page.lines[shell + 2 : shell + _ECHO_LINES]:
        if not (found := compiled(r"  ([A-Za-z_][\w.-]*):(?: (.*))?$").match(line.text)):
            break
        if found[1].isidentifier():
            listed.append((found[1], found[2] or ""))
    return listed


def command_before(page: Page, at: int) -> str | None:
    """The command that was running at a line, where the runner echoes commands inside its steps."""
    echoes = [
        (start, read)
        for keyword, pattern, read in (
            ("[Pipeline] ", _JENKINS_SHELL, _jenkins),
            ("sh -x", _JENKINS_SHELL, _jenkins),
            ("Script contents:", "Script contents:$", _azure_script),
            (
                "[command]",
                r"(?:##)?\[command\](?!.*[/\\]_temp[/\\][\w-]+\.(?:sh|ps1|cmd)|\S*git(?:\.exe)?\"? )",
                _azure_task,
            ),
            ("#!/bin/", r"#!/bin/(?:ba)?sh (?:--login )?-eo pipefail$", _circleci),
        )
        for start, _ in page.find(keyword, pattern)
        if start < at
    ]
    if not echoes:
        return None
    start, read = max(echoes, key=lambda echo: echo[0])
    return read(page, start, at)


def _whole(page: Page, at: int) -> str:
    """The full text of a line, of which the page holds only the start."""
    return page.lines[at].text.strip() if len(page.lines[at].text) > WIDTH else page.text(at)


def _jenkins(page: Page, start: int, at: int) -> str | None:
    """The last command that the shell traced, after the folder and variables that it traced before."""
    traced = []
    for row, _ in page.find("+ ", _TRACED):
        if start < row < at and page.texts[row].startswith("+ "):
            if row > start + 1 and page.first(_DIFF, range(row - 3, row + 2)) is not None:
                break
            traced.append(_whole(page, row).removeprefix("+ "))
    if not traced:
        return None
    *earlier, last = traced
    # Bash traces a command's own variables on lines of their own, just before it.
    while earlier and compiled(r"\w+=\S*$").match(earlier[-1]):
        last = f"{earlier.pop()} {last}"
    return "\n".join([*(each for each in earlier if compiled(_SETS_UP).match(each)), last])


def _azure_script(page: Page, start: int, at: int) -> str | None:
    end = page.first(r"=+ Starting Command Output", range(start, min(at, start + _ECHO_LINES)))
    return "\n".join(_whole(page, row) for row in range(start + 1, end or 0)) or None


def _azure_task(page: Page, start: int, _at: int) -> str:
    """An Azure task's command, without the folders where the agent keeps its tools and the checkout."""
    command = _whole(page, start).partition("[command]")[2]
    return compiled(r"^/(?:usr|opt|bin)\S*/|/\S*/_?work/\d+/s/|[A-Z]:\\a\\\d+\\s\\").sub("", command)


def _circleci(page: Page, start: int, at: int) -> str | None:
    """A CircleCI script up to its first command that does work, since nothing marks where its output begins."""
    script = []
    for row in range(start + 1, min(at, start + _ECHO_LINES)):
        script.append(text := _whole(page, row))
        if not text.endswith(("\\", "&&")) and not compiled(rf"{_SETS_UP}|#|set |source |\. |mkdir |echo ").match(text):
            # Where another command follows, either may have failed.
            follows = compiled(_PROGRAM).match(page.text(row + 1)) and row + 1 < at
            if not follows:
                return "\n".join(script)
    return None
