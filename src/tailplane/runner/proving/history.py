"""The planner's questions about a repository, answered with git. The failure's words say what to try first."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from tailplane.attribution.edits import without_comments
from tailplane.attribution.links import path_and_line
from tailplane.facts.diagnosis import Failure
from tailplane.facts.proof import Hunk, Package
from tailplane.hunks import parse_hunks
from tailplane.locate.roles import module_of, role_of
from tailplane.locate.words import stems_of
from tailplane.runner.dependencies.installed import any_spelling
from tailplane.runner.proving.trees import Trees
from tailplane.runner.proving.unvaried import Unvaried

_FURTHEST_BACK = 256
_MOST_RANKED_COMMITS = 300
_MOST_LINES_READ = 200
_NEAR = 15
# A commit is tried out of turn only if it scores this many times what the third best does.
_CLEAR_LEAD = 1.3
_CHOOSES_VERSIONS = re.compile(
    r"(?:^|/)(?:[\w.-]*(?:requirements|constraints)[\w.-]*(?:/[\w.-]+)?\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)"
    r"|tox\.ini|noxfile\.py|Pipfile|package\.json|[\w.-]+\.lock|[\w-]+-(?:lock|shrinkwrap)\.\w+|pylock\.toml"
    r"|environment\.ya?ml|Dockerfile|\.gitlab-ci\.yml|workflows/[^/]+)$"
)
_FILE_HEADER = re.compile(r"\+\+\+ b/(.*?)\t?$")


class _Edit(NamedTuple):
    path: str
    lines: Sequence[str]
    """With their signs."""
    around: str = ""
    """The hunk's header, which names the definition that it is in."""


