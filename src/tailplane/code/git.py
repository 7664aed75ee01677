"""A repository on this machine, read with the git program.

A model supplies the arguments. So a revision reaches git's commands only as a resolved commit id, a path only
after `--` and taken literally, and a pattern only after `-e`. No textconv filter or external diff is ever run.
"""

import codecs
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby, islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import webencodings

from tailplane.code.partial_clones import Fetcher
from tailplane.code.program import COMMIT_ID, MAX_OUTPUT_BYTES, Output, git_output, is_shallow, resolve_commit, run_git
from tailplane.code.repository import BlamedLine, Commit, FileChange, Match
from tailplane.facts.errors import BadInput, needing_room

MAX_FILE_BYTES = 5_000_000

# Git treats a file over the threshold as binary, and so neither loads nor prints it.
_DIFF = ("-c", "core.bigFileThreshold=1m", "diff-tree", "-r", "-M", "--root", "--no-commit-id")
_GREP = ("grep", "-I", "-n", "-z", "--no-color", "--no-column", "--no-textconv", "--no-recurse-submodules")
_LOG = ("-c", "log.follow=false", "log", "--no-show-signature", "--no-color", "--encoding=UTF-8")
_BLAME = ("blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file", "--encoding=UTF-8")
_DEFAULT_BRANCHES = (
    *(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")),
    *(f"refs/heads/{name}" for name in ("main", "master")),
)
_HEAD = re.compile(r"\A(?:HEAD|@)(?=[~^]|\Z)")


class GitRepository:
    """Implements `Repository`. In a revision, `HEAD` means `commit`, whatever is checked out."""

    def __init__(self, path: Path, commit: str, lender: Path | None = None) -> None:
        """`lender` is the repository whose objects this one borrows, if any."""
        asked = "" if commit.startswith("-") else commit
        found = run_git(path, "rev-parse", "--show-cdup", "--verify", "--quiet", f"{asked}^{{commit}}")
        to_root, _, self._commit = found.text.removesuffix("\n").rpartition("\n")
        if found.status or not COMMIT_ID.fullmatch(self._commit):
            if (folder := run_git(path, "rev-parse")).status:
                raise BadInput(f"git cannot read {path} ({folder.complaint}): pass the folder of a git checkout.")
            raise _no_commit(path, commit)
        self._root = path / to_root
        self._entries: dict[tuple[str, str], str] = {}
        self._fetcher = Fetcher(self._root, lender)

    @property
    def commit(self) -> str:
        return self._commit

    def at_default_branch(self) -> "GitRepository":
        listing = self._git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes/origin").text.split()
        # A repository with one branch and no remote has no other that could be the default.
        alone = listing if len(listing) == 1 and not run_git(self._root, "remote").text else []
        for ref in (*_DEFAULT_BRANCHES, *alone):
            if ref in listing:
                return GitRepository(self._root, ref)
        raise BadInput("The default branch is not known here: run `git fetch` and `git remote set-head origin --auto`.")

    def paths(self) -> Sequence[str]:
        return self._paths

    def read(self, path: str, rev: str | None = None) -> str:
        kind, blob, size = self._entry(path, self.resolve(rev) if rev else self._commit)
        if kind != "blob":
            raise BadInput(f"{path!r} is a {'folder' if kind == 'tree' else 'submodule'}: give the path of a file.")
        if int(size) > MAX_FILE_BYTES:
            raise BadInput(f"{path!r} is too large to read (over {MAX_FILE_BYTES // 10**6} MB): choose another.")
        text: str = webencodings.decode(self._git("cat-file", "blob", blob).data, "utf-8")[0]
        if "\0" in text:
            raise BadInput(f"{path!r} is a binary file: choose a text file.")
        return text

    def search(self, pattern: str, path: str | None, limit: int) -> list[Match]:
        if not pattern or "\n" in pattern:
            raise BadInput("The pattern is empty or spans lines: give a regular expression that matches in one line.")
        self._fetcher.fetch_files([self._commit], _pathspec(path))
        if path and _pathspec(path):
            self._entry(path, self._commit)
        found = _grep(self._root, pattern, limit, self._commit, "--", *_pathspec(path))
        if texts := utf16_files(self._root, self._commit, _pathspec(path), MAX_FILE_BYTES):
            found = [*(match for match in found if match.path not in texts), *_grep_texts(texts, pattern, limit)]
        return sorted(found, key=lambda match: match.path)[: max(limit, 0)]

    def changes(self, revisions: str | None, path: str | None = None) -> list[FileChange]:
        ends = self._range(revisions) if revisions else (*self._first_parent(), self._commit)
        self._fetcher.fetch_diff(ends, _pathspec(path))
        what = ("--no-ext-diff", "--no-textconv", *ends, "--", *_pathspec(path))
        listing = self._git(*_DIFF, "-z", "--raw", "--numstat", *what)
        if listing.cut:
            raise BadInput("Too many files changed to list: narrow the range or give a path.")
        printed = self._git(*_DIFF, "-p", *what)
        patches = hunks_by_file(printed.text)
        return file_changes(listing.text, patches[:-1] if printed.cut else patches)

    def log(self, revisions: str | None, path: str | None, limit: int) -> list[Commit]:
        span = "..".join(self._range(revisions)) if revisions else self._commit
        shape = (f"--max-count={min(max(limit, 0), 100_000)}", f"--format={LOG_FORMAT}")
        if _pathspec(path):
            self._fetcher.fetch_trees(span)
        return commits(self._git(*_LOG, *shape, span, "--", *_pathspec(path)).text)

    def blame(self, path: str, first: int, last: int) -> list[BlamedLine]:
        text = self.read(path)
        count = text.removesuffix("\n").count("\n") + 1 if text else 0
        if not 1 <= first <= min(last, count):
            raise BadInput(f"{path!r} has {count} lines, so {first} to {last} is not a range in it: choose another.")
        lines = f"-L{first},{min(last, count)}"
        self._fetcher.fetch_versions(self._commit, *_pathspec(path))
        return list(blamed_lines(self._git(*_BLAME, lines, self._commit, "--", *_pathspec(path)).text))

    def _git(self, *arguments: str) -> Output:
        return git_output(self._root, *arguments)

    @cached_property
    def _paths(self) -> tuple[str, ...]:
        entries = self._git("ls-tree", "-r", "-z", self._commit).text.split("\0")[:-1]
        return tuple(entry.partition("\t")[2] for entry in entries if entry.startswith("blob", 7))

    def _entry(self, path: str, commit: str) -> list[str]:
        """The kind, object id and size of what is at a path."""
        if not (pathspec := _pathspec(path)):
            raise BadInput("The path names the repository's root: give the path of a file.")
        if (path, commit) not in self._entries:
            self._entries[path, commit] = self._git("ls-tree", "-l", "-z", commit, "--", *pathspec).text
        if not (entry := self._entries[path, commit]):
            raise BadInput(f"{path!r} does not exist at {commit[:12]}: give an exact path from the repository's root.")
        return entry.partition("\t")[0].split()[1:]

    def resolve(self, rev: str) -> str:
        return self._existing(_HEAD.sub(self._commit, rev.strip() or "HEAD"), rev)

    def _existing(self, rev: str, asked: str) -> str:
        if rev == self._commit:
            return rev
        if commit := resolve_commit(self._root, rev):
            return commit
        raise _no_commit(self._root, asked)

    def _range(self, revisions: str) -> tuple[str, str]:
        since_fork = "..." in revisions
        old, _, new = revisions.partition("..." if since_fork else "..")
        base, head = self.resolve(old), self.resolve(new)
        if since_fork and not (base := run_git(self._root, "merge-base", base, head).text.strip()):
            raise BadInput(f"The ends of {revisions!r} have no common ancestor here: use two dots.")
        return base, head

    def _first_parent(self) -> tuple[str, ...]:
        # Read from the object, because git shows a shallow clone's oldest commit as having added every file.
        headers = self._git("cat-file", "commit", self._commit).text.partition("\n\n")[0]
        parent = re.search(r"^parent (\w+)", headers, re.MULTILINE)
        return (self._existing(parent[1], f"{self._commit[:12]}^"),) if parent else ()


def _no_commit(folder: Path, asked: str) -> BadInput:
    if is_shallow(folder):
        return BadInput(f"{asked!r} is not a commit in this shallow clone: check it, or `git fetch --unshallow`.")
    return BadInput(f"{asked!r} is not a commit in this repository: check it, or fetch it with `git fetch`.")


def _grep(folder: Path, pattern: str, limit: int, *where: str) -> list[Match]:
    found = run_git(folder, *_GREP, "--perl-regexp", "-e", pattern, *where)
    if "USE_LIBPCRE" in found.complaint:
        found = run_git(folder, *_GREP, "--extended-regexp", "-e", pattern, *where)
    if found.status not in (0, 1):
        raise BadInput(f"git cannot search for {pattern!r} ({found.complaint}): fix or simplify the pattern.")
    return list(islice(matches(found.text), max(limit, 0)))


def _grep_texts(texts: Mapping[str, str], pattern: str, limit: int) -> list[Match]:
    """Have git search UTF-8 copies of the texts, so that patterns and the time limit work as for other files."""
    paths = {f"{number:09}": path for number, path in enumerate(texts)}
    with needing_room("temporary files"), TemporaryDirectory() as folder:
        for name, path in paths.items():
            Path(folder, name).write_bytes(texts[path].replace("\r\n", "\n").encode())
        found = _grep(Path(folder), pattern, limit, "--no-index", "--no-full-name")
    return [match._replace(path=paths[match.path]) for match in found]


def _pathspec(path: str | None) -> tuple[str, ...]:
    """The arguments that limit git to a path, or none for the whole repository."""
    inside = posixpath.normpath(path or ".")
    if inside.startswith("/") or inside.partition("/")[0] == "..":
        raise BadInput(f"{path!r} is outside the repository: give a path from the repository's root.")
    return () if inside == "." else (inside,)


LOG_FORMAT = "%H%x00%at%x00%aN%x00%s"

_STATUS: dict[str, Literal["added", "removed", "renamed"]] = {"A": "added", "D": "removed", "R": "renamed"}
_RAW = re.compile(r":\d+ \d+ \w+ \w+ (?:R\d*\0(?P<old>[^\0]+)|(?P<status>[A-Z])\d*)\0(?P<path>[^\0]+)\0")
_NUMSTAT = re.compile(r"([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?[^\0]+\0")
_GREP_MATCH = re.compile(r"(?:[0-9a-f]+:)?([^\0]+)\0(\d+)\0([^\n]*)\n")


def matches(output: str) -> Iterator[Match]:
    """Parse the output of `grep -z -n`. A last line that was cut short is left out."""
    at = 0
    while found := _GREP_MATCH.match(output, at):
        yield Match(found[1], int(found[2]), _line_text(found[3]))
        at = found.end()


def commits(output: str) -> list[Commit]:
    """Parse the output of `log` with `LOG_FORMAT`."""
    rows = (line.split("\0", 3) for line in output.split("\n")[:-1])
    return [Commit(commit, _date(seconds), author, subject) for commit, seconds, author, subject in rows]


def blamed_lines(output: str) -> Iterator[BlamedLine]:
    """Parse the output of `blame --line-porcelain`."""
    headers: list[str] = []
    for line in output.split("\n"):
        if not line.startswith("\t"):
            headers.append(line)
            continue
        commit, _, n, *_ = headers[0].split()
        fields = dict(header.partition(" ")[::2] for header in headers[1:])
        made = Commit(commit, _date(fields["author-time"]), fields["author"], fields["summary"])
        yield BlamedLine(int(n), made, _line_text(line[1:]))
        headers = []


def file_changes(listing: str, patches: list[str]) -> list[FileChange]:
    """Parse `diff-tree -z --raw --numstat`. The patches may cover only the first of its files."""
    entries, at = [], 0
    while entry := _RAW.match(listing, at):
        entries.append(entry)
        at = entry.end()
    return [
        FileChange(
            path=entry["path"],
            old_path=entry["old"],
            status=_STATUS.get(entry["status"] or "R", "modified"),
            added=int(added.replace("-", "0")),
            removed=int(removed.replace("-", "0")),
            patch=patch or "",
        )
        for (entry, (added, removed)), patch in zip_longest(
            zip(entries, _NUMSTAT.findall(listing, at), strict=True), patches
        )
    ]


def hunks_by_file(output: str) -> list[str]:
    """Split `diff-tree -p` by file. A file that became a symlink is printed twice under one header."""
    sections = re.split(r"^diff --git ", output, flags=re.MULTILINE)[1:]
    by_file = groupby(sections, key=lambda section: section.partition("\n")[0])
    return ["".join(map(_hunks, parts)).replace("\r\n", "\n").removesuffix("\n") for _, parts in by_file]


def _hunks(section: str) -> str:
    start = section.find("\n@@ ")
    return section[start + 1 :] if start >= 0 else ""


def _line_text(line: str) -> str:
    return line.removeprefix("\ufeff").removesuffix("\r")


def _date(seconds: str) -> str:
    return datetime.fromtimestamp(int(seconds or 0), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_FIND = ("grep", "-a", "-l", "-z", "--basic-regexp", "--no-color", "--no-textconv", "--no-recurse-submodules")


def utf16_files(root: Path, commit: str, pathspec: Sequence[str], most_bytes: int) -> dict[str, str]:
    """The text of each file that starts with the byte-order mark, by its path."""
    # Only in the C locale does git take a pattern as bytes.
    patterns = b"".join(b"^" + mark + b"\n" for mark in _MARKS)
    found = run_git(root, *_FIND, "-f", "-", commit, "--", *pathspec, feed=patterns, variables={"LC_ALL": "C"})
    if not (marked := {name.partition(":")[2] for name in found.text.split("\0")[:-1]}):
        return {}
    blobs = {}
    for entry in git_output(root, "ls-tree", "-r", "-l", "-z", commit, "--", *pathspec).text.split("\0")[:-1]:
        about, _, path = entry.partition("\t")
        if path in marked and int((fields := about.split())[3]) <= most_bytes:
            blobs[path] = fields[2], int(fields[3])
    contents = zip(blobs, _contents(root, list(blobs.values())), strict=True)
    texts = {path: webencodings.decode(data, "utf-8")[0] for path, data in contents if data.startswith(_MARKS)}
    return {path: text for path, text in texts.items() if "\0" not in text}


def _contents(root: Path, blobs: Sequence[tuple[str, int]]) -> Iterator[bytes]:
    """Read the blobs in batches that fit the limit on git's output."""
    at_once = max(MAX_OUTPUT_BYTES // max((size + 100 for _, size in blobs), default=1), 1)
    for start in range(0, len(blobs), at_once):
        batch, at = blobs[start : start + at_once], 0
        printed = git_output(root, "cat-file", "--batch", feed="".join(f"{blob}\n" for blob, _ in batch).encode()).data
        for _, size in batch:
            at = printed.index(b"\n", at) + 1 + size + 1
            yield printed[at - 1 - size : at - 1]
