"""The work tree that a command was run in: where it is, where it came from and what it has checked out."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tailplane.code.git import GitRepository
from tailplane.code.program import git_output, is_shallow, resolve_commit, run_git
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
        return parse_remote(_written_origin(self))

    @property
    def name(self) -> str:
        return self.origin.repository if self.origin else self.root.name

    def branch(self) -> str | None:
        """None when HEAD is detached."""
        return run_git(self.root, "symbolic-ref", "--quiet", "HEAD").text.strip().removeprefix("refs/heads/") or None

    def resolve(self, rev: str) -> str | None:
        """The full id of a commit, if the repository has it."""
        return resolve_commit(self.root, rev)

    def lacks(self, named: str) -> str:
        """What to say of a revision that does not resolve. A plain fetch adds no older commit to a shallow clone."""
        remedy = "run `git fetch --unshallow`" if is_shallow(self.root) else "fetch it"
        return f"{named} is not a commit in {self.root}: check its name, or {remedy}."

    def is_dirty(self) -> bool:
        """Whether a tracked file differs from HEAD. Untracked files, such as a saved log, do not count."""
        return bool(git_output(self.root, "status", "--porcelain", "--untracked-files=no").data)

    def uncommitted_notice(self) -> str | None:
        return UNCOMMITTED if self.is_dirty() else None


def find_checkout(path: Path) -> Checkout | None:
    """The work tree that holds a file or folder, if one does."""
    path = path.resolve()
    top = next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)
    if not (path.exists() and top):
        return None
    folder = path if path.is_dir() else path.parent
    found = run_git(folder, "rev-parse", "--is-inside-work-tree", "--show-cdup")
    if "dubious ownership" in found.complaint:
        raise BadInput(f"git will not read {top}, which another user owns: add it to git's `safe.directory`.")
    inside, _, to_root = found.text.partition("\n")
    return Checkout((folder / to_root.strip()).resolve()) if inside == "true" else None


def parse_remote(url: str) -> Remote | None:
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not found:
        return None
    host = found["host"].lower()
    if url.lower().startswith(("http://", "https://")) and found["port"] not in (None, ":80", ":443"):
        host += found["port"]
    repository = found["path"].strip("/").removesuffix(".git")
    return Remote(_SSH_OVER_HTTPS_PORT.get(host, host), repository) if repository else None


_URL_WITH_LOGIN = re.compile(r"(?P<scheme>[\w+.:-]+)://(?:(?P<login>[^/]*)@)?(?P<rest>[^?#]*).*", re.DOTALL)


def origin_url(checkout: Checkout) -> str | None:
    """The URL of `origin`, without any credential."""
    url = _written_origin(checkout)
    if parts := _URL_WITH_LOGIN.fullmatch(url):
        # Over http the user's name may itself be a token. Over ssh it is needed, and is no secret.
        user = (parts["login"] or "").partition(":")[0] if "ssh" in parts["scheme"].lower() else ""
        return f"{parts['scheme']}://{user}{'@' if user else ''}{parts['rest']}"
    if not url or parse_remote(url):
        return url or None
    return None if "::" in url else str((checkout.root / url).resolve())


def followed_branch(checkout: Checkout) -> str | None:
    """The branch's name on origin: its own, or that of the branch it tracks if origin has none of its name."""
    branch = checkout.branch()
    if branch and _setting(checkout, f"branch.{branch}.remote") == "origin":
        tracked = _setting(checkout, f"branch.{branch}.merge").removeprefix("refs/heads/")
        if tracked not in ("", branch) and not checkout.resolve(f"refs/remotes/origin/{branch}"):
            return tracked
    return branch


def _written_origin(checkout: Checkout) -> str:
    """The URL as written comes first, since `insteadOf` may send it to a mirror. Only an alias is expanded."""
    url = _setting(checkout, "remote.origin.url")
    if not url or ((written := parse_remote(url)) and "." in written.host):
        return url
    return run_git(checkout.root, "remote", "get-url", "origin").text.strip()


def _setting(checkout: Checkout, name: str) -> str:
    return run_git(checkout.root, "config", "--get", name).text.strip()


def from_root(root: Path, written: Sequence[str]) -> tuple[str, ...]:
    """The paths, made relative to the root. An absolute path inside the checkout is accepted too."""
    folders = []
    for path in written:
        if Path(path).is_absolute() and (real := Path(path).resolve()).is_relative_to(root):
            folders.append(real.relative_to(root).as_posix())
        elif (folder := posixpath.normpath(path)).partition("/")[0] in ("", ".."):
            raise BadInput(f"{path!r} is outside the repository: give a path from the repository's root.")
        else:
            folders.append(folder)
    return tuple(folders)


def check_folders(root: Path, commit: str, folders: Sequence[str], visible: Callable[[str], bool]) -> None:
    """Check each folder separately, so that a mistyped one is reported even if the others exist."""
    files = GitRepository(root, commit).paths() if folders else ()
    for folder in folders:
        if folder != "." and not any(f"{path}/".startswith(f"{folder}/") and visible(path) for path in files):
            raise BadInput(f"No file is under {folder} at {commit[:12]}: give a path from the repository's root.")