class GitHistory:
    def __init__(
        self,
        trees: Trees,
        base: str | None,
        failure: Failure,
        uncommitted: bool = False,
        unvaried: Unvaried | None = None,
    ) -> None:
        self._trees, self._base, self._uncommitted, self._unvaried = trees, base, uncommitted, unvaried
        # The planner is replayed after every run, so each answer is kept.
        self._git: Callable[..., str] = cache(lambda *arguments: os.fsdecode(trees.git.run(*arguments)))
        self._undoing, self._suspects = cache(self._ranked_hunks), cache(self._ranked_commits)
        self._places = list(map(path_and_line, failure.locations))
        said = [failure.summary, *failure.tests[:5], *(each.quote for each in failure.evidence)]
        self._clues = set(stems_of("\n".join([*said, *self._source_around_places()])))

    def parents(self, commit: str) -> Sequence[str]:
        return self._git("rev-parse", f"{commit}^@").split()

    def subject(self, commit: str) -> str:
        return os.fsencode(self._git("log", "-1", "--format=%s", commit)).decode(errors="replace").strip()

    def line(self, old: str, new: str) -> Sequence[str]:
        return self._git("rev-list", "--first-parent", "--reverse", new, f"^{old}").split()

    def change(self) -> Sequence[str]:
        if not self._base:
            return ()
        commits = self._git("rev-list", "--topo-order", "--reverse", self._trees.head, f"^{self._base}").split()
        return commits[:-1] if self._uncommitted else commits

    def ancestors(self, commit: str) -> Sequence[str]:
        return self._git("rev-list", "--first-parent", "--skip=1", f"--max-count={_FURTHEST_BACK}", commit).split()

    def suspects(self, commits: Sequence[str]) -> Sequence[str]:
        return self._suspects(tuple(commits)) if 3 < len(commits) <= _MOST_RANKED_COMMITS else ()

    def undoing(self, old: str, new: str) -> Sequence[Hunk]:
        return self._undoing(old, new)

    def editors(self, hunks: Sequence[Hunk], since: str) -> Sequence[str]:
        head = self._trees.head
        found: set[str] = set()
        if since == head:
            return []  # `git log -L` refuses an empty range.
        log = ("log", "--first-parent", "--format=%H", "--no-patch", f"{since}..{head}")
        for hunk in hunks:
            if hunk.file_edit:
                touching = self._git(*log, "--", hunk.path).split()
                found.update(commit for commit in touching if self._changes_mode(commit, hunk.path))
                continue
            size = len((self._trees.read(head, hunk.path) or b"").rstrip(b"\n").split(b"\n"))
            only_deletes = not any(line.startswith("+") for line in hunk.lines)
            # Deleted lines lay between this line and the next. At either end of a file no range of lines holds them.
            if only_deletes and not 1 < hunk.last < size:
                found.update(self._git(*log, "--", hunk.path).split())
            else:
                found.update(self._git(*log, f"-L{hunk.first},{hunk.last + only_deletes}:{hunk.path}").split())
        return [commit for commit in reversed(self.line(since, head)) if commit in found]

    def _changes_mode(self, commit: str, path: str) -> bool:
        """Deleting a file, or making it a link, does too."""
        before = [self._trees.mode(parent, path) for parent in self.parents(commit)[:1]]
        return before != [self._trees.mode(commit, path)]

    def is_test(self, path: str) -> bool:
        return role_of(path) == "test"

    def is_at_the_failure(self, hunk: Hunk) -> bool:
        return any(path == hunk.path and n and hunk.first <= n <= hunk.last for path, n in self._places)

    def doubt(self) -> str | None:
        return self._unvaried.doubt() if self._unvaried else None

    def doubt_of_packages(self) -> str | None:
        return self._unvaried.doubt_of_packages() if self._unvaried else None

    def chooser(self, package: Package) -> tuple[str, Sequence[Hunk]] | None:
        if not self._base:
            return None
        name = re.compile(rf"(?i)(?<![\w.-]){any_spelling(package.name)}(?![\w-])")
        hunks = [hunk for hunk in self.undoing(self._base, self._trees.head) if self._chooses(hunk, name, package)]
        editors = self.editors(hunks, self._base)
        return (editors[0], hunks) if editors else None

    def _chooses(self, hunk: Hunk, name: re.Pattern[str], package: Package) -> bool:
        if not _CHOOSES_VERSIONS.search(hunk.path):
            return False
        removed, added = (_code(hunk.path, hunk.lines, sign) for sign in "-+")
        was, now = ({_without_punctuation(line) for line in side if name.search(line)} for side in (removed, added))
        if was != now:
            return True
        # A lock file gives the version a line or two under the name.
        above = (self._trees.read(self._trees.head, hunk.path) or b"").split(b"\n")[
            max(hunk.first - 3, 0) : hunk.first - 1
        ]
        moved = any(package.good in line for line in removed) and any(f"{package.bad}" in line for line in added)
        return moved and name.search(b"\n".join(above).decode(errors="replace")) is not None

    def _ranked_hunks(self, old: str, new: str) -> list[Hunk]:
        hunks = self._trees.undoing(old, new)
        scores = self._scores([[_Edit(hunk.path, hunk.lines)] for hunk in hunks])

        def nearness(hunk: Hunk) -> int:
            lines = [n for path, n in self._places if path == hunk.path and n]
            return sum(hunk.first - reach <= n <= hunk.last + reach for n in lines for reach in (0, _NEAR))

        ranked = sorted(zip(hunks, scores, strict=True), key=lambda pair: (not pair[1], -nearness(pair[0]), -pair[1]))
        return [hunk for hunk, _ in ranked]

    def _ranked_commits(self, commits: tuple[str, ...]) -> list[str]:
        asked = ("-c", "core.quotePath=false", "log", "--first-parent", "-m", "-p", "-U0", "--format=%x00%H")
        log = self._git(*asked, f"--max-count={len(commits)}", commits[-1])
        edits = {commit: list(_edits(patch)) for commit, _, patch in (each.partition("\n") for each in log.split("\0"))}
        ranked = sorted(zip(self._scores([edits.get(commit, []) for commit in commits]), commits, strict=True))[::-1]
        return [commit for score, commit in ranked[:2] if score > _CLEAR_LEAD * ranked[2][0]]

    def _scores(self, candidates: Sequence[Sequence[_Edit]]) -> list[float]:
        """A word that the failure shares with few of the candidates counts most. One that changes no code has 0."""
        working = [[edit for edit in edits if _changes_code(edit)] for edits in candidates]
        shared = [{clue for edit in edits for clue in self._clues_in(edit)} for edits in working]
        counts = Counter(clue for clues in shared for clue in clues)
        return [
            bool(edits) * (1 + sum(math.log(1 + len(candidates) / counts[clue]) for clue in clues) ** 0.5)
            for edits, clues in zip(working, shared, strict=True)
        ]

    def _clues_in(self, edit: _Edit) -> set[str]:
        text = "\n".join([module_of(edit.path)[-1], edit.around, *edit.lines[:_MOST_LINES_READ]])
        return self._clues.intersection(stems_of(text)) | {f"/{path}" for path, _ in self._places if path == edit.path}

    def _source_around_places(self) -> Iterable[str]:
        for path, n in self._places[:3]:
            lines = (self._trees.read(self._trees.head, path) or b"").decode(errors="replace").split("\n")
            yield from lines[max(n - 6, 0) : n + 1] if n else ()


def _edits(patch: str) -> Iterable[_Edit]:
    for file in re.split(r"(?m)^diff --git ", patch)[1:]:
        header, *hunks = parse_hunks(file)
        if named := _FILE_HEADER.search("\n".join(header.rows)):
            yield from (_Edit(named[1], hunk.rows, hunk.header) for hunk in hunks)


def _code(path: str, lines: Sequence[str], sign: str) -> list[str]:
    side = [line[1:] for line in lines if line.startswith(sign)]
    return [line for line in without_comments(path, side, starts_file=False) if line.strip()]


def _changes_code(edit: _Edit) -> bool:
    if role_of(edit.path) == "docs":
        return False
    lines = edit.lines[:_MOST_LINES_READ]
    return not lines or _code(edit.path, lines, "-") != _code(edit.path, lines, "+")


def _without_punctuation(line: str) -> str:
    """A line that was only moved or given a comma chooses nothing."""
    return re.sub(r"[\s,'\"]", "", line)
