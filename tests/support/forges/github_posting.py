"""The GitHub test server, with check runs, commit statuses and comments, and GitHub's limits on them."""

import json
import re

from tests.support.forges import github_shapes as shapes
from tests.support.forges.comment_posting import Comments, answer_more_methods
from tests.support.forges.github import GitHubServer
from tests.support.forges.github_http import Refusal, Reply

ACCOUNT = "github-actions[bot]"
_TIMES = {"created_at": shapes.timestamp(), "updated_at": shapes.timestamp()}


class GitHubPostingServer(GitHubServer):
    def __init__(self, **options):
        super().__init__(**options)
        answer_more_methods(self._api, "PATCH", "DELETE")
        self.comments = Comments(ACCOUNT)
        self.check_runs, self.statuses = [], []
        self.may_write = {"check-runs", "statuses", "issues"}
        self.after_write = lambda request: None
        """Runs once a write has happened. A reply that it returns is sent in place of the real one."""

    @property
    def writes(self):
        return [one for one in self.requests if one.method != "GET" and not one.path.endswith("/graphql")]

    def _graphql(self, request):
        return {"data": {"viewer": {"login": ACCOUNT}}} if b"viewer" in request.body else super()._graphql(request)

    def _route(self, request):
        path = re.sub(rf"^{self._prefix}/repos/[^/]+/[^/]+/", "", request.path)
        for pattern, answer in self._posting_routes().items():
            if found := re.fullmatch(pattern, f"{request.method} {path}"):
                if request.method == "GET":
                    return answer(request, *found.groups())
                signed_in = request.headers.get("authorization") == f"Bearer {self.token}"
                if not signed_in or path.partition("/")[0] not in self.may_write:
                    raise Refusal(403, "Resource not accessible by integration")
                reply = answer(json.loads(request.body or "{}"), *found.groups())
                return self.after_write(request) or reply
        return super()._route(request)

    def _posting_routes(self):
        return {
            r"GET commits/(\w+)/check-runs": self._list_check_runs,
            r"POST check-runs": self._create_check_run,
            r"PATCH check-runs/(\d+)": self._update_check_run,
            r"GET check-runs/(\d+)/annotations": self._list_annotations,
            r"GET commits/(\w+)/statuses": lambda request, sha: request.page(
                [_status(one) for one in reversed(self.statuses) if one["sha"] == sha]
            ),
            r"POST statuses/(\w+)": self._create_status,
            r"GET issues/(\d+)/comments": lambda request, n: request.page(list(map(_comment, self.comments.on(n)))),
            r"POST issues/(\d+)/comments": lambda sent, n: Reply(201, _comment(self.comments.add(n, _body(sent)))),
            r"PATCH issues/comments/(\d+)": self._edit_comment,
            r"DELETE issues/comments/(\d+)": lambda _, n: self.comments.remove(self.comments.find(n)) or Reply(204),
        }

    def _list_check_runs(self, request, sha):
        wanted = (sha, request.query["check_name"])
        found = [_check_run(one) for one in self.check_runs if (one["head_sha"], one["name"]) == wanted]
        return {"total_count": len(found), "check_runs": request.page(found)}

    def _create_check_run(self, sent):
        annotations = _annotations(sent)
        self.check_runs.append(sent | {"id": len(self.check_runs) + 1, "annotations": annotations})
        return Reply(201, _check_run(self.check_runs[-1]))

    def _update_check_run(self, sent, number):
        check = self.check_runs[int(number) - 1]
        check.update(sent, annotations=check["annotations"] + _annotations(sent))
        return _check_run(check)

    def _list_annotations(self, request, number):
        if int(number) > len(self.check_runs):
            return super()._route(request)  # A job's own check run.
        unset = dict.fromkeys(["start_column", "end_column", "title", "raw_details"]) | {"blob_href": shapes.LINK}
        return request.page([unset | one for one in self.check_runs[int(number) - 1]["annotations"]])

    def _create_status(self, sent, sha):
        if len(sent["description"]) > 140:
            raise Refusal(422, "description is too long")
        self.statuses.append(sent | {"sha": sha, "id": len(self.statuses) + 1})
        return Reply(201, _status(self.statuses[-1]))

    def _edit_comment(self, sent, number):
        comment = self.comments.find(number)
        comment.body = _body(sent)
        return _comment(comment)


def _body(sent):
    if len(sent["body"]) > 65_536:
        raise Refusal(422, "body is too long")
    return sent["body"]


def _annotations(sent):
    if len(sent["output"]["annotations"]) > 50 or len(sent["output"]["summary"].encode()) > 65_535:
        raise Refusal(422, "output is too large")
    return sent["output"]["annotations"]


def _comment(of):
    identity = {"id": of.id, "node_id": "I", "body": of.body, "user": shapes.user(of.author)}
    return identity | {"author_association": "NONE"} | shapes.links("html issue") | _TIMES


def _status(of):
    return of | {"node_id": "S", "creator": shapes.user(ACCOUNT)} | shapes.links("avatar") | _TIMES


def _check_run(of):
    output = {"title": of["output"]["title"], "summary": of["output"]["summary"], "text": None}
    return (
        {name: of[name] for name in ("id", "name", "head_sha", "external_id", "status", "conclusion")}
        | {"output": output | {"annotations_count": len(of["annotations"]), "annotations_url": shapes.LINK}}
        | {"node_id": "K", "check_suite": {"id": 1}, "app": None, "pull_requests": []}
        | dict.fromkeys(["started_at", "completed_at"], shapes.timestamp())
        | shapes.links("html details")
    )
