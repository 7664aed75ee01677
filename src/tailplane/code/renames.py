"""The other names that some files have had in a checkout's history."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from tailplane.code.partial_clones import Fetcher
from tailplane.code.program import git_output, run_git
from tailplane.facts.errors import ServiceError
from tailplane.rules.secret_files import is_template

COMMITS_TRACED = 10_000

Rename = tuple[str, str]

_LOG = (
    "--no-literal-pathspecs", "-c", "log.follow=false", "log", "--all", "--full-history", "--full-diff", "-M", "-l0",
    "--diff-filter=R", "--name-status", "-z", "--format=", "--no-relative", "--no-show-signature",
)  # fmt: skip
_DIFFS = ("diff-tree", "--stdin", "-r", "-z", "--name-status")


def linked(renames: Iterable[Rename], is_named: Callable[[str], bool], known: Collection[str] = ()) -> set[str]:
    """The other end of each rename that has a named or a known one."""
    touching = (pair for pair in renames if any(name in known or is_named(name) for name in pair))
    return {name for pair in touching for name in pair if not is_named(name)}


def carries_secrets(new_path: str, *, edited: bool) -> bool:
    """Whether a rename does. Emptying `.env` into `.env.example` is how a team takes its secrets out."""
    return not (edited and is_template(new_path))


def names_of_matching(root: Path, commit: str, patterns: Sequence[str], is_named: Callable[[str], bool]) -> set[str]:
    """Over all history, for the files and folders that `patterns` match."""
    names: set[str] = set()
    wanted = [f":(top,glob){pattern}{below}" for pattern in patterns for below in ("", "/**")]
    fetcher = Fetcher(root)
    fetcher.fetch_trees("--all", commit)
    while wanted:
        if fetcher.is_partial:
            touching = ("--no-literal-pathspecs", "rev-list", "--all", "--full-history", commit, "--", *wanted)
            fetcher.fetch_moves(git_output(root, *touching).text.split())
        new = linked(_pairs(git_output(root, *_LOG, commit, "--", *wanted).text), is_named, names) - names
        names |= new
        wanted = [f":(top,literal){name}" for name in new]
    return names


def recent_names(root: Path, commit: str, is_named: Callable[[str], bool]) -> set[str]:
    """For secret files, which may be in any folder. Every flight asks, so only the newest commits are read."""
    moves = _possible_moves(root, commit)
    names: set[str] = set()
    renames: list[Rename] = []
    while due := [one for one, paths in moves.items() if any(path in names or is_named(path) for path in paths)]:
        Fetcher(root).fetch_moves(due)
        asked = "".join(f"{one}\n" for one in due).encode()
        listing = git_output(root, *_DIFFS, "-M", "-l0", "--diff-filter=R", "--no-commit-id", feed=asked).text
        scored = zip(_pairs(listing), listing.split("\0")[::3], strict=False)
        renames += [(old, new) for (old, new), score in scored if carries_secrets(new, edited=score != "R100")]
        moves = {one: moves[one] for one in moves.keys() - due}
        while new := linked(renames, is_named, names) - names:
            names |= new
    return names


def _possible_moves(root: Path, commit: str) -> dict[str, list[str]]:
    """The commits that both add and remove files, with those files. Finding them compares no content."""
    newest = f"--max-count={COMMITS_TRACED}"
    commits = {
        one for tips in (commit, "--all") for one in git_output(root, "rev-list", newest, tips, "--").text.split()
    }
    # A clone without trees would otherwise fetch each commit's, one at a time.
    offline = {"GIT_NO_LAZY_FETCH": "1"}
    asked = "".join(f"{one}\n" for one in commits).encode()
    listing = run_git(root, *_DIFFS, "--no-renames", "--diff-filter=AD", feed=asked, variables=offline)
    if listing.status or listing.cut:
        raise ServiceError(f"git could not list the history of {root}: check it with `git log --stat`.")
    found: dict[str, dict[str, list[str]]] = {}
    current, fields = commit, iter(listing.text.split("\0"))
    for field in fields:
        if field in ("A", "D"):
            found.setdefault(current, {}).setdefault(field, []).append(next(fields))
        else:
            current = field
    return {one: [*paths["A"], *paths["D"]] for one, paths in found.items() if len(paths) == 2}


def _pairs(listing: str) -> list[Rename]:
    fields = listing.split("\0")
    return list(zip(fields[1::3], fields[2::3], strict=False))
