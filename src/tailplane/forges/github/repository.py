"""A repository read through GitHub's API, for when there is no checkout."""

from collections.abc import Iterator
from functools import cache

from pydantic import AliasPath, Base64Bytes, Field, RootModel

from tailplane.code.repository import BlamedLine, ChangeStatus, Commit, FileChange
from tailplane.facts.errors import BadInput
from tailplane.forges.git.api_repository import ApiRepository, check_size, clean_path, decoded
from tailplane.forges.github import replies
from tailplane.forges.github.instance import repository_path
from tailplane.forges.http import PAGE_SIZE, Api, Missing, Query, Reply, segment

_STATUSES: dict[str, ChangeStatus] = {"added": "added", "copied": "added", "removed": "removed", "renamed": "renamed"}


class Entry(Reply):
    path: str
    type: str
    sha: str


class Tree(Reply):
    tree: list[Entry]
    truncated: bool


class Blob(Reply):
    content: Base64Bytes = b""


class Content(Blob):
    type: str
    sha: str
    size: int
    target: str | None = None


class Contents(RootModel[Content | list[Entry]]):
    """A file, or the entries of a folder."""


class File(Reply):
    filename: str
    previous_filename: str | None = None
    status: str
    additions: int
    deletions: int
    patch: str = ""

    def as_change(self) -> FileChange:
        status = _STATUSES.get(self.status, "modified")
        old_path = self.previous_filename if status == "renamed" else None
        return FileChange(self.filename, old_path, status, self.additions, self.deletions, self.patch)


class Revision(Reply):
    sha: str
    message: str = Field(validation_alias=AliasPath("commit", "message"))
    author: str = Field("", validation_alias=AliasPath("commit", "author", "name"))
    date: str = Field("", validation_alias=AliasPath("commit", "author", "date"))
    files: tuple[File, ...] = ()

    def as_commit(self) -> Commit:
        return Commit(self.sha, self.date, self.author, self.message.partition("\n")[0])


class Comparison(Reply):
    merge_base_commit: Revision
    commits: list[Revision]
    total_commits: int = 0
    files: tuple[File, ...] = ()


class BlameRange(Reply):
    first: int = Field(validation_alias="startingLine")
    last: int = Field(validation_alias="endingLine")
    sha: str = Field(validation_alias=AliasPath("commit", "oid"))
    subject: str = Field(validation_alias=AliasPath("commit", "messageHeadline"))
    date: str = Field(validation_alias=AliasPath("commit", "authoredDate"))
    author: str | None = Field(None, validation_alias=AliasPath("commit", "author", "name"))

    def as_commit(self) -> Commit:
        return Commit(self.sha, self.date, self.author or "", self.subject)


class Blame(Reply):
    """GraphQL reports a refusal as a 200 that lacks the data."""

    ranges: list[BlameRange] | None = Field(
        None, validation_alias=AliasPath("data", "repository", "object", "blame", "ranges")
    )


_COMMIT_PAGES = 30
_COMPARED_FILES = 300
_TREE_REQUESTS = 100
_BLAME = """query($owner: String!, $name: String!, $commit: String!, $path: String!) {
  repository(owner: $owner, name: $name) { object(expression: $commit) { ... on Commit { blame(path: $path) {
    ranges { startingLine endingLine commit { oid messageHeadline authoredDate author { name } } }
  } } } }
}"""


def default_branch(api: Api, name: str) -> str:
    return api.fetch(replies.Project, repository_path(name), name).default_branch


