"""A command that the user ran and that failed, as what a flight is opened for."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tailplane.facts.intent import Intent, LogSubject, StoredLog, log_key
from tailplane.logs.commands.deploys import is_deploy
from tailplane.logs.commands.scripts import body_of
from tailplane.logs.commands.shell import Command, commands_in
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.store.blobs import Blobs

_DEEPEST = 8
_LONGEST_SCRIPT = 1 << 20
_SHELL = re.compile(r"(?:ba|da|k|z)?sh")
_SHELL_SCRIPT = re.compile(rb"#!.*\b(?:ba|da|k|z)?sh\b")
_FOLDER_OPTION = re.compile(r"-C|--(?:directory|prefix|cwd|dir)")
_CALLERS = ("make", "npm", "yarn", "pnpm")


def command_intent(command: str, output: bytes, status: int, blobs: Blobs, redactor: Redactor) -> Intent:
    """Its log is the output between the command and its status, as a CI service would print them."""
    line = " ".join(redactor.redact(command).splitlines())
    ending = f'The command "{line}" exited with {status if status > 0 else 128 - status}.\n'
    if b"\0" in output:
        # A log with one is refused as binary.
        output = output.replace(b"\0", b"")
    parts = [f"$ {line}\n".encode(), output, b"" if output.endswith(b"\n") or not output else b"\n", ending.encode()]
    blob = blobs.put(clean(parts, redactor))
    return Intent(text=line, key=log_key([blob]), subject=LogSubject(logs=(StoredLog(blob=blob),)))


def deploys(script: str, folder: Path, _depth: int = 0) -> bool:
    """Whether it deploys or publishes, itself or in a package script, make target or shell script that it calls."""
    if _depth > _DEEPEST or is_deploy(script):
        return True
    called = (each for command in commands_in(script) for each in _called_by(command, folder))
    return any(deploys(inner, place, _depth + 1) for inner, place in called if (inner, place) != (script, folder))


def _called_by(command: Command, folder: Path) -> Iterator[tuple[str, Path]]:
    """The scripts that can be read, each with the folder that it runs in."""
    folder /= (command.folder or "").strip("'\"")
    words = [_unquoted(word) for word in (command.program, *command.arguments)]
    if command.name in _CALLERS:
        arguments = [part for word in words[1:] for part in (word.split("=", 1) if word.startswith("--") else [word])]
        if (at := next((at for at, word in enumerate(arguments[:-1]) if _FOLDER_OPTION.fullmatch(word)), -1)) >= 0:
            folder, arguments = folder / arguments[at + 1], arguments[:at] + arguments[at + 2 :]
        if command.name != "make":
            # A package manager looks upwards for its manifest.
            folder = next((each for each in (folder, *folder.parents) if _read(each / "package.json")), folder)
        place = folder
        if body := body_of(command._replace(folder=None, arguments=tuple(arguments)), lambda name: _read(place / name)):
            yield body, folder
    elif _SHELL.fullmatch(command.name) or command.program in ("source", "."):
        for word in (word for word in words[1:] if not word.startswith("-")):
            yield (_read(folder / word) or word.encode(errors="replace")).decode(errors="replace"), folder
    elif (text := _read(folder / words[0])) and (_SHELL_SCRIPT.match(text) or words[0].endswith(".sh")):
        yield text.decode(errors="replace"), folder


def _unquoted(word: str) -> str:
    with suppress(ValueError):
        return " ".join(shlex.split(word))
    return word


def _read(file: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        return file.read_bytes() if file.is_file() and file.stat().st_size <= _LONGEST_SCRIPT else None
    return None
