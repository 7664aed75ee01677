"""The GitHub and GitLab test servers, with real git over HTTP and pull requests that can be opened."""

import json
import os
import re
import subprocess
from base64 import b64decode

from tests.support.forges import github_shapes as shapes
from tests.support.forges.github import GitHubServer
from tests.support.forges.github_http import Refusal, Reply
from tests.support.forges.gitlab import GitLabServer


class _Hosting:
    """`bare` holds the repository, and `refused` may hold `push` and `propose`."""

    def host_repository(self, name, bare):
        self.name, self.bare, self.refused, self.opened = name, bare, set(), []
        self.loses_replies = 0
        self.origin = f"{self.url}/{name}.git"

    def _route(self, request):
        if not (inside := re.fullmatch(r".*\.git(/.+)", request.path)):
            return self._api_route(request)
        login = b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode()
        if login.partition(":")[2] != self.token:
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        if "push" in self.refused and request.query.get("service") == "git-receive-pack":
            return Reply(403, b"Write access to repository not granted.")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.bare),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "tailplane",
            "PATH_INFO": inside[1],
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": f"service={request.query.get('service')}",
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=request.body, env=variables)
        head, _, body = output.partition(b"\r\n\r\n")
        return Reply(200, body, dict(line.split(": ", 1) for line in head.decode().split("\r\n")))

    def _api_route(self, request):
        return super()._route(request)

    def _open(self, branch, base, title, body):
        if "propose" in self.refused:
            raise Refusal(403, "Resource not accessible")
        commit = subprocess.check_output(["git", "-C", self.bare, "rev-parse", branch], text=True).strip()
        self.opened.append({"branch": branch, "base": base, "title": title, "body": body, "commit": commit})
        return self.opened[-1]

    def _created(self, shape):
        if self.loses_replies:
            self.loses_replies -= 1
            raise Refusal(502, "Bad gateway")
        return Reply(201, shape)


class ProposingGitHub(_Hosting, GitHubServer):
    def _api_route(self, request):
        if (request.method, request.path) != ("POST", f"/repos/{self.name}/pulls"):
            return super()._api_route(request)
        asked = json.loads(request.body)
        made = self._open(asked["head"], asked["base"], asked["title"], asked["body"])
        fields = {key: made[key] for key in ("commit", "branch", "base")}
        return self._created(shapes.pull(self.add_pull_request(self.name, number=len(self.opened), **fields)))


class ProposingGitLab(_Hosting, GitLabServer):
    def routes(self, project):
        def shape(made):
            iid = self.opened.index(made) + 1
            where = {"project_id": project.id, "source_project_id": project.id, "sha": made["commit"]}
            return where | {"iid": iid, "state": "opened", "web_url": f"{self.url}/{self.name}/-/merge_requests/{iid}"}

        def create(request):
            asked = json.loads(request.body)
            made = self._open(asked["source_branch"], asked["target_branch"], asked["title"], asked["description"])
            return self._created(shape(made))

        return super().routes(project) | {
            "GET /merge_requests": lambda request: [
                shape(made) for made in self.opened if made["branch"] == request.query["source_branch"]
            ],
            "POST /merge_requests": create,
        }
