"""A shell script's simple commands, taken apart without running anything. Words keep their quotes."""

import posixpath
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tailplane.logs.sightings.page import compiled

ASSIGNMENT = r"[A-Za-z_]\w*=.*"
_TOKEN = (
    r"#[^\n]*|(?P<end>&&|\|\|?|[;\n()]|&(?!>))|(?P<redirect>[\d&]?(?:>>?|<+)(?:&[\d-])?)"
    r"""|(?P<word>(?:\$\([^()]*+\)|[^\s'"\\;&|()<>]|'[^']*+'|"(?:\\.|[^"\\])*+"|\\.)++)"""
)
_KEYWORDS = frozenset({"if", "then", "elif", "else", "fi", "do", "done", "while", "until", "!", "{", "}"})
_LAUNCHER = (
    r"(?:sudo|env|time|timeout|nice|nohup|exec|xvfb-run|cross-env|npx|bunx|uvx|travis_retry|travis_wait"
    r"|(?:uv|poetry|pdm|hatch|pipenv|pipx|pixi|conda|coverage) run|(?:pnpm|npm|yarn|bundle) (?:exec|dlx)"
    r"|(?:\S*/)?python[\d.]*(?= (?:-[WX] \S+ |-[A-Za-ln-z]\S* )*-m ))(?= )"
)
_LAUNCHERS_VALUED = r"--(?:with|python|group|extra|package|project|directory|source|signal|kill-after)|-[nupksWX]"
_ONLY_SHOWS = r"cat|tail|head|less|echo|printf|ls|find|dmesg|env|printenv|sleep|exit|true|set|tee|pwd|which|source|\."


class Command(NamedTuple):
    folder: str | None
    """Where the script's `cd`s have led by then."""
    variables: tuple[str, ...]
    """`NAME=value`, exported earlier or set for this command."""
    launcher: tuple[str, ...]
    """What starts the program, such as `timeout 60 uv run`."""
    program: str
    arguments: tuple[str, ...]

    @property
    def name(self) -> str:
        """The program's name, without its folder or a Windows extension."""
        return program_name(self.program)

    @property
    def words(self) -> tuple[str, ...]:
        return (*self.launcher, self.program, *self.arguments)

    @property
    def only_shows(self) -> bool:
        return compiled(_ONLY_SHOWS).fullmatch(self.program) is not None

    @property
    def installs(self) -> bool:
        verb = next((word for word in self.arguments if word[0] != "-" and word != "pip"), "")
        manager = r"pip[\d.x]*|uv|poetry|npm|pnpm|yarn|apt(?:-get)?|apk|dnf|yum|brew|gem|bundle|conda|go|cargo|composer"
        return verb in ("install", "add", "ci", "sync") and compiled(manager).fullmatch(self.name) is not None

    def __str__(self) -> str:
        return " ".join([*(("cd", self.folder, "&&") if self.folder else ()), *self.variables, *self.words])


def program_name(word: str) -> str:
    return compiled(r".*[/\\]|\.(?:exe|cmd|bat)$").sub("", word.strip("'\""))


class _Shell(NamedTuple):
    """What a script has set so far. The end of a subshell takes it back."""

    folder: str | None = None
    previous: str | None = None
    pushed: tuple[str | None, ...] = ()
    exported: tuple[str, ...] = ()

    def after(self, words: list[str]) -> "_Shell | None":
        """None if the command sets nothing."""
        match words:
            case ["export", *names]:
                return self._replace(exported=(*self.exported, *filter(compiled(ASSIGNMENT).fullmatch, names)))
            case ["cd", "-"]:
                return self._in(self.previous)
            case ["cd", word]:
                return self._in(_entered(self.folder, word))
            case ["pushd", word]:
                return self._in(_entered(self.folder, word))._replace(pushed=(*self.pushed, self.folder))
            case ["popd"] if self.pushed:
                return self._in(self.pushed[-1])._replace(pushed=self.pushed[:-1])
        return None

    def _in(self, folder: str | None) -> "_Shell":
        return self._replace(folder=folder, previous=self.folder)


@lru_cache(maxsize=64)
def commands_in(script: str) -> tuple[Command, ...]:
    """The commands in order, without redirections. `cd` and `export` are folded into those that follow."""
    commands: list[Command] = []
    shells = [_Shell()]
    for words, end in _word_lists(script):
        variables, launcher, rest = _split(words)
        if changed := (shell := shells[-1]).after(rest):
            shells[-1] = changed
        elif rest:
            command = Command(shell.folder, (*shell.exported, *variables), tuple(launcher), rest[0], tuple(rest[1:]))
            commands.append(command)
        if end == "(":
            shells.append(shells[-1])
        elif end == ")" and shells[1:]:
            shells.pop()
    return tuple(commands)


def _entered(folder: str | None, word: str) -> str | None:
    if not folder:
        return word
    word = compiled(r"""^("?)\$(?:PWD\b|\{PWD\})""").sub(r"\1.", word)
    if word.lstrip("'\"").startswith(("/", "~", "$")):
        return word
    joined = f"{folder}/{word}"
    # A variable may stand for several folders, so `..` cannot be taken off a path that has one.
    joined = posixpath.normpath(joined) if compiled(r"[\w./-]+").fullmatch(joined) else joined
    return None if joined == "." else joined


def _word_lists(script: str) -> Iterator[tuple[list[str], str]]:
    """Each command's words, and the operator that ends it."""
    words: list[str] = []
    is_target = False
    for token in compiled(_TOKEN).finditer(script.replace("\\\n", " ")):
        if token["end"]:
            yield words, token["end"]
            words = []
        elif token["word"] and not is_target and (words or token[0] not in _KEYWORDS):
            words.append(token[0])
        is_target = bool(token["redirect"]) and token[0][-1] in "<>"
    yield words, ""


def _split(words: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Split a command's words into its variables, its launcher and the rest."""
    variables: list[str] = []
    launcher: list[str] = []
    at = 0
    while at < len(words):
        word, taken = words[at], 1
        if compiled(ASSIGNMENT).fullmatch(word):
            variables.append(word)
        elif found := compiled(_LAUNCHER).match(" ".join(words[at : at + 8])):
            taken += found[0].count(" ")
            launcher += words[at : at + taken]
        elif launcher and compiled(r"-.*|\d+[smh]?").fullmatch(word):
            taken += bool(compiled(_LAUNCHERS_VALUED).fullmatch(word))
            launcher += words[at : at + taken]
        else:
            break
        at += taken
    return variables, [] if launcher == ["env"] else launcher, words[at:]
