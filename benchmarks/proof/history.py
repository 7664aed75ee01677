"""A checkout whose tree is a release plus a set of edits, and the commits that lead from one such set to the next."""

import difflib
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from benchmarks.proof.edits import Edit, render
from benchmarks.proof.projects import Project
from benchmarks.proof.shell import Run, Unmade, must, run

State = frozenset[Edit]
VERBS = ("Tidy", "Simplify", "Rework", "Clarify", "Update", "Polish", "Adjust", "Clean up")
AUTHOR = "Benchmark <benchmark@example.com>"
# A mutation may loop for ever, and allocate as it goes.
MEMORY_KB = 3_000_000


@dataclass
class Checkout:
    project: Project
    release: Path
    folder: Path
    state: State = frozenset()

    def text(self, path: str, state: State) -> str | None:
        edits = [edit for edit in state if edit.path == path]
        if (self.release / path).exists():
            return render((self.release / path).read_text(), edits)
        return render("", edits) if edits else None

    def switch(self, state: State) -> None:
        for path in {edit.path for edit in state ^ self.state}:
            target = self.folder / path
            if (text := self.text(path, state)) is None:
                target.unlink()
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text(text)
        self.state = state

    def step(self, state: State, limit: float = 120, variables: dict[str, str] | None = None) -> Run:
        self.switch(state)
        done = run(f"ulimit -d {MEMORY_KB}; {self.project.command}", self.folder, limit, variables)
        return Run(self.project.command, done.output, done.status, done.timed_out, done.wall, done.cpu)

    def expect(self, green: bool, state: State, what: str, limit: float = 120) -> Run:
        done = self.step(state, limit)
        if done.green != green:
            raise Unmade(f"{what} is not {'green' if green else 'red'}:\n{done.output[-1500:]}")
        return done

    def hunks(self, state: State, mended: State) -> list[dict[str, object]]:
        """The lines of a tree that differ from the mended one."""
        found = []
        for path in sorted({edit.path for edit in state ^ mended}):
            without, within = ((self.text(path, one) or "").split("\n") for one in (mended, state))
            for tag, _, _, first, last in difflib.SequenceMatcher(None, without, within, False).get_opcodes():
                if tag != "equal":
                    found.append({"path": path, "first": first + 1, "last": max(last, first + 1)})
        return found


@dataclass(frozen=True, eq=False)
class Commit:
    state: State
    parents: tuple["Commit", ...] = ()


@dataclass
class History:
    """Guilty commits hold innocent edits too, and all take their messages from the same words."""

    code: list[Edit]
    prose: list[Edit]
    random: Random
    commits: list[Commit] = field(default_factory=list)
    used: set[Edit] = field(default_factory=set)

    def add(self, state: State, *parents: Commit) -> Commit:
        self.commits.append(Commit(state, parents))
        return self.commits[-1]

    def commit(self, parent: Commit, also: State = frozenset(), paths: set[str] | None = None) -> Commit:
        """Make up to three innocent edits. Once all have been made, some are taken back."""
        chosen = set()
        code, prose = ([one for one in pool if paths is None or one.path in paths] for pool in (self.code, self.prose))
        for _ in range(self.random.randint(1, 3)):
            pool = code if code and self.random.random() < 0.6 else prose
            chosen.add(self.random.choice([edit for edit in pool if edit not in self.used] or pool))
        self.used |= chosen
        return self.add(parent.state ^ chosen ^ also, parent)

    def extend(self, parent: Commit, count: int, paths: set[str] | None = None) -> Commit:
        for _ in range(count):
            parent = self.commit(parent, paths=paths)
        return parent

    def around(self, parent: Commit, count: int, fault: State, paths: set[str] | None = None) -> tuple[Commit, Commit]:
        """Add `count` commits, and return the one that holds the fault and the last."""
        before = self.random.randrange(count)
        guilty = self.commit(self.extend(parent, before, paths), fault, paths)
        return guilty, self.extend(guilty, count - before - 1, paths)

    def message(self, commit: Commit) -> str:
        if len(commit.parents) > 1:
            return "Merge branch 'topic'"
        paths = sorted({edit.path for edit in commit.state ^ commit.parents[0].state})
        subject = re.sub(r".*?(\w+)/(__init__)?$", r"\1", str(Path(self.random.choice(paths)).with_suffix("")))
        return f"{self.random.choice(VERBS)} {Path(subject).name}"

    def write(self, checkout: Checkout) -> dict[Commit, str]:
        """Make the repository, at the last commit, and return each commit's id."""
        root, *rest = self.commits
        checkout.switch(root.state)
        first = must("git init -q -b main && git add --all && git write-tree", checkout.folder).output.split()[-1]
        marks = {commit: number for number, commit in enumerate(self.commits, 1)}
        clock = int(time.time()) - 86_400 - 600 * len(marks)

        def data(text: str) -> str:
            return f"data {len(text.encode())}\n{text}\n"

        def header(commit: Commit, message: str) -> str:
            mark = marks[commit]
            return (
                f"commit refs/heads/main\nmark :{mark}\ncommitter {AUTHOR} {clock + 600 * mark} +0000\n{data(message)}"
            )

        stream = [header(root, f"Import {checkout.project.release}"), f'M 040000 {first} ""\n']
        for commit in rest:
            stream.append(header(commit, self.message(commit)))
            stream += [f"{word} :{marks[one]}\n" for word, one in zip(("from", "merge"), commit.parents, strict=False)]
            for path in sorted({edit.path for edit in commit.state ^ commit.parents[0].state}):
                text, original = checkout.text(path, commit.state), checkout.release / path
                mode = "100755" if original.exists() and original.stat().st_mode & 0o100 else "100644"
                stream.append(f"D {path}\n" if text is None else f"M {mode} inline {path}\n{data(text)}")
        stream += [f"get-mark :{mark}\n" for mark in marks.values()]
        imported = subprocess.run(
            ["git", "fast-import", "--quiet"],
            input="".join(stream).encode(),
            cwd=checkout.folder,
            stdout=subprocess.PIPE,
            check=True,
        )
        checkout.switch(self.commits[-1].state)
        if dirt := must("git reset -q && git status --porcelain", checkout.folder).output:
            raise Unmade(f"The checkout differs from its last commit:\n{dirt}")
        return dict(zip(marks, imported.stdout.decode().split(), strict=True))
