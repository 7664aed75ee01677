"""The issues of one repository on the GitHub test server."""

from tests.support.forges import github_shapes as shapes
from tests.support.forges.github_http import Refusal

_WRITTEN = {
    "user": shapes.user("dev"),
    "author_association": "NONE",
    "created_at": shapes.timestamp(),
    "updated_at": shapes.timestamp(),
}


class Issues(dict):
    """By number: the title, the body and the comments' bodies."""

    def issue(self, _, number):
        title, body, comments = self._find(number)
        return (
            {"id": int(number), "node_id": "I", "number": int(number), "title": title, "body": body}
            | {"state": "open", "locked": False, "labels": [], "comments": len(comments)}
            | dict.fromkeys(["assignee", "milestone", "closed_at"])
            | shapes.links("html repository labels comments events")
            | _WRITTEN
        )

    def comments(self, request, number):
        page = request.page(list(enumerate(self._find(number)[2], 1)))
        return [{"id": n, "node_id": "C", "body": body} | shapes.links("html issue") | _WRITTEN for n, body in page]

    def _find(self, number):
        if int(number) not in self:
            raise Refusal
        return self[int(number)]
