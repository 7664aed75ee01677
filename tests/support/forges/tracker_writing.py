"""The three test servers with trackers that can be written to."""

import json
import re

from tests.support.forges import github_shapes as shapes
from tests.support.forges.comment_posting import answer_more_methods
from tests.support.forges.github_http import Refusal, Reply
from tests.support.forges.github_posting import GitHubPostingServer
from tests.support.forges.gitlab import GitLabServer
from tests.support.forges.jira import JiraServer


class GitHubTracker(GitHubPostingServer):
    def _posting_routes(self):
        issues = self._projects["acme/shop"].issues

        def edit(sent, number):
            title, body, comments = issues[int(number)]
            issues[int(number)] = sent.get("title", title), sent.get("body", body), comments
            return issues.issue(None, number)

        def create(sent):
            issues[number := max(issues) + 1] = sent["title"], sent["body"], []
            return Reply(201, issues.issue(None, number))

        return super()._posting_routes() | {
            r"GET issues": lambda request: request.page([issues.issue(None, number) for number in issues]),
            r"POST issues": create,
            r"PATCH issues/(\d+)": edit,
        }

    def refuse_writes(self):
        self.may_write = set()


class GitLabTracker(GitLabServer):
    def __init__(self):
        super().__init__()
        answer_more_methods(self._api, "PUT", "DELETE")
        self.writes, self.after_write, self._read_only = [], lambda request: None, False

    def refuse_writes(self):
        self._read_only = True

    def routes(self, project):
        def writing(change):
            def answer(request, *groups):
                if self._read_only:
                    raise Refusal(403, "insufficient_scope")
                self.writes.append(request)
                reply = change(json.loads(request.body or "{}"), *groups)
                return self.after_write(request) or reply

            return answer

        def create(sent):
            self.add_issue(project.name, sent["title"], sent["description"], number=12 + len(self.issues))
            return Reply(201, opened(list(self.issues.values())[-1][0]))

        def note(sent, iid):
            self._issue(project, iid)[1].append(sent | {"id": len(self.writes), "created_at": shapes.timestamp()})
            return Reply(201, sent)

        def delete_note(_, iid, number):
            notes = self._issue(project, iid)[1]
            notes[:] = [one for one in notes if one.get("id") != int(number)]
            return Reply(204)

        def opened(issue):
            return issue | {"state": "opened"}

        return super().routes(project) | {
            r"GET /issues": lambda request: request.page([opened(issue) for issue, _ in self.issues.values()]),
            r"GET /issues/(\d+)": lambda _, iid: opened(self._issue(project, iid)[0]),
            r"POST /issues": writing(create),
            r"PUT /issues/(\d+)": writing(lambda sent, iid: self._issue(project, iid)[0].update(sent) or {}),
            r"POST /issues/(\d+)/notes": writing(note),
            r"DELETE /issues/(\d+)/notes/(\d+)": writing(delete_note),
        }


class JiraTracker(JiraServer):
    FIELDS = (
        {"id": "summary", "name": "Summary", "schema": {"type": "string", "system": "summary"}},
        {"id": "description", "name": "Description", "schema": {"type": "string", "system": "description"}},
        {"id": "customfield_1", "name": "Analysis", "schema": {"type": "string", "custom": "types:textarea"}},
        {"id": "customfield_2", "name": "Points", "schema": {"type": "number", "custom": "types:float"}},
    )

    def __init__(self, *, cloud=True):
        super().__init__(cloud=cloud)
        answer_more_methods(self._api, "PUT", "DELETE")
        self.writes, self.after_write, self._read_only = [], lambda request: None, False

    def refuse_writes(self):
        self._read_only = True

    def _answer(self, request):
        path = request.path.removeprefix(self._root)
        if request.method != "GET":
            if self._read_only:
                return Reply(403)
            self.writes.append(request)
            reply = self._delete(path) if request.method == "DELETE" else self._write(path, json.loads(request.body))
            return self.after_write(request) or reply
        if path == "/field":
            return Reply(body=self.FIELDS)
        if path.endswith("/editmeta"):
            return Reply(body={"fields": {} if self._read_only else {one["id"]: one for one in self.FIELDS}})
        if path == ("/search/jql" if self.cloud else "/search"):
            found = [{"key": key, "fields": fields} for key, (fields, _) in self.tickets.items()]
            return Reply(body={"issues": found[int(request.query.get("startAt", 0)) :]})
        return super()._answer(request)

    def _delete(self, path):
        """As by default, the account may delete its comments and no ticket."""
        key, comment = re.fullmatch(r"/issue/([\w-]+)(?:/comment/(\d+))?", path).groups()
        if not comment:
            return Reply(403)
        self.tickets[key][1][:] = [one for one in self.tickets[key][1] if one.get("id") != comment]
        return Reply(204)

    def _write(self, path, sent):
        if path == "/issue":
            self.tickets[key := f"ABC-{len(self.tickets) + 1}"] = sent["fields"], []
            return Reply(201, {"key": key})
        key, comment = re.fullmatch(r"/issue/([\w-]+)(/comment)?", path).groups()
        if comment:
            self.tickets[key][1].append(sent | {"id": str(len(self.writes)), "created": "2025-01-01T00:00:00.000+0000"})
            return Reply(201, {})
        self.tickets[key][0].update({name: change["set"] for name, (change,) in sent["update"].items()})
        return Reply(204)
