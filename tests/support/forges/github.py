"""A GitHub on loopback.

with GitHubServer() as github:
    github.add_repository("acme/shop", git_folder)
    github.add_run("acme/shop", commit="HEAD~1", conclusion="success")
    run = github.add_run("acme/shop")
    run.add_job("test", log="FAILED ...")
    subprocess.run(["tailplane", "diagnose", run.url], env=os.environ | github.env())

A pull request with a real merge commit, whose run has a job that ends later and passes on a second attempt:

    pull = github.add_pull_request(commit="fix", branch="fix", fork="other/shop")
    run = github.add_run(pull=pull)
    run.add_job("test", log=pull.checkout_log() + "FAILED ...", running_for=2)
    run.rerun("success").add_job("test", conclusion="success")

Runs are as old as the order in which they are added, so add those of the base branch first.
"""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from itertools import count
from math import inf
from urllib.parse import unquote

from tests.support.forges import github_shapes as shapes
from tests.support.forges.github_http import Port, Refusal, Reply
from tests.support.forges.github_issues import Issues
from tests.support.forges.github_pulls import Pull, Pulls
from tests.support.forges.github_runs import Run, Runs
from tests.support.forges.github_source import Source

TOKEN = "loopback-github-token-0123456789"


@dataclass
class Project:
    name: str
    private: bool
    source: Source
    runs: Runs
    pulls: Pulls = field(default_factory=Pulls)
    issues: Issues = field(default_factory=Issues)


@dataclass
class _Fault:
    pattern: str
    reply: Reply
    times: float