class GitHubRepository(ApiRepository):
    def __init__(self, api: Api, name: str, commit: str, graphql_url: str | None) -> None:
        super().__init__(api, name, commit)
        self._root = repository_path(name)
        self._graphql_url = graphql_url
        self._blobs = cache(self._fetch_blobs)

    def at_default_branch(self) -> "GitHubRepository":
        # Spelt in full, because a tag can have the same name.
        branch = default_branch(self._api, self._name)
        path = f"{self._root}/commits/{segment(f'heads/{branch}')}"
        tip = self._api.fetch(Revision, path, f"branch {branch!r} of {self._name}", {"per_page": 1})
        return GitHubRepository(self._api, self._name, tip.sha, self._graphql_url)

    def log(self, revisions: str | None, path: str | None, limit: int) -> list[Commit]:
        scope = clean_path(path)
        if not revisions:
            return self._history(self.commit, scope, limit)
        base, head = self._ends(revisions)
        comparison = self._compare(base, head)
        commits = [revision.as_commit() for revision in reversed(comparison.commits)]
        if scope:
            touching = {commit.id for commit in self._history(head, scope, PAGE_SIZE)}
            commits = [commit for commit in commits if commit.id in touching]
        if len(commits) < limit and comparison.total_commits > len(comparison.commits):
            raise BadInput(
                f"GitHub lists only {len(comparison.commits):,} of the {comparison.total_commits:,} commits in "
                f"{base}..{head}; give a shorter range, or a checkout with --repo."
            )
        return commits[:limit]

    def blame(self, path: str, first: int, last: int) -> list[BlamedLine]:
        if not self._graphql_url:
            raise BadInput("GitHub gives blame only to a token; read the file's history instead.")
        lines = self._lines_to_blame(path, first, last)
        owner, name = self._name.split("/")
        variables = {"owner": owner, "name": name, "commit": self.commit, "path": clean_path(path)}
        body = {"query": _BLAME, "variables": variables}
        ranges = self._api.fetch(Blame, self._graphql_url, f"the blame of {path!r}", body=body).ranges
        if ranges is None:
            raise BadInput(f"GitHub would not give the blame of {path!r}; read the file's history instead.")
        return [
            BlamedLine(n, span.as_commit(), lines[n - 1])
            for span in ranges
            for n in range(max(first, span.first), min(last, span.last, len(lines)) + 1)
        ]

    def _archive(self) -> Iterator[bytes]:
        return self._api.download(f"{self._root}/tarball/{segment(self.commit)}", f"the source of {self._name}")

    def _fetch_paths(self) -> list[str]:
        return sorted(self._blobs(self.commit))

    def _fetch_blobs(self, commit: str) -> dict[str, str]:
        """Each file's hash. A tree too large for one reply is read a folder at a time."""
        blobs: dict[str, str] = {}
        pending, what = [("", commit)], f"the files of {self._name} at {commit[:12]}"
        for _ in range(_TREE_REQUESTS):
            folder, sha = pending.pop()
            path = f"{self._root}/git/trees/{segment(sha)}"
            tree = self._api.fetch(Tree, path, what, {"recursive": "1"})
            if tree.truncated:
                tree = self._api.fetch(Tree, path, what)
                pending += [(f"{folder}{entry.path}/", entry.sha) for entry in tree.tree if entry.type == "tree"]
            blobs.update((folder + entry.path, entry.sha) for entry in tree.tree if entry.type == "blob")
            if not pending:
                return blobs
        raise BadInput(f"{self._name} has too many files to list through GitHub; give a checkout with --repo.")

    def _fetch_text(self, path: str, rev: str) -> str:
        what = f"{path!r} at {rev} in {self._name}"
        url = f"{self._root}/contents/{'/'.join(map(segment, path.split('/')))}"
        try:
            found = self._api.fetch(Contents, url, what, {"ref": rev}).root
        except Missing:
            raise BadInput(f"GitHub shows no file {what}; give an exact path from the top folder.") from None
        if isinstance(found, list):
            raise BadInput(f"{path!r} is a folder; name a file in it.")
        if found.target:  # As in git, a symbolic link's content is where it points.
            return found.target
        if found.type != "file":
            raise BadInput(f"{path!r} is a submodule; name a file of this repository.")
        check_size(path, found.size)
        content = found.content
        if found.size and not content:  # A file over 1 MB comes without its content.
            content = self._api.fetch(Blob, f"{self._root}/git/blobs/{segment(found.sha)}", what).content
        return decoded(path, content)

    def _compare(self, base: str, head: str, query: Query | None = None) -> Comparison:
        path = f"{self._root}/compare/{segment(base)}...{segment(head)}"
        return self._api.fetch(Comparison, path, f"the range {base}..{head} in {self._name}", query)

    def _between(self, base: str, head: str) -> list[FileChange]:
        comparison = self._compare(base, head, {"per_page": 1})
        changes = [file.as_change() for file in comparison.files]
        if len(changes) < _COMPARED_FILES:
            return changes
        # GitHub stops listing here. The trees name the other files, though not their hunks.
        before, after = self._blobs(comparison.merge_base_commit.sha), self._blobs(head)
        listed = {path for change in changes for path in (change.path, change.old_path)}
        for path in sorted({path for path, _ in before.items() ^ after.items()} - listed):
            status: ChangeStatus = "added" if path not in before else "modified" if path in after else "removed"
            changes.append(FileChange(path, None, status, 0, 0, ""))
        return changes

    def _own_changes(self) -> list[FileChange]:
        path, what = f"{self._root}/commits/{segment(self.commit)}", f"commit {self.commit[:12]} of {self._name}"
        changes: list[FileChange] = []
        for page in range(1, _COMMIT_PAGES + 1):
            files = self._api.fetch(Revision, path, what, {"per_page": PAGE_SIZE, "page": page}).files
            changes += [file.as_change() for file in files]
            if len(files) < PAGE_SIZE:
                return changes
        raise BadInput(f"GitHub lists only the first {len(changes):,} files of {what}; give a checkout with --repo.")

    def _history(self, head: str, scope: str, limit: int) -> list[Commit]:
        query: Query = {"sha": head, "path": scope or None, "per_page": max(1, min(limit, PAGE_SIZE))}
        found = self._api.fetch(list[Revision], f"{self._root}/commits", f"{head} in {self._name}", query)
        return [revision.as_commit() for revision in found[:limit]]
