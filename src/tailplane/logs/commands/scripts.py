"""The repository's own package scripts and make targets, which a step may call in place of a tool."""

import json
import posixpath
from collections.abc import Callable, Iterator
from typing import Any

from tailplane.logs.commands.deploys import is_deploy
from tailplane.logs.commands.shell import Command, commands_in
from tailplane.logs.sightings.page import compiled

Read = Callable[[str], bytes | None]
"""Gives a file of the head by its path, or None."""

DEEPEST_CALL = 6
_MOST_RULES = 100


def text_of(read: Read, folder: str | None, name: str) -> str | None:
    path = posixpath.normpath(posixpath.join((folder or "").strip("'\""), name))
    data = None if path.startswith(("/", "..")) else read(path)
    return None if data is None else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def manifest(read: Read, folder: str | None, key: str) -> dict[str, str]:
    """One table of package.json, such as its scripts."""
    try:
        whole: Any = json.loads(text_of(read, folder, "package.json") or "{}")
        return {name: value for name, value in whole[key].items() if isinstance(value, str)}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def script_name(command: Command) -> str | None:
    """The package script that a command may be calling."""
    words = [word for word in command.arguments if word not in ("-s", "--silent", "--if-present")]
    if command.name not in ("npm", "yarn", "pnpm") or not words:
        return None
    if words[0] in ("run", "run-script"):
        return words[1] if words[1:] else None
    return "test" if words[0] in ("t", "test") else None if command.name == "npm" else words[0]


def make_targets(command: Command) -> list[str]:
    return [word for word in command.arguments if compiled(r"[A-Za-z_][\w./-]*").fullmatch(word)]


def body_of(command: Command, read: Read) -> str | None:
    """What the repository's script or target runs, or None if the command calls neither."""
    if (name := script_name(command)) and name in (scripts := manifest(read, command.folder, "scripts")):
        own = command.arguments[command.arguments.index(name) + 1 :] if name in command.arguments else ()
        passed = own[own.index("--") + 1 :] if "--" in own else () if command.name == "npm" else own
        parts = scripts.get(f"pre{name}"), " ".join([scripts[name], *passed]), scripts.get(f"post{name}")
        return " && ".join(filter(None, parts))
    if command.name == "make" and (makefile := text_of(read, command.folder, "Makefile")) is not None:
        return _recipes(makefile, make_targets(command))
    return None


def leaves(script: str, read: Read, folder: str | None = None, _depth: int = 0) -> Iterator[Command]:
    """The commands that do the work, with the repository's scripts and targets opened."""
    for each in commands_in(script):
        command = each._replace(folder="/".join(filter(None, (folder, each.folder))) or None)
        if _depth < DEEPEST_CALL and (body := body_of(command, read)):
            yield from leaves(body, read, command.folder, _depth + 1)
        elif not command.only_shows:
            yield command


def side_effect(script: str, read: Read) -> str | None:
    """Why a script must not be repeated, if it must not."""
    commands = list(leaves(script, read))
    if is_deploy(script) or any(is_deploy(" ".join(each.words)) for each in commands):
        return "deploys or publishes"
    return "installs packages" if any(each.installs for each in commands) else None


def _recipes(makefile: str, targets: list[str]) -> str | None:
    """The targets' recipes, after those of their prerequisites, with the simplest variables filled in."""
    makefile = makefile.replace("\\\n", " ")
    values = {"MAKE": "make", **dict(compiled(r"(?m)^(\w+) *[:?]?= *([^$\n]*)$").findall(makefile))}
    makefile = compiled(r"\$[({](\w+)[)}]").sub(lambda found: values.get(found[1], found[0]), makefile)
    rules: dict[str, list[tuple[str, str]]] = {}
    for found in compiled(r"(?m)^([^\s.#:=][^\n:=]*)::?(?!=)([^\n#]*).*((?:\n(?:\t.*|#.*|$))*)").finditer(makefile):
        for name in found[1].split():
            rules.setdefault(name, []).append((found[2], found[3]))
    targets = targets or list(rules)[:1]
    if not targets or not all(target in rules for target in targets):
        return None
    seen: set[str] = set()

    def lines(target: str) -> Iterator[str]:
        if target not in seen and len(seen) < _MOST_RULES:
            seen.add(target)
            for needs, recipe in rules.get(target, ()):
                names, _, inline = needs.partition(";")
                for name in names.split():
                    yield from lines(name)
                yield from compiled(r"(?m)^\t[@+\-\t ]*([^#\s].*)").findall(f"\t{inline}{recipe}")

    return "\n".join(line for target in targets for line in lines(target))
