"""A repository read through GitLab's API, for when there is no checkout."""

from collections.abc import Iterator

from tailplane.code.repository import BlamedLine, Commit, FileChange
from tailplane.facts.errors import BadInput
from tailplane.forges.git.api_repository import ApiRepository, check_size, clean_path, decoded
from tailplane.forges.gitlab import replies
from tailplane.forges.gitlab.instance import every, project_path
from tailplane.forges.gitlab.replies import Project
from tailplane.forges.http import PAGE_SIZE, Api, Missing, Query, segment


class GitLabRepository(ApiRepository):
    def __init__(self, api: Api, name: str, commit: str) -> None:
        super().__init__(api, name, commit)
        self._root = f"{project_path(name)}/repository"

    def at_default_branch(self) -> "GitLabRepository":
        project = self._api.fetch(Project, project_path(self._name), f"project {self._name}")
        if not project.default_branch:
            raise BadInput(f"GitLab shows no default branch of {self._name}; give a checkout with --repo.")
        # Asked for as a branch, since a tag of the same name would win as a revision.
        path, what = f"{self._root}/branches/{segment(project.default_branch)}", f"the default branch of {self._name}"
        return GitLabRepository(self._api, self._name, self._api.fetch(replies.Branch, path, what).commit.id)

    def log(self, revisions: str | None, path: str | None, limit: int) -> list[Commit]:
        ref = "..".join(self._ends(revisions)) if revisions else self.commit
        query: Query = {"ref_name": ref, "path": clean_path(path) or None, "per_page": max(1, min(limit, PAGE_SIZE))}
        found = self._api.fetch(list[replies.Revision], f"{self._root}/commits", f"{ref} in {self._name}", query)
        return [revision.as_commit() for revision in found[:limit]]

    def blame(self, path: str, first: int, last: int) -> list[BlamedLine]:
        lines = self._lines_to_blame(path, first, last)
        last = min(last, len(lines))
        url = f"{self._root}/files/{segment(clean_path(path))}/blame"
        query: Query = {"ref": self.commit, "range[start]": first, "range[end]": last}
        ranges = self._api.fetch(list[replies.BlameRange], url, f"the blame of {path!r}", query)
        commits = (span.commit.as_commit() for span in ranges for _ in span.lines)
        numbered = zip(range(first, last + 1), commits, strict=False)
        return [BlamedLine(n, commit, lines[n - 1]) for n, commit in numbered]

    def _archive(self) -> Iterator[bytes]:
        query: Query = {"sha": self.commit, "include_lfs_blobs": "false"}
        return self._api.download(f"{self._root}/archive.tar.gz", f"the source of {self._name}", query)

    def _fetch_paths(self) -> list[str]:
        what, query = f"the files of {self._name} at {self.commit[:12]}", {"ref": self.commit, "recursive": "true"}
        entries = every(self._api, list[replies.Entry], f"{self._root}/tree", what, query)
        return sorted(entry.path for entry in entries if entry.type == "blob")

    def _fetch_text(self, path: str, rev: str) -> str:
        what = f"{path!r} at {rev} in {self._name}"
        try:
            file = self._api.fetch(replies.File, f"{self._root}/files/{segment(path)}", what, {"ref": rev})
        except Missing:
            raise BadInput(f"GitLab shows no file {what}; give a file's exact path from the top folder.") from None
        check_size(path, file.size)
        return decoded(path, file.content)

    def _between(self, base: str, head: str) -> list[FileChange]:
        what = f"the range {base}..{head} in {self._name}"
        comparison = self._api.fetch(replies.Comparison, f"{self._root}/compare", what, {"from": base, "to": head})
        # Part of a diff would pass for proof that the other files did not change.
        if comparison.compare_timeout:
            raise BadInput(f"GitLab gives only part of {what}, which is too large; give a checkout with --repo.")
        return [diff.as_change() for diff in comparison.diffs]

    def _own_changes(self) -> list[FileChange]:
        what = f"commit {self.commit[:12]} of {self._name}"
        diffs = every(self._api, list[replies.Diff], f"{self._root}/commits/{segment(self.commit)}/diff", what)
        return [diff.as_change() for diff in diffs]
