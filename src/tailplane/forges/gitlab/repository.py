"""A repository read through GitLab's API, for when there is no checkout."""

from collections.abc import Iterator, Sequence
from functools import cache
from threading import Lock

from tailplane.code.repository import BlamedLine, Commit, FileChange, Match
from tailplane.facts.errors import BadInput
from tailplane.forges.git.snapshot import (
    MAX_FILE_BYTES,
    Snapshot,
    as_text,
    clean_path,
    pin_revision,
    split_range,
    within,
)
from tailplane.forges.gitlab import replies
from tailplane.forges.gitlab.instance import PER_PAGE, every, project_path
from tailplane.forges.gitlab.replies import Project
from tailplane.forges.http import Api, Missing, Query, segment


class GitLabRepository:
    """As on GitHub, `A..B` is what B's side changed since the merge base."""

    def __init__(self, api: Api, name: str, commit: str) -> None:
        self._api = api
        self._name = name
        self._root = f"{project_path(name)}/repository"
        self._commit = commit
        self._paths = cache(self._fetch_paths)
        self._text = cache(self._fetch_text)
        self._listing = Lock()
        self._snapshot = Snapshot(self._archive, self.paths, self.read)

    @property
    def commit(self) -> str:
        return self._commit

    def at_default_branch(self) -> "GitLabRepository":
        project = self._api.fetch(Project, project_path(self._name), f"project {self._name}")
        if not project.default_branch:
            raise BadInput(f"GitLab shows no default branch of {self._name}; give a checkout with --repo.")
        # Asked for as a branch, since a tag of the same name would win as a revision.
        path, what = f"{self._root}/branches/{segment(project.default_branch)}", f"the default branch of {self._name}"
        return GitLabRepository(self._api, self._name, self._api.fetch(replies.Branch, path, what).commit.id)

    def paths(self) -> Sequence[str]:
        with self._listing:
            return self._paths()

    def read(self, path: str, rev: str | None = None) -> str:
        return self._text(clean_path(path), pin_revision(rev or "HEAD", self._commit))

    def search(self, pattern: str, path: str | None, limit: int) -> list[Match]:
        return self._snapshot.search(pattern, clean_path(path), limit)

    def changes(self, revisions: str | None, path: str | None = None) -> list[FileChange]:
        scope = clean_path(path)
        diffs = self._between(*split_range(revisions, self._commit)) if revisions else self._own_diffs()
        return [diff.as_change() for diff in diffs if within(diff.new_path, scope) or within(diff.old_path, scope)]

    def log(self, revisions: str | None, path: str | None, limit: int) -> list[Commit]:
        ref = "..".join(split_range(revisions, self._commit)) if revisions else self._commit
        query: Query = {"ref_name": ref, "path": clean_path(path) or None, "per_page": max(1, min(limit, PER_PAGE))}
        found = self._api.fetch(list[replies.Revision], f"{self._root}/commits", f"{ref} in {self._name}", query)
        return [revision.as_commit() for revision in found[:limit]]

    def blame(self, path: str, first: int, last: int) -> list[BlamedLine]:
        lines = self.read(path).removesuffix("\n").split("\n")
        if not 1 <= first <= (last := min(last, len(lines))):
            raise BadInput(f"{path!r} has lines 1 to {len(lines)}; ask for a range among them.")
        url = f"{self._root}/files/{segment(clean_path(path))}/blame"
        query: Query = {"ref": self._commit, "range[start]": first, "range[end]": last}
        ranges = self._api.fetch(list[replies.BlameRange], url, f"the blame of {path!r}", query)
        commits = (span.commit.as_commit() for span in ranges for _ in span.lines)
        numbered = zip(range(first, last + 1), commits, strict=False)
        return [BlamedLine(n, commit, lines[n - 1].removesuffix("\r")) for n, commit in numbered]

    def _archive(self) -> Iterator[bytes]:
        query: Query = {"sha": self._commit, "include_lfs_blobs": "false"}
        return self._api.download(f"{self._root}/archive.tar.gz", f"the source of {self._name}", query)

    def _fetch_paths(self) -> list[str]:
        what, query = f"the files of {self._name} at {self._commit[:12]}", {"ref": self._commit, "recursive": "true"}
        entries = every(self._api, list[replies.Entry], f"{self._root}/tree", what, query)
        return sorted(entry.path for entry in entries if entry.type == "blob")

    def _fetch_text(self, path: str, rev: str) -> str:
        if not path:
            raise BadInput("That is the repository's top folder; name a file in it.")
        what = f"{path!r} at {rev} in {self._name}"
        try:
            file = self._api.fetch(replies.File, f"{self._root}/files/{segment(path)}", what, {"ref": rev})
        except Missing:
            raise BadInput(f"GitLab shows no file {what}; give a file's exact path from the top folder.") from None
        if file.size > MAX_FILE_BYTES:
            raise BadInput(f"{path!r} is over {MAX_FILE_BYTES >> 20} MB, too large to read; name a smaller file.")
        if (text := as_text(file.content)) is None:
            raise BadInput(f"{path!r} is a binary file; name a text file.")
        return text

    def _between(self, base: str, head: str) -> list[replies.Diff]:
        what = f"the range {base}..{head} in {self._name}"
        comparison = self._api.fetch(replies.Comparison, f"{self._root}/compare", what, {"from": base, "to": head})
        # Part of a diff would pass for proof that the other files did not change.
        if comparison.compare_timeout:
            raise BadInput(f"GitLab gives only part of {what}, which is too large; give a checkout with --repo.")
        return comparison.diffs

    def _own_diffs(self) -> list[replies.Diff]:
        what = f"commit {self._commit[:12]} of {self._name}"
        return every(self._api, list[replies.Diff], f"{self._root}/commits/{segment(self._commit)}/diff", what)
