"""The work tree that a command was run in: where it is, where it came from and what it has checked out."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tailplane.code.program import git_output, resolve_commit, run_git
from tailplane.facts.errors import BadInput

_URL = re.compile(
    r"(?P<scheme>https?|git|ssh|git\+ssh)://(?:[^/]*@)?(?P<host>\[[^\]]+\]|[^/:@]+)(?P<port>:\d+)?/(?P<path>[^?#]+).*",
    re.IGNORECASE,
)
# One letter before the colon is a Windows drive.
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:@]{2,}):(?!//|:)(?P<path>[^@]+)")
_SSH_OVER_HTTPS_PORT = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}

UNCOMMITTED = "The checkout has uncommitted changes; what is read is its last commit."


class Remote(NamedTuple):
    host: str
    """With its port only if an http(s) URL names one: an ssh port says nothing of where the API is."""
    repository: str
    """`owner/name`, or a longer path on a forge with nested groups."""


@dataclass(frozen=True)
class Checkout:
    root: Path

    @cached_property
    def origin(self) -> Remote | None:
        # The URL as written comes first, since `insteadOf` may send it to a mirror; an alias is then expanded.
        written = _parse_remote(run_git(self.root, "config", "--get", "remote.origin.url").text.strip())
        if written and "." in written.host:
            return written
        return _parse_remote(run_git(self.root, "remote", "get-url", "origin").text.strip())

    @property
    def name(self) -> str:
        return self.origin.repository if self.origin else self.root.name

    def branch(self) -> str | None:
        """None when HEAD is detached."""
        return run_git(self.root, "symbolic-ref", "--quiet", "HEAD").text.strip().removeprefix("refs/heads/") or None

    def resolve(self, rev: str) -> str | None:
        """The full id of a commit, if the repository has it."""
        return resolve_commit(self.root, rev)

    def is_dirty(self) -> bool:
        """Whether a tracked file differs from HEAD. Untracked files, such as a saved log, do not count."""
        return bool(git_output(self.root, "status", "--porcelain", "--untracked-files=no").data)

    def uncommitted_notice(self) -> str | None:
        return UNCOMMITTED if self.is_dirty() else None


def find_checkout(path: Path) -> Checkout | None:
    """The work tree that holds a file or folder, if one does."""
    path = path.resolve()
    if not path.exists() or not any((folder / ".git").exists() for folder in (path, *path.parents)):
        return None
    folder = path if path.is_dir() else path.parent
    found = run_git(folder, "rev-parse", "--is-inside-work-tree", "--show-cdup")
    if "dubious ownership" in found.complaint:
        raise BadInput(f"git will not read {folder}, which another user owns: add it to git's `safe.directory`.")
    inside, _, to_root = found.text.partition("\n")
    return Checkout((folder / to_root.strip()).resolve()) if inside == "true" else None


def _parse_remote(url: str) -> Remote | None:
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not found:
        return None
    host = found["host"].lower()
    if url.lower().startswith(("http://", "https://")) and found["port"] not in (None, ":80", ":443"):
        host += found["port"]
    repository = found["path"].strip("/").removesuffix(".git")
    return Remote(_SSH_OVER_HTTPS_PORT.get(host, host), repository) if repository else None
