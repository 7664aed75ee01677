"""The parts of GitHub's replies about source code that tailplane reads."""

from typing import Literal

from pydantic import AliasPath, Base64Bytes, Field, RootModel

from tailplane.code.repository import Commit, FileChange
from tailplane.forges.github.replies import Reply

Status = Literal["added", "modified", "removed", "renamed"]
_STATUSES: dict[str, Status] = {"added": "added", "copied": "added", "removed": "removed", "renamed": "renamed"}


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
