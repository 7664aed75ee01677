"""The pull requests that a test gives the GitHub test server."""

from dataclasses import dataclass

from tests.support.forges import github_shapes as shapes
from tests.support.forges.github_http import Refusal


@dataclass
class Pull:
    url: str
    repository: str
    number: int
    commit: str
    base_commit: str
    merge_commit: str | None
    created_at: str
    branch: str
    base: str
    fork: str | None = None
    closed_at: str | None = None

    def checkout_log(self):
        """What actions/checkout prints for the merge as it is now."""
        lines = [
            f"HEAD is now at {self.merge_commit[:7]} Merge {self.commit} into {self.base_commit}",
            "[command]/usr/bin/git log -1 --format=%H",
            self.merge_commit,
        ]
        return "".join(f"2025-01-01T00:00:00.0000000Z {line}\n" for line in lines)


class Pulls(dict):
    """One repository's pull requests by number, and the answers about them."""

    def listing(self, request):
        pulls = [
            pull
            for pull in reversed(self.values())
            if request.query.get("state", "open") in ("all", "closed" if pull.closed_at else "open")
            and request.query.get("head") in (None, shapes.label(pull.fork or pull.repository, pull.branch))
        ]
        return [shapes.pull(pull) for pull in request.page(pulls)]

    def pull(self, _, number):
        if int(number) not in self:
            raise Refusal
        return shapes.pull(self[int(number)])
