"""Fetches what a partial clone (`git clone --filter=…`) lacks, many objects in one request.

Left to itself git makes a request for each object, and in a repository that borrows the clone's objects it makes none.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from tailplane.code.program import cannot_fetch, git_output, run_git
from tailplane.facts.errors import BadInput, ServiceError

FETCH_SECONDS = 600

# Without `noop`, the remote would leave out whatever belongs to a commit that the clone has.
_FETCH = (
    "-c", "fetch.negotiationAlgorithm=noop", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet",
    "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin",
)  # fmt: skip
_LIST = ("rev-list", "--objects", "--no-object-names", "--missing=print")
_RAW_DIFF = ("diff-tree", "-r", "--raw", "--no-abbrev", "--no-renames")
# A submodule's mode starts with 16, and its commit is in another repository.
_RAW_ENTRY = re.compile(r"^:(?!16)\d+ (?!16)\d+ (\w+) (\w+) ([A-Z])", re.MULTILINE)
_REMOTE = re.compile(r"^remote\.(.+)\.partialclonefilter (.*)", re.MULTILINE)


class Fetcher:
    """Finds what `root` lacks and fetches it into `lender`, if `root` borrows its objects, or else into `root`.

    It adds only objects: no ref moves. In a full clone every method does nothing.
    """

    def __init__(self, root: Path, lender: Path | None = None) -> None:
        self._root, self._clone = root, lender or root

    def fetch_files(self, commits: Sequence[str], paths: Sequence[str] = ()) -> None:
        """Everything needed to check these commits out, or only their `paths`."""
        self.fetch_trees("--no-walk", "--stdin", feed=commits)
        if self._remote:
            self._fetch_listed(*_LIST, "--stdin", "--", *paths, feed=[f"{commit}^{{tree}}" for commit in commits])

    def fetch_trees(self, *revisions: str, feed: Collection[str] = ()) -> None:
        """The folders of the commits that `git rev-list` gives for these arguments."""
        if self._remote and not self._remote[1].startswith("blob:"):
            self._fetch_listed(*_LIST, "--filter=blob:none", *revisions, "--", feed=feed)

    def fetch_blobs(self, blobs: Iterable[str]) -> None:
        if self._remote and (wanted := {blob for blob in blobs if blob.strip("0")}):
            asked = (*_LIST, "--ignore-missing", "--stdin")
            if lacking := wanted - set(self._listing(*asked, feed=wanted).split()):
                self._fetch(lacking)

    def fetch_diff(self, ends: Sequence[str], paths: Sequence[str]) -> None:
        """Both sides of each file that differs between two commits, or that a first commit added."""
        if self._remote:
            self.fetch_trees("--no-walk", *ends)
            entries = _RAW_ENTRY.findall(self._listing(*_RAW_DIFF, "--root", *ends, "--", *paths))
            self.fetch_blobs(blob for old, new, _ in entries for blob in (old, new))

    def fetch_moves(self, commits: Collection[str]) -> None:
        """The files that git compares to find these commits' renames."""
        if self._remote and commits:
            listing = self._listing(*_RAW_DIFF, "--diff-filter=AD", "--stdin", feed=commits)
            by_commit = map(_RAW_ENTRY.findall, re.split(r"^\w+$", listing, flags=re.MULTILINE))
            moves = (entries for entries in by_commit if len({status for *_, status in entries}) == 2)
            self.fetch_blobs(blob for entries in moves for old, new, _ in entries for blob in (old, new))

    def fetch_versions(self, commit: str, path: str) -> None:
        """Every version of a file up to a commit, under its earlier names too."""
        if not self._remote:
            return
        self.fetch_trees(commit)
        due = [(commit, path)]
        while due:
            commit, path = due.pop()
            self._fetch_listed(*_LIST, commit, "--", path)
            touching = self._listing("rev-list", commit, "--", path).split()
            adding = (*_RAW_DIFF, "--stdin", "--diff-filter=A", "--", path)
            added_in = re.findall(r"^\w+$", self._listing(*adding, feed=touching), re.MULTILINE)
            self.fetch_moves(added_in)
            for one in added_in:
                renames = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", "--no-commit-id", one)
                fields = self._listing(*renames).split("\0")
                due += [(f"{one}^", old) for old, new in zip(fields[1::3], fields[2::3], strict=False) if new == path]

    @property
    def is_partial(self) -> bool:
        return self._remote is not None

    @cached_property
    def _remote(self) -> tuple[str, str] | None:
        """The name of the remote that promised the missing objects, and the filter that left them out."""
        settings = run_git(self._clone, "config", "--get-regexp", r"^remote\..*\.partialclonefilter$").text
        return (found[1], found[2]) if (found := _REMOTE.search(settings)) else None

    def _fetch_listed(self, *listing: str, feed: Collection[str] = ()) -> None:
        if lacking := re.findall(r"^\?(\w+)", self._listing(*listing, feed=feed), re.MULTILINE):
            self._fetch(lacking)

    def _listing(self, *arguments: str, feed: Collection[str] = ()) -> str:
        output = git_output(self._root, *arguments, feed=_lines(feed))
        if output.cut:
            raise ServiceError(f"{self._clone} is a partial clone with too many objects to list: use a full clone.")
        return output.text

    def _fetch(self, objects: Collection[str]) -> None:
        assert self._remote
        try:
            done = run_git(self._clone, *_FETCH, "--", self._remote[0], feed=_lines(objects), seconds=FETCH_SECONDS)
        except BadInput:
            raise cannot_fetch(self._clone, f"it took more than {FETCH_SECONDS} seconds") from None
        if done.status:
            raise cannot_fetch(self._clone, done.complaint)


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