class GitHubServer:
    """Logs and tarballs redirect to a second port, whose paths start with /storage/."""

    def __init__(self, *, token=TOKEN, latency=0.0, enterprise=False):
        self.token = token
        self.latency = latency
        """Seconds before each reply."""
        self.requests = []
        self.storage_requests = []
        self._projects, self._faults, self._stored = {}, [], {}
        self._run_numbers = count(1)
        self._lock = threading.Lock()
        self._prefix = "/api/v3" if enterprise else ""
        self._api = Port(lambda request: self._answer(request, self.requests, self._route))
        self._storage = Port(lambda request: self._answer(request, self.storage_requests, self._serve_stored))
        self.host, self.url = self._api.host, self._api.url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._api.close()
        self._storage.close()

    def env(self):
        """The variables that point tailplane here."""
        return {"GITHUB_SERVER_URL" if self._prefix else "GITHUB_API_URL": self.url, "GITHUB_TOKEN": self.token}

    def add_repository(self, name="acme/shop", folder=None, *, default_branch="main", private=False):
        """`folder` is a git repository, read afresh for each request. Without one, all source is 404."""
        self._projects[name.lower()] = Project(name, private, Source(folder, default_branch), Runs())
        return self._projects[name.lower()]

    def add_pull_request(self, repository="acme/shop", *, number=482, commit=None, branch="fix", base=None, fork=None):
        """Open one of `commit`, by default the tip of `branch`, merged with the tip of `base` as it is now.

        Adding a number again is a push to it, or GitHub merging it afresh. With no folder there is no merge.
        """
        project = self._projects.get(repository.lower()) or self.add_repository(repository)
        source, base = project.source, base or project.source.default_branch
        now = shapes.timestamp(sum(len(one.runs.first_attempts) for one in self._projects.values()) + 0.5)
        if source.folder:
            head, onto = source.sha(commit or branch), source.sha(base)
            commits = head, onto, source.merge(number, onto, head, now)
        else:
            commits = commit or f"{number:a>40}", "b" * 40, None
        opened = project.pulls[number].created_at if number in project.pulls else now
        url = f"{self.url}/{project.name}/pull/{number}"
        project.pulls[number] = Pull(url, project.name, number, *commits, opened, branch, base, fork)
        return project.pulls[number]

    def add_issue(self, repository, title, body=None, comments=(), *, number=12):
        """Returns its URL."""
        project = self._projects.get(repository.lower()) or self.add_repository(repository)
        project.issues[number] = title, body, list(comments)
        return f"{self.url}/{project.name}/issues/{number}"

    def add_run(self, repository="acme/shop", *, commit=None, **details):
        """Add the newest run, by default a failed one of the folder's HEAD. `details` are fields of `Run`."""
        project = self._projects.get(repository.lower()) or self.add_repository(repository)
        number = next(self._run_numbers)
        if pull := details.get("pull"):
            commit = commit or pull.commit
            details = {"branch": pull.branch, "fork": pull.fork, "event": "pull_request"} | details
        commit = project.source.sha(commit or "HEAD") if project.source.folder else commit or f"{number:040x}"
        url = f"{self.url}/{project.name}/actions/runs/{100 + number}"
        run = Run(url, project.name, 100 + number, commit, shapes.timestamp(number), **details)
        project.runs.first_attempts.append(run)
        return run

    def fail(self, pattern="", status=500, *, body=None, headers=None, cut_at=None, times=inf):
        """Answer so wherever `pattern` is found in a request's path. `cut_at` hangs up after that many bytes."""
        body = {"message": "Injected fault"} if body is None else body
        self._faults.append(_Fault(pattern, Reply(status, body, headers or {}, cut_at), times))

    def rate_limit(self, seconds, *, times=inf):
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + seconds)}
        self.fail(status=403, body={"message": "API rate limit exceeded"}, headers=headers, times=times)

    def _answer(self, request, seen, route):
        with self._lock:
            seen.append(request)
            fault = next((one for one in self._faults if one.times and re.search(one.pattern, request.path)), None)
            if fault:
                fault.times -= 1
        time.sleep(self.latency)
        try:
            reply = fault.reply if fault else route(request)
        except Refusal as refusal:
            reply = refusal.reply
        request.reply = reply if isinstance(reply, Reply) else Reply(body=reply)
        return request.reply

    def _route(self, request):
        if request.headers.get("authorization") not in (None, f"Bearer {self.token}", f"token {self.token}"):
            raise Refusal(401, "Bad credentials")
        if (request.method, request.path) == ("POST", self._prefix.removesuffix("/v3") + "/graphql"):
            return self._graphql(request)
        if request.path == f"{self._prefix}/rate_limit":
            return shapes.rate_limit()
        parts = re.fullmatch(rf"{self._prefix}/repos/([^/]+/[^/]+)(.*)", request.path)
        project = parts and self._projects.get(parts[1].lower())
        if not project or request.method != "GET" or (project.private and "authorization" not in request.headers):
            raise Refusal
        for pattern, answer in self._routes(project).items():
            if found := re.fullmatch(pattern, parts[2]):
                return answer(request, *map(unquote, found.groups()))
        raise Refusal

    def _routes(self, project):
        runs, source = project.runs, project.source
        return {
            r"": lambda _: shapes.repository(project.name, source.default_branch),
            r"/actions/runs": runs.listing,
            r"/actions/workflows/(\d+)/runs": runs.listing,
            r"/actions/runs/(\d+)": runs.run,
            r"/actions/runs/(\d+)/attempts/(\d+)": runs.run,
            r"/actions/runs/(\d+)/attempts/(\d+)/jobs": runs.jobs,
            r"/actions/runs/(\d+)/jobs": runs.jobs,
            r"/issues/(\d+)": project.issues.issue,
            r"/issues/(\d+)/comments": project.issues.comments,
            r"/pulls": project.pulls.listing,
            r"/pulls/(\d+)": project.pulls.pull,
            r"/actions/jobs/(\d+)": runs.job,
            r"/actions/jobs/(\d+)/logs": lambda request, job_id: self._log(request, runs.find_job(job_id)),
            r"/check-runs/(\d+)/annotations": runs.annotations,
            r"/git/trees/(.+)": source.tree,
            r"/git/blobs/(\w+)": source.blob,
            r"/contents/(.+)": source.contents,
            r"/commits": source.commits,
            r"/commits/(.+)": source.commit,
            r"/compare/(.+\.\.\..+)": source.compare,
            r"/tarball/(.+)": lambda _, rev: self._redirect(f"tarball/{source.sha(rev)}", source.tarball(rev)),
        }

    def _graphql(self, request):
        """Blame is the one query."""
        if "authorization" not in request.headers:
            raise Refusal(401, "Requires authentication")
        asked = json.loads(request.body)["variables"]
        return self._projects[f"{asked['owner']}/{asked['name']}".lower()].source.blame(asked["commit"], asked["path"])

    def _log(self, request, job):
        if "authorization" not in request.headers:
            raise Refusal(403, "Must have admin rights to Repository.")
        if job.expired:
            raise Refusal(410, "Gone")
        if job.log is None or job.shown_conclusion is None:
            raise Refusal
        return self._redirect(f"log/{job.id}", job.log)

    def _redirect(self, name, content):
        self._stored[f"/storage/{name}"] = content
        return Reply(302, headers={"Location": f"{self._storage.url}/storage/{name}?sig=signed-for-one-minute"})

    def _serve_stored(self, request):
        if "authorization" in request.headers or "sig" not in request.query:
            raise Refusal(403, "Authentication failed")
        return Reply(body=self._stored[request.path])
