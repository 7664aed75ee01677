"""Where the change began, for a command that was run with no `--base`."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tailplane.code.checkout import Checkout
from tailplane.code.program import is_shallow, run_git


class _Service(NamedTuple):
    marker: str
    """A variable that all its jobs have."""
    targets: tuple[str, ...]
    """Variables that name a pull request's base, as a commit or a branch, best first."""
    deepen: str
    previous: str = ""
    """A variable that names the commit before a push."""


_UNSHALLOW = "run `git fetch --unshallow`"
_SERVICES = (
    _Service("GITHUB_ACTIONS", ("GITHUB_BASE_REF",), "give actions/checkout `fetch-depth: 0`"),
    _Service(
        "GITLAB_CI",
        ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
        "set the variable `GIT_DEPTH: 0`",
        "CI_COMMIT_BEFORE_SHA",
    ),
    _Service(
        "JENKINS_URL",
        ("CHANGE_TARGET", "ghprbTargetBranch"),
        'turn off "Shallow clone" in the job\'s clone behaviours',
        "GIT_PREVIOUS_SUCCESSFUL_COMMIT",
    ),
    _Service(
        "BUILDKITE",
        ("BUILDKITE_PULL_REQUEST_BASE_BRANCH",),
        "take `--depth` out of BUILDKITE_GIT_CLONE_FLAGS and BUILDKITE_GIT_FETCH_FLAGS",
    ),
    # CircleCI has no variable for a pull request's base, so the default branch stands for it.
    _Service("CIRCLECI", (), f"{_UNSHALLOW} after the `checkout` step"),
    _Service("TF_BUILD", ("SYSTEM_PULLREQUEST_TARGETBRANCH",), "give the `checkout` step `fetchDepth: 0`"),
    _Service("CI", (), _UNSHALLOW),
)
_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "refs/heads/main", "refs/heads/master")


class Base(NamedTuple):
    commit: str | None
    lack: str | None = None
    """What the checkout lacks, and how to get it."""


def find_base(checkout: Checkout, head: str, *, is_dirty: bool) -> Base:
    """`head` is the commit that is checked out, under any uncommitted work."""
    service = _service()
    if service and (targets := [value for name in service.targets if (value := os.environ.get(name, "").strip())]):
        return _of_a_pull_request(checkout, head, targets)
    forks = (_fork(checkout, head, rev) for rev in _earlier_revisions(checkout, service))
    if fork := next((each for each in forks if each not in (None, head)), None):
        return Base(fork)
    # What a job's earlier steps left is not its change.
    if is_dirty and not service and _is_on_the_main_line(checkout, head):
        return Base(head)
    return Base(None, shallowness(checkout))


def _is_on_the_main_line(checkout: Checkout, head: str) -> bool:
    """Otherwise the commits under the uncommitted work may be part of the change."""
    if default := next(filter(checkout.resolve, _DEFAULT_BRANCHES), None):
        return _fork(checkout, head, default) == head
    return len(run_git(checkout.root, "for-each-ref", "refs/heads", "refs/remotes").text.splitlines()) <= 1


def shallowness(checkout: Checkout) -> str | None:
    if not is_shallow(checkout.root):
        return None
    remedy = service.deepen if (service := _service()) else _UNSHALLOW
    return f"The checkout is shallow, so it lacks commits from before the failure: {remedy}."


def _service() -> _Service | None:
    return next((each for each in _SERVICES if os.environ.get(each.marker, "").lower() not in ("", "0", "false")), None)


def _of_a_pull_request(checkout: Checkout, head: str, targets: list[str]) -> Base:
    names = [target.removeprefix("refs/heads/") for target in targets]
    remotes = sorted(run_git(checkout.root, "remote").text.split(), key=lambda remote: remote != "origin")
    revisions = (rev for name in names for rev in (*(f"refs/remotes/{remote}/{name}" for remote in remotes), name))
    if fork := next(filter(None, (_fork(checkout, head, rev) for rev in revisions)), None):
        return Base(fork)
    fetch = f"The pull request's base, {names[-1]}, is not in the checkout: fetch it first, or give --base."
    return Base(None, shallowness(checkout) or fetch)


def _earlier_revisions(checkout: Checkout, service: _Service | None) -> Iterator[str]:
    """A branch's own copy on the remote comes after the default branch, as the pushed commits are the change too."""
    branch = checkout.branch()
    upstream = run_git(checkout.root, "config", "--get", f"branch.{branch}.merge").text.strip()
    if upstream != f"refs/heads/{branch}":
        yield "@{upstream}"
    yield next(filter(checkout.resolve, _DEFAULT_BRANCHES), "")
    yield "@{upstream}"
    if service:
        yield os.environ.get(service.previous, "") if service.previous else _before_githubs_push()


def _before_githubs_push() -> str:
    with suppress(KeyError, OSError, ValueError, TypeError):
        return str(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["before"])
    return ""


def _fork(checkout: Checkout, head: str, rev: str) -> str | None:
    other = checkout.resolve(rev)
    return (run_git(checkout.root, "merge-base", head, other).text.strip() or None) if other else None
