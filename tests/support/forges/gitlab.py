"""A GitLab on loopback.

with GitLabServer() as gitlab:
    gitlab.add_project("acme/web/shop", git_folder)
    pipeline = gitlab.add_pipeline("acme/web/shop")
    pipeline.add_job("test", trace("pytest", "FAILED ..."))
    subprocess.run(["tailplane", "diagnose", pipeline.url], env=os.environ | gitlab.env())

A subclass adds endpoints by extending `routes`.
"""

import re
import threading
import time
from itertools import count
from math import inf
from urllib.parse import unquote

from tests.support.forges.github_http import Port, Refusal, Reply
from tests.support.forges.gitlab_pipelines import MergeRequest, Pipeline, Project
from tests.support.forges.gitlab_source import Source

TOKEN = "loopback-gitlab-token-0123456789"
SHOP = "acme/web/shop"


class GitLabServer:
    """Logs redirect to a second port, which stands for object storage."""

    def __init__(self, *, token=TOKEN, prefix="", latency=0.0):
        self.token = token
        self.latency = latency
        self.requests = []
        self.storage_requests = []
        self.projects, self.issues = {}, {}
        self._faults, self._stored = [], {}
        self._ids = count(101)
        self._lock = threading.Lock()
        self._root = f"{prefix}/api/v4"
        self._api = Port(lambda request: self._answer(request, self.requests, self._route))
        self._storage = Port(lambda request: self._answer(request, self.storage_requests, self._serve_stored))
        self.host, self.url = self._api.host, self._api.url + prefix

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._api.close()
        self._storage.close()

    def env(self):
        """The variables that point tailplane here."""
        return {"GITLAB_URL": self.url, "GITLAB_TOKEN": self.token}

    def add_project(self, name=SHOP, folder=None, *, default_branch="main", private=False, upstream=None):
        """`folder` is a git repository, read afresh for each request. Without one, all source is 404."""
        project = Project(next(self._ids), name, f"{self.url}/{name}", private, Source(folder, default_branch))
        project.upstream = upstream
        self.projects[name.lower()] = self.projects[str(project.id)] = project
        return project

    def add_pipeline(self, project=SHOP, *, commit=None, **details):
        """Add the newest pipeline, by default a failed one of the folder's HEAD. `details` are `Pipeline` fields."""
        owner, number = self._project(project), next(self._ids)
        commit = owner.source.sha(commit or "HEAD") if owner.source.folder else commit or f"{number:040x}"
        owner.pipelines.append(Pipeline(owner, self._ids, number, commit, **details))
        return owner.pipelines[-1]

    def add_merge_request(self, project=SHOP, *, iid=7, fork=None, **details):
        """`fork` names the project that holds the branch. `details` are `MergeRequest` fields."""
        owner = self._project(project)
        owner.merge_requests.append(MergeRequest(owner, self._project(fork or project), iid, **details))
        return owner.merge_requests[-1]

    def add_issue(self, project, title, body=None, comments=(), *, number=12):
        """Returns its URL. Its first note is GitLab's own."""
        owner, written = self._project(project), {"author": {"username": "dev"}, "created_at": "2025-01-01T00:00:00Z"}
        notes = [written | {"body": text, "system": not n} for n, text in enumerate(["changed the title", *comments])]
        issue = {"iid": number, "title": title, "description": body, "labels": [], "user_notes_count": len(notes) - 1}
        self.issues[owner.id, number] = issue, notes
        return f"{self.url}/{owner.name}/-/issues/{number}"

    def fail(self, pattern="", status=500, *, body=None, headers=None, times=inf):
        """Answer so wherever `pattern` is found in a request's path."""
        self._faults.append([pattern, Reply(status, body or {"message": "Injected fault"}, headers or {}), times])

    def routes(self, project):
        """Each handler by its method and the path after /projects/:id. It gets the request and the groups."""
        source = project.source
        return {
            r"GET ": lambda _: project.shape(),
            r"GET /issues/(\d+)": lambda _, iid: self._issue(project, iid)[0],
            r"GET /issues/(\d+)/notes": lambda request, iid: request.page(
                self._issue(project, iid)[1][:: 1 if request.query.get("sort") == "asc" else -1], 20
            ),
            r"GET /pipelines": project.list_pipelines,
            r"GET /pipelines/(\d+)": lambda _, number: project.pipeline(number).shape(),
            r"GET /pipelines/(\d+)/(jobs|bridges)": project.list_jobs,
            r"GET /jobs/(\d+)": lambda _, number: project.job(number).shape(),
            r"GET /jobs/(\d+)/trace": lambda request, number: self._trace(request, project.job(number)),
            r"GET /merge_requests": project.list_merge_requests,
            r"GET /merge_requests/(\d+)": lambda _, iid: project.merge_request(iid).shape(),
            r"GET /merge_requests/(\d+)/pipelines": project.list_merge_request_pipelines,
            r"GET /repository/tree": source.tree,
            r"GET /repository/files/([^/]+)": source.file,
            r"GET /repository/files/([^/]+)/blame": source.blame,
            r"GET /repository/archive\.tar\.gz": lambda request: source.tarball(request.query.get("sha", "HEAD")),
            r"GET /repository/commits": source.commits,
            r"GET /repository/commits/([^/]+)": source.commit,
            r"GET /repository/commits/([^/]+)/diff": source.diff,
            r"GET /repository/branches/([^/]+)": source.branch,
            r"GET /repository/compare": source.compare,
        }

    def _project(self, name):
        return self.projects.get(name.lower()) or self.add_project(name)

    def _issue(self, project, iid):
        if (project.id, int(iid)) not in self.issues:
            raise Refusal
        return self.issues[project.id, int(iid)]

    def _answer(self, request, seen, route):
        with self._lock:
            seen.append(request)
            fault = next((one for one in self._faults if one[2] and re.search(one[0], request.path)), None)
            if fault:
                fault[2] -= 1
        time.sleep(self.latency)
        try:
            reply = fault[1] if fault else route(request)
        except Refusal as refusal:
            reply = refusal.reply
        request.reply = reply if isinstance(reply, Reply) else Reply(body=reply)
        return request.reply

    def _route(self, request):
        bearer = request.headers.get("authorization")
        if bearer not in (None, f"Bearer {self.token}"):
            raise Refusal(401, "401 Unauthorized")
        if bearer and request.path == f"{self._root}/user":
            return {"id": 1, "username": "tailplane-bot"}
        parts = re.fullmatch(rf"{self._root}/projects/([^/]+)(.*)", request.path)
        project = parts and self.projects.get(unquote(parts[1]).lower())
        if not project or (project.private and not bearer):
            raise Refusal(404, "404 Project Not Found")
        for pattern, answer in self.routes(project).items():
            if found := re.fullmatch(pattern, f"{request.method} {parts[2]}"):
                return answer(request, *map(unquote, found.groups()))
        raise Refusal

    def _trace(self, request, job):
        if "authorization" not in request.headers:
            raise Refusal(401, "401 Unauthorized")
        if job.log is None:
            raise Refusal
        if job.erased or not job.log:
            return b""
        self._stored[f"/storage/{job.id}"] = job.log.encode() if isinstance(job.log, str) else job.log
        return Reply(302, headers={"Location": f"{self._storage.url}/storage/{job.id}?sig=signed"})

    def _serve_stored(self, request):
        return self._stored[request.path]
