"""A shell script's simple commands, taken apart without running anything. Words keep their quotes."""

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


@lru_cache(maxsize=64)
def commands_in(script: str) -> tuple[Command, ...]:
    """The commands in order, without redirections. `cd` and `export` are folded into those that follow."""
    commands: list[Command] = []
    folder: str | None = None
    exported: list[str] = []
    for words in _word_lists(script):
        variables, launcher, rest = _split(words)
        if rest[:1] == ["export"]:
            exported += filter(compiled(ASSIGNMENT).fullmatch, rest[1:])
        elif len(rest) == 2 and rest[0] in ("cd", "pushd"):
            folder = f"{folder}/{rest[1]}" if folder and rest[1][0] not in "/~$" else rest[1]
        elif rest:
            commands.append(Command(folder, (*exported, *variables), tuple(launcher), rest[0], tuple(rest[1:])))
    return tuple(commands)


def _word_lists(script: str) -> list[list[str]]:
    lists: list[list[str]] = [[]]
    is_target = False
    for token in compiled(_TOKEN).finditer(script.replace("\\\n", " ")):
        if token["end"]:
            lists.append([])
        elif token["word"] and not is_target and (lists[-1] or token[0] not in _KEYWORDS):
            lists[-1].append(token[0])
        is_target = bool(token["redirect"]) and token[0][-1] in "<>"
    return lists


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
